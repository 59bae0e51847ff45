define internal void @inner([3 x i32]* byval([3 x i32]) align 4 %short, [2 x i32]* byval([2 x i32]) align 4 %whole) {
  ret void
}

define void @exported([3 x i32]* byval([3 x i32]) align 4 %short, [2 x i32]* %whole) {
  call void @inner([3 x i32]* byval([3 x i32]) align 4 %short, [2 x i32]* byval([2 x i32]) align 4 %whole)
  ret void
}
