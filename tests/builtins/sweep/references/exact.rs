//! The functions that are exact or correctly rounded.

use fastrand::Rng;
use rustc_apfloat::ieee::{Double, Half, Single};
use rustc_apfloat::{Float, Round};

use super::{Output, Point, Reference, is_special};
use crate::format::Format;
use crate::inputs::{any_bits, signed, sized};
use crate::quad::{narrow, wide};

pub fn all() -> Vec<Reference> {
    let exact = Reference::exact;
    let either_zero = |name, value| Reference {
        unsigned_zero: true,
        ..exact(name, value)
    };
    vec![
        exact("fabs", |at| at.x.abs()),
        exact("copysign", |at| at.x.copysign(at.y)).domain(|at| !at.y.is_nan()),
        exact("floor", |at| at.x.floor()),
        exact("ceil", |at| at.x.ceil()),
        exact("trunc", |at| at.x.trunc()),
        exact("rint", |at| at.x.round_ties_even()),
        exact("round", |at| at.x.round()),
        exact("fma", fma),
        exact("fdim", |at| if at.x <= at.y { 0.0 } else { at.x - at.y }),
        either_zero("fmin", |at| at.x.min(at.y)),
        either_zero("fmax", |at| at.x.max(at.y)),
        either_zero("minmag", |at| {
            first_by(at, at.y.abs() - at.x.abs(), at.x.min(at.y))
        }),
        either_zero("maxmag", |at| {
            first_by(at, at.x.abs() - at.y.abs(), at.x.max(at.y))
        }),
        exact("fmod", |at| at.x % at.y).hard(near_multiple),
        exact("remainder", |at| remquo(at).0).hard(near_multiple),
        exact("remquo", |at| remquo(at).0)
            .storing(Output {
                modulus: Some(128),
                ..Output::exact(|at| remquo(at).1)
            })
            .hard(near_multiple),
        exact("ldexp", |at| scale(at.x, at.y)),
        exact("frexp", |at| scale(at.x, -frexp_exponent(at)))
            .storing(Output::exact(frexp_exponent)),
        exact("logb", |at| logb(at.x)),
        exact("ilogb", |at| {
            if at.x.is_nan() {
                i32::MAX
            } else {
                logb(at.x) as i32
            }
            .into()
        }),
        exact("fract", fract).storing(Output::exact(|at| at.x.floor())),
        exact("modf", |at| {
            if at.x.is_infinite() {
                0.0
            } else {
                at.x.fract()
            }
            .copysign(at.x)
        })
        .storing(Output::exact(|at| at.x.trunc())),
        exact("nan", |_| f64::NAN),
        Reference {
            when_flushing: Some(next_normal),
            ..exact("nextafter", nextafter)
        },
    ]
}

fn fma(at: Point) -> f64 {
    fn fused<T: Float>(at: Point) -> f64 {
        let [x, y, z] = at
            .arguments()
            .map(|value| T::from_bits(at.format.encode(value).into()));
        at.format
            .decode(x.mul_add_r(y, z, Round::NearestTiesToEven).value.to_bits() as u64)
    }
    let rounded = [fused::<Half>, fused::<Single>, fused::<Double>][at.format as usize](at);
    // A result that only rounding makes normal may be flushed, so it is given as it was before.
    let unrounded = at.x.mul_add(at.y, at.z);
    if at.format.round(unrounded) == rounded {
        unrounded
    } else {
        rounded
    }
}

fn first_by(at: Point, lead: f64, tie: f64) -> f64 {
    if lead > 0.0 {
        at.x
    } else if lead < 0.0 {
        at.y
    } else {
        tie
    }
}

/// The remainder, and the low seven bits of the quotient with its sign.
fn remquo(Point { x, y, .. }: Point) -> (f64, f64) {
    let divisor = y.abs();
    if (x % y).is_nan() {
        return (f64::NAN, 0.0);
    }
    let within = x.abs() % (128.0 * divisor);
    let mut rest = within % divisor;
    let mut quotient = ((within - rest) / divisor).round();
    if rest > divisor - rest || (rest == divisor - rest && quotient % 2.0 == 1.0) {
        rest -= divisor;
        quotient += 1.0;
    }
    (
        rest * x.signum(),
        quotient % 128.0 * x.signum() * y.signum(),
    )
}

fn scale(x: f64, exponent: f64) -> f64 {
    if exponent.abs() < 1000.0 {
        x * 2f64.powi(exponent as i32)
    } else {
        narrow(wide(x).scalbn(exponent.clamp(-5000.0, 5000.0) as i32))
    }
}

fn logb(x: f64) -> f64 {
    if is_special(x) {
        x.abs().log2()
    } else if x.is_subnormal() {
        f64::from(x.abs().to_bits().ilog2()) - 1074.0
    } else {
        (x.abs().to_bits() >> 52) as f64 - 1023.0
    }
}

fn frexp_exponent(at: Point) -> f64 {
    if is_special(at.x) {
        0.0
    } else {
        logb(at.x) + 1.0
    }
}

fn fract(Point { x, format, .. }: Point) -> f64 {
    if x.is_nan() {
        x
    } else if is_special(x) {
        0f64.copysign(x)
    } else {
        (x - x.floor()).min(format.step(1.0, -1))
    }
}

fn nextafter(Point { x, y, format, .. }: Point) -> f64 {
    if x.is_nan() || y.is_nan() {
        f64::NAN
    } else if x == y {
        y
    } else if x == 0.0 {
        format.min_subnormal().copysign(y)
    } else {
        format.step(x, if (y > x) == (x > 0.0) { 1 } else { -1 })
    }
}

fn next_normal(at: Point) -> f64 {
    if at.x == 0.0 && at.y.abs() > 0.0 {
        at.format.min_normal().copysign(at.y)
    } else {
        nextafter(at)
    }
}

/// A dividend at or beside a multiple of half the divisor, with a quotient of any size.
fn near_multiple(rng: &mut Rng, format: Format) -> [f64; 2] {
    let y = if rng.bool() {
        any_bits(rng, format)
    } else {
        format.round(sized(rng, -8..8))
    };
    let short = format.decode(format.encode(y) & u64::MAX << rng.i32(0..=format.fraction_bits()));
    let y = if rng.bool() { y } else { short };
    let multiple = sized(rng, 0..format.fraction_bits() + 12).round() / 2.0 * y;
    let x = format.step(multiple, rng.i64(-1..=1));
    [signed(rng, x), y]
}
