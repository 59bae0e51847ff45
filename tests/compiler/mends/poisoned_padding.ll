define void @f(<3 x i8> %lanes, <4 x i8>* %p) {
  %widened = shufflevector <3 x i8> %lanes, <3 x i8> poison, <4 x i32> <i32 0, i32 1, i32 2, i32 undef>
  store <4 x i8> %widened, <4 x i8>* %p
  store <4 x i8> <i8 1, i8 2, i8 3, i8 poison>, <4 x i8>* %p
  ret void
}
