//! What each operation should give, in software quadruple precision.

use std::cmp::Ordering;

use rustc_apfloat::ieee::{BFloat, Double, Half, Quad, Single};
use rustc_apfloat::{Float, FloatConvert, Round, Status, StatusAnd};

use super::operation::{Format, Operation};

impl Format {
    pub fn value(self, bits: u64) -> Quad {
        fn widen<F: FloatConvert<Quad>>(bits: u64) -> Quad {
            F::from_bits(bits.into()).convert(&mut false).value
        }
        [
            widen::<BFloat>,
            widen::<Half>,
            widen::<Single>,
            widen::<Double>,
        ][self as usize](bits)
    }

    /// The bits of a value. A NaN is the one that the 16-bit instructions give.
    pub fn round(self, value: Quad, mode: Round) -> u64 {
        fn narrow<F: Float>(value: Quad, mode: Round) -> u64
        where
            Quad: FloatConvert<F>,
        {
            value.convert_r(mode, &mut false).value.to_bits() as u64
        }
        let narrow = [
            narrow::<BFloat>,
            narrow::<Half>,
            narrow::<Single>,
            narrow::<Double>,
        ][self as usize];
        if value.is_nan() {
            self.sign() - 1
        } else {
            narrow(value, mode)
        }
    }

    pub fn nearest(self, value: Quad) -> u64 {
        self.round(value, Round::NearestTiesToEven)
    }

    /// The bits of a wider NaN are unspecified.
    pub fn same(self, found: u64, expected: u64) -> bool {
        found == expected || (self.bits() > 16 && self.is_nan(found) && self.is_nan(expected))
    }
}

/// A truncated result, with whatever was cut off remembered in the last bit.
fn sticky(truncated: StatusAnd<Quad>) -> Quad {
    Quad::from_bits(
        truncated.value.to_bits() | u128::from(truncated.status.contains(Status::INEXACT)),
    )
}

/// The product of two doubles is exact.
pub fn exact_fma(a: Quad, b: Quad, c: Quad) -> Quad {
    sticky((a * b).value.add_r(c, Round::TowardZero))
}

fn extremum(operation: &Operation, a: Quad, b: Quad) -> Quad {
    let (x, y) = if operation.has("xorsign") {
        (a.abs(), b.abs())
    } else {
        (a, b)
    };
    let chosen = match x.partial_cmp(&y) {
        None if operation.has("nan") => Quad::NAN,
        None if x.is_nan() => y,
        None => x,
        Some(order) => {
            let x_is_less = order.then(y.is_negative().cmp(&x.is_negative())) == Ordering::Less;
            if x_is_less == (operation.stem == "fmin") {
                x
            } else {
                y
            }
        }
    };
    if operation.has("xorsign") && a.is_negative() != b.is_negative() {
        -chosen
    } else {
        chosen
    }
}

impl Operation {
    /// The result in one lane.
    pub fn expected(&self, operands: &[u64]) -> u64 {
        let format = self.format;
        let ftz = self.has("ftz");
        let one = format.value(format.one());
        let least_normal = format.value(format.least_normal());
        let flushed = |x: Quad, limit: Quad| {
            if ftz && x.abs() < limit {
                Quad::ZERO.copy_sign(x)
            } else {
                x
            }
        };
        let x = |at: usize| flushed(format.value(operands[at]), least_normal);
        let exact = match self.stem {
            "abs" | "fabs" => x(0).abs(),
            "neg" => -x(0),
            "ceil" => x(0).round_to_integral(Round::TowardPositive).value,
            "floor" => x(0).round_to_integral(Round::TowardNegative).value,
            "trunc" => x(0).round_to_integral(Round::TowardZero).value,
            "round" => x(0).round_to_integral(Round::NearestTiesToEven).value,
            // A double has over twice a float's bits, so rounding its root again does no harm.
            "sqrt_rn" => {
                Format::F64.value(f64::from_bits(Format::F64.nearest(x(0))).sqrt().to_bits())
            }
            "add_rn" => exact_fma(x(0), one, x(1)),
            "mul_rn" => (x(0) * x(1)).value,
            "div_rn" => sticky(x(0).div_r(x(1), Round::TowardZero)),
            "rcp_rn" => sticky(one.div_r(x(0), Round::TowardZero)),
            "fma_rn" => exact_fma(x(0), x(1), x(2)),
            _ => extremum(self, x(0), x(1)),
        };
        // Halfway to the number that would come before the least normal one, if the exponent had no limit.
        let result = flushed(
            exact,
            (least_normal - least_normal.scalbn(-2 - format.fraction_bits() as i32)).value,
        );
        let is_negative = result.is_negative() && !result.is_nan();
        format.nearest(match () {
            () if self.has("sat") && (is_negative || result.is_nan()) => Quad::ZERO,
            () if self.has("sat") && result > one => one,
            () if self.has("relu") && is_negative => Quad::ZERO,
            () => result,
        })
    }
}

/// Every choice of `arity` operands from `values`.
pub fn combinations(values: &[u64], arity: usize) -> Vec<Vec<u64>> {
    let extend = |rows: Vec<Vec<u64>>, _| {
        rows.iter()
            .flat_map(|row| {
                values
                    .iter()
                    .map(move |&value| [row, &[value][..]].concat())
            })
            .collect()
    };
    (0..arity).fold(vec![Vec::new()], extend)
}
