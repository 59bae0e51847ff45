declare void @read(i8 addrspace(4)*)

define ptx_kernel void @k(i8 addrspace(4)* %how, i8 addrspace(4)* %table) !kernel_arg_base_type !0 {
  call void @read(i8 addrspace(4)* %how)
  ret void
}

!0 = !{!"sampler_t", !"char*"}
