define i32 @lanes() {
  %mask = call i32 asm sideeffect "activemask.b32 $0;", "=r"()
  ret i32 %mask
}

define void @k(i1 %is_mine) {
entry:
  br label %for.cond

for.cond:                                         ; preds = %if.end, %if.then, %entry
  %in_every_round = call i32 @lanes()
  %0 = call i32 asm sideeffect "mov.u32 $0, %nsmid;", "=r"() #0
  br i1 %is_mine, label %if.end, label %if.then

if.then:                                          ; preds = %for.cond
  br label %for.cond

if.end:                                           ; preds = %for.cond
  %before_break = call i32 @lanes()
  %1 = call i32 asm sideeffect "mov.u32 $0, %nsmid;", "=r"()
  %2 = icmp eq i32 %1, 0
  br i1 %2, label %for.cond, label %3

for.end:                                          ; preds = %3
  %after = call i32 @lanes()
  ret void

3:                                                ; preds = %if.end
  br label %for.end
}

attributes #0 = { convergent }
