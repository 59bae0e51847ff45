define spir_kernel void @callee(i32 addrspace(1)* %p, i1 %flag) noinline {
entry:
  br i1 %flag, label %then, label %end
then:
  %old = load i32, i32 addrspace(1)* %p
  br label %end
end:
  %new = phi i32 [ 0, %entry ], [ %old, %then ]
  store i32 %new, i32 addrspace(1)* %p
  ret void
}

define spir_kernel void @caller(i32 addrspace(1)* %p) {
  call void @callee(i32 addrspace(1)* %p, i1 true)
  ret void
}
