//! Names the wrappers and implementations.

use std::collections::HashSet;

use super::{Instance, Slot};
use crate::eval::Const;
use crate::base::source::{Origin, Sources};
use crate::syntax::ast::ParamKind;
use crate::syntax::declaration::Declaration;
use crate::base::types::Type;

/// Every symbol that the library defines for itself starts with this.
pub const INTERNAL: &str = "__clc_";

/// The symbols given out so far. Standard specs come first, so a user's spec never changes theirs.
#[derive(Default)]
pub struct Symbols(HashSet<String>);

impl Symbols {
    pub fn assign(&mut self, instance: &mut Instance, declaration: &Declaration, sources: &Sources) {
        let suffix = suffix(instance, declaration, sources);
        let name = &instance.name;
        let owner = if declaration.origin == Origin::User { "user" } else { "helper" };
        for attempt in 1.. {
            let suffix = if attempt == 1 { suffix.clone() } else { format!("{suffix}_{attempt}") };
            instance.wrapper = declaration.is_builtin.then(|| format!("{INTERNAL}{name}{suffix}"));
            instance.symbol = match declaration.is_builtin {
                true => format!("{INTERNAL}{name}_impl{suffix}"),
                false => format!("{INTERNAL}{owner}_{name}{suffix}"),
            };
            let symbols = || instance.wrapper.iter().chain([&instance.symbol]);
            if !symbols().any(|symbol| self.0.contains(symbol)) {
                return self.0.extend(symbols().cloned());
            }
        }
    }
}

/// The parameters' types, or just one where the signature writes them all alike.
fn suffix(instance: &Instance, declaration: &Declaration, sources: &Sources) -> String {
    let written: HashSet<Option<&str>> = (declaration.signature.params.iter())
        .map(
            |(_, kind)| {
                if let ParamKind::Value(ty) = kind { sources.file(ty.span).text.get(ty.span.range()) } else { None }
            },
        )
        .collect();
    let count = if written.len() == 1 && !written.contains(&None) { 1 } else { instance.slots.len() };
    let word = |slot: &Slot| match slot {
        Slot::Const(value) => value_word(value),
        Slot::Value(ty) => type_word(ty),
    };
    instance.slots.iter().take(count).map(|slot| format!("_{}", word(slot))).collect()
}

fn value_word(value: &Const) -> String {
    match value {
        Const::Bool(flag) => u8::from(*flag).to_string(),
        Const::Record(fields) => fields.values().next().map(value_word).unwrap_or_default(),
        _ => value.to_string().chars().filter(char::is_ascii_alphanumeric).collect(),
    }
}

fn type_word(ty: &Type) -> String {
    match ty {
        Type::Pointer(pointer) => {
            let constant = if pointer.qualifiers.constant { "k" } else { "" };
            format!("p{}{constant}{}", pointer.space as u8, type_word(&pointer.to))
        }
        Type::Tuple(parts) => parts.iter().map(type_word).collect(),
        _ => ty.to_string(),
    }
}
