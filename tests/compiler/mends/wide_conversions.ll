define <8 x float> @wide(<8 x half> %x) {
  %y = fpext <8 x half> %x to <8 x float>
  ret <8 x float> %y
}

define <4 x float> @narrow(<4 x half> %x) {
  %y = fpext <4 x half> %x to <4 x float>
  ret <4 x float> %y
}
