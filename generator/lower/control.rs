//! Lowers statements, conditionals and loops, turning variables into SSA values as it goes.

use std::mem;
use std::rc::Rc;

use super::context::{Lowering, mismatch};
use super::term::Term;
use crate::base::diagnostic::{Checked, Diagnostic};
use crate::eval::Const;
use crate::ir::{Instruction, Label, Op, Value};
use crate::base::limits;
use crate::base::source::Span;
use crate::syntax::ast::{BinaryOp, Block, Expr, Loop, Name, Statement};
use crate::base::types::Type;

/// An arm of at most this many plain instructions is computed whichever way the condition goes.
const SPECULATED: usize = 3;

/// One side of a run-time condition, lowered but not yet placed.
struct Arm {
    first: Label,
    last: Label,
    instructions: Vec<Instruction>,
}

/// Where two arms meet.
struct Join {
    condition: Value,
    arms: [Arm; 2],
    /// Each result, with what it is after either arm.
    results: Vec<(Value, [Value; 2])>,
}

impl<'a> Lowering<'a> {
    pub fn block(&mut self, block: &'a Block, hint: Option<&Type>) -> Checked<Term> {
        self.scoped(|this| {
            block.statements.iter().try_for_each(|statement| this.statement(statement))?;
            block.result.as_ref().map_or(Ok(Term::nothing()), |result| this.expression(result, hint))
        })
    }

    fn loop_body(&mut self, body: &'a Block) -> Checked<()> {
        let term = self.block(body, None)?;
        self.coerce(&term, &Type::Void, body.result.as_ref().map_or(body.span, |result| result.span)).map(drop)
    }

    fn statement(&mut self, statement: &'a Statement) -> Checked<()> {
        match statement {
            Statement::Bind { mutable, names, ty, value } => self.binding(*mutable, names, ty.as_ref(), value),
            Statement::Assign { name, lane, op, value } => self.assignment(name, lane.as_ref(), *op, value),
            Statement::While(condition, body) => self.repeat(condition, body),
            Statement::For(range, body) => self.unroll(range, |this| this.loop_body(body)).map(drop),
            Statement::Expr(expr) => self.expression(expr, None).map(drop),
        }
    }

    fn binding(&mut self, mutable: bool, names: &'a [Name], ty: Option<&'a Expr>, value: &'a Expr) -> Checked<()> {
        let mut ty = ty.map(|ty| self.ty(ty)).transpose()?;
        let mut term = self.expression(value, ty.as_ref())?;
        if mutable && ty.is_none() {
            ty = Some(self.type_of(&term, value.span)?);
        }
        if let Some(ty) = &ty {
            term = self.ascribe(&term, ty, value.span)?;
        }
        match (names, &term) {
            (_, Term::Tuple(parts)) if parts.is_empty() => {
                return Err(Diagnostic::at(value.span, "this gives no value"));
            }
            ([name], _) => self.bind(&name.text, term, mutable),
            (_, Term::Tuple(parts)) if parts.len() == names.len() => {
                names.iter().zip(parts.iter()).for_each(|(name, part)| self.bind(&name.text, part.clone(), mutable));
            }
            _ => {
                return Err(Diagnostic::at(
                    value.span,
                    format!("expected a tuple of {}, found {}", names.len(), term.describe()),
                ));
            }
        }
        Ok(())
    }

    fn assignment(
        &mut self,
        name: &Name,
        lane: Option<&'a Expr>,
        op: Option<BinaryOp>,
        value: &'a Expr,
    ) -> Checked<()> {
        let before = self.lookup(&name.text, name.span)?;
        let position =
            self.position(&name.text).filter(|&position| self.variables[position].mutable).ok_or_else(|| {
                Diagnostic::at(name.span, format!("`{}` cannot be assigned", name.text)).help("declare it with `var`")
            })?;
        let whole = self.type_of(&before, name.span)?;
        let lane = lane.map(|lane| self.expression(lane, None)).transpose()?;
        let ty = if lane.is_some() { whole.with_lanes(1) } else { whole.clone() };
        let mut term = self.expression(value, Some(&ty).filter(|_| !op.is_some_and(BinaryOp::shifts)))?;
        let current = self.variables[position].term.clone();
        if let Some(op) = op {
            let old = lane.as_ref().map_or(Ok(current.clone()), |lane| self.index(&current, lane, name.span))?;
            term = self.binary(op, old, term, Some(&ty), name.span.to(value.span))?;
        }
        term = self.ascribe(&term, &ty, value.span)?;
        if let Some(lane) = lane {
            let (vector, at) =
                (self.vector(&current, name.span)?, self.position_in(whole.lanes().into(), &lane, name.span)?);
            if whole.lanes() > 1 {
                let scalar = self.coerce(&term, &ty, value.span)?;
                term = self.builder.push(&whole, Op::Insert(vector, scalar, at)).into();
            }
        }
        self.name_local(&name.text, &term);
        self.variables[position].term = term;
        Ok(())
    }

    pub fn unroll<T>(&mut self, range: &'a Loop, mut each: impl FnMut(&mut Self) -> Checked<T>) -> Checked<Vec<T>> {
        let [from, to] = [&range.from, &range.to].map(|bound| {
            let bound = self
                .expression(bound, None)
                .map(|term| if let Term::Const(value) = term { value.integer() } else { None })?;
            bound.ok_or_else(|| {
                Diagnostic::at(
                    range.from.span.to(range.to.span),
                    "`for` is unrolled, so its bounds are constant integers",
                )
                .help("use `while` for a count that is known only at run time")
            })
        });
        let mut results = Vec::new();
        for counter in from?..to? {
            self.spend(1, range.to.span)?;
            results.push(self.scoped(|this| {
                this.bind(&range.counter.text, Term::Const(Const::Int(counter)), false);
                each(this)
            })?);
        }
        Ok(results)
    }

    /// The positions of the variables that these names refer to here.
    fn mutable_positions(&self, names: &[&str]) -> Vec<usize> {
        let mut positions: Vec<usize> =
            names.iter().filter_map(|name| self.position(name)).filter(|&at| self.variables[at].mutable).collect();
        positions.sort_unstable();
        positions.dedup();
        positions
    }

    fn repeat(&mut self, condition: &'a Expr, body: &'a Block) -> Checked<()> {
        let mut names = Vec::new();
        condition.assigned(&mut names);
        body.assigned(&mut names);
        let carried = self.mutable_positions(&names);
        let values = |this: &mut Self| -> Checked<Vec<Value>> {
            carried.iter().map(|&at| this.value(&this.variables[at].term.clone(), body.span)).collect()
        };
        let (initial, before) = (values(self)?, self.builder.block);
        let [head, inside, after] = [(); 3].map(|()| self.builder.label());
        self.builder.effect(Op::Jump(head));
        self.builder.start(head);
        let first_phi = self.builder.body.instructions.len();
        let phis: Vec<Value> = initial.iter().map(|value| self.builder.push(&value.ty, Op::Phi(Vec::new()))).collect();
        for (&at, phi) in carried.iter().zip(phis) {
            self.variables[at].term = self.term(phi);
        }
        let goes_on = self.typed(condition, &Type::BOOL)?;
        let at_exit: Vec<Term> = carried.iter().map(|&at| self.variables[at].term.clone()).collect();
        self.builder.effect(Op::Branch(goes_on, inside, after));
        self.builder.start(inside);
        self.loop_body(body)?;
        let (next, last) = (values(self)?, self.builder.block);
        for (phi, (initial, next)) in
            self.builder.body.instructions[first_phi..].iter_mut().zip(initial.into_iter().zip(next))
        {
            phi.op = Op::Phi(vec![(initial, before), (next, last)]);
        }
        self.builder.effect(Op::Jump(head));
        self.builder.start(after);
        carried.iter().zip(at_exit).for_each(|(&at, term)| self.variables[at].term = term);
        Ok(())
    }

    pub fn conditional(
        &mut self,
        condition: &'a Expr,
        yes: &'a Block,
        no: Option<&'a Block>,
        hint: Option<&Type>,
        span: Span,
    ) -> Checked<Term> {
        let mut names = Vec::new();
        [yes].into_iter().chain(no).for_each(|block| block.assigned(&mut names));
        let condition = self.typed(condition, &Type::BOOL)?;
        self.branch(condition, &names, span, |this, holds| match (holds, no) {
            (true, _) => this.block(yes, hint),
            (false, Some(no)) => this.block(no, hint),
            (false, None) => Ok(Term::nothing()),
        })
    }

    /// `&&` and `||`, which leave the right side alone when the left decides.
    pub fn logical(&mut self, op: BinaryOp, left: &'a Expr, right: &'a Expr) -> Checked<Term> {
        let mut names = Vec::new();
        right.assigned(&mut names);
        let condition = self.typed(left, &Type::BOOL)?;
        self.branch(condition, &names, right.span, |this, holds| match holds == (op == BinaryOp::Or) {
            true => Ok(Term::Const(Const::Bool(holds))),
            false => this.typed(right, &Type::BOOL).map(Term::from),
        })
    }

    fn branch(
        &mut self,
        condition: Value,
        assigned: &[&str],
        span: Span,
        lower: impl Fn(&mut Self, bool) -> Checked<Term>,
    ) -> Checked<Term> {
        if let Some(bits) = condition.constant_lanes() {
            return lower(self, bits[0] == 1);
        }
        let carried = self.mutable_positions(assigned);
        let arms =
            [(); 2].map(|()| self.builder.label()).map(|first| Arm { first, last: first, instructions: Vec::new() });
        let mut join = Join { condition, arms, results: Vec::new() };
        let mut outcomes = Vec::new();
        for (arm, holds) in join.arms.iter_mut().zip([true, false]) {
            let before: Vec<Term> = carried.iter().map(|&at| self.variables[at].term.clone()).collect();
            let result = self.within(arm, |this| lower(this, holds))?;
            let after: Vec<Term> = carried
                .iter()
                .zip(before)
                .map(|(&at, term)| mem::replace(&mut self.variables[at].term, term))
                .collect();
            outcomes.push((result, after));
        }
        for (index, &at) in carried.iter().enumerate() {
            self.variables[at].term = self.merge(&mut join, [&outcomes[0].1[index], &outcomes[1].1[index]], span)?;
        }
        let result = self.merge(&mut join, [&outcomes[0].0, &outcomes[1].0], span)?;
        self.place(join);
        Ok(result)
    }

    /// Runs `lower` with its instructions going to the end of an arm.
    fn within<T>(&mut self, arm: &mut Arm, lower: impl FnOnce(&mut Self) -> T) -> T {
        let exchange = |this: &mut Self, arm: &mut Arm| {
            mem::swap(&mut this.builder.body.instructions, &mut arm.instructions);
            mem::swap(&mut this.builder.block, &mut arm.last);
        };
        exchange(self, arm);
        let result = lower(self);
        exchange(self, arm);
        result
    }

    fn merge(&mut self, join: &mut Join, sides: [&Term; 2], span: Span) -> Checked<Term> {
        self.spend(1, span)?;
        let mut pairwise = |a: &[Term], b: &[Term]| {
            a.iter().zip(b).map(|(a, b)| self.merge(join, [a, b], span)).collect::<Checked<_>>()
        };
        match sides {
            [
                Term::Const(a @ (Const::Type(_) | Const::Str(_) | Const::Number(..) | Const::Bool(_))),
                Term::Const(b),
            ] if a == b => Ok(sides[0].clone()),
            [Term::Value(a), Term::Value(b)] if a == b => Ok(sides[0].clone()),
            [Term::Tuple(a), Term::Tuple(b)] if a.len() == b.len() => pairwise(a, b).map(Term::Tuple),
            [Term::List(a), Term::List(b)] if a.len() == b.len() => pairwise(a, b).map(Term::List),
            [a, b] if a.is_literal() && b.is_literal() => {
                let (yes, no) = (self.export(join, 0, a, 0, span)?, self.export(join, 1, b, 0, span)?);
                Ok(Term::Choice(Rc::new((join.condition.clone(), yes, no))))
            }
            [a, b] => {
                let ty = b.ty().filter(|_| a.ty().is_none()).map_or_else(|| self.type_of(a, span), Ok)?;
                if ty == Type::Void || matches!(ty, Type::Tuple(_)) {
                    return Err(mismatch(&ty, b, span).help("both arms of an `if` give the same type"));
                }
                let [yes, no] =
                    [0, 1].map(|side| self.within(&mut join.arms[side], |this| this.coerce(sides[side], &ty, span)));
                let result = self.builder.fresh(&ty);
                join.results.push((result.clone(), [yes?, no?]));
                Ok(result.into())
            }
        }
    }

    /// Makes the conditions of a choice from within one arm available after the join.
    fn export(&mut self, join: &mut Join, side: usize, term: &Term, depth: usize, span: Span) -> Checked<Term> {
        let Term::Choice(choice) = term else { return Ok(term.clone()) };
        self.spend(if depth < limits::NESTING { 1 } else { usize::MAX }, span)?;
        let mut values = [0, 0].map(|bits| Value::splat(&Type::BOOL, bits));
        values[side] = choice.0.clone();
        let condition = self.builder.fresh(&Type::BOOL);
        join.results.push((condition.clone(), values));
        let [yes, no] = [&choice.1, &choice.2].map(|arm| self.export(join, side, arm, depth + 1, span));
        Ok(Term::Choice(Rc::new((condition, yes?, no?))))
    }

    fn place(&mut self, Join { condition, arms, results }: Join) {
        let is_plain = |instruction: &Instruction| match instruction.op {
            Op::Binary(opcode, ..) => !opcode.ends_with("div") && !opcode.ends_with("rem"),
            Op::Unary(..) | Op::Convert(..) | Op::Select(..) | Op::Extract(..) | Op::Insert(..) | Op::Offset(..) => {
                true
            }
            _ => false,
        };
        let selects =
            arms.iter().all(|arm| arm.instructions.len() <= SPECULATED && arm.instructions.iter().all(is_plain));
        let lasts = [arms[0].last, arms[1].last];
        if selects {
            arms.into_iter().for_each(|arm| self.builder.body.instructions.extend(arm.instructions));
        } else {
            let after = self.builder.label();
            self.builder.effect(Op::Branch(condition.clone(), arms[0].first, arms[1].first));
            for arm in arms {
                self.builder.start(arm.first);
                self.builder.body.instructions.extend(arm.instructions);
                self.builder.effect(Op::Jump(after));
            }
            self.builder.start(after);
        }
        for (result, [yes, no]) in results {
            let op = if selects {
                Op::Select(condition.clone(), yes, no)
            } else {
                Op::Phi(vec![(yes, lasts[0]), (no, lasts[1])])
            };
            self.builder.body.instructions.push(Instruction { result, op });
        }
    }
}
