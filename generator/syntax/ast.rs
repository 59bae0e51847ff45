//! Syntax trees of the expression language.

use crate::base::source::Span;
use crate::base::types::{Qualifiers, Scalar};

#[derive(Clone, Debug)]
pub struct Name {
    pub text: String,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum ExprKind {
    Int(i128, Option<Scalar>),
    /// The digits as written, without the suffix.
    Float(String, Option<Scalar>),
    Bool(bool),
    Str(String),
    Name(String),
    Unary(UnaryOp, Box<Expr>),
    Binary(BinaryOp, Box<Expr>, Box<Expr>),
    Field(Box<Expr>, Name),
    Index(Box<Expr>, Box<Expr>),
    Call(Name, Vec<Expr>),
    Tuple(Vec<Expr>),
    List(Vec<Expr>),
    /// `[item for i in a..b]`
    Comprehension(Box<Expr>, Box<Loop>),
    If(Box<Expr>, Box<Block>, Option<Box<Block>>),
    Pointer {
        space: Option<Box<Expr>>,
        qualifiers: Qualifiers,
        to: Box<Expr>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnaryOp {
    Neg,
    Not,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BinaryOp {
    Mul,
    Div,
    Rem,
    Add,
    Sub,
    Shl,
    Shr,
    BitAnd,
    BitXor,
    BitOr,
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
    And,
    Or,
}

/// Each operator with its spelling and how tightly it binds.
pub const OPERATORS: [(BinaryOp, &str, u8); 18] = [
    (BinaryOp::Mul, "*", 9),
    (BinaryOp::Div, "/", 9),
    (BinaryOp::Rem, "%", 9),
    (BinaryOp::Add, "+", 8),
    (BinaryOp::Sub, "-", 8),
    (BinaryOp::Shl, "<<", 7),
    (BinaryOp::Shr, ">>", 7),
    (BinaryOp::BitAnd, "&", 6),
    (BinaryOp::BitXor, "^", 5),
    (BinaryOp::BitOr, "|", 4),
    (BinaryOp::Eq, "==", 3),
    (BinaryOp::Ne, "!=", 3),
    (BinaryOp::Lt, "<", 3),
    (BinaryOp::Le, "<=", 3),
    (BinaryOp::Gt, ">", 3),
    (BinaryOp::Ge, ">=", 3),
    (BinaryOp::And, "&&", 2),
    (BinaryOp::Or, "||", 1),
];

impl BinaryOp {
    pub fn symbol(self) -> &'static str {
        OPERATORS[self as usize].1
    }

    pub fn compares(self) -> bool {
        matches!(self, Self::Eq | Self::Ne | Self::Lt | Self::Le | Self::Gt | Self::Ge)
    }

    pub fn shifts(self) -> bool {
        matches!(self, Self::Shl | Self::Shr)
    }
}

/// `counter in from..to`
#[derive(Clone, Debug)]
pub struct Loop {
    pub counter: Name,
    pub from: Expr,
    pub to: Expr,
}

#[derive(Clone, Debug)]
pub struct Block {
    pub statements: Vec<Statement>,
    pub result: Option<Expr>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum Statement {
    /// `let` or `var`. More than one name takes a tuple apart.
    Bind {
        mutable: bool,
        names: Vec<Name>,
        ty: Option<Expr>,
        value: Expr,
    },
    Assign {
        name: Name,
        lane: Option<Expr>,
        op: Option<BinaryOp>,
        value: Expr,
    },
    While(Expr, Block),
    For(Loop, Block),
    Expr(Expr),
}

/// Text with `{...}` holes.
#[derive(Clone, Debug)]
pub struct Template {
    pub parts: Vec<Part>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum Part {
    Text(String),
    Value(Expr),
    /// `{condition:yes|no}`
    Choice(Expr, String, String),
}

#[derive(Clone, Debug)]
pub struct Signature {
    pub name: Template,
    pub params: Vec<(Name, ParamKind)>,
    pub result: Option<Expr>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum ParamKind {
    /// A bare axis name: a compile-time parameter.
    Axis,
    Value(Expr),
    Variadic,
}

#[derive(Clone, Debug)]
pub struct Example {
    pub text: String,
    /// The work-group's shape.
    pub group: [u32; 3],
    /// How many such groups run it.
    pub groups: usize,
    pub run: Block,
    /// `~>` in place of `=>`.
    pub approximate: bool,
    pub expected: Expr,
    /// Every identifier in it, which tells the axes that it depends on.
    pub names: Vec<String>,
    pub span: Span,
}

/// A condition on the profile, with the identifiers in it.
#[derive(Clone, Debug)]
pub struct Condition {
    pub expr: Expr,
    pub names: Vec<String>,
}

impl Block {
    /// Adds the name of each variable that the block assigns to.
    pub fn assigned<'a>(&'a self, names: &mut Vec<&'a str>) {
        for statement in &self.statements {
            match statement {
                Statement::Assign { name, lane, value, .. } => {
                    names.push(&name.text);
                    lane.iter().chain([value]).for_each(|expr| expr.assigned(names));
                }
                Statement::Bind { value, .. } | Statement::Expr(value) => value.assigned(names),
                Statement::While(condition, body) => {
                    condition.assigned(names);
                    body.assigned(names);
                }
                Statement::For(_, body) => body.assigned(names),
            }
        }
        self.result.iter().for_each(|result| result.assigned(names));
    }
}

impl Expr {
    /// Adds the name of each variable that an `if` within the expression assigns to.
    pub fn assigned<'a>(&'a self, names: &mut Vec<&'a str>) {
        match &self.kind {
            ExprKind::If(condition, yes, no) => {
                condition.assigned(names);
                [yes].into_iter().chain(no).for_each(|block| block.assigned(names));
            }
            ExprKind::Unary(_, inner) | ExprKind::Field(inner, _) | ExprKind::Comprehension(inner, _) => {
                inner.assigned(names);
            }
            ExprKind::Binary(_, left, right) | ExprKind::Index(left, right) => {
                [left, right].into_iter().for_each(|side| side.assigned(names));
            }
            ExprKind::Call(_, items) | ExprKind::Tuple(items) | ExprKind::List(items) => {
                items.iter().for_each(|item| item.assigned(names));
            }
            _ => {}
        }
    }
}
