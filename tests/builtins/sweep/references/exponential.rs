//! Exponentials, logarithms, powers and hyperbolic functions.

use std::f64::consts::{LN_2, LOG10_2};

use fastrand::Rng;

use super::{Point, Reference, is_special, unary};
use crate::format::Format;
use crate::inputs::{any_bits, near, signed, uniform};
use crate::quad::{self, Quad, narrow, wide};

pub fn all() -> Vec<Reference> {
    let natural = |rng: &mut Rng, format| [any_exponent(rng, format) * LN_2, 1.0];
    let mut all = vec![
        unary!(exp, expf, [2.0, 3.0, 3.0]).scale(20.0).hard(natural),
        unary!(exp2, exp2f, [2.0, 3.0, 3.0])
            .scale(20.0)
            .hard(|rng, format| [any_exponent(rng, format), 1.0]),
        unary!(exp10, exp10f, [2.0, 3.0, 3.0])
            .scale(10.0)
            .hard(|rng, f| [any_exponent(rng, f) * LOG10_2, 1.0]),
        unary!(log, logf, [2.0, 3.0, 3.0]),
        unary!(log2, log2f, [2.0, 3.0, 3.0]),
        unary!(log10, log10f, [2.0, 3.0, 3.0]),
    ];
    let powr = Reference::new("powr", [4.0, 16.0, 16.0], powr)
        .precise(|at| quad::call("pow", wide(at.x.abs()), wide(at.y)))
        .prescribed(is_prescribed_power)
        .scale(10.0)
        .hard(any_power);
    let quick: Vec<_> = all
        .iter()
        .flat_map(|full| [full.half(), full.native()])
        .collect();
    all.extend(quick);
    all.extend([
        powr.half(),
        powr.native()
            .domain(|at| at.x >= at.format.min_normal() && at.x.is_finite() && at.y.abs() <= 64.0),
        powr,
        unary!(expm1, expm1f, [2.0, 3.0, 3.0])
            .scale(5.0)
            .hard(natural),
        unary!(log1p, log1pf, [2.0, 2.0, 2.0]).scale(4.0),
        unary!(sinh, sinhf, [2.0, 4.0, 4.0])
            .scale(10.0)
            .hard(natural),
        unary!(cosh, coshf, [2.0, 4.0, 4.0])
            .scale(10.0)
            .hard(natural),
        unary!(tanh, tanhf, [2.0, 5.0, 5.0]).scale(20.0),
        unary!(asinh, asinhf, [2.0, 4.0, 4.0]),
        unary!(acosh, acoshf, [2.0, 4.0, 4.0]),
        unary!(atanh, atanhf, [2.0, 5.0, 5.0]).scale(1.0),
        Reference::new("pow", [4.0, 16.0, 16.0], pow)
            .prescribed(is_prescribed_power)
            .scale(10.0)
            .hard(any_power),
        Reference::new("pown", [4.0, 16.0, 16.0], pow)
            .precise(|at| quad::call("pow", wide(at.x), wide(at.y)))
            .scale(10.0)
            .hard(any_power),
        Reference::new("rootn", [4.0, 16.0, 16.0], rootn).precise(precise_rootn),
    ]);
    all
}

fn pow(at: Point) -> f64 {
    core_math::pow(at.x, at.y)
}

fn is_prescribed_power(at: Point) -> bool {
    is_special(at.x) || is_special(at.y) || at.x == 1.0
}

fn powr(Point { x, y, .. }: Point) -> f64 {
    let indeterminate = (is_special(x) && y == 0.0) || (x == 1.0 && y.is_infinite());
    if x < 0.0 || x.is_nan() || y.is_nan() || indeterminate {
        f64::NAN
    } else {
        core_math::pow(x.abs(), y)
    }
}

fn rootn(at: Point) -> f64 {
    let odd = at.y % 2.0 != 0.0;
    if at.y == 0.0 || (at.x < 0.0 && !odd) {
        return f64::NAN;
    }
    // Rounding 1 / n to a double is harmless only to a narrower result.
    let root = if at.format == Format::F64 {
        narrow(precise_rootn(at))
    } else {
        core_math::pow(at.x.abs(), 1.0 / at.y)
    };
    root.copysign(if odd { at.x } else { 1.0 })
}

fn precise_rootn(at: Point) -> Quad {
    let root = quad::call("pow", wide(at.x.abs()), (wide(1.0) / wide(at.y)).value);
    if at.x < 0.0 { -root } else { root }
}

/// The binary logarithm of a result: anywhere in range, about to overflow or underflow, or halfway between integers.
fn any_exponent(rng: &mut Rng, format: Format) -> f64 {
    let top = f64::from(format.bias() + 1);
    let digits = f64::from(format.fraction_bits());
    let anywhere = uniform(rng, top + digits);
    let edge = [top, top + 1.0, -top - 1.0, 2.0 - top, 1.0 - top - digits][rng.usize(..5)];
    match rng.u8(..4) {
        0 => near(rng, format, edge),
        1 => near(rng, format, anywhere.round() + 0.5),
        _ => anywhere,
    }
}

/// A base, and an exponent that keeps the result in range however much it magnifies the error of a logarithm.
fn any_power(rng: &mut Rng, format: Format) -> [f64; 2] {
    let x = format.round(match rng.u8(..4) {
        0 => any_bits(rng, format).abs(),
        1 => near(rng, format, 1.0),
        _ => uniform(rng, 1.5).exp2(),
    });
    let y = any_exponent(rng, format) / x.log2();
    if rng.u8(..4) == 0 {
        [signed(rng, x), y.round()]
    } else {
        [x, y]
    }
}
