define <8 x float> @wide(<8 x half> %x) {
  %1 = extractelement <8 x half> %x, i32 0
  %2 = fpext half %1 to float
  %3 = insertelement <8 x float> undef, float %2, i32 0
  %4 = extractelement <8 x half> %x, i32 1
  %5 = fpext half %4 to float
  %6 = insertelement <8 x float> %3, float %5, i32 1
  %7 = extractelement <8 x half> %x, i32 2
  %8 = fpext half %7 to float
  %9 = insertelement <8 x float> %6, float %8, i32 2
  %10 = extractelement <8 x half> %x, i32 3
  %11 = fpext half %10 to float
  %12 = insertelement <8 x float> %9, float %11, i32 3
  %13 = extractelement <8 x half> %x, i32 4
  %14 = fpext half %13 to float
  %15 = insertelement <8 x float> %12, float %14, i32 4
  %16 = extractelement <8 x half> %x, i32 5
  %17 = fpext half %16 to float
  %18 = insertelement <8 x float> %15, float %17, i32 5
  %19 = extractelement <8 x half> %x, i32 6
  %20 = fpext half %19 to float
  %21 = insertelement <8 x float> %18, float %20, i32 6
  %22 = extractelement <8 x half> %x, i32 7
  %23 = fpext half %22 to float
  %24 = insertelement <8 x float> %21, float %23, i32 7
  ret <8 x float> %24
}

define <4 x float> @narrow(<4 x half> %x) {
  %y = fpext <4 x half> %x to <4 x float>
  ret <4 x float> %y
}
