%union.U = type { { i8, i64 } }
%struct.Dense = type { i32, i32 }

declare %union.U @elsewhere()
declare %struct.Dense @dense()

define %union.U @forward(%union.U* %slot) {
  %made = call %union.U @elsewhere()
  %address = getelementptr %union.U, %union.U* %slot, i32 0, i32 0
  %member = extractvalue %union.U %made, 0
  store { i8, i64 } %member, { i8, i64 }* %address, align 8
  %result = load %union.U, %union.U* %slot, align 8
  ret %union.U %result
}
