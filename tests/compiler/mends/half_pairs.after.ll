define <2 x i1> @compares(<2 x half> %a, <2 x half> %b) {
  %1 = extractelement <2 x half> %a, i32 0
  %2 = extractelement <2 x half> %b, i32 0
  %3 = fcmp olt half %1, %2
  %4 = insertelement <2 x i1> undef, i1 %3, i32 0
  %5 = extractelement <2 x half> %a, i32 1
  %6 = extractelement <2 x half> %b, i32 1
  %7 = fcmp olt half %5, %6
  %8 = insertelement <2 x i1> %4, i1 %7, i32 1
  ret <2 x i1> %8
}
