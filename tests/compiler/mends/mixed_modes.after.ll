define void @keeps() {
  ret void
}

define void @builtin() #0 {
  ret void
}

define void @flushes() #1 {
  call void @keeps() #2
  call void @builtin()
  ret void
}

attributes #0 = { alwaysinline }
attributes #1 = { "denormal-fp-math-f32"="preserve-sign,preserve-sign" }
attributes #2 = { noinline }
