// run: --global 64 --local 64 data=1,0 flag=0 -w
// want: data = 7, 8
// want: flag = 1
kernel void k(global int *restrict data, global int *flag) {
  int id = get_local_id(0);
  if (id == 32) {
    int before = data[0];
    __atomic_fetch_add(flag, 2, __ATOMIC_ACQ_REL);
    while (__atomic_load_n(flag, __ATOMIC_ACQUIRE) != 1) {}
    data[1] = before + data[0];
  } else if (id == 0) {
    while (__atomic_load_n(flag, __ATOMIC_ACQUIRE) != 2) {}
    data[0] = 7;
    __atomic_store_n(flag, 1, __ATOMIC_RELEASE);
  }
}
