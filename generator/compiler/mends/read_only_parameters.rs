//! Nothing may write constant memory or a `read_only` image while the kernel runs. Once LLVM knows that, it reads an
//! image's header once, and all of it through the read-only cache.

use anyhow::Result;

use crate::base::types::Space;
use crate::llvm::{Module, Slot};

pub fn mend(module: Module<'_>) -> Result<()> {
    for kernel in module.kernels() {
        let accesses = kernel.described("kernel_arg_access_qual");
        for (at, ty) in kernel.signature().params().into_iter().enumerate() {
            let is_image = ty.space().is_some()
                && accesses.get(at).is_some_and(|access| access == "read_only");
            if is_image || ty.points_into(Space::Constant) {
                kernel.add_flag(Slot::param(at), "noalias");
            }
        }
    }
    Ok(())
}
