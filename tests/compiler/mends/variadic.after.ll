define i32 @f(ptr addrspace(4) %format, <3 x i8> %lanes) {
  %1 = alloca { i32, double, <3 x i8>, i32 }, align 8
  %2 = getelementptr i8, ptr %1, i64 0
  store i32 1, ptr %2, align 4
  %3 = getelementptr i8, ptr %1, i64 8
  store double 2.000000e+00, ptr %3, align 8
  %4 = getelementptr i8, ptr %1, i64 16
  store <3 x i8> %lanes, ptr %4, align 4
  %5 = getelementptr i8, ptr %1, i64 20
  store i32 3, ptr %5, align 4
  %6 = call i32 @__packed_printf(ptr addrspace(4) %format, ptr %1)
  ret i32 %6
}

declare i32 @__packed_printf(ptr addrspace(4), ptr)
