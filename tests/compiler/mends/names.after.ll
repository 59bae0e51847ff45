@"_$CF_$80" = addrspace(4) constant float 3.000000e+00
@"k_$_near_1" = internal addrspace(3) global i32 undef
@"k_$_near" = internal addrspace(3) global i32 undef
@"_$24first" = addrspace(1) global i32 0
@"in$side" = addrspace(1) global i32 0
