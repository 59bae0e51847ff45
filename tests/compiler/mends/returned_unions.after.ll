%struct.Dense = type { i32, i32 }
%union.U = type { { i8, i64 } }

declare %struct.Dense @dense()

declare [2 x i64] @elsewhere()

declare void @llvm.memcpy.p0.p0.i64(ptr noalias writeonly captures(none), ptr noalias readonly captures(none), i64, i1 immarg) #0

define [2 x i64] @forward(ptr %slot) {
  %1 = alloca [2 x i64], align 8
  %2 = call [2 x i64] @elsewhere()
  store [2 x i64] %2, ptr %1, align 8
  %address = getelementptr %union.U, ptr %slot, i32 0, i32 0
  %3 = getelementptr i8, ptr %1, i64 0
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %address, ptr align 8 %3, i64 16, i1 false)
  %4 = load [2 x i64], ptr %slot, align 8
  %result = load %union.U, ptr %slot, align 8
  ret [2 x i64] %4
}

attributes #0 = { nocallback nofree nounwind willreturn memory(argmem: readwrite) }
