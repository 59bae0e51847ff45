; ring points to itself through a packed struct
@ring = addrspace(1) global <{ i8, i8 addrspace(1)* }> <{ i8 0, i8 addrspace(1)* bitcast (<{ i8, i8 addrspace(1)* }> addrspace(1)* @ring to i8 addrspace(1)*) }>
