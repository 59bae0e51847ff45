@"\CF\80" = addrspace(4) constant float 3.0
@k.near = internal addrspace(3) global i32 undef
@"k_$_near" = internal addrspace(3) global i32 undef
@"$first" = addrspace(1) global i32 0
@"in$side" = addrspace(1) global i32 0
