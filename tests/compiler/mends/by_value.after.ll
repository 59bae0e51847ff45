%Dense = type { float, float }

define [1 x i16] @f(ptr byval([5 x i8]) align 1 %packed, ptr byval(%Dense) align 4 %dense, [1 x i16] %pair) {
  %1 = alloca <2 x i8>, align 2
  %2 = alloca [1 x i16], align 2
  store [1 x i16] %pair, ptr %2, align 2
  %3 = load <2 x i8>, ptr %2, align 2
  store <2 x i8> %3, ptr %1, align 2
  %4 = load [1 x i16], ptr %1, align 2
  ret [1 x i16] %4
}

define [1 x i16] @caller(ptr %packed, ptr %dense) {
  %1 = alloca <2 x i8>, align 2
  %2 = alloca [1 x i16], align 2
  %3 = alloca <2 x i8>, align 2
  store <2 x i8> <i8 1, i8 2>, ptr %3, align 2
  %4 = load [1 x i16], ptr %3, align 2
  %5 = call [1 x i16] @f(ptr byval([5 x i8]) align 1 %packed, ptr byval(%Dense) align 4 %dense, [1 x i16] %4)
  store [1 x i16] %5, ptr %2, align 2
  %6 = load <2 x i8>, ptr %2, align 2
  store <2 x i8> %6, ptr %1, align 2
  %7 = load [1 x i16], ptr %1, align 2
  ret [1 x i16] %7
}
