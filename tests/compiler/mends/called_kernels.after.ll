define spir_kernel void @callee(ptr addrspace(1) %p, i1 %flag) #0 {
entry:
  br i1 %flag, label %then, label %end

then:                                             ; preds = %entry
  %old = load i32, ptr addrspace(1) %p, align 4
  br label %end

end:                                              ; preds = %then, %entry
  %new = phi i32 [ 0, %entry ], [ %old, %then ]
  store i32 %new, ptr addrspace(1) %p, align 4
  ret void
}

define spir_kernel void @caller(ptr addrspace(1) %p) {
  call void @callee_body(ptr addrspace(1) %p, i1 true)
  ret void
}

define internal void @callee_body(ptr addrspace(1) %0, i1 %1) {
  br i1 %1, label %3, label %5

3:                                                ; preds = %2
  %4 = load i32, ptr addrspace(1) %0, align 4
  br label %5

5:                                                ; preds = %3, %2
  %6 = phi i32 [ 0, %2 ], [ %4, %3 ]
  store i32 %6, ptr addrspace(1) %0, align 4
  ret void
}

attributes #0 = { noinline }
