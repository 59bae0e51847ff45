define i1 @f(ptr addrspace(3) %p) {
  %holder = alloca { i32, ptr addrspace(3) }, align 8
  %bytes = bitcast ptr %holder to ptr
  call void @llvm.memset.p0.i64(ptr %bytes, i8 0, i64 16, i1 false), !clcgen.nulls !0
  %1 = getelementptr i8, ptr %holder, i64 8
  store ptr addrspace(3) addrspacecast (ptr null to ptr addrspace(3)), ptr %1, align 8
  %is_null = icmp eq ptr addrspace(3) %p, addrspacecast (ptr null to ptr addrspace(3))
  ret i1 %is_null
}

declare void @llvm.memset.p0.i64(ptr writeonly captures(none), i8, i64, i1 immarg) #0

attributes #0 = { nocallback nofree nounwind willreturn memory(argmem: write) }

!0 = !{}
