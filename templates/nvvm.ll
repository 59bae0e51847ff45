{% include "preamble.ll" %}
target triple = "nvptx64-nvidia-gpulibs"

!nvvmir.version = !{!0}
!0 = !{i32 2, i32 0}
