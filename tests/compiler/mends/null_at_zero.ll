declare void @llvm.memset.p0i8.i64(i8*, i8, i64, i1)

define i1 @f(i32 addrspace(3)* %p) {
  %holder = alloca { i32, i32 addrspace(3)* }, align 8
  %bytes = bitcast { i32, i32 addrspace(3)* }* %holder to i8*
  call void @llvm.memset.p0i8.i64(i8* %bytes, i8 0, i64 16, i1 false)
  %is_null = icmp eq i32 addrspace(3)* %p, null
  ret i1 %is_null
}
