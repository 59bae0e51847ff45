//! Every overload in specs/integer against a reference: the portable library, and the tuned ones on either side of the
//! GPUs that bring dp4a, cvt.pack and the packed 16-bit instructions.

mod inputs;
mod reference;

use clcgen::base::types::{Scalar, Type};
use clcgen::expand::Overload;
use fastrand::Rng;

use crate::support::{Compiler, Functions, library, portable, tuned};
use reference::Int;

/// Rows of arguments and their results, with a number for each lane.
#[derive(Default)]
struct Cases {
    arguments: Vec<i128>,
    results: Vec<i128>,
}

fn int(ty: &Type) -> Int {
    let scalar = ty.element().unwrap();
    Int {
        signed: scalar.is_signed(),
        bits: scalar.bits(),
    }
}

/// The parameters that have a value for each lane come first. Any after them are the same for all lanes.
fn lanewise(overload: &Overload, random: &mut Rng) -> Cases {
    let name = overload.name.as_str();
    let lanes = usize::from(overload.lanes);
    let types: Vec<Int> = overload.params.iter().map(int).collect();
    let (mut varying, mut shared) = if name.starts_with("bitfield") {
        (
            inputs::tuples(&types[..types.len() - 2], random),
            inputs::fields(types[0]),
        )
    } else {
        let (varying, shared) = types.split_at(if overload.broadcast { 1 } else { types.len() });
        (
            inputs::tuples(varying, random),
            inputs::tuples(shared, random),
        )
    };
    if name == "clamp" {
        for tuple in if overload.broadcast {
            &mut shared
        } else {
            &mut varying
        } {
            let bounds = tuple.len() - 2;
            tuple[bounds..].sort_unstable();
        }
    }
    let is_whole = shared.len() == 1 || shared.len() * varying.len() <= inputs::most_combinations();
    let count = if is_whole { varying.len() } else { 8 };
    let mut cases = Cases::default();
    let mut next = varying.iter().cycle();
    let mut lane = Vec::new();
    for rest in shared
        .iter()
        .flat_map(|rest| std::iter::repeat_n(rest, count.div_ceil(lanes)))
    {
        let row: Vec<&Vec<i128>> = next.by_ref().take(lanes).collect();
        cases
            .arguments
            .extend((0..row[0].len()).flat_map(|at| row.iter().map(move |tuple| tuple[at])));
        cases.arguments.extend(rest);
        for tuple in row {
            lane.splice(.., tuple.iter().chain(rest).copied());
            cases.results.push(reference::lane(name, types[0], &lane));
        }
    }
    cases
}

/// The packed forms name the signs of their bytes, as in `dot_4x8packed_us_int`.
fn dot(overload: &Overload, random: &mut Rng) -> Cases {
    let packed = overload.name.split_once("packed_").map(|name| name.1);
    let result = int(&overload.result);
    let signed = |at: usize| {
        packed.map_or(int(&overload.params[at]).signed, |signs| {
            signs.as_bytes()[at] == b's'
        })
    };
    let mut cases = Cases::default();
    for _ in 0..20_000 {
        let [a, b] = [0, 1].map(|at| {
            [(); 4].map(|()| {
                inputs::sample(
                    Int {
                        signed: signed(at),
                        bits: 8,
                    },
                    random,
                )
            })
        });
        for bytes in [a, b] {
            match packed {
                Some(_) => cases
                    .arguments
                    .push(u32::from_le_bytes(bytes.map(|byte| byte as u8)).into()),
                None => cases.arguments.extend(bytes),
            }
        }
        let sum = (overload.params.len() == 3).then(|| inputs::sample(result, random));
        cases.arguments.extend(sum);
        cases
            .results
            .push(reference::dot(result, a, b, sum.unwrap_or(0)));
    }
    cases
}

fn has_integers(overload: &Overload) -> bool {
    overload.result.element().is_some_and(Scalar::is_integer)
}

/// Checks the integer overloads of these builtins, of which there must be `count`.
fn check(names: &[&str], count: usize, cases: fn(&Overload, &mut Rng) -> Cases) {
    let profiles = [
        ("portable", portable()),
        ("sm_50", tuned(50)),
        ("sm_90", tuned(90)),
    ];
    let loaded = profiles.map(|(name, profile)| {
        (
            name,
            Functions::load(&Compiler::new(profile), names, has_integers),
        )
    });
    assert_eq!(loaded[0].1.iter().count(), count);
    for (at, overload) in loaded[0]
        .1
        .iter()
        .map(|function| function.overload)
        .enumerate()
    {
        let Cases { arguments, results } = cases(overload, &mut Rng::with_seed(at as u64));
        let words: Vec<u64> = arguments.iter().map(|&value| value as u64).collect();
        let result = int(&overload.result);
        let lanes = usize::from(overload.lanes);
        for (profile, functions) in &loaded {
            let function = functions.iter().nth(at).unwrap();
            let found = function.call(&words);
            let width = function.probe.inputs.words();
            assert!(!found.is_empty() && found.len() == results.len());
            for (at, (&found, &expected)) in found.iter().zip(&results).enumerate() {
                let found = result.wrap(found.into());
                let expected = result.wrap(expected);
                let row = || &arguments[at / lanes * width..][..width];
                assert_eq!(
                    found,
                    expected,
                    "{profile}: lane {} of {} on {:?}",
                    at % lanes,
                    overload.describe(),
                    row()
                );
            }
        }
    }
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn sums_and_differences() {
    check(
        &["abs", "abs_diff", "add_sat", "sub_sat", "hadd", "rhadd"],
        288,
        lanewise,
    );
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn bounds() {
    check(&["min", "max", "clamp"], 264, lanewise);
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn products() {
    check(
        &["mul_hi", "mad_hi", "mad_sat", "mul24", "mad24"],
        168,
        lanewise,
    );
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn bits() {
    check(
        &["clz", "ctz", "popcount", "rotate", "upsample"],
        228,
        lanewise,
    );
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn extended_bit_operations() {
    check(&["bit_reverse", "bitfield_*"], 192, lanewise);
}

#[test]
fn dot_products() {
    check(&["dot*"], 16, dot);
}

#[test]
fn the_chapter_has_no_other_overloads() {
    assert_eq!(
        library(&portable(), &["integer"]).overloads().count(),
        288 + 264 + 168 + 228 + 192 + 16
    );
}
