//! Older clangs take this target to have no atomic instructions, and make each `__atomic_` builtin a call of a library
//! that it lacks. Those calls become instructions.

use anyhow::Result;

use crate::llvm::{Builder, Module, Ordering, Value};

/// In the order of LLVM's numbers for them.
const OPERATIONS: [&str; 7] = [
    "exchange",
    "fetch_add",
    "fetch_sub",
    "fetch_and",
    "fetch_nand",
    "fetch_or",
    "fetch_xor",
];

pub fn mend(module: Module<'_>) -> Result<()> {
    for function in module
        .functions()
        .into_iter()
        .filter(|each| each.is_declaration())
    {
        let name = function.name();
        let Some((operation, "4" | "8")) = name
            .strip_prefix("__atomic_")
            .and_then(|rest| rest.rsplit_once('_'))
        else {
            continue;
        };
        function
            .calls()
            .into_iter()
            .for_each(|call| lower(call, operation));
    }
    Ok(())
}

/// What is not understood stays a call, and is then reported as undefined.
fn lower(call: Value<'_>, operation: &str) {
    let builder = Builder::before(call);
    let size = |value: Value<'_>| value.ty().width() / 8;
    let order = |asked: &[Value<'_>]| {
        if asked.iter().all(|each| each.is_zero()) {
            Ordering::RELAXED
        } else {
            Ordering::SEQUENTIAL
        }
    };
    match (operation, &call.arguments()[..]) {
        ("load", &[at, asked]) => {
            let load = builder.load(call.ty(), at, size(call));
            load.set_ordering(order(&[asked]));
            call.replace(load);
        }
        ("store", &[at, value, asked]) => {
            builder
                .store(value, at, size(value))
                .set_ordering(order(&[asked]));
            call.erase();
        }
        ("compare_exchange", &[at, expected, value, success, failure]) => {
            let (old, order) = (
                builder.load(value.ty(), expected, size(value)),
                order(&[success, failure]),
            );
            let outcome = builder.compare_exchange(
                builder.pointing_at(at, value.ty()),
                old,
                value,
                order,
                order,
                false,
            );
            builder.store(builder.part(outcome, 0), expected, size(value));
            call.replace(builder.part(outcome, 1));
        }
        (_, &[at, value, asked]) => {
            if let Some(number) = OPERATIONS.iter().position(|&known| known == operation) {
                call.replace(builder.modify(
                    number as u32,
                    builder.pointing_at(at, value.ty()),
                    value,
                    order(&[asked]),
                    false,
                ));
            }
        }
        _ => {}
    }
}
