//! Makes float arithmetic mean the same under any client's options.
//!
//! Clients fuse a plain product into a sum, make a plain quotient approximate and, under fast-math options, reorder sums.
//! LLVM 7 has no fence against that, but every client leaves the operations with an explicit rounding as they are.

use super::rewrite::rewrite;
use crate::base::types::{Scalar, Type};
use crate::ir::{Binary, Builder, Callee, Module, Op, Unary, Value};

pub fn pin_arithmetic(module: &mut Module<'_>) {
    rewrite(module, pinned);
}

fn pinned(builder: &mut Builder, op: &Op, ty: &Type) -> Option<Op> {
    let letter = match ty.scalar()? {
        Scalar::F32 => 'f',
        Scalar::F64 => 'd',
        _ => return None,
    };
    let rounded = |name: &str, operands: &[&Value]| {
        let callee = Callee::External(format!("llvm.nvvm.{name}.rn.{letter}").into());
        Op::Call(callee, operands.iter().copied().cloned().collect())
    };
    Some(match op {
        Op::Binary(Binary::FAdd, a, b) => rounded("add", &[a, b]),
        Op::Binary(Binary::FSub, a, b) => rounded(
            "add",
            &[a, &builder.push(ty, Op::Unary(Unary::FNeg, b.clone()))],
        ),
        Op::Binary(Binary::FMul, a, b) => rounded("mul", &[a, b]),
        Op::Call(Callee::External(name), operands) if name.starts_with("llvm.fma.") => {
            rounded("fma", &Vec::from_iter(operands))
        }
        // Some LLVMs turn the intrinsics for these two back into the plain operations.
        Op::Binary(Binary::FDiv, a, b) => Op::Asm(
            format!("div.rn.{ty} $0, $1, $2;"),
            vec![a.clone(), b.clone()],
        ),
        Op::Call(Callee::External(name), operands) if name.starts_with("llvm.sqrt.") => {
            Op::Asm(format!("sqrt.rn.{ty} $0, $1;"), operands.clone())
        }
        _ => return None,
    })
}
