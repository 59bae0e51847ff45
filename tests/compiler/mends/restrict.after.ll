define void @waits(ptr %p) {
  call void asm sideeffect "bar.sync 0;", ""()
  ret void
}

define ptx_kernel void @calls_it(ptr %written, ptr noalias %read) !kernel_arg_type_qual !0 {
  call void @waits(ptr %written)
  ret void
}

define void @acquires(ptr %p, ptr %flag) {
  %seen = load atomic i32, ptr %flag acquire, align 4
  ret void
}

define void @keeps_it(ptr noalias %p, ptr %count) {
  %seen = atomicrmw add ptr %count, i32 1 monotonic, align 4
  ret void
}

!0 = !{!"restrict", !"restrict const"}
