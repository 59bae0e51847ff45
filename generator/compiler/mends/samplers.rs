//! A sampler is its flags, which no driver may take for an address. So a kernel takes it as a 64-bit integer.

use anyhow::Result;

use crate::llvm::{Module, Opcode};

pub fn mend(module: Module<'_>) -> Result<()> {
    let flags = module.context().integer(64);
    for kernel in module.kernels() {
        let types = kernel.described("kernel_arg_base_type");
        let is_sampler = |at: usize| types.get(at).is_some_and(|name| name == "sampler_t");
        kernel.retype_params(
            |at, ty| (is_sampler(at) && ty.space().is_some()).then_some(flags),
            |builder, flags, pointer| builder.cast(Opcode::INT_TO_PTR, flags, pointer),
        );
    }
    Ok(())
}
