define <2 x float> @from_bits(<2 x i1> %x) {
  %1 = select <2 x i1> %x, <2 x float> splat (float -1.000000e+00), <2 x float> zeroinitializer
  ret <2 x float> %1
}

define i1 @to_bit(float %x) {
  %1 = fptoui float %x to i32
  %2 = trunc i32 %1 to i1
  ret i1 %2
}
