define i64 @f(i64 %x, i64 %n, i64 %unguarded) {
  %fits = icmp ult i64 %n, 64
  %shifted = shl i64 %x, %n
  %guarded = select i1 %fits, i64 %shifted, i64 0
  %result = lshr i64 %guarded, %unguarded
  ret i64 %result
}
