//! One number, from text or from an array, as the bits of a kernel's type. What does not fit is refused.

use std::sync::LazyLock;

use anyhow::{Result, anyhow, ensure};
use regex::Regex;
use rustc_apfloat::Float;
use rustc_apfloat::ieee::Quad;

use crate::base::float::{narrow, to_f64, widen};
use crate::base::types::Scalar;

/// C's floating constants, with no suffix. The parser behind it would take `1e` for 1.
static FINITE: LazyLock<Regex> = LazyLock::new(|| {
    let decimal = r"([0-9]+\.?[0-9]*|\.[0-9]+)(e[+-]?[0-9]{1,9})?";
    let hexadecimal = r"0x([0-9a-f]+\.?[0-9a-f]*|\.[0-9a-f]+)p[+-]?[0-9]{1,9}";
    Regex::new(&format!("^(?i-u)[+-]?({decimal}|{hexadecimal})$")).expect("it is valid")
});

/// The longest text that a message quotes.
const QUOTED: usize = 40;

pub fn parse(text: &str, to: Scalar) -> Result<u64> {
    let wrong = || {
        let shown: String = text.chars().take(QUOTED).collect();
        let shown = shown.escape_debug();
        anyhow!("`{shown}` is not a value of the type {}", to.c_name())
    };
    if let Some(value) = integer(text).filter(|_| to.is_integer()) {
        return from_integer(value, to).map_err(|_| wrong());
    }
    if !FINITE.is_match(text) {
        // Only the names of infinity and NaN are left for this.
        let named = text.parse::<f64>().ok().filter(|value| !value.is_finite());
        let named = named.filter(|_| to.is_float() && !text.contains(|c: char| c.is_ascii_digit()));
        return Ok(narrow(widen(named.ok_or_else(wrong)?.to_bits(), Scalar::F64), to).bits);
    }
    // A spreadsheet may write a thousand so.
    let is_grouped = || {
        text.split_once('.')
            .is_some_and(|(_, rest)| rest.len() == 3)
    };
    let value = text.parse::<Quad>().ok();
    let value = value.filter(|_| to.is_float() || !is_grouped());
    from_finite(value.ok_or_else(wrong)?, to).map_err(|error| anyhow!("{}: {error}", wrong()))
}

fn integer(text: &str) -> Option<i128> {
    match text.to_ascii_lowercase().split_once("0x") {
        Some((sign @ ("" | "-" | "+"), digits)) if !digits.starts_with(['-', '+']) => {
            i128::from_str_radix(&format!("{sign}{digits}"), 16).ok()
        }
        _ => text.parse().ok(),
    }
}

pub fn from_integer(value: i128, to: Scalar) -> Result<u64> {
    if to.is_float() {
        return from_finite(Quad::from_i128(value).value, to);
    }
    ensure!(
        (to.least()..=to.greatest()).contains(&value),
        "it is out of range"
    );
    Ok(value as u64)
}

/// A float rounds to the nearest of another float type, and becomes an integer only if it is whole.
fn from_finite(value: Quad, to: Scalar) -> Result<u64> {
    if to.is_float() {
        let bits = narrow(value, to).bits;
        ensure!(to_f64(bits, to).is_finite(), "it is out of range");
        return Ok(bits);
    }
    ensure!(value.is_integer(), "it is not a whole number");
    from_integer(value.to_i128(128).value, to)
}

pub fn convert(bits: u64, from: Scalar, to: Scalar) -> Result<u64> {
    let converted = match from.is_float().then(|| widen(bits, from)) {
        None => from_integer(from.integer_value(bits), to),
        Some(value) if value.is_finite() || to.is_integer() => from_finite(value, to),
        Some(value) => Ok(narrow(value, to).bits),
    };
    let shown = || {
        format!(
            "{} is not a value of the type {}",
            show(bits, from),
            to.c_name()
        )
    };
    converted.map_err(|error| anyhow!("{}: {error}", shown()))
}

/// The bits of a little-endian number.
pub fn load(bytes: &[u8]) -> u64 {
    let from_the_top = bytes.iter().rev();
    from_the_top.fold(0, |bits, &byte| bits << 8 | u64::from(byte))
}

/// Adds a number to little-endian bytes.
pub fn store(bits: u64, scalar: Scalar, bytes: &mut Vec<u8>) {
    bytes.extend(&bits.to_le_bytes()[..scalar.bytes()]);
}

/// A float has the fewest digits that tell it from its neighbours.
pub fn show(bits: u64, scalar: Scalar) -> String {
    match scalar {
        Scalar::F64 => format!("{:?}", to_f64(bits, scalar)),
        _ if scalar.is_float() => format!("{:?}", to_f64(bits, scalar) as f32),
        _ => scalar.integer_value(bits).to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use Scalar::*;

    #[test]
    fn a_number_is_read_exactly_or_refused() {
        let read =
            |text, scalar: Scalar| Some(show(parse(text, scalar).ok()? & scalar.mask(), scalar));
        for (text, scalar, value) in [
            ("+.5E1", F32, "5.0"),
            ("5.", F32, "5.0"),
            ("-0", F32, "-0.0"),
            ("-0X1.8P1", F32, "-3.0"),
            ("3.4028235e38", F32, "3.4028235e38"),
            ("1e-50", F32, "0.0"),
            ("-Infinity", F16, "-inf"),
            ("NaN", F64, "NaN"),
            ("-0x80", S8, "-128"),
            ("010", U8, "10"),
            ("2.000000e+00", S32, "2"),
            ("18446744073709551615", U64, "18446744073709551615"),
        ] {
            assert_eq!(read(text, scalar).as_deref(), Some(value), "{text}");
        }
        for text in [
            "1e50",
            "1e999999",
            "1e99999999999",
            "1e",
            "1e+",
            ".",
            "",
            "0x10",
            "1f",
            "1 2",
            "１",
        ] {
            assert_eq!(read(text, F32), None, "{text}");
        }
        for text in [
            "2.5",
            "1.000",
            "nan",
            "0x-1",
            "2147483648",
            "1e10",
            "1e999999",
        ] {
            assert_eq!(read(text, S32), None, "{text}");
        }
        assert_eq!(read("65520", F16), None);
    }
}
