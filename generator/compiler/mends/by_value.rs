//! The back end passes a value member by member. So it loses what a union holds in one member's padding, takes packed
//! members for aligned, and reads small vectors past their end. Each such parameter and result becomes words.

use anyhow::Result;

use super::words::{change_signature, convert, is_irregular, words, words_aligned_to};
use crate::base::types::Space;
use crate::llvm::{Module, Slot, Type, TypeKind, Value};

pub fn mend(module: Module<'_>) -> Result<()> {
    module.definitions().into_iter().for_each(pass_words);
    Ok(())
}

fn pass_words<'c>(function: Value<'c>) {
    let (context, layout) = (function.context(), function.module().layout());
    let direct = |ty: Type<'c>| {
        let is_at_risk = match ty.kind() {
            TypeKind::VECTOR => layout.size(ty.element()) == 1 && layout.bits(ty.element()) == 8,
            _ => {
                ty.holds(&|part| part.is_packed() || part.kind() == TypeKind::VECTOR)
                    && is_irregular(ty, layout)
            }
        };
        if is_at_risk { words(ty, layout) } else { ty }
    };
    let old = function.signature();
    let mut params: Vec<_> = old.params().into_iter().map(direct).collect();
    let mut copies = Vec::new();
    for (at, param) in params.iter_mut().enumerate() {
        let slot = Slot::param(at);
        let Some(ty) = function.attribute(slot, "byval").map(|each| each.ty()) else {
            continue;
        };
        let alignment = function
            .attribute(slot, "align")
            .unwrap_or_else(|| context.attribute("align", layout.alignment(ty).into()));
        // The type of a packed union does not say that it is.
        let least = layout.alignment(ty).min(alignment.number() as u32);
        let is_at_risk = is_irregular(ty, layout) || least < layout.alignment(ty);
        let ty = if is_at_risk {
            words_aligned_to(least, ty, layout)
        } else {
            ty
        };
        *param = ty.pointer(Space::Private);
        copies.extend([
            (slot, context.type_attribute("byval", ty)),
            (slot, alignment),
        ]);
    }
    let ty = direct(old.result()).function(&params, old.is_variadic());
    let give = |exit: Value<'c>| convert(exit.operand(0), ty.result(), exit);
    let take = |call: Value<'c>, successor| call.replace_uses(convert(successor, call.ty(), call));
    let function = change_signature(function, ty, give, take);
    for each in function.calls().into_iter().chain([function]) {
        copies
            .iter()
            .for_each(|&(slot, attribute)| each.add_attribute(slot, attribute));
    }
}
