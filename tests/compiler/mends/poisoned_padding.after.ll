define void @f(<3 x i8> %lanes, ptr %p) {
  %widened = shufflevector <3 x i8> %lanes, <3 x i8> poison, <4 x i32> <i32 0, i32 1, i32 2, i32 poison>
  %1 = insertelement <4 x i8> %widened, i8 0, i32 3
  store <4 x i8> %1, ptr %p, align 4
  store <4 x i8> <i8 1, i8 2, i8 3, i8 0>, ptr %p, align 4
  ret void
}
