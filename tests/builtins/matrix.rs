//! Every overload, called from a kernel that clang compiles with each LLVM, GPU, level and flag, against the portable
//! library compiled plainly. A flag excuses only what the specification lets it change.

use anyhow::{Result, anyhow, bail};
use clcgen::base::float::{infinity, to_f64};
use clcgen::base::types::Scalar;
use clcgen::check::agreement::{Agreement, Sample};
use clcgen::check::code::Code;
use clcgen::expand::OverloadId;
use clcgen::harness::batches::{Batch, by_halves};
use clcgen::harness::caller::{Style, kernel};
use clcgen::harness::sampling::Sampling;
use clcgen::harness::values::{Tolerance, flushed, matches};
use fastrand::Rng;
use rayon::prelude::*;

use crate::support::compiler::{Compiler, DEVICE, FLUSH, LLVM, PROGRAM, portable, tuned};
use crate::support::library;
use crate::support::switches::is_exhaustive;
use clcgen::base::types::Space;

/// LLVM 14 and 15 cannot target sm_90.
pub const TARGETS: [(u32, u32); 10] = [
    (14, 50),
    (14, 80),
    (15, 50),
    (15, 80),
    (19, 50),
    (19, 80),
    (19, 90),
    (22, 50),
    (22, 80),
    (22, 90),
];
const LLVMS: [u32; 4] = [14, 15, 19, 22];
pub const LEVELS: [&str; 2] = ["-O0", "-O2"];
pub const FLAGS: [&str; 8] = [
    "-cl-fast-relaxed-math",
    "-cl-unsafe-math-optimizations",
    "-cl-mad-enable",
    "-cl-finite-math-only",
    "-cl-denorms-are-zero",
    "-ffast-math",
    "-ffp-contract=fast",
    FLUSH,
];
/// The scalar calls that are compared for one overload in one cell.
const SAMPLES: usize = 512;

pub fn cell((llvm, sm): (u32, u32), level: &'static str, flag: Option<&'static str>) -> Compiler {
    flag.into_iter().fold(
        Compiler::new(tuned(sm)).on_llvm(llvm).with(level),
        Compiler::with,
    )
}

/// What a kernel's flags promise about its values.
struct Promises {
    finite: bool,
    unsigned_zeros: bool,
    flushed: Vec<Scalar>,
    /// Whether it is a sum of products, whose terms may be flushed.
    has_loose_terms: bool,
    /// Whether it is a long product, which would underflow on the way in a kernel that flushes.
    may_underflow: bool,
    /// Whether its arguments are `bf16`, passed as integers.
    takes_bfloat: bool,
    /// Whether it gives a pointer to local memory, whose NULL has other bits in other versions of clang.
    gives_local: bool,
}

impl Promises {
    fn of(compiler: &Compiler, id: OverloadId) -> Self {
        let has = |flag| compiler.flags.contains(&flag);
        let both = has("-cl-fast-relaxed-math") || has("-ffast-math");
        let overload = &PROGRAM.catalog.overloads[id];
        let instance = &PROGRAM.catalog.instances[overload.instance];
        Self {
            has_loose_terms: ["dot", "cross", "mix"].contains(&&*overload.name) && has(FLUSH),
            may_underflow: overload.name.ends_with("_mul")
                && overload.name.contains("_group_")
                && has(FLUSH),
            takes_bfloat: instance
                .params
                .iter()
                .any(|param| param.ty.element() == Some(Scalar::Bf16)),
            gives_local: instance
                .result
                .as_pointer()
                .is_some_and(|pointer| pointer.space == Space::Local),
            finite: both || has("-cl-finite-math-only") || compiler.mistakes_nan,
            unsigned_zeros: both || has("-cl-unsafe-math-optimizations"),
            flushed: match PROGRAM
                .catalog
                .source(PROGRAM.catalog.overloads[id].instance)
                .category()
            {
                _ if !has(FLUSH) => Vec::new(),
                // LLVM flushes arithmetic on halves too, but a half must be loaded and stored as it is.
                "vector" => vec![Scalar::F32],
                _ => vec![Scalar::F32, Scalar::F16],
            },
        }
    }

    fn is_broken_by(&self, scalar: Scalar, bits: u64) -> bool {
        self.finite && scalar.is_float() && !to_f64(bits, scalar).is_finite()
    }

    /// One value for all those that the kernel need not tell apart.
    fn plain(&self, scalar: Scalar, bits: u64) -> u64 {
        let bits = if self.flushed.contains(&scalar) {
            flushed(scalar, bits)
        } else {
            bits
        };
        if self.unsigned_zeros && scalar.is_float() && to_f64(bits, scalar) == 0.0 {
            0
        } else {
            bits
        }
    }

    /// A result that is subnormal before it is rounded may be flushed, though it rounds to the least normal.
    fn flushes_before_rounding(&self, scalar: Scalar, found: u64, expected: u64) -> bool {
        let sign = expected & !(scalar.mask() >> 1);
        let least_normal = scalar.fraction_bits().map(|bits| sign | 1 << bits);
        self.flushed.contains(&scalar)
            && least_normal == Some(expected)
            && found == self.plain(scalar, sign)
    }

    /// The specification bounds a sum of products by the size of its arguments, and not by that of its result.
    fn tolerance(
        &self,
        agreement: &Agreement,
        scalar: Scalar,
        arguments: &[u64],
    ) -> Option<Tolerance> {
        let Some(fraction) = scalar.fraction_bits().filter(|_| self.has_loose_terms) else {
            return agreement.tolerance(scalar);
        };
        let largest = arguments
            .iter()
            .map(|&bits| to_f64(bits, scalar).abs())
            .fold(0.0, f64::max);
        let rounding = largest * largest * 0.5f64.powi(fraction as i32);
        let flushing = largest.max(1.0) * to_f64(1 << fraction, scalar);
        Some(Tolerance {
            ulp: 1.0,
            absolute: 3.0 * rounding + 4.0 * flushing,
        })
    }

    fn argument(&self, scalar: Scalar, bits: u64) -> u64 {
        let lowest_exponent_bit = |scalar| infinity(scalar) & !infinity(scalar) << 1;
        let bits = if self.may_underflow && scalar.is_float() {
            let one = infinity(scalar) >> 1 & infinity(scalar);
            bits & !infinity(scalar) | one
        } else if self.takes_bfloat && self.finite {
            bits & !(lowest_exponent_bit(Scalar::Bf16) * 0x1_0001)
        } else if self.is_broken_by(scalar, bits) {
            bits ^ lowest_exponent_bit(scalar)
        } else {
            bits
        };
        self.plain(scalar, bits)
    }

    fn judge(&self, agreement: &Agreement, sample: &Sample<'_>) -> Result<()> {
        let scalars = || agreement.reference.outputs.scalars();
        if scalars()
            .zip(sample.expected)
            .any(|(scalar, &bits)| self.is_broken_by(scalar, bits))
        {
            return Ok(());
        }
        for (at, scalar) in scalars().enumerate().skip(self.gives_local.into()) {
            let [found, expected] =
                [sample.found[at], sample.expected[at]].map(|bits| self.plain(scalar, bits));
            let is_right = matches(
                scalar,
                found,
                expected,
                self.tolerance(agreement, scalar, sample.arguments),
            );
            if !is_right && !self.flushes_before_rounding(scalar, found, expected) {
                bail!("{}", agreement.describe(sample, at));
            }
        }
        Ok(())
    }
}

fn sampling(id: OverloadId) -> Option<Sampling<'static>> {
    Sampling::of(&PROGRAM, PROGRAM.catalog.overloads[id].instance)
}

/// A line for each of these overloads that fails in each of these cells.
fn failures(overloads: &[OverloadId], cells: &[Compiler]) -> Vec<String> {
    let catalog = &PROGRAM.catalog;
    let mut reference = Code::new(&library(&portable(), &[]), 0);
    let agree = |&id: &OverloadId| {
        let overload = &catalog.overloads[id];
        let sampling = sampling(id).unwrap();
        let scalar =
            reference.entry_probe(catalog.instances[overload.instance].overloads[0], sampling);
        let agreement =
            reference.agreement(overload.instance, scalar, overload.lanes, sampling, SAMPLES);
        (
            id,
            Agreement {
                role: "the portable library".into(),
                ..agreement
            },
        )
    };
    let agreements: Vec<_> = overloads.iter().map(agree).collect();
    let mut modules = vec![DEVICE.load(&reference.ptx(&LLVM, "-O0").unwrap()).unwrap()];

    let mut failures = Vec::new();
    for compiler in cells {
        let library = library(&compiler.profile, &[]);
        let compiler = compiler.clone().calling(overloads);
        let load = |batch: &[(OverloadId, Agreement)]| {
            let kernel =
                |&(id, _): &(_, _)| kernel(&library, id, sampling(id).unwrap(), Style::Parallel);
            let (probes, source): (Vec<_>, String) = batch.iter().map(kernel).unzip();
            Ok((probes, compiler.load(&source)?))
        };
        let mut fail = |id: OverloadId, error| {
            failures.push(format!(
                "{} ({compiler}): {error:#}",
                catalog.overloads[id].describe()
            ))
        };
        for batch in by_halves(&agreements, load) {
            let (batch, (probes, module)) = match batch {
                Batch::Done(batch, loaded) => (batch, loaded),
                Batch::Failed((id, _), error) => {
                    fail(*id, error);
                    continue;
                }
            };
            modules.splice(1.., [module]);
            for ((id, agreement), mut probe) in batch.iter().zip(probes) {
                probe.module = 1;
                let promises = Promises::of(&compiler, *id);
                let adjust = |scalar, bits| promises.argument(scalar, bits);
                let judge = |sample: &Sample<'_>| promises.judge(agreement, sample);
                match agreement.each_sample(&probe, &modules, &adjust, judge) {
                    Ok(0) => fail(*id, anyhow!("nothing was compared")),
                    Ok(_) => {}
                    Err(error) => fail(*id, error),
                }
            }
        }
    }
    failures
}

/// The quick form visits every cell, with a sample of overloads for each target. The long form gives every overload
/// to each LLVM and to each flag, and draws the cell's other choices.
#[test]
#[ignore = "scripts/test-matrix runs it"]
fn every_overload_agrees_with_the_portable_library() {
    let seed = std::env::var("CLCGEN_SEED").map_or(1, |seed| seed.parse().unwrap());
    let mut random = Rng::with_seed(seed);
    let (mut overloads, others): (Vec<_>, Vec<_>) = library(&tuned(90), &[])
        .overloads()
        .partition(|&id| sampling(id).is_some());
    // Their own tests give them arguments.
    for id in others {
        let overload = &PROGRAM.catalog.overloads[id];
        let category = PROGRAM.catalog.source(overload.instance).category();
        let described = overload.describe();
        assert!(
            ["printf", "image", "clock"].contains(&category)
                || described.contains("atomic_half")
                || ["2D2D", "3D3D"]
                    .iter()
                    .any(|end| overload.name.ends_with(end)),
            "{described}"
        );
    }
    if let Ok(only) = std::env::var("CLCGEN_ONLY") {
        overloads = library(&tuned(90), &only.split(',').collect::<Vec<_>>())
            .overloads()
            .collect();
    }
    random.shuffle(&mut overloads);

    let every_cell = |target| {
        let flags = || [None].into_iter().chain(FLAGS.map(Some));
        LEVELS
            .into_iter()
            .flat_map(|level| flags().map(move |flag| cell(target, level, flag)))
            .collect()
    };
    let mut drawn_cells = || {
        let mut draw = |llvm: Option<u32>, flag| {
            let targets: Vec<_> = TARGETS
                .into_iter()
                .filter(|target| llvm.is_none_or(|llvm| llvm == target.0))
                .collect();
            cell(
                random.choice(targets).unwrap(),
                LEVELS[usize::from(random.u8(..4) > 0)],
                flag,
            )
        };
        let mut cells = vec![Compiler {
            mistakes_nan: true,
            ..draw(Some(22), None)
        }];
        cells.extend(LLVMS.map(|llvm| draw(Some(llvm), None)));
        cells.extend(FLAGS.map(|flag| draw(None, Some(flag))));
        cells
    };
    let rounds: Vec<(&[OverloadId], Vec<Compiler>)> = match is_exhaustive() {
        true => overloads
            .chunks(100)
            .map(|some| (some, drawn_cells()))
            .collect(),
        false => overloads.chunks(24).zip(TARGETS.map(every_cell)).collect(),
    };
    let failed: Vec<_> = rounds
        .par_iter()
        .with_max_len(1)
        .flat_map_iter(|(overloads, cells)| failures(overloads, cells))
        .collect();
    let count: usize = rounds
        .iter()
        .map(|(overloads, cells)| overloads.len() * cells.len())
        .sum();
    println!("{} of {count} failed", failed.len());
    assert!(failed.is_empty(), "{}", failed.join("\n"));
}
