//! What every atomic function does to the values, with its order and scope known only at run time.

use clcgen::base::types::{Scalar, Type};
use clcgen::harness::values::{matches, sampler};
use fastrand::Rng;

use super::reference::combine;
use crate::support::{Compiler, Functions, tuned};

/// The result, and then what each pointer points at afterwards.
fn expected(name: &str, scalar: Scalar, row: &[u64]) -> Vec<u64> {
    let old = row[0];
    let short = name
        .split_once('_')
        .unwrap()
        .1
        .trim_start_matches("fetch_")
        .trim_end_matches("_explicit");
    match short {
        "init" | "store" => vec![row[1]],
        "load" => vec![old, old],
        "exchange" | "xchg" => vec![old, row[1]],
        "inc" => vec![old, combine("add", scalar, old, 1)],
        "dec" => vec![old, combine("sub", scalar, old, 1)],
        "cmpxchg" => vec![old, if old == row[1] { row[2] } else { old }],
        "compare_exchange_strong" | "compare_exchange_weak" if old == row[1] => {
            vec![1, row[2], old]
        }
        "compare_exchange_strong" | "compare_exchange_weak" => vec![0, old, old],
        "flag_test_and_set" => vec![(old != 0).into(), 1],
        "flag_clear" => vec![0],
        _ => vec![old, combine(short, scalar, old, row[1])],
    }
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn every_atomic_function_matches_its_definition() {
    // The two ways of ordering an access: by fences, and by the access itself.
    for sm in [50, 70] {
        let functions = Functions::load(&Compiler::new(tuned(sm)), &["atomic"], |overload| {
            // Before sm_70 a half needs its whole word, which the specs' examples give it.
            let fits = sm >= 70 || !overload.describe().contains("atomic_half");
            overload.name.starts_with("atom") && !overload.name.ends_with("fence") && fits
        });
        assert_eq!(
            functions.iter().count(),
            768 + 134 + if sm < 70 { 72 } else { 135 }
        );
        for function in functions.iter() {
            let overload = function.overload;
            let mut random = Rng::with_seed(3);
            let scalar = function.probe.inputs.fields[0].scalar;
            let sample = sampler(scalar);
            let mut row = || {
                let first = sample(&mut random);
                let rest = overload.params[1..].iter().map(|ty| match ty {
                    Type::Alias(alias) if alias.name == "memory_order" => {
                        random.choice([0, 2, 3, 4, 5]).unwrap()
                    }
                    Type::Alias(_) => random.u64(..5),
                    _ if random.u8(..3) == 0 => first,
                    _ => sample(&mut random),
                });
                [first].into_iter().chain(rest).collect::<Vec<_>>()
            };
            let rows: Vec<_> = (0..100).map(|_| row()).collect();
            let found = function.call(&rows.concat());
            for (row, found) in rows
                .iter()
                .zip(found.chunks(function.probe.outputs.words()))
            {
                let expected = expected(&overload.name, scalar, row);
                // Arithmetic may give any NaN, and of two zeros min and max may give either.
                let computes = scalar.is_float() && overload.name.contains("fetch");
                let are_zeros = |a: u64, b: u64| (a | b) << 1 & scalar.mask() == 0;
                let is_extreme = overload.name.contains("fetch_m");
                let is_right = found == expected
                    || computes
                        && found[0] == expected[0]
                        && (matches(scalar, found[1], expected[1], None)
                            || is_extreme && are_zeros(row[0], row[1]) && are_zeros(found[1], 0));
                assert!(
                    is_right,
                    "{} for sm_{sm} of {row:x?}: {found:x?}, and not {expected:x?}",
                    overload.describe()
                );
            }
        }
    }
}
