// run: --global 1 o=[5] i=0
// want: o = 1, 1, 1, 1, 0
typedef struct { int x[9]; local int *p; } Holder;
__attribute__((noinline)) int is_null(int *p) { return p == NULL; }
kernel void k(global int *o, int i) {
  local int near;
  Holder zeroed = {0}, listed = {{1, 2, 3, 4, 5, 6, 7, 8, 9}};
  local int *chosen = i ? &near : NULL;
  o[0] = is_null(chosen), o[1] = !zeroed.p, o[2] = listed.p == NULL, o[3] = to_local((int *)o) == chosen, o[4] = is_null(&near);
}
