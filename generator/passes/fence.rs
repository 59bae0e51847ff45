//! Shields operations on floats from the back ends of older LLVMs.
//!
//! Before LLVM 22 a kernel's relaxed-math flags hold for library code that is inlined into it. The back end then takes
//! `(x + c) - c` for `x`, and moves constants between the kernel's sums and ours. It also folds the extension of a wide
//! vector into its load, and drops the conversions; an optimiser with no target, as in PoCL, makes such a vector of our
//! lanes. The back end sees nothing through `llvm.arithmetic.fence`, which costs no instruction.

use std::borrow::Cow;

use super::folding::{call_on, is_constant};
use crate::base::profile::Profile;
use crate::base::types::{Scalar, Type};
use crate::ir::{Binary, Body, Builder, Callee, Conversion, Instruction, Layer, Module, Op, Value};

/// The first LLVM whose back end obeys only the flags on each instruction.
const FLAGS_STAY_PUT: u32 = 22;

pub fn shield_arithmetic(module: &mut Module<'_>, profile: &Profile) {
    if profile.llvm >= FLAGS_STAY_PUT {
        return;
    }
    let division = if profile.ftz {
        "div.rn.ftz.f32 $0, $1, $2;"
    } else {
        "div.rn.f32 $0, $1, $2;"
    };
    for function in module
        .functions
        .iter_mut()
        .filter(|each| each.signature.layer == Layer::Implementation)
    {
        if function
            .body
            .instructions
            .iter()
            .any(|instruction| is_arithmetic(&instruction.op))
        {
            function.body = Cow::Owned(fenced(
                &function.body,
                (!profile.portable).then_some(division),
            ));
        }
    }
}

fn is_arithmetic(op: &Op) -> bool {
    match op {
        Op::Binary(opcode, ..) => opcode.is_float(),
        Op::Convert(Conversion::FpExt, _) => true,
        Op::Call(Callee::External(name), _) => {
            name.starts_with("llvm.fma.") || name.starts_with("llvm.sqrt.")
        }
        _ => false,
    }
}

/// The operation with a fence on each side. The flags would still make a float's division approximate, so that
/// becomes the PTX `division`, if one is given.
fn shielded(builder: &mut Builder, mut op: Op, ty: &Type, division: Option<&str>) -> Value {
    let fence = |builder: &mut Builder, value: &Value| {
        call_on(builder, "llvm.arithmetic.fence", value, &value.ty)
    };
    match (&mut op, division) {
        (Op::Binary(Binary::FDiv, a, b), Some(ptx)) if *ty == Type::from(Scalar::F32) => {
            return builder.push(ty, Op::Asm(ptx.into(), vec![a.clone(), b.clone()]));
        }
        // A reciprocal is far shorter than a division, and as exact.
        (Op::Binary(Binary::FDiv, a, b), _)
            if *a == Value::splat(&Scalar::F64.into(), 1f64.to_bits()) =>
        {
            *b = fence(builder, b)
        }
        (Op::Convert(_, narrow), _) => *narrow = fence(builder, narrow),
        (Op::Binary(_, a, b), _) => [a, b]
            .into_iter()
            .for_each(|value| *value = fence(builder, value)),
        (Op::Call(_, arguments), _) => arguments
            .iter_mut()
            .for_each(|value| *value = fence(builder, value)),
        _ => {}
    }
    let result = builder.push(ty, op);
    fence(builder, &result)
}

/// Nothing folds through a fence, so each operation stays as it is too, for where the optimiser makes it a constant.
fn fenced(body: &Body, division: Option<&str>) -> Body {
    let mut builder = Builder::after(body);
    for Instruction { result, mut op } in body.instructions.iter().cloned() {
        if is_arithmetic(&op) {
            let plain = builder.push(&result.ty, op.clone());
            let is_constant = is_constant(&mut builder, &plain);
            op = Op::Select(
                is_constant,
                plain,
                shielded(&mut builder, op, &result.ty, division),
            );
        }
        builder.body.instructions.push(Instruction { result, op });
    }
    Body {
        instructions: builder.body.instructions,
        storage: body.storage.clone(),
        names: body.names.clone(),
    }
}
