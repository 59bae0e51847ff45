//! The bodies and the instructions, against a GPU's recorded results and against exact arithmetic.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use fastrand::Rng;
use rustc_apfloat::{Float, Round};

use super::operation::{Format, NARROWINGS, OPERATIONS, Operation};
use super::reference::{combinations, exact_fma};
use crate::conformance::device::half_recordings;
use crate::support::compiler::FLUSH;
use crate::support::switches::is_exhaustive;
use crate::support::{Compiler, Function, Functions, PROGRAM, library, portable, tuned};

struct Build {
    name: String,
    functions: Functions,
    /// In a flushing kernel, a portable f32 body cannot keep subnormals.
    has_exact_f32: bool,
}

/// The portable bodies, plain and in a flushing kernel, and the variants that the oldest and a newer GPU use.
static BUILDS: LazyLock<[Build; 4]> = LazyLock::new(|| {
    [
        Compiler::new(portable()),
        Compiler::new(portable())
            .with("-ffp-contract=fast")
            .with(FLUSH),
        Compiler::new(tuned(50)).with("-ffp-contract=fast"),
        Compiler::new(tuned(86)),
    ]
    .map(|compiler| Build {
        name: compiler.to_string(),
        functions: Functions::load(&compiler, &["nvvm", "fma"], |overload| overload.lanes <= 2),
        has_exact_f32: !compiler.flags.contains(&FLUSH),
    })
});

impl Build {
    fn function(&self, name: &str) -> Function<'_> {
        self.functions
            .iter()
            .find(|function| function.overload.name == name)
            .unwrap_or_else(|| panic!("no {name}"))
    }
}

/// Calls `function` so that each case passes through each lane, beside a different case.
fn compare(
    build: &Build,
    function: &Function<'_>,
    operation: &Operation,
    cases: &[Vec<u64>],
    expected: &[u64],
) {
    let format = operation.format;
    let lanes = operation.lanes;
    let case = |row: usize, lane: usize| {
        if lane == 0 {
            row
        } else {
            cases.len() - 1 - row
        }
    };
    let in_one_word = format == Format::Bf16 && lanes == 2;
    let mut words = Vec::new();
    for (first, second) in cases.iter().zip(cases.iter().rev()) {
        for (&low, &high) in first.iter().zip(second) {
            if in_one_word {
                words.push(low | high << 16)
            } else {
                words.extend(&[low, high][..lanes])
            }
        }
    }
    let mut results = function.call(&words);
    if in_one_word {
        results = results
            .iter()
            .flat_map(|word| [word & 0xFFFF, word >> 16])
            .collect();
    }
    // OpenCL's own functions may give any NaN.
    let any_nan = !function.overload.name.starts_with("nvvm_");
    let place = &build.name;
    assert_eq!(results.len(), cases.len() * lanes);
    for (at, &found) in results.iter().enumerate() {
        let case = case(at / lanes, at % lanes);
        let name = &function.overload.name;
        let operands = &cases[case];
        let expected = expected[case];
        let is_same = format.same(found, expected)
            || (any_nan && format.is_nan(found) && format.is_nan(expected));
        assert!(
            is_same,
            "{place}: {name}({operands:x?}) gave {found:x} in lane {}, not {expected:x}",
            at % lanes
        );
    }
}

/// Checks a scalar operation, and its x2 form if it has one, in every build.
fn check_against(operation: &Operation, cases: &[Vec<u64>], expected: &[u64]) {
    let pair = format!("{}x2", operation.name);
    for form in OPERATIONS
        .iter()
        .filter(|form| form.name == operation.name || form.name == pair)
    {
        for build in BUILDS
            .iter()
            .filter(|build| build.has_exact_f32 || form.format != Format::F32)
        {
            compare(build, &build.function(&form.name), form, cases, expected);
        }
    }
}

fn expected(operation: &Operation, cases: &[Vec<u64>]) -> Vec<u64> {
    cases
        .iter()
        .map(|operands| operation.expected(operands))
        .collect()
}

fn scalars(arity: usize) -> impl Iterator<Item = &'static Operation> {
    OPERATIONS
        .iter()
        .filter(move |operation| operation.lanes == 1 && operation.arity() == arity)
}

#[test]
fn the_library_has_every_name_and_no_other() {
    let listed = OPERATIONS.iter().map(|operation| operation.name.as_str());
    let wanted: BTreeSet<_> = listed
        .chain(NARROWINGS.map(|each| each.0))
        .chain(["nvvm_bf162f"])
        .collect();
    let library = library(&tuned(50), &["nvvm"]);
    let found: BTreeSet<_> = library
        .overloads()
        .map(|id| PROGRAM.catalog.overloads[id].name.as_str())
        .collect();
    assert_eq!(found, wanted);
    assert_eq!(
        OPERATIONS
            .iter()
            .filter(|operation| operation.format == Format::Bf16)
            .count(),
        48
    );
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn every_recorded_row_is_reproduced() {
    let recorded = half_recordings();
    for (instruction, (cases, results)) in &recorded {
        let operation = OPERATIONS
            .iter()
            .find(|operation| operation.instruction() == *instruction)
            .unwrap();
        check_against(operation, cases, results);
        assert!(
            expected(operation, cases) == *results,
            "the reference differs from the GPU for {instruction}"
        );
    }
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn unary_forms_are_right_on_all_65536_inputs() {
    let mut random = Rng::with_seed(1);
    for operation in scalars(1) {
        // A wider format gets every pattern of its top 16 bits, over zeros or over random bits.
        let below = operation.format.bits() - 16;
        let mut input = |top: u64| {
            vec![
                top << below
                    | if random.bool() {
                        random.u64(..1 << below)
                    } else {
                        0
                    },
            ]
        };
        let cases: Vec<_> = (0..1 << 16)
            .map(&mut input)
            .chain(combinations(&operation.format.edges(), 1))
            .collect();
        check_against(operation, &cases, &expected(operation, &cases));
    }
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn conversions_are_right_on_and_between_all_65536_values() {
    let every: Vec<u64> = (0..1 << 16).collect();
    let floats: Vec<u64> = every
        .iter()
        .flat_map(|top| [0, 1, 0x7FFF, 0x8000, 0x8001, 0xFFFF].map(|low| top << 16 | low))
        .collect();
    for build in &*BUILDS {
        for (&bits, found) in every.iter().zip(build.function("nvvm_bf162f").call(&every)) {
            assert!(
                Format::F32.same(found, Format::F32.nearest(Format::Bf16.value(bits))),
                "{}: {bits:x}",
                build.name
            );
        }
    }
    for (name, _) in NARROWINGS {
        let mode = if name.contains("_rz") {
            Round::TowardZero
        } else {
            Round::NearestTiesToEven
        };
        let narrow = |&bits: &u64| match Format::F32.value(bits) {
            value if name.ends_with("relu") && value.is_negative() && !value.is_nan() => 0,
            value => Format::Bf16.round(value, mode),
        };
        let arity = if name.contains("x2") { 2 } else { 1 };
        let expected: Vec<u64> = floats
            .chunks(arity)
            .map(|row| {
                row.iter()
                    .map(narrow)
                    .fold(0, |word, bits| word << 16 | bits)
            })
            .collect();
        for build in &*BUILDS {
            let found = build.function(name).call(&floats);
            let wrong = floats
                .chunks(arity)
                .enumerate()
                .find(|(at, _)| found[*at] != expected[*at]);
            assert!(wrong.is_none(), "{}: {name} of {wrong:x?}", build.name);
        }
    }
}

fn random_bits(format: Format, random: &mut Rng) -> u64 {
    random.u64(..) >> (64 - format.bits())
}

/// Two operands whose product or quotient is within a few steps of the least normal number.
fn barely_normal(operation: &Operation, random: &mut Rng) -> Vec<u64> {
    let format = operation.format;
    let b = (format.one() - format.least_normal() + random.u64(..3 * format.least_normal()))
        | random.u64(..) & format.sign();
    let least = format.value(format.least_normal());
    let y = format.value(b);
    let a = format.nearest(
        if operation.stem == "div_rn" {
            least * y
        } else {
            least / y
        }
        .value,
    );
    vec![a + random.u64(..3) - 1, b]
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn binary_forms_match_exact_arithmetic() {
    let mut random = Rng::with_seed(2);
    for operation in scalars(2) {
        let format = operation.format;
        let mut cases = combinations(&format.edges(), 2);
        for _ in 0..4000 {
            cases.push(vec![
                random_bits(format, &mut random),
                random_bits(format, &mut random),
            ]);
            cases.push(barely_normal(operation, &mut random));
        }
        check_against(operation, &cases, &expected(operation, &cases));
    }
}

/// Edges, random bits, products near a tie with a small addend, cancellation, and results near the least normal.
fn fma_cases(operation: &Operation) -> Vec<Vec<u64>> {
    let format = operation.format;
    let mut random = Rng::with_seed(3);
    let mut cases = combinations(&format.edges(), 3);
    let rounds = if is_exhaustive() { 500_000 } else { 10_000 };
    for _ in 0..rounds {
        let [a, b, c] = [(); 3].map(|()| random_bits(format, &mut random));
        let product = format.nearest((format.value(a) * format.value(b)).value);
        let short = b & !(format.least_normal() / 4 - 1);
        let small = c & format.sign()
            | random.u64(..4 * format.least_normal()) >> random.u32(..format.fraction_bits());
        let least_normal = c & format.sign() | format.least_normal();
        let tiny = a & format.sign() | (a % (4 * format.least_normal()));
        let scale = b % format.one();
        cases.extend([
            vec![a, b, c],
            vec![a, short, small],
            vec![a, b, product ^ format.sign() ^ c & 3],
        ]);
        cases.push(vec![tiny, scale, least_normal]);
        cases.push(
            [
                barely_normal(operation, &mut random),
                vec![c & format.sign()],
            ]
            .concat(),
        );
    }
    cases
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn fma_matches_exact_arithmetic() {
    for operation in scalars(3) {
        let cases = fma_cases(operation);
        check_against(operation, &cases, &expected(operation, &cases));
    }
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn fma_rounds_once_where_f32_would_round_twice() {
    for name in ["nvvm_fma_rn_bf16", "nvvm_fma_rn_f16"] {
        let operation = Operation::named(name);
        let format = operation.format;
        let mut cases = fma_cases(operation);
        cases.retain(|case| {
            let exact = exact_fma(
                format.value(case[0]),
                format.value(case[1]),
                format.value(case[2]),
            );
            format.nearest(Format::F32.value(Format::F32.nearest(exact))) != format.nearest(exact)
        });
        assert!(
            cases.len() >= 100,
            "only {} cases of {name} round twice through f32",
            cases.len()
        );
        let results = expected(operation, &cases);
        check_against(operation, &cases, &results);
        for build in BUILDS.iter().filter(|_| format == Format::F16) {
            for (description, lanes) in [
                ("fma(half, half, half)", 1),
                ("fma(half2, half2, half2)", 2),
            ] {
                let shape = Operation {
                    lanes,
                    ..operation.clone()
                };
                compare(
                    build,
                    &build.functions.get(description),
                    &shape,
                    &cases,
                    &results,
                );
            }
        }
    }
}
