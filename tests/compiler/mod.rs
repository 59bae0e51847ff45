//! The compiler: each mend by itself, and kernels that clang alone gets wrong.

mod mends;
