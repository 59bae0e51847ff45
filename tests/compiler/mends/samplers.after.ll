declare void @read(ptr addrspace(4))

define ptx_kernel void @k(i64 %how, ptr addrspace(4) %table) !kernel_arg_base_type !0 {
  %1 = inttoptr i64 %how to ptr addrspace(4)
  call void @read(ptr addrspace(4) %1)
  ret void
}

!0 = !{!"sampler_t", !"char*"}
