//! The error and gamma functions.

use fastrand::Rng;

use super::{Output, Point, Reference, UNLIMITED, unary};
use crate::format::Format;
use crate::inputs::{near, uniform};

pub fn all() -> Vec<Reference> {
    let lgamma = unary!(lgamma, lgammaf, UNLIMITED)
        .scale(30.0)
        .hard(near_pole);
    let lgamma = Reference {
        absolute_within: among_negative_zeros,
        ..lgamma
    };
    vec![
        unary!(erf, erff, [4.0, 16.0, 16.0]).scale(6.0),
        unary!(erfc, erfcf, [4.0, 16.0, 16.0])
            .scale(28.0)
            .prescribed(|at| !at.x.is_finite()),
        unary!(tgamma, tgammaf, [4.0, 16.0, 16.0])
            .scale(42.0)
            .hard(near_pole),
        lgamma
            .named("lgamma_r")
            .storing(Output::exact(sign_of_gamma)),
        lgamma,
    ]
}

/// Where lgamma passes through zero between poles. Further out, its zeros are too near the poles for the type to reach.
fn among_negative_zeros(at: Point) -> bool {
    let least = if at.format == Format::F64 {
        -18.0
    } else {
        -10.001
    };
    (least..-2.264).contains(&at.x)
}

fn sign_of_gamma(Point { x, .. }: Point) -> f64 {
    if x > 0.0 {
        1.0
    } else if !x.is_finite() {
        f64::NAN
    } else if x.fract() == 0.0 {
        0.0
    } else if x.floor() % 2.0 == 0.0 {
        1.0
    } else {
        -1.0
    }
}

/// Anywhere that gamma is in range, and beside the integers there.
fn near_pole(rng: &mut Rng, format: Format) -> [f64; 2] {
    let x = uniform(rng, [14.0, 46.0, 190.0][format as usize]);
    [
        if rng.bool() {
            x
        } else {
            near(rng, format, x.round())
        },
        1.0,
    ]
}
