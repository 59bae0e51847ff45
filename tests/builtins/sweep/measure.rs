//! Finds the worst error of one builtin over all its builds.

use std::sync::Mutex;

use rayon::prelude::*;

use crate::builds::Build;
use crate::format::Format;
use crate::inputs::{self, BATCH, Columns};
use crate::judge::{Judge, Rules};
use crate::references::{Output, Point};
use crate::sieve;
use crate::subject::{Kind, Subject};

pub const QUICK_SAMPLE: u64 = 1 << 16;
const FULL_SAMPLE: u64 = 10_000_000;
const STRIDE: u64 = 31;

#[derive(Clone, Debug, Default)]
pub struct Worst {
    /// In ulp.
    pub error: f64,
    pub arguments: Vec<f64>,
    pub results: Vec<f64>,
    pub expected: Vec<f64>,
    pub build: String,
}

impl Worst {
    /// Ties go by the arguments, so that the order in which threads finish does not matter.
    fn is_beaten_by(&self, error: f64, arguments: &[f64]) -> bool {
        error > self.error || (error == self.error && error > 0.0 && *arguments > *self.arguments)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    /// A sample of this many calls.
    Sample(u64),
    /// Every float for the tuned builds, and one batch in `STRIDE` for the others.
    Exhaustive,
    EveryBuild,
}

impl Depth {
    /// The largest sample that is no deeper.
    pub fn sampled(self) -> Self {
        if let Self::Sample(_) = self {
            self
        } else {
            Self::Sample(FULL_SAMPLE / 10)
        }
    }
}

/// The worst call, and how many were tried. It stops early once a result is wrong outright.
pub fn measure(subject: &Subject, builds: &[Build], depth: Depth, rules: Rules) -> (Worst, u64) {
    let sweep = Sweep {
        subject,
        rules,
        worst: Mutex::default(),
    };
    let all: Vec<_> = builds.iter().collect();
    let tuned: Vec<_> = builds
        .iter()
        .filter(|build| build.tuned || depth == Depth::EveryBuild)
        .collect();
    let run = |count: u64, each: &(dyn Fn(u64) + Sync)| {
        let pending = (0..count.div_ceil(BATCH))
            .into_par_iter()
            .take_any_while(|_| sweep.so_far().is_finite());
        BATCH * pending.map(each).count() as u64
    };
    let sampled = |batch| sweep.batch(&all, &inputs::sample(subject, batch));
    let halves = |batch| sweep.batch(&all, &inputs::consecutive(batch));
    let floats = |turn: u64| {
        // An odd multiplier shuffles the batches, so that a large error turns up early and screens the rest.
        let batch = turn * 0x9E37_79B1 % ((1 << 32) / BATCH);
        let builds = if batch.is_multiple_of(STRIDE) {
            &all
        } else {
            &tuned
        };
        sweep.batch(
            builds,
            &sieve::suspects(subject, builds, batch, sweep.so_far()),
        );
    };
    let edges = inputs::edges(subject);
    sweep.batch(&all, &edges);
    let calls = match (subject.format, depth) {
        (Format::F16, _) if subject.is_enumerable() => run(1 << 16, &halves),
        (_, Depth::Sample(calls)) => run(calls, &sampled),
        _ if subject.is_enumerable() => run(FULL_SAMPLE / 10, &sampled) + run(1 << 32, &floats),
        _ => run(FULL_SAMPLE, &sampled),
    };
    (
        sweep.worst.into_inner().unwrap(),
        calls + edges[0].len() as u64,
    )
}

struct Sweep<'a> {
    subject: &'a Subject,
    rules: Rules,
    worst: Mutex<Worst>,
}

impl Sweep<'_> {
    fn so_far(&self) -> f64 {
        self.worst.lock().unwrap().error
    }

    fn point(&self, inputs: &Columns, call: usize) -> Point {
        let mut arguments = [1.0; 3];
        for (at, kind) in self.subject.arguments.iter().enumerate() {
            arguments[at] = kind.decode(self.subject.format, inputs[at][call]);
        }
        Point::new(arguments, self.subject.format)
    }

    /// The bits of the correctly rounded results.
    fn rounded(&self, output: &Output, kind: Kind, inputs: &Columns) -> Vec<u64> {
        match output.float.filter(|_| self.subject.format == Format::F32) {
            Some(float) => inputs[0]
                .iter()
                .map(|&x| float(f32::from_bits(x as u32)).to_bits().into())
                .collect(),
            None => (0..inputs[0].len())
                .map(|call| {
                    kind.encode(
                        self.subject.format,
                        (output.value)(self.point(inputs, call)),
                    )
                })
                .collect(),
        }
    }

    fn batch(&self, builds: &[&Build], inputs: &Columns) {
        let Subject {
            reference,
            results,
            format,
            ..
        } = self.subject;
        if !(0..inputs[0].len()).any(|call| (reference.domain)(self.point(inputs, call))) {
            return;
        }
        let exact = self.subject.limit() == 0.0;
        let judge = Judge {
            reference,
            results,
            exact,
            absolute: self.subject.absolute(),
            rules: self.rules,
        };
        let rounded: Columns = reference
            .outputs
            .iter()
            .zip(results)
            .map(|(output, &kind)| self.rounded(output, kind, inputs))
            .collect();
        let mut so_far = self.so_far();
        let mut judged: Vec<Columns> = Vec::new();
        for build in builds {
            let outputs = build.run(inputs);
            // Builds that flush come last, and are judged more kindly, so a result that has been judged once will do.
            if judged.contains(&outputs) || (outputs == rounded && so_far > 0.49) {
                continue;
            }
            let mut suspects = Vec::new();
            for (at, &kind) in results.iter().enumerate() {
                let screen = Screen::new(*format, kind, &judge, so_far);
                for (call, (&got, &want)) in outputs[at].iter().zip(&rounded[at]).enumerate() {
                    let cleared = match screen.sort(got, want) {
                        Sorted::Clear => true,
                        Sorted::Close => !(reference.prescribed)(self.point(inputs, call)),
                        Sorted::Suspect => false,
                    };
                    let seen = |earlier: &Columns| {
                        earlier
                            .iter()
                            .zip(&outputs)
                            .all(|(a, b)| a[call] == b[call])
                    };
                    if !cleared && !judged.iter().any(seen) {
                        suspects.push(call);
                    }
                }
            }
            for call in suspects {
                let point = self.point(inputs, call);
                let mut got = [0.0; 2];
                for (at, kind) in results.iter().enumerate() {
                    got[at] = kind.decode(*format, outputs[at][call]);
                }
                let error = judge.error(point, &got, build.flushes);
                if error >= so_far && error > 0.0 {
                    so_far = self.offer(error, point, &got[..results.len()], build);
                }
            }
            judged.push(outputs);
        }
    }

    fn offer(&self, error: f64, point: Point, results: &[f64], build: &Build) -> f64 {
        let mut worst = self.worst.lock().unwrap();
        let arguments = &point.arguments()[..self.subject.arguments.len()];
        if worst.is_beaten_by(error, arguments) {
            let expected = self
                .subject
                .reference
                .outputs
                .iter()
                .map(|output| (output.value)(point))
                .collect();
            let arguments = arguments.to_vec();
            let results = results.to_vec();
            let build = build.label.clone();
            *worst = Worst {
                error,
                arguments,
                results,
                expected,
                build,
            };
        }
        worst.error
    }
}

enum Sorted {
    Clear,
    /// Not the worst, unless the result is prescribed.
    Close,
    Suspect,
}

/// Clears most results by their distance from the correctly rounded one, which spares the precise reference.
struct Screen {
    is_float: bool,
    fraction_bits: i32,
    sign: u64,
    infinity: u64,
    /// Whether a correctly rounded result cannot raise the worst error, to two places.
    clears_rounded: bool,
    so_far: f64,
}

impl Screen {
    fn new(format: Format, kind: Kind, judge: &Judge<'_>, so_far: f64) -> Self {
        Self {
            is_float: kind == Kind::Float,
            fraction_bits: format.fraction_bits(),
            sign: 1 << (format.bits() - 1),
            infinity: format.encode(f64::INFINITY),
            clears_rounded: kind == Kind::Integer
                || judge.exact
                || judge.absolute > 0.0
                || so_far > 0.49,
            so_far,
        }
    }

    #[inline]
    fn sort(&self, got: u64, want: u64) -> Sorted {
        if got == want && self.clears_rounded {
            return Sorted::Clear;
        }
        let sizes = [got & !self.sign, want & !self.sign];
        if self.is_float && sizes.iter().all(|&size| size > self.infinity) {
            return Sorted::Clear;
        }
        if !self.is_float || sizes.iter().any(|&size| size == 0 || size >= self.infinity) {
            return Sorted::Suspect;
        }
        // Above a power of two that the true value is below, a step is two ulp.
        let doubled = got > want && (got ^ (want - 1)) >> self.fraction_bits != 0;
        let steps = got.abs_diff(want);
        let bound = steps as f64 * if doubled { 2.0 } else { 1.0 } + 0.5;
        if bound < self.so_far && steps >> self.fraction_bits == 0 {
            Sorted::Close
        } else {
            Sorted::Suspect
        }
    }
}
