//! The back end folds `n < 64 ? x << n : 0` into one shift, which looks at only 32 bits of n. It does not once the
//! count is masked, and a mask changes no shift that is defined.

use anyhow::Result;

use crate::llvm::{Builder, Module, Opcode};

pub fn mend(module: Module<'_>) -> Result<()> {
    for shift in module.instructions() {
        if !matches!(shift.opcode(), Opcode::SHL | Opcode::LSHR)
            || !shift.ty().scalar().is_integer(64)
        {
            continue;
        }
        let count = shift.operand(1);
        let is_masked = count.opcode() == Opcode::AND && count.operand(1) == shift.ty().splat(63);
        let is_compared = || {
            count
                .users()
                .iter()
                .any(|user| user.opcode() == Opcode::COMPARE)
        };
        if !count.is_constant() && !is_masked && is_compared() {
            shift.set_operand(
                1,
                Builder::before(shift).binary(Opcode::AND, count, shift.ty().splat(63)),
            );
        }
    }
    Ok(())
}
