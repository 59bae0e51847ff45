define internal i32 @plain_inline() {
  ret i32 1
}

define linkonce_odr i32 @from_cpp() {
  ret i32 2
}
