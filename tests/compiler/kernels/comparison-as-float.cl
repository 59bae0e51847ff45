// run: --global 1 o=1,2,0,0
// want: o = 1.0, 2.0, -1.0, 0.0
kernel void k(global float *o) { *(global float2 *)(o + 2) = __builtin_convertvector(vload2(0, o) < 2.0f, float2); }
