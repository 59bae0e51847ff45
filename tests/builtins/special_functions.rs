//! What programs rely on in the error and gamma functions, beyond a limit in ulp.

use std::sync::LazyLock;

use crate::support::{Compiler, Functions, portable, tuned};

static LIBRARIES: LazyLock<[Functions; 2]> = LazyLock::new(|| {
    let only = ["erf", "erfc", "tgamma"];
    [tuned(90), portable()]
        .map(|profile| Functions::load(&Compiler::new(profile), &only, |form| form.lanes == 1))
});

/// Each argument with its result, in floats or doubles, from each library.
fn results(name: &str, double: bool, arguments: impl Iterator<Item = f64>) -> Vec<(f64, f64)> {
    let encode = |x: f64| {
        if double {
            x.to_bits()
        } else {
            (x as f32).to_bits().into()
        }
    };
    let decode = |bits: u64| {
        if double {
            f64::from_bits(bits)
        } else {
            f32::from_bits(bits as u32).into()
        }
    };
    let rows: Vec<u64> = arguments.map(encode).collect();
    let description = format!("{name}({})", if double { "double" } else { "float" });
    let pairs = LIBRARIES.iter().flat_map(|functions| {
        rows.iter()
            .copied()
            .zip(functions.get(&description).call(&rows))
    });
    pairs.map(|(x, y)| (decode(x), decode(y))).collect()
}

#[test]
fn the_error_functions_stay_within_their_ranges() {
    for (name, range) in [("erf", -1.0..=1.0), ("erfc", 0.0..=2.0)] {
        for double in [false, true] {
            for (x, y) in results(
                name,
                double,
                (-100_000..=100_000).map(|step| f64::from(step) * 7e-5),
            ) {
                assert!(range.contains(&y), "{name}({x}) = {y}");
            }
        }
    }
}

#[test]
fn small_factorials_are_exact() {
    for (double, greatest) in [(false, 9), (true, 16)] {
        for (x, y) in results("tgamma", double, (0..=greatest).map(|n| f64::from(n + 1))) {
            assert_eq!(y, (1..x as u64).product::<u64>() as f64, "tgamma({x})");
        }
    }
}
