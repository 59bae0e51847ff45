define ptx_kernel void @k() !reqd_work_group_size !0 {
  ret void
}

!0 = !{i32 64, i32 2, i32 1}
