; cannot call the variadic printf through a pointer
@pointer = global i32 (i8*, ...)* @printf
declare i32 @printf(i8*, ...)
