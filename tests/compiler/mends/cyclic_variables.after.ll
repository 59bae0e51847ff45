module asm ".extern .global .align 8 .u64 first[1];"

@first = dso_local addrspace(1) global <{ ptr addrspace(1) }> <{ ptr addrspace(1) @second }>, align 8
@second = internal addrspace(1) global <{ ptr addrspace(1) }> <{ ptr addrspace(1) @"\01first" }>, align 8
@"\01first" = external addrspace(1) global <{ ptr addrspace(1) }>, section "llvm.metadata"
