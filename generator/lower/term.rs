//! What an expression stands for while it is being lowered.

use std::rc::Rc;

use crate::base::text::joined;
use crate::base::types::{Scalar, Type};
use crate::eval::Const;
use crate::ir::{Operand, Value};

#[derive(Clone, Debug, PartialEq)]
pub enum Term {
    Const(Const),
    Value(Value),
    /// Scalars that become a vector where one is needed.
    List(Rc<[Term]>),
    /// The empty tuple is the result of something that gives none.
    Tuple(Rc<[Term]>),
    /// A run-time choice between literals, which still takes its type from its use.
    Choice(Rc<Choice>),
}

#[derive(Debug, PartialEq)]
pub struct Choice {
    pub condition: Value,
    pub yes: Term,
    pub no: Term,
    /// Whether its arms came from arithmetic on another choice.
    pub is_computed: bool,
}

impl From<Value> for Term {
    fn from(value: Value) -> Self {
        match (value.ty.scalar(), &value.operand) {
            (Some(scalar), Operand::Bits(bits)) => Self::Const(Const::number(scalar, *bits)),
            _ if value.ty == Type::Void => Self::nothing(),
            _ => Self::Value(value),
        }
    }
}

impl Term {
    pub fn nothing() -> Self {
        Self::Tuple(Rc::new([]))
    }

    /// Its type, unless that is up to its use or it exists only at compile time.
    pub fn ty(&self) -> Option<Type> {
        match self {
            Self::Const(value) => value.scalar().map(Type::from),
            Self::Value(value) => Some(value.ty.clone()),
            Self::List(lanes) => Type::vector(
                lanes.iter().find_map(Self::ty)?.scalar()?,
                lanes.len() as i128,
            ),
            Self::Tuple(parts) if parts.is_empty() => Some(Type::Void),
            Self::Tuple(parts) => parts
                .iter()
                .map(Self::ty)
                .collect::<Option<_>>()
                .map(Type::Tuple),
            Self::Choice(_) => None,
        }
    }

    pub fn is_literal(&self) -> bool {
        matches!(self, Self::Const(value) if value.is_literal()) || matches!(self, Self::Choice(_))
    }

    /// How badly it fits a parameter of this type: 0 is best. Nothing if it does not fit.
    pub fn misfit(&self, to: &Type) -> Option<u32> {
        match (self, to) {
            (Self::Const(Const::Int(_) | Const::Quotient { .. }), Type::Lanes(scalar, 1))
                if *scalar != Scalar::Bool =>
            {
                Some((!scalar.is_integer()).into())
            }
            (Self::Const(value), Type::Lanes(scalar, 1)) => value.suits(*scalar).then_some(0),
            (Self::Value(value), _) if value.ty == *to => Some(0),
            (
                Self::Value(Value {
                    ty: Type::Pointer(from),
                    ..
                }),
                Type::Pointer(target),
            ) => {
                let has = from.qualifiers;
                let needs = target.qualifiers;
                let pairs = [
                    (has.constant, needs.constant),
                    (has.volatile, needs.volatile),
                    (has.atomic, needs.atomic),
                ];
                let fits =
                    from.space == target.space && (from.to == target.to || target.to == Type::Void);
                let gained = pairs.iter().filter(|(has, needs)| has != needs).count() as u32;
                (fits && pairs.iter().all(|(has, needs)| has <= needs))
                    .then_some(gained + u32::from(from.to != target.to))
            }
            (Self::List(items), Type::Lanes(scalar, lanes))
                if items.len() == usize::from(*lanes) =>
            {
                items
                    .iter()
                    .map(|item| item.misfit(&(*scalar).into()))
                    .sum()
            }
            (Self::Tuple(items), Type::Tuple(parts)) if items.len() == parts.len() => items
                .iter()
                .zip(parts.iter())
                .map(|(item, part)| item.misfit(part))
                .sum(),
            (Self::Choice(choice), _) => choice.yes.misfit(to),
            _ => None,
        }
    }

    pub fn describe(&self) -> String {
        match (self, self.ty()) {
            (_, Some(Type::Void)) => "no value".into(),
            (_, Some(ty)) => ty.to_string(),
            (Self::Const(value), _) => value.describe(),
            (Self::List(items), _) => format!("a list of {}", items.len()),
            (Self::Tuple(parts), _) => format!("({})", joined(parts.iter().map(Self::describe))),
            _ => "a number".into(),
        }
    }
}
