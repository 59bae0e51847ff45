// run: --global 1 i=1 o=[2]
// want: o = 8, 6
typedef union __attribute__((packed)) { long l; char c[8]; } Packed;
typedef struct { short s[3]; } Short;
__attribute__((noinline)) int pick(Packed p, int i) { p.c[i]++; return p.c[1]; }
__attribute__((noinline)) Short same(Short s) { return s; }
kernel void k(int i, global int *o) { o[0] = pick((Packed){0x700}, i); o[1] = same((Short){{4, 5, 5 + i}}).s[i + 1]; }
