//! Finds things anywhere within a syntax tree.

use super::ast::{Block, Expr, ExprKind, Statement};

#[derive(Clone, Copy)]
pub enum Node<'a> {
    Block(&'a Block),
    Statement(&'a Statement),
    Expr(&'a Expr),
}

impl<'a> Node<'a> {
    fn children(self) -> Vec<Self> {
        let each = |exprs: &[&'a Expr]| exprs.iter().copied().map(Self::Expr).collect::<Vec<_>>();
        match self {
            Self::Block(block) => block
                .statements
                .iter()
                .map(Self::Statement)
                .chain(block.result.iter().map(Self::Expr))
                .collect(),
            Self::Statement(statement) => match statement {
                Statement::Bind {
                    ty: other, value, ..
                }
                | Statement::Assign {
                    lane: other, value, ..
                } => other.iter().chain([value]).map(Self::Expr).collect(),
                Statement::While(condition, body) => vec![Self::Expr(condition), Self::Block(body)],
                Statement::For(range, body) => vec![
                    Self::Expr(&range.from),
                    Self::Expr(&range.to),
                    Self::Block(body),
                ],
                Statement::Expr(expr) => each(&[expr]),
            },
            Self::Expr(expr) => match &expr.kind {
                ExprKind::If(condition, yes, no) => {
                    let arms = [yes].into_iter().chain(no).map(|block| Self::Block(block));
                    arms.chain([Self::Expr(condition)]).collect()
                }
                ExprKind::ByType(bodies) => {
                    bodies.iter().map(|(_, body)| Self::Block(body)).collect()
                }
                ExprKind::Unary(_, inner) | ExprKind::Field(inner, _) => each(&[inner]),
                ExprKind::Pointer { space, to, .. } => space
                    .iter()
                    .chain([to])
                    .map(|expr| Self::Expr(expr))
                    .collect(),
                ExprKind::Comprehension(item, range) => each(&[item, &range.from, &range.to]),
                ExprKind::Binary(_, left, right) | ExprKind::Index(left, right) => {
                    each(&[left, right])
                }
                ExprKind::Call(_, items) | ExprKind::Tuple(items) | ExprKind::List(items) => {
                    items.iter().map(Self::Expr).collect()
                }
                _ => Vec::new(),
            },
        }
    }

    /// Itself and all that it holds.
    fn all(self) -> impl Iterator<Item = Self> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            pending
                .pop()
                .inspect(|node| pending.extend(node.children()))
        })
    }

    /// The name of each variable that it assigns to.
    pub fn assigned(self) -> impl Iterator<Item = &'a str> {
        self.all().filter_map(|node| match node {
            Self::Statement(Statement::Assign { name, .. }) => Some(name.text.as_str()),
            _ => None,
        })
    }

    /// Each name that stands for a value in it.
    pub fn named(self) -> impl Iterator<Item = &'a str> {
        self.all().filter_map(|node| match node {
            Self::Expr(Expr {
                kind: ExprKind::Name(name),
                ..
            }) => Some(name.as_str()),
            _ => None,
        })
    }

    /// The name of each function that it calls.
    pub fn called(self) -> impl Iterator<Item = &'a str> {
        self.all().filter_map(|node| match node {
            Self::Expr(Expr {
                kind: ExprKind::Call(name, _),
                ..
            }) => Some(name.text.as_str()),
            _ => None,
        })
    }
}
