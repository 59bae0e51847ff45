//! CUDA has no way to pass a `local` pointer, so each becomes a 64-bit offset into the launch's dynamic shared memory.

use anyhow::Result;

use crate::base::types::Space;
use crate::llvm::Module;

const REGION: &str = "__clc_local_arguments";
/// That of the widest vector.
const ALIGNMENT: u32 = 128;

pub fn mend(module: Module<'_>) -> Result<()> {
    let [byte, offset] = [8, 64].map(|bits| module.context().integer(bits));
    let region = || {
        module.global(REGION).unwrap_or_else(|| {
            let region = module.add_variable(byte.array(0), REGION, Space::Local as u32);
            region.set_alignment(ALIGNMENT);
            region
        })
    };
    for kernel in module.kernels() {
        kernel.retype_params(
            |_, ty| ty.points_into(Space::Local).then_some(offset),
            |builder, offset, pointer| {
                builder.cast_pointer(builder.index(byte, region(), &[offset]), pointer)
            },
        );
    }
    Ok(())
}
