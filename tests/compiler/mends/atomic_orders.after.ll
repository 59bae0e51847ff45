define void @f(ptr %p) {
  %acquired = load atomic i32, ptr %p monotonic, align 4
  call void asm sideeffect "membar.sys;", "~{memory}"()
  call void asm sideeffect "membar.sys;", "~{memory}"()
  store atomic i32 1, ptr %p monotonic, align 4
  %relaxed = atomicrmw add ptr %p, i32 1 monotonic, align 4
  call void asm sideeffect "membar.sys;", "~{memory}"()
  %ordered = atomicrmw xor ptr %p, i32 1 monotonic, align 4
  call void asm sideeffect "membar.sys;", "~{memory}"()
  call void asm sideeffect "membar.sys;", "~{memory}"()
  %both = cmpxchg ptr %p, i32 0, i32 1 monotonic monotonic, align 4
  call void asm sideeffect "membar.sys;", "~{memory}"()
  call void asm sideeffect "membar.sys;", "~{memory}"()
  ret void
}
