// run: --global 1 o=1,2,3
// want: o = 3, 2, 1
typedef struct { uchar3 v; } Wrapped;
Wrapped wrap(uchar3 v) { Wrapped w = {v.zyx}; return w; }
kernel void k(global uchar *o) { Wrapped w = wrap(vload3(0, o)), copy = w; vstore3(copy.v, 0, o); }
