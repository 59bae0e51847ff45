//! An inlined function takes its caller's treatment of subnormals. So a call stays a call where two files differ in it.

use anyhow::Result;

use crate::compiler::link::SUBNORMALS;
use crate::llvm::{Module, Slot, Value};

pub fn mend(module: Module<'_>) -> Result<()> {
    let flushes = |function: Value<'_>| {
        function
            .attribute(Slot::FUNCTION, SUBNORMALS)
            .is_some_and(|mode| mode.text().starts_with("preserve-sign"))
    };
    // The library's functions are written for either mode.
    for callee in module
        .definitions()
        .into_iter()
        .filter(|each| each.attribute(Slot::FUNCTION, "alwaysinline").is_none())
    {
        for call in callee
            .calls()
            .into_iter()
            .filter(|call| flushes(call.block().function()) != flushes(callee))
        {
            call.add_flag(Slot::FUNCTION, "noinline");
        }
    }
    Ok(())
}
