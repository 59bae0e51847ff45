; PTX must spell a.b as a_$_b, which is taken
@a.b = global i32 0
@"a_$_b" = global i32 0
