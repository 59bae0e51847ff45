define void @waits(i32* noalias %p) {
  call void asm sideeffect "bar.sync 0;", ""()
  ret void
}

define ptx_kernel void @calls_it(i32* noalias %written, i32* noalias %read) !kernel_arg_type_qual !0 {
  call void @waits(i32* %written)
  ret void
}

define void @acquires(i32* noalias %p, i32* %flag) {
  %seen = load atomic i32, i32* %flag acquire, align 4
  ret void
}

define void @keeps_it(i32* noalias %p, i32* %count) {
  %seen = atomicrmw add i32* %count, i32 1 monotonic
  ret void
}

!0 = !{!"restrict", !"restrict const"}
