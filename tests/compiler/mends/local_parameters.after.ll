@__clc_local_arguments = external addrspace(3) global [0 x i8], align 128

define ptx_kernel void @k(i64 %near, i32 signext %value) {
  %1 = getelementptr i8, ptr addrspace(3) @__clc_local_arguments, i64 %near
  store i32 %value, ptr addrspace(3) %1, align 4
  ret void
}

!nvvm.annotations = !{}
