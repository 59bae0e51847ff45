define ptx_kernel void @k() noinline {
  call void @__clang_ocl_kern_imp_k()
  ret void
}

define ptx_kernel void @__clang_ocl_kern_imp_k() noinline optnone {
  ret void
}
