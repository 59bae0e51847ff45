//! Agreement with what others define: clang's declarations, piglit's tests, PoCL, and the PTX manual and hardware.

mod abi;
pub mod device;
mod piglit;
mod pocl;
