/* OpenCL loads this in PoCL's place. PoCL takes these settings from the environment alone. */
#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>

__attribute__((constructor)) static void choose_libraries(void) {
  const char *given = getenv("POCL_EXTRA_BUILD_FLAGS");
  char *flags;
  if (asprintf(&flags, "%s -DCLCGEN_LOADED", given ? given : "") < 0) return;
  setenv("POCL_EXTRA_BUILD_FLAGS", flags, 1);
  free(flags);
  setenv("POCL_CUDA_TOOLKIT_PATH", {{ folder }}, 1);
{%- if let Some(architecture) = architecture %}
  setenv("POCL_CUDA_GPU_ARCH", "{{ architecture }}", 0);
{%- endif %}
}
