//! What random samples miss in the trigonometric functions: the worst cancellations, and the peaks.

use std::f64::consts::{FRAC_PI_2, PI};

use crate::support::{Compiler, Functions, portable, tuned};

/// The scalar forms of these builtins, in the tuned and the portable profile.
fn scalars(only: &[&str]) -> [Functions; 2] {
    [tuned(90), portable()]
        .map(|profile| Functions::load(&Compiler::new(profile), only, |form| form.lanes == 1))
}

fn doubles(functions: &Functions, name: &str, arguments: &[f64]) -> Vec<f64> {
    let rows: Vec<u64> = arguments.iter().map(|x| x.to_bits()).collect();
    functions
        .get(&format!("{name}(double)"))
        .call(&rows)
        .into_iter()
        .map(f64::from_bits)
        .collect()
}

fn floats(functions: &Functions, name: &str, arguments: &[f64]) -> Vec<f64> {
    let rows: Vec<u64> = arguments
        .iter()
        .map(|&x| (x as f32).to_bits().into())
        .collect();
    let results = functions.get(&format!("{name}(float)")).call(&rows);
    results
        .into_iter()
        .map(|bits| f32::from_bits(bits as u32).into())
        .collect()
}

/// The multiples of `unit`, up to 2^digits of it, that each come nearer to a multiple of pi than any before. It is
/// Euclid's algorithm on `unit` and pi, with each remainder taken afresh from the reference.
fn nearest_to_half_turns(unit: f64, digits: i32) -> Vec<f64> {
    let distance = |count: f64| core_math::atan(core_math::tan(count * unit)).abs();
    let mut earlier = (0.0, PI);
    let mut later = (1.0, distance(1.0));
    let mut found = Vec::new();
    loop {
        let count = earlier.0 + (earlier.1 / later.1).floor().max(1.0) * later.0;
        if count >= 2f64.powi(digits) {
            return found;
        }
        found.push(count * unit);
        (earlier, later) = (later, (count, distance(count)));
    }
}

#[test]
fn arguments_nearest_to_right_angles_keep_their_accuracy() {
    let references = [
        ("sin", core_math::sin as fn(f64) -> f64, 4.0),
        ("cos", core_math::cos, 4.0),
        ("tan", core_math::tan, 5.0),
    ];
    let libraries = scalars(&["sin", "cos", "tan"]);
    let float = (
        floats as fn(&Functions, &str, &[f64]) -> Vec<f64>,
        24,
        128,
        1e-8,
    );
    for (run, digits, greatest, closeness) in [float, (doubles, 53, 1024, 1e-18)] {
        let units = (2 - digits..=greatest - digits).map(|exponent| 2f64.powi(exponent));
        let hard = units.flat_map(|unit| {
            nearest_to_half_turns(unit, digits)
                .into_iter()
                .rev()
                .take(4)
        });
        let arguments: Vec<f64> = hard.flat_map(|x| [x, -x, x / 2.0, -x / 2.0]).collect();
        assert!(
            arguments
                .iter()
                .any(|&x| core_math::cos(x).abs() < closeness),
            "the search found no hard case"
        );
        for (library, (name, reference, limit)) in libraries
            .iter()
            .flat_map(|each| references.map(|f| (each, f)))
        {
            for (&x, found) in arguments.iter().zip(run(library, name, &arguments)) {
                let expected = reference(x);
                let ulp = 2f64.powi(expected.abs().log2().floor() as i32 + 1 - digits);
                assert!(
                    (found - expected).abs() <= limit * ulp,
                    "{name}({x:e}) gave {found:e}, not {expected:e}"
                );
            }
        }
    }
}

/// The limits in ulp allow a result just past 1, but `acos` and `sqrt(1 - s * s)` would turn it into NaN.
#[test]
fn sine_and_cosine_never_pass_one() {
    let peaks = [
        ("sin", FRAC_PI_2),
        ("sin", -7.0 * FRAC_PI_2),
        ("cos", 0.0),
        ("cos", PI),
        ("sinpi", 0.5),
        ("cospi", 1.0),
    ];
    let mut rng = fastrand::Rng::with_seed(1);
    for library in scalars(&["sin", "cos", "sinpi", "cospi"]) {
        for (name, peak) in peaks {
            // Further off than these, the true value is several ulp below 1.
            for (run, reach) in [
                (floats as fn(&Functions, &str, &[f64]) -> Vec<f64>, 1e-3),
                (doubles, 4e-8),
            ] {
                let arguments: Vec<f64> = (0..100_000)
                    .map(|_| peak + reach * (2.0 * rng.f64() - 1.0))
                    .collect();
                let greatest = run(&library, name, &arguments)
                    .into_iter()
                    .map(f64::abs)
                    .fold(0.0, f64::max);
                assert_eq!(greatest, 1.0, "{name} near {peak}");
            }
        }
    }
}
