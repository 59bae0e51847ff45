//! The numbers in piglit's tests: how they are written, and when a result is close enough.

use anyhow::{Result, anyhow, bail};
use clcgen::base::types::Scalar;
use clcgen::base::ulp;
use half::f16;
use rustc_apfloat::Float;
use rustc_apfloat::ieee::Double;

/// A scalar type, with its size in bytes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Element {
    Signed(usize),
    Unsigned(usize),
    Float(usize),
}

#[derive(Clone, Copy, Debug)]
pub enum Tolerance {
    Ulp(u32),
    Absolute(f64),
}

impl Element {
    pub fn named(name: &str) -> Result<Self> {
        let size = |name| {
            ["char", "short", "int", "long"]
                .iter()
                .position(|known| *known == name)
                .map(|at| 1 << at)
        };
        Ok(
            match (name, size(name), name.strip_prefix('u').and_then(size)) {
                ("half", ..) => Self::Float(2),
                ("float", ..) => Self::Float(4),
                ("double", ..) => Self::Float(8),
                (_, Some(size), _) => Self::Signed(size),
                (_, _, Some(size)) => Self::Unsigned(size),
                _ => bail!("unknown type `{name}`"),
            },
        )
    }

    pub fn size(self) -> usize {
        let (Self::Signed(size) | Self::Unsigned(size) | Self::Float(size)) = self;
        size
    }

    /// As in piglit, an integer wraps into its type, and a float is read as a double and then rounded.
    pub fn parse(self, word: &str) -> Result<u64> {
        if let Self::Float(_) = self {
            let exponent = if word.contains('x') && !word.contains('p') {
                "p0"
            } else {
                ""
            };
            let value: Double = format!("{word}{exponent}")
                .parse()
                .map_err(|_| anyhow!("`{word}` is not a float"))?;
            return Ok(self.round(f64::from_bits(value.to_bits() as u64)));
        }
        let value = word
            .strip_prefix("0x")
            .map_or_else(|| word.parse(), |digits| i128::from_str_radix(digits, 16))?;
        Ok(value as u64 & (u64::MAX >> (64 - 8 * self.size())))
    }

    fn round(self, value: f64) -> u64 {
        match self.size() {
            2 => f16::from_f64(value).to_bits().into(),
            4 => (value as f32).to_bits().into(),
            _ => value.to_bits(),
        }
    }

    fn float(self, bits: u64) -> Option<f64> {
        match self {
            Self::Float(2) => Some(f16::from_bits(bits as u16).into()),
            Self::Float(4) => Some(f32::from_bits(bits as u32).into()),
            Self::Float(_) => Some(f64::from_bits(bits)),
            _ => None,
        }
    }

    fn integer(self, bits: u64) -> i128 {
        let bits = i128::from(bits);
        let sign = 1 << (8 * self.size() - 1);
        match self {
            Self::Signed(_) if bits >= sign => bits - 2 * sign,
            _ => bits,
        }
    }

    pub fn show(self, bits: u64) -> String {
        self.float(bits).map_or_else(
            || self.integer(bits).to_string(),
            |value| format!("{value:?}"),
        )
    }

    /// Unlike piglit's own runner, no tolerance lets a number stand for a NaN or an infinity.
    pub fn accepts(self, got: u64, expected: u64, tolerance: Tolerance) -> bool {
        let steps = (self.integer(got) - self.integer(expected)).abs();
        match (self.float(got).zip(self.float(expected)), tolerance) {
            (Some((got, expected)), _) if got.is_nan() || expected.is_nan() => {
                got.is_nan() && expected.is_nan()
            }
            (Some((got, expected)), _) if got.is_infinite() || expected.is_infinite() => {
                got == expected
            }
            (Some((got, expected)), Tolerance::Absolute(most)) => (got - expected).abs() <= most,
            (None, Tolerance::Absolute(most)) => steps as f64 <= most,
            (Some((got, expected)), Tolerance::Ulp(most)) => {
                ulp::error_from_rounded(
                    Scalar::float(8 * self.size() as u32).unwrap(),
                    got,
                    expected,
                ) <= most.into()
            }
            (None, Tolerance::Ulp(most)) => steps <= most.into(),
        }
    }
}

#[test]
fn only_a_result_within_the_tolerance_is_accepted() {
    for (ty, got, expected, tolerance, accepted) in [
        ("float", "0x1.000004p0", "1", Tolerance::Ulp(2), true),
        ("float", "0x1.000006p0", "1", Tolerance::Ulp(2), false),
        ("float", "-0x1p-149", "0x1p-149", Tolerance::Ulp(1), false),
        ("float", "0x1.fffffep127", "inf", Tolerance::Ulp(16), false),
        ("float", "inf", "nan", Tolerance::Ulp(1 << 24), false),
        ("half", "-nan", "nan", Tolerance::Ulp(0), true),
        ("double", "1.25", "1", Tolerance::Absolute(0.125), false),
        ("char", "-1", "0", Tolerance::Absolute(1.0), true),
        ("uchar", "-1", "0", Tolerance::Absolute(1.0), false),
        (
            "ulong",
            "0xfffffffffffffffe",
            "-1",
            Tolerance::Absolute(0.0),
            false,
        ),
    ] {
        let element = Element::named(ty).unwrap();
        let [a, b] = [got, expected].map(|word| element.parse(word).unwrap());
        assert_eq!(
            element.accepts(a, b, tolerance),
            accepted,
            "{ty} {got} for {expected}"
        );
    }
}
