//! How LLVM spells each operation.

use crate::base::types::{Scalar, Type};
use crate::ir::{Binary, Conversion, Relation, Unary, Update};

pub fn unary(opcode: Unary) -> &'static str {
    match opcode {
        Unary::FNeg => "fneg",
        Unary::Freeze => "freeze",
    }
}

pub fn binary(opcode: Binary) -> &'static str {
    match opcode {
        Binary::Add => "add",
        Binary::Sub => "sub",
        Binary::Mul => "mul",
        Binary::SDiv => "sdiv",
        Binary::UDiv => "udiv",
        Binary::SRem => "srem",
        Binary::URem => "urem",
        Binary::Shl => "shl",
        Binary::AShr => "ashr",
        Binary::LShr => "lshr",
        Binary::And => "and",
        Binary::Or => "or",
        Binary::Xor => "xor",
        Binary::FAdd => "fadd",
        Binary::FSub => "fsub",
        Binary::FMul => "fmul",
        Binary::FDiv => "fdiv",
    }
}

pub fn conversion(opcode: Conversion) -> &'static str {
    match opcode {
        Conversion::Bitcast => "bitcast",
        Conversion::AddrSpaceCast => "addrspacecast",
        Conversion::PtrToInt => "ptrtoint",
        Conversion::IntToPtr => "inttoptr",
        Conversion::FpToSi => "fptosi",
        Conversion::FpToUi => "fptoui",
        Conversion::SiToFp => "sitofp",
        Conversion::UiToFp => "uitofp",
        Conversion::FpExt => "fpext",
        Conversion::FpTrunc => "fptrunc",
        Conversion::SExt => "sext",
        Conversion::ZExt => "zext",
        Conversion::Trunc => "trunc",
    }
}

pub fn update(opcode: Update) -> &'static str {
    match opcode {
        Update::Add => "add",
        Update::Sub => "sub",
        Update::And => "and",
        Update::Or => "or",
        Update::Xor => "xor",
        Update::Min => "min",
        Update::Max => "max",
        Update::UMin => "umin",
        Update::UMax => "umax",
        Update::Xchg => "xchg",
    }
}

/// A comparison of two values of this type.
pub fn comparison(relation: Relation, ty: &Type) -> String {
    let name = match relation {
        Relation::Eq => "eq",
        Relation::Ne => "ne",
        Relation::Lt => "lt",
        Relation::Le => "le",
        Relation::Gt => "gt",
        Relation::Ge => "ge",
    };
    let is = |test: fn(Scalar) -> bool| ty.element().is_some_and(test);
    match relation {
        Relation::Ne if is(Scalar::is_float) => format!("fcmp u{name}"),
        _ if is(Scalar::is_float) => format!("fcmp o{name}"),
        Relation::Eq | Relation::Ne => format!("icmp {name}"),
        _ if is(Scalar::is_signed) => format!("icmp s{name}"),
        _ => format!("icmp u{name}"),
    }
}
