//! The common functions on floats, in every overload.

use clcgen::base::types::Scalar;
use rustc_apfloat::Float;
use rustc_apfloat::ieee::Quad;

use crate::support::exact::{
    NEAREST, check_lanes, first_scalar, limits, number, product, rounded, rows, sum, ulps, value,
};
use crate::support::{Compiler, Functions, portable, tuned};

/// `is_right` gets a lane's type, arguments and result. It gives nothing where OpenCL leaves the result open.
fn check(name: &str, count: usize, is_right: impl Fn(Scalar, &[Quad], Quad) -> Option<bool>) {
    for profile in [portable(), tuned(90)] {
        let functions = Functions::load(&Compiler::new(profile), &[name], |it| {
            first_scalar(it).is_float()
        });
        assert_eq!(functions.iter().count(), count);
        for function in functions.iter() {
            let scalar = first_scalar(function.overload);
            let mut judged = 0;
            let mut rows = rows(
                &function,
                if function.overload.lanes == 1 {
                    20_000
                } else {
                    200
                },
            );
            if scalar == Scalar::F16 && function.probe.inputs.words() == 1 {
                rows.extend(0..=0xFFFF);
            }
            check_lanes(&function, &rows, |lane, found| {
                let arguments: Vec<_> = lane.iter().map(|&bits| value(scalar, bits)).collect();
                is_right(scalar, &arguments, value(scalar, found))
                    .inspect(|_| judged += 1)
                    .unwrap_or(true)
            });
            assert!(
                judged > 100,
                "{} was hardly tested",
                function.overload.describe()
            );
        }
    }
}

#[test]
fn min_and_max_keep_the_first_of_equals() {
    let is_finite = |x: &[Quad]| x.iter().all(|x| x.is_finite());
    check("min", 33, |_, x, found| {
        is_finite(x).then(|| found.bitwise_eq(x[usize::from(x[1] < x[0])]))
    });
    check("max", 33, |_, x, found| {
        is_finite(x).then(|| found.bitwise_eq(x[usize::from(x[0] < x[1])]))
    });
}

#[test]
fn clamp_raises_a_nan_to_the_lower_bound() {
    check("clamp", 33, |_, x, found| {
        let expected = x[0].max(x[1]).min(x[2]);
        (x[1] <= x[2] || x[1].is_nan() || x[2].is_nan())
            .then_some(found == expected || found.is_nan() && expected.is_nan())
    });
}

#[test]
fn sign_keeps_zeros_and_turns_a_nan_into_plus_zero() {
    check("sign", 18, |_, x, found| {
        let size = number(if x[0].is_zero() { 0.0 } else { 1.0 });
        Some(found.bitwise_eq(if x[0].is_nan() {
            Quad::ZERO
        } else {
            size.copy_sign(x[0])
        }))
    });
}

#[test]
fn angles_are_within_two_ulp() {
    let pi: Quad = "3.14159265358979323846264338327950288".parse().unwrap();
    for (name, factor) in [
        ("degrees", number(180.0) / pi),
        ("radians", pi / number(180.0)),
    ] {
        check(name, 18, |scalar, x, found| {
            Some(
                ulps(
                    scalar,
                    rounded(scalar, found, NEAREST),
                    product([x[0], factor.value]),
                ) <= 2.0,
            )
        });
    }
}

#[test]
fn step_is_one_unless_below_the_edge() {
    check("step", 33, |_, x, found| {
        Some(found.bitwise_eq(number(if x[1] < x[0] { 0.0 } else { 1.0 })))
    });
}

#[test]
fn mix_is_within_its_two_roundings() {
    check("mix", 33, |scalar, x, found| {
        let [largest, least, epsilon] = limits(scalar);
        let span = sum([x[1], -x[0]]);
        let error = sum([x[0], product([span, x[2]]), -found]).abs();
        let allowed = sum([
            product([x[0].abs().max(x[1].abs()), epsilon.scalbn(1)]),
            least,
        ]);
        let is_defined = span.abs() <= largest && Quad::ZERO <= x[2] && x[2] <= number(1.0);
        // Next to the greatest number, the rounding of the span can carry the result over.
        (is_defined && sum([x[1].abs(), allowed]) <= largest).then_some(error <= allowed)
    });
}

#[test]
fn smoothstep_is_exact_outside_its_edges_and_close_between() {
    check("smoothstep", 33, |scalar, x, found| {
        let t = (sum([x[2], -x[0]]) / sum([x[1], -x[0]])).value;
        let expected = product([t, t, sum([number(3.0), -t, -t])]);
        (x[0].is_finite() && x[1].is_finite() && x[0] < x[1] && !x[2].is_nan()).then(|| {
            match x[2] {
                at if at <= x[0] => found.is_pos_zero(),
                at if at >= x[1] => found == number(1.0),
                _ => {
                    sum([found, -expected]).abs()
                        <= limits(scalar)[2].scalbn(if scalar == Scalar::F16 { 0 } else { 3 })
                }
            }
        })
    });
}
