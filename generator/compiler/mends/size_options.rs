//! To save size, older LLVMs leave copies and fills to a C library, which this target lacks.

use anyhow::Result;

use crate::llvm::{Module, Slot};

pub fn mend(module: Module<'_>) -> Result<()> {
    for function in module.definitions() {
        function.remove_flag(Slot::FUNCTION, "optsize");
        function.remove_flag(Slot::FUNCTION, "minsize");
    }
    Ok(())
}
