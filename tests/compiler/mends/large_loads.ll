define void @swap(<16 x i64>* %p, <8 x i64>* %q) {
  %large = load <16 x i64>, <16 x i64>* %p
  %small = load <8 x i64>, <8 x i64>* %q
  store <16 x i64> %large, <16 x i64>* %p
  store <8 x i64> %small, <8 x i64>* %q
  ret void
}
