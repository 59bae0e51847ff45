//! Shields the float arithmetic of a library for one LLVM from a kernel's options.
//!
//! Every sum and product is [pinned](super::pin). Before LLVM 22, a kernel's relaxed-math flags also hold for library
//! code that is inlined into it, so the back end moves constants between the kernel's operations and ours. It folds the
//! extension of a wide vector into its load too, and drops the conversions; an optimiser with no target, as in PoCL,
//! makes such a vector of our lanes. It sees nothing through `llvm.arithmetic.fence`, which costs no instruction.

use super::folding::{is_constant, overloaded};
use super::pin;
use super::rewrite::rewrite;
use crate::base::profile::Profile;
use crate::base::types::{Scalar, Type};
use crate::ir::{Binary, Builder, Callee, Conversion, Layer, Module, Op, Value};

/// The first LLVM whose back end obeys only the flags on each instruction, and that folds the pinning intrinsics.
const FLAGS_STAY_PUT: u32 = 22;
/// The first that is known to keep those intrinsics as they are.
const INTRINSICS_STAY: u32 = 19;

pub fn shield_arithmetic(module: &mut Module<'_>, profile: &Profile) {
    let is_recent = profile.llvm >= FLAGS_STAY_PUT;
    let is_exposed = |op: &Op| is_sum_or_product(op) || !is_recent && obeys_kernel_flags(op);
    let exposed = module.functions.iter_mut().filter(|function| {
        let mut instructions = function.body.instructions.iter();
        function.signature.layer == Layer::Implementation
            && instructions.any(|each| is_exposed(&each.op))
    });
    rewrite(exposed, |builder, op, ty| {
        if !is_exposed(op) {
            return None;
        }
        if is_recent
            && !profile.portable
            && let Some(call) = pin::as_intrinsic(builder, op, ty, profile.ftz)
        {
            return Some(call);
        }
        // Nothing folds through a shield, so the operation stays as it is too, for where it turns out constant.
        let plain = builder.push(ty, op.clone());
        let is_constant = is_constant(builder, &plain);
        Some(Op::Select(
            is_constant,
            plain,
            shielded(builder, op, ty, profile),
        ))
    });
}

fn is_sum_or_product(op: &Op) -> bool {
    matches!(
        op,
        Op::Binary(Binary::FAdd | Binary::FSub | Binary::FMul, ..)
    )
}

fn obeys_kernel_flags(op: &Op) -> bool {
    match op {
        Op::Binary(Binary::FDiv, ..) | Op::Convert(Conversion::FpExt, _) => true,
        Op::Call(Callee::External(name), _) => {
            name.starts_with("llvm.fma.") || name.starts_with("llvm.sqrt.")
        }
        _ => false,
    }
}

fn fence(builder: &mut Builder, value: &Value) -> Value {
    let callee = overloaded("llvm.arithmetic.fence", &value.ty);
    builder.call(callee, vec![value.clone()], &value.ty)
}

fn shielded(builder: &mut Builder, op: &Op, ty: &Type, profile: &Profile) -> Value {
    if profile.llvm >= INTRINSICS_STAY
        && !profile.portable
        && let Some(call) = pin::as_intrinsic(builder, op, ty, profile.ftz)
    {
        return builder.push(ty, call);
    }
    // Within a fence, the flags would still make a float's division approximate.
    let divides_float =
        matches!(op, Op::Binary(Binary::FDiv, ..)) && *ty == Type::from(Scalar::F32);
    let may_be_ptx = !profile.portable && (is_sum_or_product(op) || divides_float);
    if let Some(ptx) = pin::as_ptx(op, ty, profile.ftz).filter(|_| may_be_ptx) {
        return builder.push(ty, ptx);
    }
    let unfusable = pin::as_multiply_add(op, ty, |value| fence(builder, value));
    let mut op = unfusable.unwrap_or_else(|| op.clone());
    if profile.llvm >= FLAGS_STAY_PUT {
        return builder.push(ty, op);
    }
    let one = Value::splat(&Scalar::F64.into(), 1f64.to_bits());
    let operands = match &mut op {
        // A reciprocal is far shorter than a division, and as exact.
        Op::Binary(_, a, b) if *a == one => vec![b],
        Op::Binary(_, a, b) => vec![a, b],
        Op::Convert(_, narrow) => vec![narrow],
        Op::Call(_, arguments) => arguments.iter_mut().collect(),
        _ => Vec::new(),
    };
    for operand in operands {
        *operand = fence(builder, operand);
    }
    let result = builder.push(ty, op);
    fence(builder, &result)
}
