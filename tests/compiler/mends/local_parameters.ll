define void @k(i32 addrspace(3)* noalias %near, i32 signext %value) {
  store i32 %value, i32 addrspace(3)* %near
  ret void
}

!nvvm.annotations = !{!0}
!0 = !{void (i32 addrspace(3)*, i32)* @k, !"kernel", i32 1}
