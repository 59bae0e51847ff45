// run: a=[8] b=[8] c=[8] d=[8] key=1,1,1,2,2,3,3,3
// want: a = 3, 3, 3, 2, 2, 3, 3, 3
// want: b = 3, 3, 3, 2, 2, 3, 3, 3
// want: c = 6, 6, 6, 4, 4, 6, 6, 6
// want: d = 8, 8, 8, 8, 8, 8, 8, 8
int peers(void) { return sub_group_non_uniform_reduce_add(1); }
int by_return(int mine) {
  while (1) {
    if (sub_group_broadcast_first(mine) != mine) continue;
    do {} while (0);
    return peers();
  }
}
kernel void k(global int *a, global int *b, global int *c, global int *d, const global int *key) {
  int lane = get_local_id(0), mine = key[lane];
  a[lane] = by_return(mine);
  sub_group_barrier(0);
  for (bool is_done = false; !is_done;) if (sub_group_broadcast_first(mine) == mine) b[lane] = peers(), is_done = true;
  sub_group_barrier(0);
  for (int round = 1;; round++) {
    if (round != mine) continue;
    for (int twice = 0; twice < 2; twice++) c[lane] += peers();
    break;
  }
  // This one is after the loop, so all take part.
  d[lane] = peers();
}
