%Packed = type <{ i8, i32 }>
%Dense = type { float, float }

define <2 x i8> @f(%Packed* byval(%Packed) align 1 %packed, %Dense* byval(%Dense) align 4 %dense, <2 x i8> %pair) {
  ret <2 x i8> %pair
}

define <2 x i8> @caller(%Packed* %packed, %Dense* %dense) {
  %result = call <2 x i8> @f(%Packed* byval(%Packed) align 1 %packed, %Dense* byval(%Dense) align 4 %dense, <2 x i8> <i8 1, i8 2>)
  ret <2 x i8> %result
}
