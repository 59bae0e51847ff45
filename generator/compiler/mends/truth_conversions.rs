//! The back end converts a true bit to +1 where its sign makes it -1, as in `(float)-(a < b)`. It converts a float to a
//! bit by the wrong test too.

use anyhow::Result;

use crate::llvm::{Builder, Module, Opcode};

pub fn mend(module: Module<'_>) -> Result<()> {
    for old in module.instructions() {
        let builder = || Builder::before(old);
        match old.opcode() {
            Opcode::SIGNED_TO_FLOAT if old.operand(0).ty().scalar().is_integer(1) => {
                let minus_one = builder().cast(
                    Opcode::SIGNED_TO_FLOAT,
                    old.operand(0).ty().splat(1),
                    old.ty(),
                );
                old.replace(builder().select(old.operand(0), minus_one, old.ty().zero()));
            }
            opcode @ (Opcode::FLOAT_TO_SIGNED | Opcode::FLOAT_TO_UNSIGNED)
                if old.ty().scalar().is_integer(1) =>
            {
                let word = builder().cast(
                    opcode,
                    old.operand(0),
                    old.ty().with_lanes_of(module.context().integer(32)),
                );
                old.replace(builder().cast(Opcode::TRUNC, word, old.ty()));
            }
            _ => {}
        }
    }
    Ok(())
}
