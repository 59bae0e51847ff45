define i32 @lanes() {
  %mask = call i32 asm sideeffect "activemask.b32 $0;", "=r"()
  ret i32 %mask
}

define void @k(i1 %is_mine) "clcgen-as-written" {
entry:
  br label %for.cond
for.cond:
  %in_every_round = call i32 @lanes()
  br i1 %is_mine, label %if.end, label %if.then
if.then:
  br label %for.cond
if.end:
  %before_break = call i32 @lanes()
  br label %for.end
for.end:
  %after = call i32 @lanes()
  ret void
}
