//! The back end loads and stores a vector of 16 bytes as four words, whatever its alignment. One that is not aligned
//! becomes its single bytes.

use anyhow::Result;

use crate::llvm::{Builder, Module, Opcode, Type, Value};

pub fn mend(module: Module<'_>) -> Result<()> {
    let byte = module.context().integer(8);
    let is_at_risk = |access: Value<'_>, ty: Type<'_>| {
        !ty.is_aggregate()
            && ty.part_count() >= 16
            && ty.element().is_integer(8)
            && access.alignment() < 16
    };
    for access in module.instructions() {
        let builder = || Builder::before(access);
        let alignment = |at: u32| 1 << (at | access.alignment()).trailing_zeros();
        let like_it = |part| {
            Value::set_volatile(part, access.is_volatile());
            part
        };
        match access.opcode() {
            Opcode::LOAD if is_at_risk(access, access.ty()) => {
                let lane = |at: u32| {
                    like_it(builder().load(
                        byte,
                        builder().offset(access.operand(0), at.into()),
                        alignment(at),
                    ))
                };
                access.replace(builder().compose(access.ty(), lane));
            }
            Opcode::STORE if is_at_risk(access, access.operand(0).ty()) => {
                for at in 0..access.operand(0).ty().part_count() {
                    let to = builder().offset(access.operand(1), at.into());
                    like_it(builder().store(
                        builder().part(access.operand(0), at),
                        to,
                        alignment(at),
                    ));
                }
                access.erase();
            }
            _ => {}
        }
    }
    Ok(())
}
