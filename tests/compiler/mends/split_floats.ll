define float @joins(<2 x half> %a) {
  %bits = bitcast <2 x half> %a to float
  ret float %bits
}

define <8 x i8> @splits(<2 x float> %a) {
  %bits = bitcast <2 x float> %a to <8 x i8>
  ret <8 x i8> %bits
}

define <4 x half> @from_words(i64 %a) {
  %bits = bitcast i64 %a to <4 x half>
  ret <4 x half> %bits
}
