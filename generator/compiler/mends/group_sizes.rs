//! Without `.reqntid`, ptxas may give a kernel more registers than its required group can have.

use anyhow::{Context, Result};

use crate::llvm::{Module, Slot};

pub fn mend(module: Module<'_>) -> Result<()> {
    for kernel in module.kernels() {
        if kernel.annotation("reqntidx").is_some()
            || kernel.attribute(Slot::FUNCTION, "nvvm.reqntid").is_some()
        {
            continue;
        }
        for (axis, size) in ["x", "y", "z"]
            .iter()
            .zip(kernel.described("reqd_work_group_size"))
        {
            let size = size.parse().with_context(|| {
                format!(
                    "the group size that {} requires is no number",
                    kernel.name()
                )
            })?;
            kernel.annotate(&format!("reqntid{axis}"), size);
        }
    }
    Ok(())
}
