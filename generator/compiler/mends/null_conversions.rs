//! On sm_90, converting a `local` pointer to a generic one only sets its high half, so a null does not stay null.

use anyhow::Result;

use super::null_at_zero::local_null;
use crate::base::types::Space;
use crate::llvm::{Builder, Module, Opcode, Value, ValueKind};

pub fn mend(module: Module<'_>) -> Result<()> {
    let instructions = module.instructions();
    let is_local_null = |value: &Value<'_>| {
        value.ty().points_into(Space::Local) && value.is_constant() && base(*value).is_zero()
    };
    let can_be_null = instructions.iter().any(|each| {
        let is_from_generic =
            each.opcode() == Opcode::SPACE_CAST && each.ty().points_into(Space::Local);
        is_from_generic || each.operands().iter().any(is_local_null)
    });
    for &each in instructions
        .iter()
        .filter(|each| each.ty().points_into(Space::Private))
    {
        match each.opcode() {
            Opcode::SPACE_CAST if can_be_null && each.operand(0).ty().points_into(Space::Local) => {
                keep_null(each)
            }
            Opcode::SELECT | Opcode::PHI => hide_nulls(each),
            _ => {}
        }
    }
    Ok(())
}

/// What a pointer was made from by offsets and conversions.
fn base(pointer: Value<'_>) -> Value<'_> {
    match pointer.opcode() {
        Opcode::OFFSET | Opcode::BITCAST | Opcode::SPACE_CAST => base(pointer.operand(0)),
        _ => pointer,
    }
}

/// It chooses between integers, since the back end would undo a choice between pointers.
fn keep_null(cast: Value<'_>) {
    let local = cast.operand(0);
    let is_chosen = |user: &Value<'_>| {
        user.opcode() == Opcode::PTR_TO_INT && user.name().starts_with("unless_null")
    };
    if base(local).kind() == ValueKind::VARIABLE || cast.users().iter().all(is_chosen) {
        return;
    }
    let (builder, integer) = (Builder::after(cast), cast.context().integer(64));
    let bits = builder.cast_pointer(cast, integer);
    bits.set_name("unless_null");
    let chosen = builder.select(
        builder.equal(local, local_null(local.ty())),
        integer.zero(),
        bits,
    );
    cast.replace_uses(builder.cast(Opcode::INT_TO_PTR, chosen, cast.ty()));
    bits.set_operand(0, cast);
}

/// The back end would make a choice between null and a converted pointer before it converts.
fn hide_nulls(choice: Value<'_>) {
    for (at, operand) in (0..).zip(choice.operands()) {
        if operand.kind() == ValueKind::NULL {
            choice.set_operand(
                at,
                Builder::at_start(choice.block().function()).freeze(operand),
            );
        }
    }
}
