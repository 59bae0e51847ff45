; PTX cannot hold the initial value of cut
@target = addrspace(1) global i32 0
@cut = addrspace(1) global i32 ptrtoint (i32 addrspace(1)* @target to i32)
