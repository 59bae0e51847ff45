define ptx_kernel void @k(ptr addrspace(1) noalias %from, ptr addrspace(1) %to, ptr addrspace(4) noalias %table) !kernel_arg_access_qual !0 {
  ret void
}

!0 = !{!"read_only", !"write_only", !"none"}
