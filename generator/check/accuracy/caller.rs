//! The OpenCL C kernel in which one work-item calls a builtin many times, and the way to run it.

use anyhow::{Result, ensure};

use super::format::Kind;
use super::subject::Columns;
use crate::base::text::joined;
use crate::base::types::{Scalar, Space, Type};
use crate::device::{Argument, Estimates, Module, Range};
use crate::expand::InstanceId;
use crate::passes::Library;

/// Fills the outputs, so that a result that is never stored is not a likely one.
const UNWRITTEN: u8 = 0xA5;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Style {
    /// It loads each argument, and stores each result.
    Loading,
    /// Each float argument is a product, and it adds to each float result. A compiler may try to join those
    /// operations with the builtin's own.
    Computing,
}

pub struct Caller {
    pub style: Style,
    pub source: String,
    name: String,
    arguments: Vec<Kind>,
    results: Vec<Kind>,
}

/// Two numbers whose product rounds to a value, and if possible is not exactly that value.
fn factors(kind: Kind, bits: u64) -> [u64; 2] {
    let Kind::Float(format) = kind else {
        return [bits, 1];
    };
    let value = format.decode(bits);
    let split = |factor: f64| {
        let rest = format.round(value / factor);
        let is_inexact = rest.mul_add(factor, -value).abs() > 0.0;
        (is_inexact && format.round(rest * factor) == value && !format.is_subnormal(rest))
            .then(|| [rest, factor].map(|each| format.encode(each)))
    };
    let found = [3.0, 5.0, 7.0].into_iter().find_map(split);
    found.unwrap_or([bits, format.encode(1.0)])
}

impl Caller {
    pub fn name(id: InstanceId) -> String {
        format!("sweep{id}")
    }

    /// The kernel has a buffer for each lane of an argument and of a result, and if it computes a second for each.
    pub fn new(library: &Library<'_>, id: InstanceId, style: Style) -> Self {
        let instance = &library.catalog().instances[id];
        let arguments: Vec<_> = instance.argument_lanes().map(Kind::of).collect();
        let results: Vec<_> = instance.result_lanes().map(Kind::of).collect();
        let computes = |kind: &Kind| style == Style::Computing && matches!(kind, Kind::Float(_));

        let mut loaded = arguments
            .iter()
            .enumerate()
            .map(|(at, kind)| match computes(kind) {
                true => format!("in{at}[i] * factor{at}[i]"),
                false => format!("in{at}[i]"),
            });
        let mut produced = match instance.result.lanes() {
            _ if instance.result == Type::Void => Vec::new(),
            1 => vec!["result".to_owned()],
            lanes => (0..lanes).map(|lane| format!("result.s{lane:x}")).collect(),
        };
        let [mut variables, mut steps] = [const { String::new() }; 2];
        let mut passed = Vec::new();
        for param in &instance.params {
            let Some(pointer) = param.ty.as_pointer() else {
                let lanes = loaded.by_ref().take(param.ty.lanes().into());
                passed.push(format!("({})({})", param.ty.c_name(), joined(lanes)));
                continue;
            };
            let mut place = format!("out{}[i]", produced.len());
            if pointer.space != Space::Global {
                place = format!("stored{}", produced.len());
                variables += &format!("{} {} {place}; ", pointer.space.name(), pointer.to.c_name());
            }
            steps += &format!("{place} = 123; ");
            passed.push(format!("&{place}"));
            produced.push(place);
        }
        let returns = instance.result.c_name();
        if instance.result != Type::Void {
            steps += &format!("{returns} result = ");
        }
        steps += &format!("callee{id}({}); ", joined(passed));
        for (at, (kind, value)) in results.iter().zip(produced).enumerate() {
            steps += &match computes(kind) {
                true => format!("out{at}[i] = {value} + addend{at}[i]; "),
                false => format!("out{at}[i] = {value}; "),
            };
        }

        let mut buffers = vec![("in", &arguments), ("out", &results)];
        if style == Style::Computing {
            buffers.extend([("factor", &arguments), ("addend", &results)]);
        }
        let buffers = buffers.into_iter().flat_map(|(name, kinds)| {
            let each = kinds.iter().enumerate();
            each.map(move |(at, kind)| format!("global {} *{name}{at}", kind.scalar().c_name()))
        });
        let name = Self::name(id);
        let source = format!(
            "{returns} callee{id}({}) __asm__(\"{}\");
             kernel void {name}(uint count, {}) {{ {variables}
             #pragma unroll 1
             for (uint i = 0; i < count; i++) {{ {steps}}} }}\n",
            joined(instance.params.iter().map(|param| param.ty.c_name())),
            library.entry_signature(instance.overloads[0]).symbol,
            joined(buffers),
        );
        Self {
            style,
            source,
            name,
            arguments,
            results,
        }
    }

    pub fn call(&self, module: &Module, estimates: Estimates, inputs: &Columns) -> Result<Columns> {
        let launch = |inputs: &Columns, further: &[Vec<u8>]| {
            let calls = inputs[0].len();
            let inputs = packed(&self.arguments, inputs);
            let unwritten = |kind: &Kind| vec![UNWRITTEN; kind.scalar().bytes() * calls];
            let mut outputs: Vec<_> = self.results.iter().map(unwritten).collect();
            let count = (calls as u32).to_le_bytes();
            let mut arguments = vec![Argument::Value(&count)];
            arguments.extend(inputs.iter().map(|bytes| Argument::Input(bytes)));
            arguments.extend(outputs.iter_mut().map(|bytes| Argument::Buffer(bytes)));
            arguments.extend(further.iter().map(|bytes| Argument::Input(bytes)));
            module.launch_with(
                estimates,
                &self.name,
                Range::plain([1; 3], [1; 3]),
                &mut arguments,
            )?;
            let each = self.results.iter().zip(&outputs);
            Ok(each
                .map(|(kind, bytes)| unpack(kind.scalar(), bytes))
                .collect())
        };
        match self.style {
            Style::Loading => launch(inputs, &[]),
            Style::Computing => self.compute(inputs, launch),
        }
    }

    /// Adding -0 gives the results. Subtracting those must then give 0, unless the sum was joined with the builtin's.
    fn compute(
        &self,
        inputs: &Columns,
        launch: impl Fn(&Columns, &[Vec<u8>]) -> Result<Columns>,
    ) -> Result<Columns> {
        let split = |(&kind, column): (&Kind, &Vec<u64>)| -> (Vec<_>, Vec<_>) {
            column
                .iter()
                .map(|&bits| factors(kind, bits).into())
                .unzip::<u64, u64, _, _>()
        };
        let (rests, factors): (Columns, Columns) =
            self.arguments.iter().zip(inputs).map(split).unzip();
        let subtracting = |values: &Columns| {
            let negated = |(kind, column): (&Kind, &Vec<u64>)| {
                column
                    .iter()
                    .map(|&bits| kind.encode(-kind.decode(bits)))
                    .collect()
            };
            let addends = self.results.iter().zip(values).map(negated).collect();
            launch(
                &rests,
                &[
                    packed(&self.arguments, &factors),
                    packed(&self.results, &addends),
                ]
                .concat(),
            )
        };
        let outputs = subtracting(&vec![vec![0; inputs[0].len()]; self.results.len()])?;
        for ((&kind, results), remainders) in self
            .results
            .iter()
            .zip(&outputs)
            .zip(subtracting(&outputs)?)
        {
            let Kind::Float(format) = kind else {
                continue;
            };
            for (at, (&result, remainder)) in results.iter().zip(remainders).enumerate() {
                let [result, remainder] = [result, remainder].map(|bits| format.decode(bits));
                let arguments = self.arguments.iter().zip(inputs);
                ensure!(
                    remainder == 0.0 || !result.is_finite(),
                    "the arguments ({}) gave {}, but subtracting that from the same call left {}",
                    joined(arguments.map(|(kind, column)| kind.show(kind.decode(column[at])))),
                    kind.show(result),
                    kind.show(remainder)
                );
            }
        }
        Ok(outputs)
    }
}

fn packed(kinds: &[Kind], columns: &Columns) -> Vec<Vec<u8>> {
    let each = kinds.iter().zip(columns);
    each.map(|(kind, column)| pack(kind.scalar(), column))
        .collect()
}

/// The low bytes of each word. An exhaustive sweep spends time here, so each size has a loop of its own.
fn pack(scalar: Scalar, words: &[u64]) -> Vec<u8> {
    fn of<const N: usize>(words: &[u64]) -> Vec<u8> {
        let low = |word: &u64| std::array::from_fn(|at| word.to_le_bytes()[at]);
        words
            .iter()
            .map(low)
            .collect::<Vec<[u8; N]>>()
            .into_flattened()
    }
    [of::<1>, of::<2>, of::<4>, of::<8>][scalar.bytes().ilog2() as usize](words)
}

fn unpack(scalar: Scalar, bytes: &[u8]) -> Vec<u64> {
    fn of<const N: usize>(bytes: &[u8]) -> Vec<u64> {
        let word = |low: &[u8; N]| {
            let mut all = [0; 8];
            all[..N].copy_from_slice(low);
            u64::from_le_bytes(all)
        };
        bytes.as_chunks().0.iter().map(word).collect()
    }
    [of::<1>, of::<2>, of::<4>, of::<8>][scalar.bytes().ilog2() as usize](bytes)
}
