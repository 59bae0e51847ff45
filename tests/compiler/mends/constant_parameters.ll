@table = addrspace(4) constant [2 x i32] [i32 1, i32 2]
@text = addrspace(4) constant [12 x i8] c"addrspace(4)"

declare void @print(i8*)
declare void @llvm.memcpy.p0i8.p4i8.i64(i8*, i8 addrspace(4)*, i64, i1)

define i32 @first(i32 addrspace(4)* %p) {
  %value = load i32, i32 addrspace(4)* %p
  ret i32 %value
}

define ptx_kernel void @k(i32 addrspace(4)* %given, i1 %flag, i8* %to) {
entry:
  %start = select i1 %flag, i32 addrspace(4)* %given, i32 addrspace(4)* getelementptr ([2 x i32], [2 x i32] addrspace(4)* @table, i64 0, i64 1)
  br label %loop
loop:
  %p = phi i32 addrspace(4)* [ %start, %entry ], [ %next, %loop ]
  %value = load i32, i32 addrspace(4)* %p
  %next = getelementptr inbounds i32, i32 addrspace(4)* %p, i64 1
  %is_last = icmp eq i32 %value, 0
  br i1 %is_last, label %end, label %loop
end:
  %bytes = bitcast i32 addrspace(4)* %next to i8 addrspace(4)*
  call void @llvm.memcpy.p0i8.p4i8.i64(i8* %to, i8 addrspace(4)* align 4 %bytes, i64 8, i1 false)
  call void @print(i8* addrspacecast (i8 addrspace(4)* getelementptr ([12 x i8], [12 x i8] addrspace(4)* @text, i64 0, i64 2) to i8*))
  ret void
}
