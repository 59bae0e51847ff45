define <2 x i1> @compares(<2 x half> %a, <2 x half> %b) {
  %less = fcmp olt <2 x half> %a, %b
  ret <2 x i1> %less
}
