declare i64 @llvm.fshl.i64(i64, i64, i64)

define i64 @f(i64 %x, i64 %n) {
  %by_constant = call i64 @llvm.fshl.i64(i64 %x, i64 %x, i64 5)
  %rotated = call i64 @llvm.fshl.i64(i64 %by_constant, i64 %by_constant, i64 %n)
  ret i64 %rotated
}
