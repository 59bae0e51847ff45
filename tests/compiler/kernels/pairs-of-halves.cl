// run: --global 1 p=1,2,2,1 q=[2] f=0
// want: q = -1, 0
// want: f = 2.003662
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
kernel void k(const global half2 *p, global short *q, global float *f) {
  *(global short2 *)q = p[0] < p[1];
  *f = as_float(p[0] * p[1] / p[1]) * p[0].x;
}
