//! Clang returns a union as one of its members, so the bytes that are padding in that member are lost before any pass
//! runs. A record with padding is therefore returned as words, from and to the memory that clang has it in.

use anyhow::Result;

use super::words::{change_signature, convert, is_irregular, spill, words};
use crate::llvm::{Builder, Module, Opcode, Value};

pub fn mend(module: Module<'_>) -> Result<()> {
    let layout = module.layout();
    for function in module
        .functions()
        .into_iter()
        .filter(|each| !each.is_intrinsic())
    {
        let old = function.signature();
        if !old.result().is_record() || !is_irregular(old.result(), layout) {
            continue;
        }
        let result = words(old.result(), layout);
        let give = |exit| {
            let value = Value::operand(exit, 0);
            match value.opcode() {
                Opcode::LOAD => {
                    Builder::before(value).load(result, value.operand(0), value.alignment())
                }
                _ => convert(value, result, exit),
            }
        };
        change_signature(
            function,
            result.function(&old.params(), old.is_variadic()),
            give,
            take,
        );
    }
    Ok(())
}

/// Clang stores a result whole or field by field. Each such store becomes a copy of bytes.
fn take<'c>(call: Value<'c>, words: Value<'c>) {
    let layout = call.block().function().module().layout();
    let (slot, alignment) = spill(words, call);
    let fields = call
        .users()
        .into_iter()
        .filter(|user| user.opcode() == Opcode::EXTRACT_VALUE && user.indices().len() == 1);
    let fields = fields.map(|field| (field, layout.offset(call.ty(), field.indices()[0])));
    for (value, offset) in fields.chain([(call, 0)]).collect::<Vec<_>>() {
        for store in value
            .users()
            .into_iter()
            .filter(|user| user.opcode() == Opcode::STORE && !user.is_volatile())
        {
            let builder = Builder::before(store);
            let size = call.context().integer(64).constant(layout.size(value.ty()));
            let from_alignment = 1 << (offset | u64::from(alignment)).trailing_zeros();
            builder.copy(
                store.operand(1),
                store.alignment(),
                builder.offset(slot, offset),
                from_alignment,
                size,
            );
            store.erase();
        }
        if value != call && !value.is_used() {
            value.erase();
        }
    }
    if call.is_used() {
        call.replace_uses(Builder::before(call).load(call.ty(), slot, alignment));
    }
}
