/* An OpenCL layer that announces what the library has and PoCL's CUDA device does not claim: subgroups, work-group
 * functions, ordered atomics and a few more. A test suite tries only what a device claims. */
#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_layer.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { WARP_SIZE = 32, MOST_ITEMS = 1024, MOST_NAMES = 128 };

static const char *const EXTENSIONS[] = {
    "cl_khr_subgroups",
    "cl_khr_subgroup_extended_types",
    "cl_khr_subgroup_non_uniform_vote",
    "cl_khr_subgroup_ballot",
    "cl_khr_subgroup_non_uniform_arithmetic",
    "cl_khr_subgroup_shuffle",
    "cl_khr_subgroup_shuffle_relative",
    "cl_khr_subgroup_clustered_reduce",
    "cl_khr_subgroup_rotate",
    "cl_khr_work_group_uniform_arithmetic",
    "cl_khr_extended_async_copies",
    "cl_khr_async_work_group_copy_fence",
    "cl_khr_extended_bit_ops",
    NULL,
};
static const char *const FEATURES[] = {
    "__opencl_c_subgroups",
    "__opencl_c_work_group_collective_functions",
    "__opencl_c_atomic_scope_all_devices",
    NULL,
};

static struct _cl_icd_dispatch ours;
static const struct _cl_icd_dispatch *next;

/* Where a query wants its answer. */
typedef struct {
  size_t room;
  void *value;
  size_t *size;
} Reply;

static cl_int answer(Reply reply, const void *value, size_t size) {
  if (reply.value && reply.room < size) {
    return CL_INVALID_VALUE;
  }
  if (reply.value) {
    memcpy(reply.value, value, size);
  }
  if (reply.size) {
    *reply.size = size;
  }
  return CL_SUCCESS;
}

static cl_int answer_with_words(Reply reply, cl_device_id device, cl_device_info query, const char *const *names) {
  char text[MOST_NAMES * CL_NAME_VERSION_MAX_NAME_SIZE];
  const cl_int status = next->clGetDeviceInfo(device, query, sizeof text / 2, text, NULL);
  if (status) {
    return status;
  }
  for (; *names; names++) {
    strcat(strcat(text, " "), *names);
  }
  return answer(reply, text, strlen(text) + 1);
}

static cl_int answer_with_versions(Reply reply, cl_device_id device, cl_device_info query, const char *const *names) {
  cl_name_version list[MOST_NAMES] = {0};
  size_t size;
  const cl_int status = next->clGetDeviceInfo(device, query, sizeof list / 2, list, &size);
  if (status) {
    return status;
  }
  size_t count = size / sizeof *list;
  for (; *names; names++, count++) {
    list[count].version = names[0][0] == '_' ? CL_MAKE_VERSION(3, 0, 0) : CL_MAKE_VERSION(1, 0, 0);
    strcpy(list[count].name, *names);
  }
  return answer(reply, list, count * sizeof *list);
}

static cl_int device_info(cl_device_id device, cl_device_info query, size_t room, void *value, size_t *size) {
  const Reply reply = {room, value, size};
  const cl_bool yes = CL_TRUE;
  const size_t variable_bytes = 1 << 16;
  const cl_device_atomic_capabilities atomics = CL_DEVICE_ATOMIC_ORDER_RELAXED | CL_DEVICE_ATOMIC_ORDER_ACQ_REL |
                                                CL_DEVICE_ATOMIC_ORDER_SEQ_CST | CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP |
                                                CL_DEVICE_ATOMIC_SCOPE_DEVICE | CL_DEVICE_ATOMIC_SCOPE_ALL_DEVICES;
  const cl_device_fp_atomic_capabilities_ext halves =
      CL_DEVICE_GLOBAL_FP_ATOMIC_LOAD_STORE_EXT | CL_DEVICE_GLOBAL_FP_ATOMIC_ADD_EXT |
      CL_DEVICE_GLOBAL_FP_ATOMIC_MIN_MAX_EXT | CL_DEVICE_LOCAL_FP_ATOMIC_LOAD_STORE_EXT |
      CL_DEVICE_LOCAL_FP_ATOMIC_ADD_EXT | CL_DEVICE_LOCAL_FP_ATOMIC_MIN_MAX_EXT;
  switch (query) {
  case CL_DEVICE_EXTENSIONS:
    return answer_with_words(reply, device, query, EXTENSIONS);
  case CL_DEVICE_EXTENSIONS_WITH_VERSION:
    return answer_with_versions(reply, device, query, EXTENSIONS);
  case CL_DEVICE_OPENCL_C_FEATURES:
    return answer_with_versions(reply, device, query, FEATURES);
  case CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT:
    return answer(reply, &yes, sizeof yes);
  case CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE:
    return answer(reply, &variable_bytes, sizeof variable_bytes);
  case CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES:
  case CL_DEVICE_ATOMIC_FENCE_CAPABILITIES:
    return answer(reply, &atomics, sizeof atomics);
  case CL_DEVICE_HALF_FP_ATOMIC_CAPABILITIES_EXT:
    return answer(reply, &halves, sizeof halves);
  default:
    return next->clGetDeviceInfo(device, query, room, value, size);
  }
}

static cl_int sub_group_info(cl_kernel kernel, cl_device_id device, cl_kernel_sub_group_info query, size_t given_size,
                             const void *given, size_t room, void *value, size_t *size) {
  size_t product = 1, result[3] = {0, 1, 1};
  for (size_t i = 0; i < given_size / sizeof product; i++) {
    product *= ((const size_t *)given)[i];
  }
  switch (query) {
  case CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE:
    result[0] = product < WARP_SIZE ? product : WARP_SIZE;
    break;
  case CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE:
    result[0] = (product + WARP_SIZE - 1) / WARP_SIZE;
    break;
  case CL_KERNEL_MAX_NUM_SUB_GROUPS:
    result[0] = MOST_ITEMS / WARP_SIZE;
    break;
  case CL_KERNEL_COMPILE_NUM_SUB_GROUPS:
    break;
  case CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT:
    result[0] = product * WARP_SIZE;
    if (result[0] > MOST_ITEMS) {
      memset(result, 0, sizeof result);
    }
    return answer((Reply){room, value, size}, result, room < sizeof result ? room : sizeof result);
  default:
    return CL_INVALID_VALUE;
  }
  return answer((Reply){room, value, size}, result, sizeof *result);
}

static void *extension_function(cl_platform_id platform, const char *name) {
  if (strcmp(name, "clGetKernelSubGroupInfoKHR") == 0) {
    return (void *)sub_group_info;
  }
  return next->clGetExtensionFunctionAddressForPlatform(platform, name);
}

static cl_int build(cl_program program, cl_uint count, const cl_device_id *devices, const char *options,
                    void (*notify)(cl_program, void *), void *listener) {
  char *all;
  if (asprintf(&all, "%s -DCLCGEN_ALL_FEATURES", options ? options : "") < 0) {
    return CL_OUT_OF_HOST_MEMORY;
  }
  const cl_int status = next->clBuildProgram(program, count, devices, all, notify, listener);
  free(all);
  return status;
}

cl_int clGetLayerInfo(cl_layer_info query, size_t room, void *value, size_t *size) {
  const cl_layer_api_version version = CL_LAYER_API_VERSION_100;
  return query == CL_LAYER_API_VERSION ? answer((Reply){room, value, size}, &version, sizeof version)
                                       : CL_INVALID_VALUE;
}

/* The loader fills the entries that are left empty. */
cl_int clInitLayer(cl_uint entries, const struct _cl_icd_dispatch *target, cl_uint *own_entries,
                   const struct _cl_icd_dispatch **own) {
  next = target;
  ours.clGetDeviceInfo = device_info;
  ours.clGetKernelSubGroupInfo = sub_group_info;
  ours.clGetKernelSubGroupInfoKHR = sub_group_info;
  ours.clGetExtensionFunctionAddressForPlatform = extension_function;
  ours.clBuildProgram = build;
  *own_entries = sizeof ours / sizeof(void *);
  *own = &ours;
  return CL_SUCCESS;
}
