@first = internal addrspace(1) global <{ i8 addrspace(1)* }> <{ i8 addrspace(1)* bitcast (<{ i8 addrspace(1)* }> addrspace(1)* @second to i8 addrspace(1)*) }>, align 8
@second = internal addrspace(1) global <{ i8 addrspace(1)* }> <{ i8 addrspace(1)* bitcast (<{ i8 addrspace(1)* }> addrspace(1)* @first to i8 addrspace(1)*) }>, align 8
