@plain = addrspace(1) global [2 x [2 x i32]] [[2 x i32] [i32 1, i32 2], [2 x i32] zeroinitializer]
@vectors = addrspace(4) constant [8 x i8] c"\01\02\03\00\04\05\06\00", align 4
@half = addrspace(1) global [2 x i8] c"\00>", align 2
@wide = addrspace(1) global [32 x i8] c"\01\00\00\00\00\00\00\00\00\00\00\00\00\00\00\00\FE\FF\FF\FF\FF\FF\FF\FF\FF\FF\FF\FF\FF\FF\FF\FF", align 16
@addresses = addrspace(1) global <{ [8 x i8], ptr addrspace(1), ptr, [8 x i8] }> <{ [8 x i8] c"\07\00\00\00\00\00\00\00", ptr addrspace(1) getelementptr (i8, ptr addrspace(1) @plain, i64 12), ptr addrspacecast (ptr addrspace(1) @half to ptr), [8 x i8] c"\09\00\00\00\00\00\00\00" }>, align 8
@zeroed = addrspace(1) global [4 x i8] zeroinitializer, align 4
@shared = addrspace(3) global [16 x i8] undef, align 16
@odd = addrspace(1) global [4 x i8] c"abc\00", align 4
