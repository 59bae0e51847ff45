define <2 x float> @from_bits(<2 x i1> %x) {
  %y = sitofp <2 x i1> %x to <2 x float>
  ret <2 x float> %y
}

define i1 @to_bit(float %x) {
  %y = fptoui float %x to i1
  ret i1 %y
}
