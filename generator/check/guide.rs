//! Draws arguments where a function lives, and on both sides of each constant that its bodies compare with.
//!
//! A body seldom compares an argument itself. So a copy of it is run that tells how each comparison came out, and a
//! bisection finds the arguments at which one changes.

use anyhow::Result;
use fastrand::Rng;
use serde::{Deserialize, Serialize};

use super::accuracy::format::Kind;
use crate::base::float::{infinity, to_f64};
use crate::base::types::{Scalar, Space, Type};
use crate::device::Module;
use crate::harness::probe::Probe;
use crate::harness::rows::{Field, Row};
use crate::harness::values::sampler;
use crate::ir::{Binary, Body, Builder, Instruction, Op, Value};

const DRAWS: usize = 1024;
/// How many places are sought for each comparison, since a value can pass a constant more than once.
const CROSSINGS: usize = 6;

/// A row has one word for each parameter.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Guide {
    pub typical: Vec<Option<[f64; 2]>>,
    /// The constants that it and its callees compare with.
    pub marks: Vec<f64>,
    /// The recorded worst arguments, as a row.
    pub worst: Option<Vec<u64>>,
    /// Each is of a [`traced`] body.
    pub traces: Vec<Probe>,
}

/// The constants that an instruction compares with, itself or through a predicate.
fn compared(instruction: &Instruction) -> Vec<&Value> {
    let operands = match &instruction.op {
        _ if instruction.result.ty != Type::BOOL => Vec::new(),
        Op::Compare(_, a, b) => vec![a, b],
        Op::Call(_, arguments) => arguments.iter().collect(),
        _ => Vec::new(),
    };
    operands
        .into_iter()
        .filter(|value| {
            value.ty.scalar().is_some_and(Scalar::is_number) && value.constant_lanes().is_some()
        })
        .collect()
}

pub fn marks(body: &Body) -> impl Iterator<Item = f64> {
    let number =
        |value: &Value| Some(Kind::of(value.ty.scalar()?).decode(value.constant_lanes()?[0]));
    body.instructions
        .iter()
        .flat_map(compared)
        .filter_map(number)
        .filter(|mark| mark.is_finite())
}

/// The body, changed to give a `u64` with a bit for the outcome of each such comparison. None if it makes none.
pub fn traced(body: &Body) -> Option<Body> {
    let word = Type::from(Scalar::U64);
    let mut builder = Builder::after(body);
    let (label, rest) = body
        .instructions
        .split_at(matches!(body.instructions.first()?.op, Op::Label(_)).into());
    builder.body.instructions.extend_from_slice(label);
    let cell = builder.push(&Type::pointer(Space::Private, word.clone()), Op::Alloca(1));
    builder.store(&cell, &Value::splat(&word, 0));
    let mut bits = 0..u64::from(u64::BITS);
    for instruction in rest {
        if let Op::Return(_) = instruction.op {
            let outcomes = builder.load(&cell);
            builder.effect(Op::Return(outcomes));
            continue;
        }
        builder.body.instructions.push(instruction.clone());
        if let Some(bit) = compared(instruction).first().and_then(|_| bits.next()) {
            let own = builder.select(
                &instruction.result,
                &Value::splat(&word, 1 << bit),
                &Value::splat(&word, 0),
            );
            let before = builder.load(&cell);
            let after = builder.binary(Binary::Or, &before, &own);
            builder.store(&cell, &after);
        }
    }
    (bits.start > 0).then(|| Body {
        instructions: builder.body.instructions,
        ..body.clone()
    })
}

/// A type's finite values in order, as consecutive integers.
fn rank(scalar: Scalar, bits: u64) -> i128 {
    let size = i128::from(bits & scalar.mask() >> 1);
    match scalar.is_float() {
        true if bits > scalar.mask() >> 1 => -size,
        true => size,
        false => scalar.integer_value(bits),
    }
}

fn ranked(scalar: Scalar, rank: i128) -> u64 {
    match scalar.is_float() {
        true => {
            rank.unsigned_abs().min(infinity(scalar).into()) as u64
                | u64::from(rank < 0) << (scalar.bits() - 1)
        }
        false => rank.clamp(scalar.least(), scalar.greatest()) as u64 & scalar.mask(),
    }
}

/// A value this many steps on, unless only some are tried.
fn stepped(field: &Field, bits: u64, steps: i128) -> u64 {
    if field.tried.is_empty() {
        ranked(field.scalar, rank(field.scalar, bits) + steps)
    } else {
        bits
    }
}

/// Two rows for which one bit of a trace differs.
struct Crossing {
    bit: u32,
    /// Where the bit is clear, and where it is set.
    sides: [Vec<u64>; 2],
}

impl Guide {
    pub fn rows(&self, inputs: &Row, modules: &[Module]) -> Result<Vec<Vec<u64>>> {
        let mut random = Rng::with_seed(0);
        let drawn = self.draw(inputs, &mut random);
        let mut rows = drawn.clone();
        for trace in &self.traces {
            for Crossing { sides, .. } in crossings(trace, &drawn, &modules[trace.module])? {
                let reach = inputs
                    .fields
                    .iter()
                    .map(|field| field.scalar.fraction_bits().unwrap_or(8))
                    .max()
                    .unwrap_or(0);
                for (power, sign) in (0..=reach).flat_map(|power| [(power, -1), (power, 1)]) {
                    let moved = random.usize(..inputs.fields.len());
                    let mut row = sides[0].clone();
                    row[moved] = stepped(
                        &inputs.fields[moved],
                        row[moved],
                        sign * random.i128(1 << power..2 << power),
                    );
                    rows.push(row);
                }
                rows.extend(sides);
            }
        }
        rows.extend(self.worst.clone());
        Ok(rows)
    }

    fn draw(&self, inputs: &Row, random: &mut Rng) -> Vec<Vec<u64>> {
        let samplers: Vec<_> = inputs
            .fields
            .iter()
            .map(|field| sampler(field.scalar))
            .collect();
        let mut word = |at: usize| {
            let field = &inputs.fields[at];
            let kind = Kind::of(field.scalar);
            match (
                random.choice(&field.tried),
                random.u8(..4),
                self.typical[at],
                random.choice(&self.marks),
            ) {
                (Some(&tried), ..) => tried,
                (_, 0 | 1, Some([low, high]), _) => kind.encode(low + random.f64() * (high - low)),
                (_, 2, _, Some(&mark)) => {
                    let reach = 1 << random.u32(..=field.scalar.fraction_bits().unwrap_or(2));
                    stepped(
                        field,
                        kind.encode(if random.bool() { mark } else { -mark }),
                        random.i128(-reach..=reach),
                    )
                }
                _ => samplers[at](random),
            }
        };
        (0..DRAWS)
            .map(|_| (0..inputs.fields.len()).map(&mut word).collect())
            .collect()
    }
}

/// Neighbouring rows on either side of each comparison that the drawn rows take both ways.
fn crossings(trace: &Probe, drawn: &[Vec<u64>], module: &Module) -> Result<Vec<Crossing>> {
    let fields = &trace.inputs.fields;
    let outcomes = |rows: &[Vec<u64>]| -> Result<Vec<u64>> {
        Ok(trace
            .call(module, [1; 3], &rows.concat())?
            .into_iter()
            .step_by(trace.outputs.words())
            .collect())
    };
    let is_finite = |(field, &bits): (&Field, &u64)| {
        !field.scalar.is_float() || to_f64(bits, field.scalar).is_finite()
    };
    let rows: Vec<_> = drawn
        .iter()
        .filter(|row| fields.iter().zip(*row).all(is_finite))
        .cloned()
        .collect();
    let first = outcomes(&rows)?;
    let mut crossings = Vec::new();
    for bit in 0..u64::BITS {
        let side = |value| {
            rows.iter()
                .zip(&first)
                .filter(move |(_, outcome)| *outcome >> bit & 1 == value)
                .map(|(row, _)| row.clone())
        };
        crossings.extend(
            side(0)
                .zip(side(1))
                .take(CROSSINGS)
                .map(|(clear, set)| Crossing {
                    bit,
                    sides: [clear, set],
                }),
        );
    }
    for _ in 0..fields
        .iter()
        .map(|field| field.scalar.bits())
        .max()
        .unwrap_or(0)
    {
        let middle = |Crossing { sides: [a, b], .. }: &Crossing| -> Vec<u64> {
            let each = fields.iter().zip(a).zip(b);
            each.map(|((field, &a), &b)| {
                stepped(
                    field,
                    a,
                    (rank(field.scalar, b) - rank(field.scalar, a)) / 2,
                )
            })
            .collect()
        };
        let middles: Vec<_> = crossings.iter().map(middle).collect();
        for ((crossing, outcome), middle) in
            crossings.iter_mut().zip(outcomes(&middles)?).zip(middles)
        {
            crossing.sides[(outcome >> crossing.bit & 1) as usize] = middle;
        }
    }
    Ok(crossings)
}
