//! The back end aligns an inner function's copy of a struct to 16 bytes, and then widens the load of its last bytes past
//! its end. So such a copy is made a whole number of 16 bytes.

use anyhow::Result;

use crate::llvm::{Builder, Module, Slot};

const WIDEST: u64 = 16;

pub fn mend(module: Module<'_>) -> Result<()> {
    let (context, layout) = (module.context(), module.layout());
    // A caller that is out of sight would still pass the short one.
    let inner = module
        .definitions()
        .into_iter()
        .filter(|each| each.is_local() && each.users().len() == each.calls().len());
    for function in inner {
        for at in 0..function.params().len() {
            let slot = Slot::param(at);
            let Some(size) = function
                .attribute(slot, "byval")
                .map(|copy| layout.size(copy.ty()))
            else {
                continue;
            };
            if (size % WIDEST).count_ones() < 2 {
                continue;
            }
            let whole = context
                .integer(32)
                .array((size.next_multiple_of(WIDEST) / 4) as u32);
            for call in function.calls() {
                let given = call.operand(at as u32);
                let alignment = call
                    .attribute(slot, "align")
                    .map_or(1, |each| each.number() as u32);
                let copy = Builder::variable(call.block().function(), whole, WIDEST as u32);
                let builder = Builder::before(call);
                builder.copy(
                    copy,
                    WIDEST as u32,
                    given,
                    alignment,
                    context.integer(64).constant(size),
                );
                call.set_operand(at as u32, builder.cast_pointer(copy, given.ty()));
            }
            for each in function.calls().into_iter().chain([function]) {
                each.add_attribute(slot, context.type_attribute("byval", whole));
                each.add_attribute(slot, context.attribute("align", WIDEST));
            }
        }
    }
    Ok(())
}
