//! The geometric functions over each type's whole range, within the errors that OpenCL C allows.

use clcgen::base::types::Scalar;
use fastrand::Rng;
use rustc_apfloat::Float;
use rustc_apfloat::ieee::Quad;

use crate::support::exact::{
    self, NEAREST, first_scalar, limits, number, product, rounded, sqrt, sum, ulps, value,
};
use crate::support::switches::is_exhaustive;
use crate::support::{Compiler, Function, Functions, portable, tuned};

/// The usual rows, and then rows whose lanes are all of about one size, for every size.
fn rows(function: &Function<'_>) -> Vec<u64> {
    let scalar = first_scalar(function.overload);
    let mut random = Rng::with_seed(5);
    let [largest, least, _] = limits(scalar);
    let count = if is_exhaustive() { 500_000 } else { 4_000 };
    let mut rows = exact::rows(function, count / 4);
    for exponent in (least.ilogb()..=largest.ilogb() + 1).cycle().take(count) {
        let lane = |_| {
            rounded(
                scalar,
                number(2.0 * random.f64() - 1.0).scalbn(exponent),
                NEAREST,
            )
        };
        rows.extend((0..function.probe.inputs.words()).map(lane));
    }
    rows
}

/// `error` gives a call's error as a share of what is allowed, or nothing where OpenCL leaves the result open.
fn check(name: &str, count: usize, error: impl Fn(Scalar, &[Vec<Quad>], &[u64]) -> Option<f64>) {
    let usual = Compiler::new(tuned(90));
    for compiler in [
        Compiler::new(portable()),
        usual.clone().with("-ffp-contract=fast"),
        usual,
    ] {
        let functions = Functions::load(&compiler, &[name], |overload| {
            first_scalar(overload).is_float()
        });
        assert_eq!(functions.iter().count(), count);
        for function in functions.iter() {
            let scalar = first_scalar(function.overload);
            let mut judged = 0;
            exact::check_rows(&function, &rows(&function), |arguments, result| {
                let vector =
                    |lanes: &&[u64]| lanes.iter().map(|&bits| value(scalar, bits)).collect();
                let arguments: Vec<_> = arguments.iter().map(vector).collect();
                error(scalar, &arguments, result)
                    .inspect(|_| judged += 1)
                    .is_none_or(|share| share <= 1.0)
            });
            assert!(
                judged > 1000,
                "{} was hardly tested",
                function.overload.describe()
            );
        }
    }
}

fn squares(p: &[Quad]) -> Quad {
    sum(p.iter().map(|&x| product([x, x])))
}

fn difference(vectors: &[Vec<Quad>]) -> Vec<Quad> {
    vectors[0]
        .iter()
        .zip(&vectors[1])
        .map(|(&p, &q)| sum([p, -q]))
        .collect()
}

/// The limit `a + b n` in ulps for n lanes, from `[a, b]` for half, float and double.
fn allowed(scalar: Scalar, lanes: usize, by_type: [[f64; 2]; 3]) -> f64 {
    let [a, b] = by_type[scalar.bytes().ilog2() as usize - 1];
    a + b * lanes as f64
}

/// The worst lane's error in ulps.
fn direction_error(scalar: Scalar, p: &[Quad], found: &[u64]) -> f64 {
    let has_infinity = p.iter().any(|x| x.is_infinite());
    let finite = |&x: &Quad| match x.is_infinite() {
        true => number(1.0).copy_sign(x),
        false => product([x, number(if has_infinity { 0.0 } else { 1.0 })]),
    };
    let p: Vec<_> = p.iter().map(finite).collect();
    let length = if p.iter().all(|x| x.is_zero()) {
        number(1.0)
    } else {
        sqrt(squares(&p))
    };
    p.iter()
        .zip(found)
        .map(|(&x, &found)| ulps(scalar, found, (x / length).value))
        .fold(0.0, f64::max)
}

#[test]
fn length_neither_overflows_nor_underflows() {
    check("length", 12, |scalar, p, found| {
        let truth = sqrt(squares(&p[0]));
        let overflowed = value(scalar, found[0]).is_infinite() && truth <= limits(scalar)[0];
        let limit = allowed(scalar, p[0].len(), [[0.25, 0.5], [2.75, 0.5], [5.5, 1.0]]);
        Some(if overflowed {
            f64::INFINITY
        } else {
            ulps(scalar, found[0], truth) / limit
        })
    });
}

#[test]
fn distance_neither_overflows_nor_underflows() {
    check("distance", 12, |scalar, p, found| {
        let limit = allowed(scalar, p[0].len(), [[0.0, 2.0], [2.5, 2.0], [5.5, 2.0]]);
        Some(ulps(scalar, found[0], sqrt(squares(&difference(p)))) / limit)
    });
}

#[test]
fn normalize_handles_every_size_and_every_special_value() {
    check("normalize", 12, |scalar, p, found| {
        Some(
            direction_error(scalar, &p[0], found)
                / allowed(scalar, p[0].len(), [[1.0, 1.0], [2.0, 1.0], [4.5, 1.0]]),
        )
    });
}

/// They are held to 8 ulp, where OpenCL allows 8192.
#[test]
fn fast_forms_are_close_where_the_sum_of_squares_is_normal() {
    let normal = number(f64::from(f32::MIN_POSITIVE) * 1.001)..number(f64::from(f32::MAX) * 0.999);
    let length_error = |p: &[Quad], found: &[u64]| {
        let sum = squares(p);
        (sum.is_zero() || normal.contains(&sum))
            .then(|| ulps(Scalar::F32, found[0], sqrt(sum)) / 8.0)
    };
    check("fast_length", 4, |_, p, found| length_error(&p[0], found));
    check("fast_distance", 4, |_, p, found| {
        length_error(&difference(p), found)
    });
    check("fast_normalize", 4, |scalar, p, found| {
        let sum = squares(&p[0]);
        let is_unchanged = p[0]
            .iter()
            .zip(found)
            .all(|(&x, &found)| ulps(scalar, found, x) <= 2.0);
        let may_stay = sum < normal.start && is_unchanged;
        (sum < normal.end).then(|| {
            if may_stay {
                0.0
            } else {
                direction_error(scalar, &p[0], found) / 8.0
            }
        })
    });
}

/// Each term may cost a rounding of their sizes' sum, which is less than OpenCL allows.
fn sum_error(scalar: Scalar, terms: &[Quad], found: u64) -> Option<f64> {
    let [largest, least, epsilon] = limits(scalar);
    let size = sum(terms.iter().map(|term| term.abs()));
    let limit = product([
        number(terms.len() as f64 / 2.0),
        sum([product([size, epsilon]), least]),
    ]);
    let error = sum([sum(terms.iter().copied()), -value(scalar, found)]).abs();
    (sum([size, limit]) <= largest).then(|| exact::to_f64((error / limit).value).abs())
}

#[test]
fn dot_is_within_its_roundings() {
    check("dot", 12, |scalar, p, found| {
        sum_error(
            scalar,
            &p[0]
                .iter()
                .zip(&p[1])
                .map(|(&x, &y)| product([x, y]))
                .collect::<Vec<_>>(),
            found[0],
        )
    });
}

#[test]
fn cross_is_within_its_roundings_and_has_no_fourth_lane() {
    check("cross", 6, |scalar, p, found| {
        if found.get(3).is_some_and(|&fourth| fourth != 0) {
            return Some(f64::INFINITY);
        }
        let error = |(&found, (j, k)): (&u64, (usize, usize))| {
            sum_error(
                scalar,
                &[product([p[0][j], p[1][k]]), -product([p[0][k], p[1][j]])],
                found,
            )
        };
        found
            .iter()
            .zip([(1, 2), (2, 0), (0, 1)])
            .filter_map(error)
            .max_by(f64::total_cmp)
    });
}
