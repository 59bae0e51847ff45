// run: --global 1 o=1,2,3
// want: o = 2, 4, 6
global int3 total;
kernel void k(global int *o) {
  local int3 near;
  near = vload3(0, o), total += near;
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
  vstore3(near + total, 0, o);
}
