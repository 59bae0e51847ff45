//! Finds and runs the outside tools: LLVM, clang, ptxas and Sollya.

mod cache;
mod clang;
pub mod kernels;
pub mod llvm;
pub mod process;
mod progress;
pub mod ptxas;
pub mod sollya;

pub use cache::cached;
pub use llvm::Llvm;
pub use progress::progress;
pub use ptxas::Ptxas;
