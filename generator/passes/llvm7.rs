//! Replaces the operations that LLVM 7 lacks. NVIDIA's libNVVM reads with that version for every GPU below sm_100.

use super::rewrite::rewrite;
use crate::base::types::Type;
use crate::ir::{Binary, Builder, Callee, Conversion, Module, Op, Relation, Unary, Value};

pub fn replace_newer_operations(module: &mut Module<'_>) {
    rewrite(&mut module.functions, older);
}

fn copy(value: Value) -> Op {
    Op::Convert(Conversion::Bitcast, value)
}

fn older(builder: &mut Builder, op: &Op, ty: &Type) -> Option<Op> {
    Some(match op {
        Op::Unary(Unary::FNeg, a) => Op::Binary(
            Binary::FSub,
            Value::splat(ty, 1 << (ty.element()?.bits() - 1)),
            a.clone(),
        ),
        // Only a conversion to an integer is frozen, and the instruction gives no poison to freeze.
        Op::Unary(Unary::Freeze, a) => copy(a.clone()),
        Op::Convert(Conversion::FpToSi | Conversion::FpToUi, a) if ty.scalar()?.bits() > 8 => {
            Op::PureAsm(format!("cvt.rzi.{ty}.{} $0, $1;", a.ty), vec![a.clone()])
        }
        Op::Call(Callee::External(name), operands) => {
            match (name.rsplit_once('.')?.0, &operands[..]) {
                ("llvm.is.constant", _) => copy(Value::splat(ty, 0)),
                ("llvm.smin" | "llvm.umin", [a, b]) => {
                    Op::Select(builder.compare(Relation::Lt, a, b), a.clone(), b.clone())
                }
                ("llvm.smax" | "llvm.umax", [a, b]) => {
                    Op::Select(builder.compare(Relation::Gt, a, b), a.clone(), b.clone())
                }
                _ => return None,
            }
        }
        _ => return None,
    })
}
