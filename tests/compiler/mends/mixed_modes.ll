define void @keeps() {
  ret void
}

define void @builtin() alwaysinline {
  ret void
}

define void @flushes() "denormal-fp-math-f32"="preserve-sign,preserve-sign" {
  call void @keeps()
  call void @builtin()
  ret void
}
