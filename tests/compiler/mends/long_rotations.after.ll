declare i64 @llvm.fshl.i64(i64, i64, i64) #0

define i64 @f(i64 %x, i64 %n) {
  %by_constant = call i64 @llvm.fshl.i64(i64 %x, i64 %x, i64 5)
  %1 = and i64 %n, 63
  %2 = xor i64 %1, 63
  %3 = call i64 asm "mov.b64 $0, $1;", "=l,l"(i64 %1)
  %4 = shl i64 %by_constant, %3
  %5 = lshr i64 %by_constant, 1
  %6 = lshr i64 %5, %2
  %7 = or i64 %4, %6
  ret i64 %7
}

attributes #0 = { nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none) }
