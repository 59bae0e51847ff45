//! Finds the signature of each function that a module calls, and declares those that it does not define.

use std::collections::HashSet;

use super::Library;
use crate::base::types::Type;
use crate::ir::{Callee, Effects, Layer, Module, Op, Param, Signature, Value};

pub fn declare(module: &mut Module<'_>, library: &Library<'_>) {
    let mut known: HashSet<String> = module
        .functions
        .iter()
        .map(|each| each.signature.symbol.clone())
        .collect();
    for function in &module.functions {
        for instruction in &function.body.instructions {
            let Op::Call(callee, arguments) = &instruction.op else {
                continue;
            };
            if module.callees.contains_key(callee) {
                continue;
            }
            let signature = match callee {
                Callee::Implementation(id) => library.implementation_signature(*id),
                Callee::Variant(id, position) => library.variant_signature(*id, *position),
                Callee::Wrapper(id) => library.wrapper_signature(*id),
                Callee::Entry(id) => library.entry_signature(*id),
                Callee::External(name) => external(
                    name,
                    arguments,
                    &instruction.result.ty,
                    function.signature.effects,
                ),
            };
            if known.insert(signature.symbol.clone()) {
                module.declarations.push(signature.clone());
            }
            module.callees.insert(callee.clone(), signature);
        }
    }
}

/// An import is a C function that does what its caller may. An intrinsic brings its own attributes.
fn external(name: &str, arguments: &[Value], result: &Type, effects: Effects) -> Signature {
    let is_intrinsic = name.starts_with("llvm.");
    Signature {
        symbol: name.into(),
        layer: if is_intrinsic {
            Layer::Implementation
        } else {
            Layer::Entry
        },
        params: Param::numbered(arguments.iter().map(|value| &value.ty)),
        variadic: false,
        result: result.clone(),
        effects: if is_intrinsic { Effects::None } else { effects },
        inline: false,
    }
}
