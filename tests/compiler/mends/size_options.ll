define void @f() minsize nounwind optsize {
  ret void
}
