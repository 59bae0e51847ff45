define void @swap(ptr %p, ptr %q) {
  %large = load <16 x i64>, ptr %p, align 128
  %1 = freeze <16 x i64> %large
  %small = load <8 x i64>, ptr %q, align 64
  store <16 x i64> %1, ptr %p, align 128
  store <8 x i64> %small, ptr %q, align 64
  ret void
}
