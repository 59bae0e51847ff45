//! A function's values over a run of consecutive floats, from its true values at a few of them.
//!
//! A run lies in one binade and spans at most a thousandth of it, so most functions are level there, or as good as a
//! short polynomial. That spares evaluating a slow formula 2^32 times.

use super::format::{Format, Kind};
use super::interval::Interval;
use super::judge::rounded;
use crate::ir::formula::Rounding;

/// Where the true values are taken, as parts of the run. They are uneven, so that no regular step hides between them.
const NODES: [f64; 8] = [0.0, 1.0, 0.503, 0.147, 0.859, 0.311, 0.683, 0.953];
/// The last two terms of the polynomial must be under this many ulp, and it is then taken to be as close.
const TOLERANCE: f64 = 1.0 / 4096.0;

pub struct Outline {
    offsets: [f64; NODES.len()],
    values: [f64; NODES.len()],
}

/// A polynomial in Newton's form.
pub struct Curve {
    offsets: [f64; NODES.len()],
    differences: [f64; NODES.len()],
    tolerance: f64,
}

impl Outline {
    /// `truth` gives the value at an offset into the run.
    pub fn through(length: usize, mut truth: impl FnMut(usize) -> Option<f64>) -> Option<Self> {
        let offsets = NODES.map(|part| (part * (length - 1) as f64).round());
        let mut values = offsets;
        for value in &mut values {
            *value = truth(*value as usize)?;
        }
        Some(Self { offsets, values })
    }

    /// The bits that the function rounds to at every node, if those are the same. The inner None is NaN.
    pub fn level(&self, kind: Kind, rounding: Rounding) -> Option<Option<u64>> {
        if self.values.iter().all(|value| value.is_nan()) {
            return Some(None);
        }
        let bits = self
            .values
            .map(|value| rounded(kind, rounding, &Interval::exactly(value)));
        bits[0]
            .filter(|_| bits.iter().all(|each| *each == bits[0]))
            .map(Some)
    }

    /// None where the values do not lie on a short polynomial.
    pub fn curve(&self) -> Option<Curve> {
        let count = NODES.len();
        let mut differences = self.values;
        for order in 1..count {
            for at in (order..count).rev() {
                differences[at] = (differences[at] - differences[at - 1])
                    / (self.offsets[at] - self.offsets[at - order]);
            }
        }
        let least = self
            .values
            .iter()
            .fold(f64::INFINITY, |least, value| least.min(value.abs()));
        let tolerance = TOLERANCE * Format::F32.ulp(least);
        // Over the run, the product of n distances to these nodes is under length^n / 2^n.
        let reach =
            |order: usize| differences[order].abs() * (self.offsets[1] / 2.0).powi(order as i32);
        (reach(count - 2) + reach(count - 1) < tolerance).then_some(Curve {
            offsets: self.offsets,
            differences,
            tolerance,
        })
    }
}

impl Curve {
    pub fn values(&self, length: usize) -> impl Iterator<Item = Interval> {
        (0..length as u32).map(|offset| {
            let terms = self.differences.iter().zip(&self.offsets).rev();
            let value = terms.fold(0.0, |sum, (difference, node)| {
                sum * (f64::from(offset) - node) + difference
            });
            Interval::between(value - self.tolerance, value + self.tolerance)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn outline(function: impl Fn(f64) -> f64) -> Outline {
        Outline::through(8192, |offset| Some(function(offset as f64))).unwrap()
    }

    #[test]
    fn a_smooth_function_lies_within_its_curve() {
        let function = |offset: f64| (80.0 + offset / 131072.0).exp();
        let curve = outline(function).curve().unwrap();
        for (offset, value) in curve.values(8192).enumerate() {
            assert!((value.low..=value.high).contains(&function(offset as f64)));
        }
    }

    #[test]
    fn steps_poles_and_waves_have_no_curve() {
        assert!(
            outline(|offset| (8e6 + offset / 2.0).floor())
                .curve()
                .is_none()
        );
        assert!(outline(|offset| 1.0 / (offset - 3000.5)).curve().is_none());
        assert!(outline(|offset| (offset / 100.0).sin()).curve().is_none());
    }
}
