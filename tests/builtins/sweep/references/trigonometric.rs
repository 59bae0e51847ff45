//! Trigonometric functions and their inverses, roots and quotients.

use std::f64::consts::{FRAC_PI_2, PI};

use fastrand::Rng;

use super::{Point, Reference, is_special, unary};
use crate::format::Format;
use crate::inputs::{any_bits, near, signed, sized, uniform};
use crate::quad::{self, Quad, wide};
use clcgen::base::float::power_of_two;

pub fn all() -> Vec<Reference> {
    let sin = unary!(sin, sinf, [2.0, 4.0, 4.0]).hard(near_right_angle);
    let cos = unary!(cos, cosf, [2.0, 4.0, 4.0]).hard(near_right_angle);
    let tan = unary!(tan, tanf, [2.5, 5.0, 5.0]).hard(near_right_angle);
    let sqrt = Reference::new("sqrt", [1.5, 3.0, 0.0], |at| at.x.sqrt()).float(f32::sqrt);
    let rsqrt = unary!(rsqrt, rsqrtf, [1.0, 2.0, 2.0])
        .precise(|at| (wide(1.0) / glibc("sqrt", wide(at.x))).value);
    let recip = Reference::exact("recip", |at| 1.0 / at.x).float(f32::recip);
    let divide = Reference::exact("divide", |at| at.x / at.y);
    let mut all = vec![
        sin.named("sincos").storing(cos.outputs[0]),
        recip.half(),
        recip.native(),
        divide.half(),
    ];
    all.push(
        divide
            .native()
            .domain(|at| at.y.abs() <= power_of_two(126) || !at.y.is_finite()),
    );
    for full in [sqrt, rsqrt] {
        all.extend([full.half(), full.native(), full]);
    }
    for full in [sin, cos, tan] {
        let half = full
            .half()
            .domain(|at| at.x.abs() <= 65536.0 || !at.x.is_finite());
        let native = full.native().scale(PI);
        let native = match full.name.as_str() {
            "tan" => native.domain(|at| at.x.abs() <= 1.5),
            _ => native.domain(|at| at.x.abs() <= PI),
        };
        all.extend([half, native, full]);
    }
    let not_at_zero = |at: Point| !at.x.is_finite();
    all.extend([
        unary!(sinpi, sinpif, [2.0, 4.0, 4.0])
            .precise(|at| sinpi(at.x))
            .hard(near_half_integer),
        unary!(cospi, cospif, [2.0, 4.0, 4.0])
            .precise(|at| cospi(at.x))
            .hard(near_half_integer),
        unary!(tanpi, tanpif, [2.0, 6.0, 6.0])
            .precise(|at| (sinpi(at.x) / cospi(at.x)).value)
            .hard(near_half_integer),
        unary!(asin, asinf, [2.0, 4.0, 4.0]).scale(1.0),
        unary!(acos, acosf, [2.0, 4.0, 4.0])
            .scale(1.0)
            .prescribed(not_at_zero),
        unary!(atan, atanf, [2.0, 5.0, 5.0]).scale(10.0),
        unary!(asinpi, asinpif, [2.0, 5.0, 5.0])
            .precise(|at| over_pi("asin", at))
            .scale(1.0),
        unary!(acospi, acospif, [2.0, 5.0, 5.0])
            .precise(|at| over_pi("acos", at))
            .scale(1.0)
            .prescribed(not_at_zero),
        unary!(atanpi, atanpif, [2.0, 5.0, 5.0])
            .precise(|at| over_pi("atan", at))
            .scale(10.0),
        unary!(cbrt, cbrtf, [2.0, 2.0, 2.0]),
        Reference::new("atan2", [2.0, 6.0, 6.0], |at| core_math::atan2(at.x, at.y))
            .hard(similar_pair),
        Reference::new("atan2pi", [2.0, 6.0, 6.0], |at| {
            core_math::atan2pi(at.x, at.y)
        })
        .precise(|at| over_pi("atan2", at))
        .hard(similar_pair),
        Reference::new("hypot", [2.0, 4.0, 4.0], |at| core_math::hypot(at.x, at.y))
            .hard(similar_pair),
    ]);
    all
}

fn glibc(name: &str, x: Quad) -> Quad {
    quad::call(name, x, x)
}

fn over_pi(name: &str, at: Point) -> Quad {
    (quad::call(name, wide(at.x), wide(at.y)) / *quad::PI).value
}

fn sinpi(x: f64) -> Quad {
    if x.fract() == 0.0 {
        wide(0.0)
    } else {
        glibc("sin", (wide(x % 2.0) * *quad::PI).value)
    }
}

fn cospi(x: f64) -> Quad {
    if x.fract().abs() == 0.5 {
        wide(0.0)
    } else {
        glibc("cos", (wide(x % 2.0) * *quad::PI).value)
    }
}

/// Arguments whose reduction by pi / 2 cancels many bits.
fn near_right_angle(rng: &mut Rng, format: Format) -> [f64; 2] {
    // The nearest that any float and any double come to a multiple of pi / 2.
    let nearest = [
        16367173.0 * power_of_two(72),
        6381956970095103.0 * power_of_two(797),
    ];
    let x = match rng.u8(..64) {
        0 => nearest[usize::from(format == Format::F64)] * f64::from(rng.u8(1..5)),
        1..16 => sized(rng, 0..50),
        _ => format.step(sized(rng, 0..50).round() * FRAC_PI_2, rng.i64(-1..=1)),
    };
    [signed(rng, x), 1.0]
}

fn near_half_integer(rng: &mut Rng, format: Format) -> [f64; 2] {
    let x = sized(rng, 0..format.fraction_bits() + 4).round() / 4.0;
    [if rng.bool() { x } else { near(rng, format, x) }, 1.0]
}

/// Two numbers of about the same size, at any scale.
fn similar_pair(rng: &mut Rng, format: Format) -> [f64; 2] {
    let x = any_bits(rng, format);
    [
        x,
        if is_special(x) {
            x
        } else {
            x * uniform(rng, 3.0)
        },
    ]
}
