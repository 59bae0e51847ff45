//! The back end folds the extension of 8 or 16 floats into their load, and then drops the conversions.

use anyhow::Result;

use crate::llvm::{Builder, Module, Opcode};

pub fn mend(module: Module<'_>) -> Result<()> {
    for extension in module.instructions() {
        let ty = extension.ty();
        if extension.opcode() == Opcode::FPEXT && ty.part_count() > 4 {
            let builder = Builder::before(extension);
            let lane = |at| {
                builder.cast(
                    Opcode::FPEXT,
                    builder.part(extension.operand(0), at),
                    ty.element(),
                )
            };
            extension.replace(builder.compose(ty, lane));
        }
    }
    Ok(())
}
