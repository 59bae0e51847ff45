declare i32 @printf(i8 addrspace(4)*, ...)

define i32 @f(i8 addrspace(4)* %format, <3 x i8> %lanes) {
  %result = call i32 (i8 addrspace(4)*, ...) @printf(i8 addrspace(4)* %format, i32 1, double 2.0, <3 x i8> %lanes, i32 3)
  ret i32 %result
}
