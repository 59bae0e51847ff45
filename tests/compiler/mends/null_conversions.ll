@near = addrspace(3) global [4 x i8] undef

define i8* @converted(i1 %flag, i8 addrspace(3)* %p) {
  %local = select i1 %flag, i8 addrspace(3)* %p, i8 addrspace(3)* addrspacecast (i8* null to i8 addrspace(3)*)
  %generic = addrspacecast i8 addrspace(3)* %local to i8*
  ret i8* %generic
}

define i8* @chosen(i1 %flag, i64 %at) {
  %local = getelementptr [4 x i8], [4 x i8] addrspace(3)* @near, i64 0, i64 %at
  %generic = addrspacecast i8 addrspace(3)* %local to i8*
  %result = select i1 %flag, i8* %generic, i8* null
  ret i8* %result
}
