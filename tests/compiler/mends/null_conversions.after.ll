@near = addrspace(3) global [4 x i8] undef

define ptr @converted(i1 %flag, ptr addrspace(3) %p) {
  %local = select i1 %flag, ptr addrspace(3) %p, ptr addrspace(3) addrspacecast (ptr null to ptr addrspace(3))
  %generic = addrspacecast ptr addrspace(3) %local to ptr
  %unless_null = ptrtoint ptr %generic to i64
  %1 = icmp eq ptr addrspace(3) %local, addrspacecast (ptr null to ptr addrspace(3))
  %2 = select i1 %1, i64 0, i64 %unless_null
  %3 = inttoptr i64 %2 to ptr
  ret ptr %3
}

define ptr @chosen(i1 %flag, i64 %at) {
  %1 = freeze ptr null
  %local = getelementptr [4 x i8], ptr addrspace(3) @near, i64 0, i64 %at
  %generic = addrspacecast ptr addrspace(3) %local to ptr
  %result = select i1 %flag, ptr %generic, ptr %1
  ret ptr %result
}
