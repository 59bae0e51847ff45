/* Linked ahead of the simulated driver, this makes it a GPU in exclusive-process mode. */
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

enum { COMPUTE_MODE = 20, EXCLUSIVE_PROCESS = 3, DEVICE_UNAVAILABLE = 46 };

static int owner;

int cuDeviceGetAttribute(int *value, int attribute, int device) {
  int (*const simulated)(int *, int, int) = dlsym(RTLD_NEXT, __func__);
  const int status = simulated(value, attribute, device);
  if (attribute == COMPUTE_MODE) {
    *value = EXCLUSIVE_PROCESS;
  }
  return status;
}

int cuDevicePrimaryCtxRetain(void **context, int device) {
  *context = &owner;
  owner = open("exclusive.c", O_RDONLY | O_CLOEXEC);
  return flock(owner, LOCK_EX | LOCK_NB) ? DEVICE_UNAVAILABLE : 0;
}

int cuDevicePrimaryCtxRelease_v2(int device) {
  return close(owner);
}
