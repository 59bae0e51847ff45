define ptx_kernel void @k(i8 addrspace(1)* %from, i8 addrspace(1)* %to, i8 addrspace(4)* %table) !kernel_arg_access_qual !0 {
  ret void
}

!0 = !{!"read_only", !"write_only", !"none"}
