// run: --kernel $größe o=1 -g
// want: o = 7
constant int $table[2] = {3, 4}, _ = 1;
global int WARP_SZ = 2;
__attribute__((noinline)) int $(int a$b) { return $table[a$b] + *(volatile constant int *)&_ + WARP_SZ; }
kernel void $größe(global int *o) { local int nähe; nähe = $(*o); barrier(0); *o = nähe; }
