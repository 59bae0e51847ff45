// run: --global 1 p=1e-40,1.0000001,-1.0000002,1,3 -cl-denorms-are-zero -cl-mad-enable -cl-nv-opt-level=3 -cl-nv-maxrregcount 32 -w
// want: p = 0.0, 1.4210855e-14, -1.0000002, 0.33333334, 3.0
int first(global int *words) { return *words; }
kernel void k(global float *p) {
  float square = p[1] * p[1];
  p[0] *= p[4], p[1] = square + p[2], p[3] /= p[4] + first(p);
}
