//! C lets the compiler drop a plain `inline` function, and expects another file to define it. OpenCL programs do not.
//! Each file keeps its own, since two files may define different ones under one name.

use anyhow::Result;

use crate::llvm::{Linkage, Module};

pub fn mend(module: Module<'_>) -> Result<()> {
    for function in module.definitions() {
        if function.linkage() == Linkage::AVAILABLE_EXTERNALLY {
            function.set_linkage(Linkage::INTERNAL);
        }
    }
    Ok(())
}
