// run: --global 1 x=3 n=193 o=[2]
// want: o = 6, 9223372036854775809
kernel void k(ulong x, ulong n, global ulong *o) { o[0] = x << n | x >> -n, o[1] = x >> n | x << -n; }
