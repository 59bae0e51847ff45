//! Operators and conversions on constants. On typed values they give what the emitted code would.

use std::cmp::Ordering;

use rustc_apfloat::Float;
use rustc_apfloat::ieee::Quad;

use super::Const;
use crate::base::float;
use crate::base::types::Scalar;
use crate::syntax::ast::{BinaryOp, UnaryOp};

type Folded = Result<Const, String>;

pub fn unary(op: UnaryOp, operand: &Const) -> Folded {
    Ok(match (op, operand) {
        (UnaryOp::Not, Const::Bool(value)) => Const::Bool(!value),
        (UnaryOp::Not, Const::Int(value) | Const::Quotient { whole: value, .. }) => {
            Const::Int(!value)
        }
        (UnaryOp::Not, Const::Number(scalar, bits)) if scalar.is_integer() => {
            Const::number(*scalar, !bits)
        }
        (UnaryOp::Neg, Const::Int(value)) => Const::Int(value.saturating_neg()),
        (UnaryOp::Neg, Const::Quotient { whole, real }) => Const::Quotient {
            whole: whole.saturating_neg(),
            real: -*real,
        },
        (UnaryOp::Neg, Const::Float { value, exact }) => Const::Float {
            value: -*value,
            exact: *exact,
        },
        (UnaryOp::Neg, Const::Number(scalar, bits)) if scalar.is_integer() => {
            Const::number(*scalar, bits.wrapping_neg())
        }
        (UnaryOp::Neg, Const::Number(scalar, bits)) => {
            Const::number(*scalar, bits ^ 1 << (scalar.bits() - 1))
        }
        _ => {
            return Err(format!(
                "this operator does not apply to {}",
                operand.describe()
            ));
        }
    })
}

pub fn binary(op: BinaryOp, left: &Const, right: &Const) -> Folded {
    let refuse = || {
        Err(format!(
            "`{}` does not apply to {} and {}",
            op.symbol(),
            left.describe(),
            right.describe()
        ))
    };
    if let (Const::Bool(a), Const::Bool(b)) = (left, right) {
        return match op {
            BinaryOp::And | BinaryOp::BitAnd => Ok(Const::Bool(a & b)),
            BinaryOp::Or | BinaryOp::BitOr => Ok(Const::Bool(a | b)),
            BinaryOp::Ne | BinaryOp::BitXor => Ok(Const::Bool(a != b)),
            BinaryOp::Eq => Ok(Const::Bool(a == b)),
            _ => refuse(),
        };
    }
    if !left.is_literal() && !matches!(left, Const::Number(..)) {
        let comparable = matches!(op, BinaryOp::Eq | BinaryOp::Ne)
            && std::mem::discriminant(left) == std::mem::discriminant(right);
        return if comparable {
            Ok(Const::Bool((left == right) == (op == BinaryOp::Eq)))
        } else {
            refuse()
        };
    }
    let scalar = if op.shifts() {
        left.scalar()
    } else {
        left.scalar().or(right.scalar())
    };
    let (a, b) = match scalar {
        Some(scalar) if !op.shifts() => (left.typed(scalar)?, right.typed(scalar)?),
        _ => (left.clone(), right.clone()),
    };
    let folded = match (a.integer(), b.integer()) {
        (Some(a), Some(b)) if op.compares() => Some(compare(op, Some(a.cmp(&b)))),
        (Some(a), Some(b)) => match scalar {
            Some(scalar) => wrapping(op, a, b, scalar),
            None => {
                return literals(op, left, right)
                    .ok_or_else(|| format!("{a} {} {b} has no value", op.symbol()));
            }
        },
        _ => a
            .real()
            .zip(b.real())
            .and_then(|(a, b)| real(op, a, b, scalar)),
    };
    folded.map_or_else(refuse, Ok)
}

fn compare(op: BinaryOp, order: Option<Ordering>) -> Const {
    Const::Bool(order.map_or(op == BinaryOp::Ne, |order| match op {
        BinaryOp::Eq => order.is_eq(),
        BinaryOp::Ne => order.is_ne(),
        BinaryOp::Lt => order.is_lt(),
        BinaryOp::Le => order.is_le(),
        BinaryOp::Gt => order.is_gt(),
        _ => order.is_ge(),
    }))
}

/// Two integer literals, whose result may yet become an integer or a float.
fn literals(op: BinaryOp, left: &Const, right: &Const) -> Option<Const> {
    let (a, b) = left.integer().zip(right.integer())?;
    let whole = unbounded(op, a, b);
    let is_inexact = op == BinaryOp::Div && a.checked_rem(b) != Some(0);
    let is_split = is_inexact
        || [left, right]
            .iter()
            .any(|side| matches!(side, Const::Quotient { .. }));
    let as_float = real(op, left.real()?, right.real()?, None).and_then(|value| value.real());
    match as_float.filter(|real| is_split && real.is_finite()) {
        Some(real) => Some(whole.map_or(
            Const::Float {
                value: real,
                exact: false,
            },
            |whole| Const::Quotient { whole, real },
        )),
        None => whole.map(Const::Int),
    }
}

fn unbounded(op: BinaryOp, a: i128, b: i128) -> Option<i128> {
    let count = || u32::try_from(b).ok().filter(|&count| count < 127);
    match op {
        BinaryOp::Add => a.checked_add(b),
        BinaryOp::Sub => a.checked_sub(b),
        BinaryOp::Mul => a.checked_mul(b),
        BinaryOp::Div => a.checked_div(b),
        BinaryOp::Rem => a.checked_rem(b),
        BinaryOp::Shl => a.checked_mul(1 << count()?),
        BinaryOp::Shr => Some(a >> count()?),
        BinaryOp::BitAnd => Some(a & b),
        BinaryOp::BitOr => Some(a | b),
        BinaryOp::BitXor => Some(a ^ b),
        _ => None,
    }
}

fn wrapping(op: BinaryOp, a: i128, b: i128, scalar: Scalar) -> Option<Const> {
    let value = match op {
        BinaryOp::Mul => a.wrapping_mul(b),
        BinaryOp::Div | BinaryOp::Rem if b == 0 => unbounded(op, a, 1)?,
        _ if op.shifts() => unbounded(op, a, b & i128::from(scalar.bits() - 1))?,
        _ => unbounded(op, a, b)?,
    };
    Some(Const::number(scalar, value as u64))
}

/// Quadruple precision has over twice the bits of any type, so rounding through it does no harm.
fn real(op: BinaryOp, a: Quad, b: Quad, scalar: Option<Scalar>) -> Option<Const> {
    let value = match op {
        BinaryOp::Add => a + b,
        BinaryOp::Sub => a - b,
        BinaryOp::Mul => a * b,
        BinaryOp::Div => a / b,
        _ => return op.compares().then(|| compare(op, a.partial_cmp(&b))),
    };
    Some(match scalar {
        Some(scalar) => Const::Number(scalar, float::narrow(value.value, scalar).bits),
        None => Const::Float {
            value: value.value,
            exact: false,
        },
    })
}

/// `cast(to, value)`, or nothing if it is no number.
pub fn cast(to: Scalar, value: &Const) -> Option<Const> {
    let value = if let Const::Bool(flag) = value {
        &Const::Int((*flag).into())
    } else {
        value
    };
    let bits = match value.integer() {
        Some(integer) if to.is_integer() => integer as u64,
        None if to.is_integer() => value
            .real()?
            .to_i128(128)
            .value
            .clamp(to.least(), to.greatest()) as u64,
        _ => float::narrow(value.real()?, to).bits,
    };
    Some(Const::number(to, bits))
}
