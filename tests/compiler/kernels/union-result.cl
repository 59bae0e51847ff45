// run: --global 1 i=1 o=[3]
// want: o = 101, 103, 7
typedef union { struct { char c; long l; } s; int w[4]; } U;
typedef union { float3 v; int w[4]; } V;
typedef struct __attribute__((packed)) { char c; int i; } P;
__attribute__((noinline)) U make_u(int i) { U u; for (int j = 0; j < 4; j++) u.w[j] = 100 * i + j; return u; }
V make_v(int i) { V v; for (int j = 0; j < 4; j++) v.w[j] = 100 * i + j; return v; }
__attribute__((noinline)) P next(P p) { p.i += p.c; return p; }
kernel void k(int i, global int *o) { o[0] = make_u(i).w[i]; o[1] = make_v(i).w[3]; o[2] = next((P){i, 6}).i; }
