//! The error of one call, by the rules of OpenCL C's "Relative Error as ULPs" and "Edge Case Behavior".

use rustc_apfloat::Float;

use crate::format::Format;
use crate::quad::Quad;
use crate::references::{Output, Point, Reference, is_special};
use crate::subject::Kind;
use clcgen::base::float::power_of_two;
use clcgen::base::ulp;

/// The error of a result that no limit excuses.
pub const WRONG: f64 = f64::INFINITY;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rules {
    Strict,
    /// Of a kernel that promises finite values, and takes either zero for the other.
    Relaxed,
}

pub struct Judge<'a> {
    pub rules: Rules,
    pub reference: &'a Reference,
    pub results: &'a [Kind],
    /// Whether only the correctly rounded result will do.
    pub exact: bool,
    /// An absolute error that counts as none.
    pub absolute: f64,
}

/// What flushing subnormals allows of one result.
#[derive(Clone, Copy)]
struct Licence {
    flush_result: bool,
    flushed_operand: bool,
}

impl Judge<'_> {
    /// The error in ulp of the worst of a call's results, under the reading of the rules that is kindest to it.
    pub fn error(&self, at: Point, got: &[f64], flushing: bool) -> f64 {
        let is_outside = |value: f64| !at.format.round(value).is_finite();
        let floats = self
            .reference
            .outputs
            .iter()
            .zip(self.results)
            .filter(|(_, kind)| **kind == Kind::Float);
        if self.rules == Rules::Relaxed
            && (at
                .arguments()
                .iter()
                .any(|&x| !x.is_finite() || x == 0.0 && x.is_sign_negative())
                || floats.map(|(output, _)| (output.value)(at)).any(is_outside))
        {
            return 0.0;
        }
        let flushing = (flushing || self.reference.flushes) && at.format != Format::F64;
        let mut least = self.error_at(
            at,
            got,
            Licence {
                flush_result: flushing,
                flushed_operand: false,
            },
        );
        if !flushing
            || !at
                .arguments()
                .iter()
                .any(|&value| at.format.is_subnormal(value))
        {
            return least;
        }
        let readings = |value: f64| {
            if at.format.is_subnormal(value) {
                vec![value, 0.0, -0.0]
            } else {
                vec![value]
            }
        };
        for x in readings(at.x) {
            for y in readings(at.y) {
                for z in readings(at.z) {
                    let licence = Licence {
                        flush_result: true,
                        flushed_operand: true,
                    };
                    least = least.min(self.error_at(Point { x, y, z, ..at }, got, licence));
                    if least == 0.0 {
                        return least;
                    }
                }
            }
        }
        least
    }

    fn error_at(&self, at: Point, got: &[f64], licence: Licence) -> f64 {
        if !(self.reference.domain)(at) {
            return 0.0;
        }
        let each = self
            .reference
            .outputs
            .iter()
            .zip(self.results)
            .zip(got)
            .map(|((output, kind), &got)| match kind {
                Kind::Float => self.float_error(output, at, got, licence),
                _ => {
                    let want = (output.value)(at);
                    let got = output
                        .modulus
                        .map_or(got, |modulus| got % f64::from(modulus));
                    if want.is_nan() || got == want {
                        0.0
                    } else {
                        WRONG
                    }
                }
            });
        each.fold(0.0, f64::max)
    }

    fn float_error(&self, output: &Output, at: Point, got: f64, licence: Licence) -> f64 {
        let format = at.format;
        let want = (output.value)(at);
        if want.is_nan() || got.is_nan() {
            return if want.is_nan() && got.is_nan() {
                0.0
            } else {
                WRONG
            };
        }
        if licence.flush_result
            && self
                .reference
                .when_flushing
                .is_some_and(|other| other(at) == got)
        {
            return 0.0;
        }
        let flushed = licence.flush_result && got == 0.0;
        let close = self.absolute > 0.0
            && (got - want).abs() <= self.absolute
            && (self.reference.absolute_within)(at);
        if flushed && format.is_subnormal(want) || close {
            return 0.0;
        }
        let either_zero = self.reference.unsigned_zero
            || self.rules == Rules::Relaxed
            || licence.flushed_operand
            || flushed && want != 0.0;
        if got == 0.0 && got.is_sign_negative() != want.is_sign_negative() && !either_zero {
            return WRONG;
        }
        let rounded_correctly = if got == format.round(want) {
            0.0
        } else {
            WRONG
        };
        if self.exact || (self.reference.prescribed)(at) {
            return rounded_correctly;
        }
        match output.precise_for(at) {
            // A true zero or a pole, and not underflow or overflow.
            Some(precise) if is_special(want) && !precise.is_finite_non_zero() => rounded_correctly,
            Some(precise) => ulp::precise_error(format.scalar(), got, precise),
            None if is_special(want) => rounded_correctly,
            None if flushed => (want.abs() - format.min_normal()) / format.ulp(want),
            None => ulp::error(format.scalar(), got, want),
        }
    }
}

impl Output {
    /// A double is precise enough to judge anything narrower.
    fn precise_for(&self, at: Point) -> Option<Quad> {
        if at.format == Format::F64 {
            self.quad(at)
        } else {
            None
        }
    }
}

/// Tries the judge on results whose errors are known, so that a sweep cannot pass by being blind.
pub fn check_known_cases(references: &[Reference]) -> anyhow::Result<()> {
    use Format::{F16, F32, F64};
    let tiny = power_of_two(-140);
    let third = 1.0 / 3.0;
    let cases = [
        ("exp2", F32, 1.0, 2.0 + power_of_two(-22), false, 2.0),
        ("exp2", F16, 1.0, 2.0 - power_of_two(-10), false, 1.0),
        ("exp2", F32, -140.0, 0.0, false, 512.0),
        ("exp2", F32, -140.0, 0.0, true, 0.0),
        ("exp2", F32, 200.0, f64::INFINITY, false, 0.0),
        ("exp2", F64, 1024.0, f64::MAX, false, 1.0),
        ("exp2", F64, -1076.0, 0.0, false, 0.25),
        ("exp", F32, 0.0, F32.step(1.0, -1), false, WRONG),
        ("exp", F32, 1.0, f64::NAN, false, WRONG),
        ("log", F64, 1.0, F64.min_subnormal(), false, WRONG),
        ("log", F32, tiny, f64::NEG_INFINITY, true, 0.0),
        ("sin", F32, -0.0, 0.0, true, WRONG),
        ("sinpi", F64, -3.0, 0.0, false, WRONG),
        ("rsqrt", F64, 9.0, third, false, third),
    ];
    for (name, format, x, got, flushing, expected) in cases {
        let reference = references
            .iter()
            .find(|reference| reference.name == name)
            .expect("it is listed");
        let judge = Judge {
            rules: Rules::Strict,
            reference,
            results: &[Kind::Float],
            exact: false,
            absolute: 0.0,
        };
        let error = judge.error(Point::new([x, 1.0, 1.0], format), &[got], flushing);
        let agrees = error == expected || (error - expected).abs() < 1e-9;
        anyhow::ensure!(
            agrees,
            "the judge finds {error} ulp, not {expected}, in {name}({x}) = {got}"
        );
    }
    Ok(())
}
