/* Runs k.ptx through the CUDA driver, and then runs it on a buffer that is too short. */
#include <stddef.h>
#include <stdio.h>

typedef unsigned long long Address;
int cuInit(unsigned), cuDeviceGet(int *, int), cuDeviceGetName(char *, int, int), cuDeviceGetAttribute(int *, int, int);
int cuCtxCreate_v2(void **, unsigned, int), cuCtxSynchronize(void);
int cuModuleLoad(void **, const char *), cuModuleGetFunction(void **, void *, const char *);
int cuMemAlloc_v2(Address *, size_t), cuMemcpyDtoH_v2(void *, Address, size_t);
int cuLaunchKernel(void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void *, void **,
                   void **);

int main(void) {
  int device, major, minor, out[4];
  char name[64];
  void *context, *module, *kernel;
  Address buffer;
  void *parameters[] = {&buffer};
  if (cuInit(0) || cuDeviceGet(&device, 0) || cuDeviceGetName(name, sizeof name, device) ||
      cuDeviceGetAttribute(&major, 75, device) || cuDeviceGetAttribute(&minor, 76, device)) {
    return 1;
  }
  printf("%s %d.%d\n", name, major, minor);
  if (cuCtxCreate_v2(&context, 0, device) || cuModuleLoad(&module, "k.ptx") ||
      cuModuleGetFunction(&kernel, module, "squares") || cuMemAlloc_v2(&buffer, sizeof out) ||
      cuLaunchKernel(kernel, 2, 1, 1, 2, 1, 1, 0, NULL, parameters, NULL) || cuMemcpyDtoH_v2(out, buffer, sizeof out)) {
    return 1;
  }
  printf("%d %d %d %d\n", out[0], out[1], out[2], out[3]);
  if (cuMemAlloc_v2(&buffer, sizeof *out)) {
    return 1;
  }
  const int status = cuLaunchKernel(kernel, 1, 1, 1, 2, 1, 1, 0, NULL, parameters, NULL);
  printf("%d %d\n", status, cuCtxSynchronize());
  return 0;
}
