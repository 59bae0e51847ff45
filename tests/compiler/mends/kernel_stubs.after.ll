define ptx_kernel void @k() #0 {
  call void @__clang_ocl_kern_imp_k()
  ret void
}

define void @__clang_ocl_kern_imp_k() #1 {
  ret void
}

attributes #0 = { noinline }
attributes #1 = { alwaysinline }
