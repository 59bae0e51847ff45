/* The device, its context, streams and events. Every call finishes before it returns, so there is little to keep. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "driver.h"

/* Stands for any context or stream. */
static char handle;

static Status only_device(int device) {
  return device == 0 ? CUDA_SUCCESS : refuse(CUDA_ERROR_INVALID_DEVICE, "there is no device %d", device);
}

Status cuInit(unsigned flags) {
  return CUDA_SUCCESS;
}

Status cuDriverGetVersion(int *version) {
  *version = 12090;
  return CUDA_SUCCESS;
}

Status cuDeviceGetCount(int *count) {
  *count = 1;
  return CUDA_SUCCESS;
}

Status cuDeviceGet(int *device, int ordinal) {
  *device = 0;
  return only_device(ordinal);
}

Status cuDeviceCanAccessPeer(int *can, int device, int peer) {
  *can = 0;
  return only_device(device);
}

Status cuDeviceGetName(char *name, int room, int device) {
  snprintf(name, room, "simulated device");
  return only_device(device);
}

/* Numbered as in cuda.h. Any other attribute is 0. */
static const int ATTRIBUTES[] = {
    [1] = MOST_THREADS,                                  /* threads in a block */
    [2] = MOST_THREADS, [3] = MOST_THREADS, [4] = 64,    /* a block's extents */
    [5] = 0x7FFFFFFF,   [6] = 65535,        [7] = 65535, /* a grid's extents */
    [8] = MOST_SHARED,                                   /* shared memory in a block */
    [9] = 64 << 10,                                      /* constant memory */
    [10] = WARP_SIZE,                                    /* threads in a warp */
    [12] = 64 << 10,                                     /* registers in a block */
    [13] = 1000000,                                      /* the clock, in kHz */
    [14] = 512,                                          /* the alignment of a texture */
    [16] = 1,                                            /* multiprocessors */
    [19] = 1,                                            /* whether host memory can be mapped */
    [41] = 1,                                            /* whether a pointer tells which side it belongs to */
    [75] = SM / 10,                                      /* the compute capability */
    [76] = SM % 10,     [83] = 1,                        /* whether it has managed memory */
    [97] = MOST_SHARED,                                  /* shared memory that a kernel can ask for */
    [99] = 1,                                            /* whether host memory can be registered */
    [113] = 1,                                           /* and to be only read */
};

Status cuDeviceGetAttribute(int *value, unsigned attribute, int device) {
  *value = attribute < sizeof ATTRIBUTES / sizeof *ATTRIBUTES ? ATTRIBUTES[attribute] : 0;
  return only_device(device);
}

Status cuDevicePrimaryCtxRetain(void **context, int device) {
  *context = &handle;
  return only_device(device);
}

Status cuDevicePrimaryCtxRelease_v2(int device) {
  return only_device(device);
}

Status cuCtxCreate_v2(void **context, unsigned flags, int device) {
  return cuDevicePrimaryCtxRetain(context, device);
}

Status cuCtxDestroy_v2(void *context) {
  return CUDA_SUCCESS;
}

Status cuCtxSetCurrent(void *context) {
  return CUDA_SUCCESS;
}

Status cuCtxGetCurrent(void **context) {
  *context = &handle;
  return CUDA_SUCCESS;
}

Status cuCtxSynchronize(void) {
  return poisoned();
}

Status cuCtxEnablePeerAccess(void *peer, unsigned flags) {
  return refuse(CUDA_ERROR_NOT_SUPPORTED, "there is only one device");
}

Status cuStreamCreate(void **stream, unsigned flags) {
  *stream = &handle;
  return CUDA_SUCCESS;
}

Status cuStreamDestroy_v2(void *stream) {
  return CUDA_SUCCESS;
}

Status cuStreamSynchronize(void *stream) {
  return poisoned();
}

Status cuStreamWaitEvent(void *stream, void *event, unsigned flags) {
  return poisoned();
}

Status cuStreamWaitValue32_v2(void *stream, u64 address, u32 value, unsigned flags) {
  return refuse(CUDA_ERROR_NOT_SUPPORTED, "a stream cannot wait for a value, since calls are not queued");
}

u64 ptx_clock(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (u64)now.tv_sec * 1000000000 + now.tv_nsec;
}

/* An event holds the host's time, which says nothing about a GPU's. */
Status cuEventCreate(u64 **event, unsigned flags) {
  return (*event = calloc(1, sizeof **event)) ? CUDA_SUCCESS
                                              : refuse(CUDA_ERROR_OUT_OF_MEMORY, "no memory for an event");
}

Status cuEventRecord(u64 *event, void *stream) {
  *event = ptx_clock();
  return poisoned();
}

Status cuEventQuery(u64 *event) {
  return poisoned();
}

Status cuEventSynchronize(u64 *event) {
  return poisoned();
}

Status cuEventDestroy_v2(u64 *event) {
  free(event);
  return CUDA_SUCCESS;
}

Status cuEventElapsedTime(float *milliseconds, const u64 *start, const u64 *end) {
  *milliseconds = (float)(s64)(*end - *start) / 1e6f;
  return poisoned();
}
