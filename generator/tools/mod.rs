//! Finds and runs the outside tools: LLVM, clang, ptxas, Sollya and PoCL.

pub mod cache;
pub mod clang;
pub mod llvm;
#[cfg(unix)]
pub mod pocl;
pub mod process;
mod progress;
pub mod ptxas;
pub mod sollya;

pub use llvm::Llvm;
pub use progress::progress;
pub use ptxas::Ptxas;
