//! Draws arguments, and compares and shows results. A value is its bits in a word.

use fastrand::Rng;
use serde::{Deserialize, Serialize};

use crate::base::float::{hex, infinity, to_f64};
use crate::spec::records::Accuracy;
use crate::base::types::Scalar;

/// The values at which functions of this type tend to go wrong.
pub fn edges(scalar: Scalar) -> Vec<u64> {
    let sign = 1 << (scalar.bits() - 1);
    let Some(fraction) = scalar.fraction_bits() else {
        let middle = 1u64 << (scalar.bits() / 2);
        let near = |bits: u64| [bits.wrapping_sub(1), bits, bits.wrapping_add(1)];
        return [0, 2, middle, middle.wrapping_neg(), sign]
            .into_iter()
            .flat_map(near)
            .map(|bits| bits & scalar.mask())
            .collect();
    };
    let (unit, inf) = (1u64 << fraction, infinity(scalar));
    let one = inf >> 1 & inf;
    let magnitudes = [
        0,
        1,
        unit - 1,
        unit,
        one - unit,
        one - 1,
        one,
        one + 1,
        one + unit / 2,
        one + unit,
        inf - 1,
        inf,
        inf | (unit / 2),
    ];
    magnitudes.into_iter().flat_map(|bits| [bits, bits | sign]).collect()
}

/// A seeded source of values of one type: edges, any bits at all, and values of every size.
pub fn sampler(scalar: Scalar) -> impl Fn(&mut Rng) -> u64 {
    let edges = edges(scalar);
    move |random| {
        let bits = random.u64(..) & scalar.mask();
        match (random.u8(0..4), scalar.fraction_bits()) {
            (0, _) => edges[random.usize(..edges.len())],
            // Hardware differs on signalling NaNs, and OpenCL allows that.
            (1, Some(fraction)) if to_f64(bits, scalar).is_nan() => bits | 1 << (fraction - 1),
            (1, _) => bits,
            (kind, Some(fraction)) => {
                let bias = infinity(scalar) >> fraction >> 1;
                let exponent = bias - 4 + random.u64(0..if kind == 2 { 10 } else { bias.min(70) });
                // Short fractions make ties and whole numbers.
                let cut = random.u32(0..=fraction) * u32::from(random.bool());
                (bits & !infinity(scalar)) >> cut << cut | exponent << fraction
            }
            (kind, None) => {
                (bits >> random.u32(0..scalar.bits()) ^ if kind == 2 { 0 } else { u64::MAX }) & scalar.mask()
            }
        }
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Tolerance {
    /// `f64::MAX` where there is no limit, since JSON has no infinity.
    pub ulp: f64,
    pub absolute: f64,
}

impl Tolerance {
    /// Against the true value rounded to the type, which is itself up to half an ulp away.
    pub fn from_rounded(accuracy: &Accuracy) -> Self {
        Self { ulp: (accuracy.ulp + 0.5).min(f64::MAX), absolute: accuracy.absolute.unwrap_or(0.0) }
    }

    /// Between two results that may each be wrong by the whole limit.
    pub fn between(accuracy: &Accuracy) -> Self {
        Self { ulp: (2.0 * accuracy.ulp).min(f64::MAX), absolute: 2.0 * accuracy.absolute.unwrap_or(0.0) }
    }
}

/// Any NaN matches any other. With no tolerance, all else must have the same bits.
pub fn matches(scalar: Scalar, found: u64, expected: u64, tolerance: Option<Tolerance>) -> bool {
    let Some(fraction) = scalar.fraction_bits() else { return found == expected };
    if tolerance.is_some_and(|tolerance| tolerance.ulp == f64::MAX) {
        return true;
    }
    let (a, b) = (to_f64(found, scalar), to_f64(expected, scalar));
    let Some(tolerance) = tolerance.filter(|_| !a.is_nan() && !b.is_nan()) else {
        return found == expected || (a.is_nan() && b.is_nan());
    };
    let larger = (found & scalar.mask() >> 1).max(expected & scalar.mask() >> 1);
    let ulps = if larger == infinity(scalar) {
        found.abs_diff(expected) as f64
    } else {
        let power = larger >> fraction << fraction;
        (a - b).abs() / (to_f64(power + 1, scalar) - to_f64(power, scalar))
    };
    ulps <= tolerance.ulp || (a - b).abs() <= tolerance.absolute
}

/// What a kernel that flushes takes a value for. LLVM flushes halves in such a kernel, as well as floats.
pub fn flushed(scalar: Scalar, bits: u64) -> u64 {
    let is_tiny = matches!(scalar, Scalar::F16 | Scalar::F32) && bits & infinity(scalar) == 0;
    if is_tiny { bits & 1 << (scalar.bits() - 1) } else { bits }
}

pub fn show(scalar: Scalar, bits: u64) -> String {
    match scalar {
        Scalar::Bool => (bits != 0).to_string(),
        _ if scalar.is_integer() => scalar.integer_value(bits).to_string(),
        _ => match to_f64(bits, scalar) {
            value if value.is_finite() && value != 0.0 => format!("{} ({value:e})", hex(value)),
            value => hex(value),
        },
    }
}
