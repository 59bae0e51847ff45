declare i32 @__atomic_load_4(i8*, i32)
declare void @__atomic_store_8(i8*, i64, i32)
declare i32 @__atomic_fetch_or_4(i8*, i32, i32)
declare i1 @__atomic_compare_exchange_4(i8*, i8*, i32, i32, i32)

define i1 @f(i8* %p, i8* %expected) {
  %loaded = call i32 @__atomic_load_4(i8* %p, i32 2)
  call void @__atomic_store_8(i8* %p, i64 1, i32 0)
  %old = call i32 @__atomic_fetch_or_4(i8* %p, i32 %loaded, i32 5)
  %is_done = call i1 @__atomic_compare_exchange_4(i8* %p, i8* %expected, i32 %old, i32 0, i32 0)
  ret i1 %is_done
}
