declare i32 @__atomic_load_4(ptr, i32)

declare void @__atomic_store_8(ptr, i64, i32)

declare i32 @__atomic_fetch_or_4(ptr, i32, i32)

declare i1 @__atomic_compare_exchange_4(ptr, ptr, i32, i32, i32)

define i1 @f(ptr %p, ptr %expected) {
  %1 = load atomic i32, ptr %p seq_cst, align 4
  store atomic i64 1, ptr %p monotonic, align 8
  %2 = atomicrmw or ptr %p, i32 %1 seq_cst, align 4
  %3 = load i32, ptr %expected, align 4
  %4 = cmpxchg ptr %p, i32 %3, i32 %2 monotonic monotonic, align 4
  %5 = extractvalue { i32, i1 } %4, 0
  store i32 %5, ptr %expected, align 4
  %6 = extractvalue { i32, i1 } %4, 1
  ret i1 %6
}
