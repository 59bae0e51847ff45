define float @joins(<2 x half> %a) {
  %1 = bitcast <2 x half> %a to i32
  %2 = call i32 asm "mov.b32 $0, $1;", "=r,r"(i32 %1)
  %3 = bitcast i32 %2 to float
  ret float %3
}

define <8 x i8> @splits(<2 x float> %a) {
  %1 = bitcast <2 x float> %a to <2 x i32>
  %2 = extractelement <2 x i32> %1, i32 0
  %3 = call i32 asm "mov.b32 $0, $1;", "=r,r"(i32 %2)
  %4 = insertelement <2 x i32> undef, i32 %3, i32 0
  %5 = extractelement <2 x i32> %1, i32 1
  %6 = call i32 asm "mov.b32 $0, $1;", "=r,r"(i32 %5)
  %7 = insertelement <2 x i32> %4, i32 %6, i32 1
  %8 = bitcast <2 x i32> %7 to <8 x i8>
  ret <8 x i8> %8
}

define <4 x half> @from_words(i64 %a) {
  %bits = bitcast i64 %a to <4 x half>
  ret <4 x half> %bits
}
