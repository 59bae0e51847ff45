@table = addrspace(1) constant [2 x i32] [i32 1, i32 2], align 4
@text = addrspace(1) constant [12 x i8] c"addrspace(4)", align 1

declare void @print(ptr)

define i32 @first(ptr addrspace(4) %p) {
  %1 = ptrtoint ptr addrspace(4) %p to i64
  %2 = call i64 asm "mov.b64 $0, $1;", "=l,l"(i64 %1)
  %3 = inttoptr i64 %2 to ptr addrspace(1)
  %value = load i32, ptr addrspace(1) %3, align 4, !invariant.load !0
  ret i32 %value
}

declare void @llvm.memcpy.p0.p4.i64(ptr noalias writeonly captures(none), ptr addrspace(4) noalias readonly captures(none), i64, i1 immarg) #0

define ptx_kernel void @k(ptr addrspace(1) noalias %given, i1 %flag, ptr %to) {
entry:
  %0 = ptrtoint ptr addrspace(1) %given to i64
  %1 = inttoptr i64 %0 to ptr addrspace(4)
  %2 = select i1 %flag, ptr addrspace(1) %given, ptr addrspace(1) getelementptr (i8, ptr addrspace(1) @table, i64 4)
  %start = select i1 %flag, ptr addrspace(4) %1, ptr addrspace(4) getelementptr ([2 x i32], ptr addrspace(4) inttoptr (i64 ptrtoint (ptr addrspace(1) @table to i64) to ptr addrspace(4)), i64 0, i64 1)
  br label %loop

loop:                                             ; preds = %loop, %entry
  %3 = phi ptr addrspace(1) [ %2, %entry ], [ %4, %loop ]
  %p = phi ptr addrspace(4) [ %start, %entry ], [ %next, %loop ]
  %value = load i32, ptr addrspace(1) %3, align 4, !invariant.load !0
  %4 = getelementptr inbounds i32, ptr addrspace(1) %3, i64 1
  %next = getelementptr inbounds i32, ptr addrspace(4) %p, i64 1
  %is_last = icmp eq i32 %value, 0
  br i1 %is_last, label %end, label %loop

end:                                              ; preds = %loop
  %bytes = bitcast ptr addrspace(4) %next to ptr addrspace(4)
  call void @llvm.memcpy.p0.p1.i64(ptr align 1 %to, ptr addrspace(1) align 4 %4, i64 8, i1 false)
  call void @print(ptr addrspacecast (ptr addrspace(1) getelementptr (i8, ptr addrspace(1) @text, i64 2) to ptr))
  ret void
}

declare void @llvm.memcpy.p0.p1.i64(ptr noalias writeonly captures(none), ptr addrspace(1) noalias readonly captures(none), i64, i1 immarg) #0

attributes #0 = { nocallback nofree nounwind willreturn memory(argmem: readwrite) }

!0 = !{}
