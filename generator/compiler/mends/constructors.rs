//! Nothing on this target runs before or after a kernel.

use anyhow::{Result, ensure};

use crate::llvm::Module;

pub fn mend(module: Module<'_>) -> Result<()> {
    let mut lists = ["llvm.global_ctors", "llvm.global_dtors"]
        .into_iter()
        .filter_map(|name| module.global(name));
    ensure!(
        lists.all(|list| list.value_type().part_count() == 0),
        "a program-scope object has a constructor or destructor, which nothing on this target would run; \
         make it constexpr, or construct it in a kernel"
    );
    Ok(())
}
