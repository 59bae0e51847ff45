define internal void @inner(ptr byval([4 x i32]) align 16 %short, ptr byval([2 x i32]) align 4 %whole) {
  ret void
}

define void @exported(ptr byval([3 x i32]) align 4 %short, ptr %whole) {
  %1 = alloca [4 x i32], align 16
  call void @llvm.memcpy.p0.p0.i64(ptr align 16 %1, ptr align 4 %short, i64 12, i1 false)
  call void @inner(ptr byval([4 x i32]) align 16 %1, ptr byval([2 x i32]) align 4 %whole)
  ret void
}

declare void @llvm.memcpy.p0.p0.i64(ptr noalias writeonly captures(none), ptr noalias readonly captures(none), i64, i1 immarg) #0

attributes #0 = { nocallback nofree nounwind willreturn memory(argmem: readwrite) }
