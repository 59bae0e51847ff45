; k reads constant memory with inline PTX
define ptx_kernel void @k(i32 addrspace(4)* %p) {
  %value = call i32 asm "ld.const.u32 $0, [$1];", "=r,l"(i32 addrspace(4)* %p)
  ret void
}
