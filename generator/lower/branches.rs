//! Lowers conditionals to selects, or to branches and phis.

use std::mem;
use std::rc::Rc;

use super::context::{Lowering, mismatch};
use super::term::{Choice, Term};
use crate::base::diagnostic::Checked;
use crate::base::limits;
use crate::base::source::Span;
use crate::base::types::Type;
use crate::eval::Const;
use crate::ir::{Incoming, Instruction, Label, Op, Value};
use crate::syntax::ast::{BinaryOp, Block, Expr};
use crate::syntax::walk::Node;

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
    results: Vec<Merged>,
}

/// A value after a join, and what it is after either arm.
struct Merged {
    result: Value,
    sides: [Value; 2],
}

/// What an arm gives, and what the variables that it may assign hold after it.
struct Outcome {
    result: Term,
    variables: Vec<Term>,
}

impl<'a> Lowering<'a> {
    pub fn conditional(
        &mut self,
        condition: &'a Expr,
        yes: &'a Block,
        no: Option<&'a Block>,
        hint: Option<&Type>,
        span: Span,
    ) -> Checked<Term> {
        let names: Vec<_> = [yes]
            .into_iter()
            .chain(no)
            .flat_map(|arm| Node::Block(arm).assigned())
            .collect();
        let condition = self.typed(condition, &Type::BOOL)?;
        self.branch(condition, &names, span, |this, holds| match (holds, no) {
            (true, _) => this.block(yes, hint),
            (false, Some(no)) => this.block(no, hint),
            (false, None) => Ok(Term::nothing()),
        })
    }

    /// `&&` and `||`, which leave the right side alone when the left decides.
    pub fn logical(&mut self, op: BinaryOp, left: &'a Expr, right: &'a Expr) -> Checked<Term> {
        let names: Vec<_> = Node::Expr(right).assigned().collect();
        let condition = self.typed(left, &Type::BOOL)?;
        self.branch(condition, &names, right.span, |this, holds| {
            match holds == (op == BinaryOp::Or) {
                true => Ok(Term::Const(Const::Bool(holds))),
                false => this.typed(right, &Type::BOOL).map(Term::from),
            }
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
        let arms = [(); 2].map(|()| self.builder.label()).map(|first| Arm {
            first,
            last: first,
            instructions: Vec::new(),
        });
        let mut join = Join {
            condition,
            arms,
            results: Vec::new(),
        };
        let mut outcomes = Vec::new();
        for (arm, holds) in join.arms.iter_mut().zip([true, false]) {
            let before: Vec<Term> = carried
                .iter()
                .map(|&at| self.variables[at].term.clone())
                .collect();
            let result = self.within(arm, |this| lower(this, holds))?;
            let after: Vec<Term> = carried
                .iter()
                .zip(before)
                .map(|(&at, term)| mem::replace(&mut self.variables[at].term, term))
                .collect();
            outcomes.push(Outcome {
                result,
                variables: after,
            });
        }
        for (index, &at) in carried.iter().enumerate() {
            self.variables[at].term = self.merge(
                &mut join,
                [&outcomes[0].variables[index], &outcomes[1].variables[index]],
                span,
            )?;
        }
        let result = self.merge(&mut join, [&outcomes[0].result, &outcomes[1].result], span)?;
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
            a.iter()
                .zip(b)
                .map(|(a, b)| self.merge(join, [a, b], span))
                .collect::<Checked<_>>()
        };
        match sides {
            [
                Term::Const(
                    a @ (Const::Type(_) | Const::Str(_) | Const::Number(..) | Const::Bool(_)),
                ),
                Term::Const(b),
            ] if a == b => Ok(sides[0].clone()),
            [Term::Value(a), Term::Value(b)] if a == b => Ok(sides[0].clone()),
            [Term::Tuple(a), Term::Tuple(b)] if a.len() == b.len() => {
                pairwise(a, b).map(Term::Tuple)
            }
            [Term::List(a), Term::List(b)] if a.len() == b.len() => pairwise(a, b).map(Term::List),
            [a, b] if a.is_literal() && b.is_literal() => {
                let yes = self.export(join, 0, a, 0, span)?;
                let no = self.export(join, 1, b, 0, span)?;
                Ok(Term::Choice(Rc::new(Choice {
                    condition: join.condition.clone(),
                    yes,
                    no,
                    is_computed: false,
                })))
            }
            [a, b] => {
                let ty = b
                    .ty()
                    .filter(|_| a.ty().is_none())
                    .map_or_else(|| self.type_of(a, span), Ok)?;
                if ty == Type::Void || matches!(ty, Type::Tuple(_)) {
                    return Err(
                        mismatch(&ty, b, span).help("both arms of an `if` give the same type")
                    );
                }
                let [yes, no] = [0, 1].map(|side| {
                    self.within(&mut join.arms[side], |this| {
                        this.coerce(sides[side], &ty, span)
                    })
                });
                let result = self.builder.fresh(&ty);
                join.results.push(Merged {
                    result: result.clone(),
                    sides: [yes?, no?],
                });
                Ok(result.into())
            }
        }
    }

    /// Makes the conditions of a choice from within one arm available after the join.
    fn export(
        &mut self,
        join: &mut Join,
        side: usize,
        term: &Term,
        depth: usize,
        span: Span,
    ) -> Checked<Term> {
        let Term::Choice(choice) = term else {
            return Ok(term.clone());
        };
        self.spend(
            if depth < limits::NESTING {
                1
            } else {
                usize::MAX
            },
            span,
        )?;
        let mut values = [0, 0].map(|bits| Value::splat(&Type::BOOL, bits));
        values[side] = choice.condition.clone();
        let condition = self.builder.fresh(&Type::BOOL);
        join.results.push(Merged {
            result: condition.clone(),
            sides: values,
        });
        let [yes, no] =
            [&choice.yes, &choice.no].map(|arm| self.export(join, side, arm, depth + 1, span));
        Ok(Term::Choice(Rc::new(Choice {
            condition,
            yes: yes?,
            no: no?,
            is_computed: choice.is_computed,
        })))
    }

    fn place(
        &mut self,
        Join {
            condition,
            arms,
            results,
        }: Join,
    ) {
        let is_plain = |instruction: &Instruction| match instruction.op {
            Op::Binary(opcode, ..) => !opcode.divides(),
            Op::Unary(..)
            | Op::Compare(..)
            | Op::Convert(..)
            | Op::Select(..)
            | Op::Extract(..)
            | Op::Insert(..)
            | Op::Offset(..) => true,
            _ => false,
        };
        let selects = arms.iter().all(|arm| {
            arm.instructions.len() <= SPECULATED && arm.instructions.iter().all(is_plain)
        });
        let lasts = [arms[0].last, arms[1].last];
        if selects {
            arms.into_iter()
                .for_each(|arm| self.builder.body.instructions.extend(arm.instructions));
        } else {
            let after = self.builder.label();
            self.builder
                .effect(Op::Branch(condition.clone(), arms[0].first, arms[1].first));
            for arm in arms {
                self.builder.start(arm.first);
                self.builder.body.instructions.extend(arm.instructions);
                self.builder.effect(Op::Jump(after));
            }
            self.builder.start(after);
        }
        for Merged {
            result,
            sides: [yes, no],
        } in results
        {
            let op = if selects {
                Op::Select(condition.clone(), yes, no)
            } else {
                Op::Phi(vec![
                    Incoming {
                        value: yes,
                        from: lasts[0],
                    },
                    Incoming {
                        value: no,
                        from: lasts[1],
                    },
                ])
            };
            self.builder
                .body
                .instructions
                .push(Instruction { result, op });
        }
    }
}
