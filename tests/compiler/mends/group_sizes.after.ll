define ptx_kernel void @k() !reqd_work_group_size !3 {
  ret void
}

!nvvm.annotations = !{!0, !1, !2}

!0 = !{ptr @k, !"reqntidx", i32 64}
!1 = !{ptr @k, !"reqntidy", i32 2}
!2 = !{ptr @k, !"reqntidz", i32 1}
!3 = !{i32 64, i32 2, i32 1}
