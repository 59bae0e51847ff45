define void @f(i32* %p) {
  %acquired = load atomic i32, i32* %p acquire, align 4
  store atomic i32 1, i32* %p release, align 4
  %relaxed = atomicrmw add i32* %p, i32 1 monotonic
  %ordered = atomicrmw xor i32* %p, i32 1 acq_rel
  %both = cmpxchg i32* %p, i32 0, i32 1 seq_cst acquire
  fence release
  ret void
}
