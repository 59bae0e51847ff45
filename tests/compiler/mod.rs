//! The compiler: each mend by itself, kernels that clang alone gets wrong, and random kernels.

mod kernels;
mod mends;
mod options;
mod random;
mod sources;
