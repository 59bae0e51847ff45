declare i32 @_Z6printfPU3AS4Kcz(i8 addrspace(4)*, ...)
declare i32 @_Z3absi(i32)

define i32 @f(i8 addrspace(4)* %format) {
  %result = call i32 (i8 addrspace(4)*, ...) @_Z6printfPU3AS4Kcz(i8 addrspace(4)* %format)
  ret i32 %result
}
