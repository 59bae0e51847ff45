@vectors = addrspace(4) constant [2 x <3 x i8>] [<3 x i8> <i8 1, i8 2, i8 3>, <3 x i8> <i8 4, i8 5, i8 6>]
@half = addrspace(1) global half 0xH3E00
@wide = addrspace(1) global { i1, i128 } { i1 true, i128 -2 }
@plain = addrspace(1) global [2 x [2 x i32]] [[2 x i32] [i32 1, i32 2], [2 x i32] zeroinitializer]
@addresses = addrspace(1) global { i8, i32 addrspace(1)*, half*, i8 } { i8 7, i32 addrspace(1)* getelementptr ([2 x [2 x i32]], [2 x [2 x i32]] addrspace(1)* @plain, i64 0, i64 1, i64 1), half* addrspacecast (half addrspace(1)* @half to half*), i8 9 }
@zeroed = addrspace(1) global <3 x i8> zeroinitializer
@shared = addrspace(3) global <3 x float> undef
@odd = addrspace(1) global [3 x i8] c"abc", align 4
