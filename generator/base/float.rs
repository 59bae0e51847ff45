//! Conversions between the float types and quadruple precision, with LLVM's own rounding.

use rustc_apfloat::ieee::{BFloat, Double, Half, Quad, Single};
use rustc_apfloat::{Float, FloatConvert};

use crate::base::types::Scalar;

/// The nearest value of a float type as its bits, and whether that is exact.
pub fn narrow(value: Quad, to: Scalar) -> (u64, bool) {
    fn convert<T: Float>(value: Quad) -> (u64, bool)
    where
        Quad: FloatConvert<T>,
    {
        let mut lost = false;
        let bits = value.convert(&mut lost).value.to_bits();
        (bits as u64, !lost)
    }
    match to {
        Scalar::Bf16 => convert::<BFloat>(value),
        Scalar::F16 => convert::<Half>(value),
        Scalar::F32 => convert::<Single>(value),
        _ => convert::<Double>(value),
    }
}

/// The value of these bits of a float type.
pub fn widen(bits: u64, from: Scalar) -> Quad {
    let (bits, lost) = (u128::from(bits), &mut false);
    match from {
        Scalar::Bf16 => BFloat::from_bits(bits).convert(lost).value,
        Scalar::F16 => Half::from_bits(bits).convert(lost).value,
        Scalar::F32 => Single::from_bits(bits).convert(lost).value,
        _ => Double::from_bits(bits).convert(lost).value,
    }
}

/// The same, as a double, which holds every value of every float type.
pub fn to_f64(bits: u64, from: Scalar) -> f64 {
    match from {
        Scalar::Bf16 => f32::from_bits((bits as u32) << 16).into(),
        Scalar::F16 => half::f16::from_bits(bits as u16).to_f64(),
        Scalar::F32 => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits),
    }
}

/// The bits of positive infinity in a float type.
pub fn infinity(scalar: Scalar) -> u64 {
    let fraction = scalar.fraction_bits().unwrap_or(0);
    scalar.mask() >> 1 >> fraction << fraction
}

/// A value as a spec would write it: `0x1.8p-3`, `-inf` or `nan`.
pub fn hex(value: f64) -> String {
    let sign = if value.is_sign_negative() { "-" } else { "" };
    if value.is_nan() {
        return "nan".into();
    } else if value.is_infinite() || value == 0.0 {
        return format!("{sign}{:?}", value.abs());
    }
    let (normal, scale) = if value.is_subnormal() { (value * 2f64.powi(64), 64) } else { (value, 0) };
    let exponent = (normal.to_bits() >> 52 & 0x7FF) as i32 - 1023 - scale;
    let fraction = format!(".{:013x}", normal.to_bits() << 12 >> 12);
    format!("{sign}0x1{}p{exponent}", fraction.trim_end_matches('0').trim_end_matches('.'))
}
