; has a constructor or destructor
@llvm.global_ctors = appending global [1 x { i32, void ()*, i8* }] [{ i32, void ()*, i8* } { i32 1, void ()* @construct, i8* null }]
declare void @construct()
