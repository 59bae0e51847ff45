define void @copy(<16 x i8>* %from, <16 x i8>* %to) {
  %bytes = load <16 x i8>, <16 x i8>* %from, align 2
  store <16 x i8> %bytes, <16 x i8>* %to, align 16
  ret void
}
