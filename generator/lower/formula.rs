//! Reads the expression language as formulas on real numbers, where nothing rounds or wraps.

use rustc_apfloat::Float;
use rustc_apfloat::ieee::Quad;

use crate::base::diagnostic::{Checked, Diagnostic};
use crate::base::float;
use crate::base::limits;
use crate::base::source::Span;
use crate::base::types::Scalar;
use crate::eval::{Const, Environment};
use crate::ir::formula::{Formula, Number, Operation, functions};
use crate::syntax::ast::{BinaryOp, Block, Expr, ExprKind, Name, Statement, UnaryOp};

const SOLVE: &str = "solve";
const SERIES: &str = "series";

pub struct Formulas<'a> {
    pub environment: Environment<'a>,
    /// The arguments, and then the variables in scope.
    pub names: Vec<&'a str>,
}

fn number(value: Quad) -> Formula {
    let float::Rounded { bits, is_exact } = float::narrow(value, Scalar::F64);
    Formula::Number(Number {
        quad: value.to_bits(),
        double: bits,
        is_double: is_exact,
    })
}

fn truth(holds: bool) -> Formula {
    number(Quad::from_i128(holds.into()).value)
}

fn choice(condition: Formula, yes: Formula, no: Formula) -> Formula {
    match condition {
        Formula::Number(known) if known.double == 0 => no,
        Formula::Number(_) => yes,
        _ => Formula::If([condition, yes, no].into()),
    }
}

fn not(condition: Formula) -> Formula {
    choice(condition, truth(false), truth(true))
}

impl<'a> Formulas<'a> {
    pub fn block(&mut self, block: &'a Block) -> Checked<Formula> {
        Ok(self.parts(block, 1)?.remove(0))
    }

    /// A block that gives `count` values, as a tuple if there are several.
    pub fn parts(&mut self, block: &'a Block, count: usize) -> Checked<Vec<Formula>> {
        let outer = self.names.len();
        let mut bound = Vec::new();
        for statement in &block.statements {
            let Statement::Bind {
                mutable: false,
                names,
                ty: None,
                value,
            } = statement
            else {
                return Err(Diagnostic::at(
                    block.span,
                    "a formula's only statement is `let name = value;`",
                ));
            };
            // Each part is a variable from then on, but none has its name until all are known.
            for part in values(value, names.len())? {
                bound.push(self.expression(part)?);
                self.names.push("");
            }
            self.names.truncate(self.names.len() - names.len());
            self.names
                .extend(names.iter().map(|name| name.text.as_str()));
        }
        if bound.len() > limits::NESTING {
            return Err(Diagnostic::at(
                block.span,
                "this formula has too many variables",
            ));
        }
        let result = block
            .result
            .as_ref()
            .ok_or_else(|| Diagnostic::at(block.span, "this formula gives no value"))?;
        let within = |inner, value: &Formula| Formula::Let([value.clone(), inner].into());
        let parts = values(result, count)?
            .iter()
            .map(|part| Ok(bound.iter().rev().fold(self.expression(part)?, within)));
        let parts = parts.collect();
        self.names.truncate(outer);
        parts
    }

    fn expression(&mut self, expr: &'a Expr) -> Checked<Formula> {
        match &expr.kind {
            ExprKind::Name(name) => self.name(name, expr),
            ExprKind::Unary(UnaryOp::Not, inner) => Ok(not(self.expression(inner)?)),
            ExprKind::Unary(UnaryOp::Neg, inner) => Ok(match self.expression(inner)? {
                Formula::Number(known) => number(-Quad::from_bits(known.quad)),
                other => Formula::Apply(Operation::Negate, vec![other]),
            }),
            ExprKind::Binary(BinaryOp::Eq | BinaryOp::Ne, left, _)
                if self.is_type_or_text(left) =>
            {
                self.constant(expr)
            }
            ExprKind::Binary(op, left, right) => self.binary(*op, left, right, expr.span),
            ExprKind::If(condition, yes, Some(no)) => Ok(choice(
                self.expression(condition)?,
                self.block(yes)?,
                self.block(no)?,
            )),
            ExprKind::Call(name, arguments) if name.text == SOLVE => {
                self.solve(arguments, expr.span)
            }
            ExprKind::Call(name, arguments) if name.text == SERIES => {
                self.series(arguments, expr.span)
            }
            ExprKind::Call(name, arguments) => {
                let arguments = arguments
                    .iter()
                    .map(|argument| self.expression(argument))
                    .collect::<Checked<_>>()?;
                call(name, arguments)
            }
            _ => self.constant(expr),
        }
    }

    fn is_type_or_text(&self, expr: &Expr) -> bool {
        let is_variable =
            matches!(&expr.kind, ExprKind::Name(name) if self.names.contains(&name.as_str()));
        !is_variable
            && matches!(
                self.environment.evaluate(expr),
                Ok(Const::Type(_) | Const::Str(_))
            )
    }

    fn name(&self, name: &str, expr: &Expr) -> Checked<Formula> {
        match (self.names.iter().rposition(|known| *known == name), name) {
            (Some(position), _) => Ok(Formula::Variable(position)),
            (None, "pi") => Ok(Formula::Pi),
            (None, "inf") => Ok(number(Quad::INFINITY)),
            (None, "nan") => Ok(number(Quad::NAN)),
            _ => self.constant(expr),
        }
    }

    fn constant(&self, expr: &Expr) -> Checked<Formula> {
        match self.environment.evaluate(expr)? {
            Const::Bool(holds) => Ok(truth(holds)),
            value => value.real().map(number).ok_or_else(|| {
                Diagnostic::at(
                    expr.span,
                    format!("expected a number, found {}", value.describe()),
                )
            }),
        }
    }

    fn binary(
        &mut self,
        op: BinaryOp,
        left: &'a Expr,
        right: &'a Expr,
        span: Span,
    ) -> Checked<Formula> {
        let a = self.expression(left)?;
        let b = self.expression(right)?;
        Ok(match op {
            BinaryOp::Add => Formula::Apply(Operation::Add, vec![a, b]),
            BinaryOp::Sub => Formula::Apply(Operation::Subtract, vec![a, b]),
            BinaryOp::Mul => Formula::Apply(Operation::Multiply, vec![a, b]),
            BinaryOp::Div => Formula::Apply(Operation::Divide, vec![a, b]),
            BinaryOp::Lt => Formula::Apply(Operation::Less, vec![a, b]),
            BinaryOp::Gt => Formula::Apply(Operation::Less, vec![b, a]),
            BinaryOp::Le => Formula::Apply(Operation::AtMost, vec![a, b]),
            BinaryOp::Ge => Formula::Apply(Operation::AtMost, vec![b, a]),
            BinaryOp::Eq => Formula::Apply(Operation::Equal, vec![a, b]),
            BinaryOp::Ne => not(Formula::Apply(Operation::Equal, vec![a, b])),
            BinaryOp::And => choice(a, b, truth(false)),
            BinaryOp::Or => choice(a, truth(true), b),
            _ => {
                let error = Diagnostic::at(span, format!("a formula has no `{}`", op.symbol()));
                return Err(
                    error.help("write `pow(x, y)`, `fmod(x, y)`, `ldexp(x, n)`, `&&` or `||`")
                );
            }
        })
    }

    fn series(&mut self, arguments: &'a [Expr], span: Span) -> Checked<Formula> {
        let [
            Expr {
                kind: ExprKind::Name(index),
                ..
            },
            ratio,
        ] = arguments
        else {
            return Err(Diagnostic::at(
                span,
                "expected `series(k, the ratio of term k to the one before)`",
            ));
        };
        self.names.push(index);
        let ratio = self.expression(ratio)?;
        self.names.pop();
        Ok(Formula::Series(ratio.into()))
    }

    fn solve(&mut self, arguments: &'a [Expr], span: Span) -> Checked<Formula> {
        let [
            Expr {
                kind: ExprKind::Name(unknown),
                ..
            },
            Expr {
                kind: ExprKind::Binary(BinaryOp::Eq, left, right),
                ..
            },
            low,
            high,
        ] = arguments
        else {
            return Err(Diagnostic::at(
                span,
                "expected `solve(y, one side == the other, least y, greatest y)`",
            ));
        };
        let low = self.expression(low)?;
        let high = self.expression(high)?;
        self.names.push(unknown);
        let left = self.expression(left)?;
        let right = self.expression(right)?;
        self.names.pop();
        Ok(Formula::Solve([left, right, low, high].into()))
    }
}

fn values(expr: &Expr, count: usize) -> Checked<&[Expr]> {
    let parts = if let ExprKind::Tuple(parts) = &expr.kind {
        parts
    } else {
        std::slice::from_ref(expr)
    };
    if parts.len() != count {
        let error = Diagnostic::at(
            expr.span,
            format!(
                "the number of values here is {}, and should be {count}",
                parts.len()
            ),
        );
        return Err(
            error.help("a reference gives the returned value and then each stored one, as a tuple")
        );
    }
    Ok(parts)
}

fn call(name: &Name, arguments: Vec<Formula>) -> Checked<Formula> {
    let Some((position, function)) = functions()
        .enumerate()
        .find(|(_, function)| function.name == name.text)
    else {
        let error = Diagnostic::at(
            name.span,
            format!("a formula has no function `{}`", name.text),
        );
        let error = error.help("it has those of C's math.h, and `solve` for an inverse");
        return Err(error.suggest(
            &name.text,
            functions()
                .map(|function| function.name)
                .chain([SOLVE, SERIES]),
        ));
    };
    if arguments.len() != function.arity {
        return Err(Diagnostic::at(
            name.span,
            format!(
                "the number of arguments of `{}` is {}",
                name.text, function.arity
            ),
        ));
    }
    Ok(Formula::Apply(Operation::Call(position), arguments))
}
