declare i32 @printf(ptr addrspace(4), ...)

declare i32 @_Z3absi(i32)

define i32 @f(ptr addrspace(4) %format) {
  %result = call i32 (ptr addrspace(4), ...) @printf(ptr addrspace(4) %format)
  ret i32 %result
}
