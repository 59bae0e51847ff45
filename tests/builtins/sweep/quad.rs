//! Quadruple precision, which tells how far a double is from the true value to a fraction of an ulp.

#[cfg(target_arch = "aarch64")]
use std::arch::aarch64::uint8x16_t as Register;
#[cfg(target_arch = "x86_64")]
use std::arch::x86_64::__m128i as Register;
use std::mem::transmute;
use std::sync::LazyLock;

use libloading::Library;
use rustc_apfloat::ieee::Double;
pub use rustc_apfloat::ieee::Quad;
use rustc_apfloat::{Float, FloatConvert};

/// Rust has no stable `f128`. C passes one as it passes a vector.
#[allow(improper_ctypes_definitions)]
type Function = unsafe extern "C" fn(Register, Register) -> Register;

// SAFETY: the C library's math functions are loaded already.
static LIBM: LazyLock<Library> = LazyLock::new(|| {
    unsafe { Library::new("libm.so.6") }.expect("the sweep of doubles needs glibc's libm.so.6")
});

pub static PI: LazyLock<Quad> = LazyLock::new(|| call("acos", wide(-1.0), Quad::ZERO));

/// glibc's `_Float128` function of this name. One that takes a single argument ignores `y`.
pub fn call(name: &str, x: Quad, y: Quad) -> Quad {
    // SAFETY: each of these functions takes one or two `_Float128` in registers and gives one.
    unsafe {
        let symbol = format!("{name}f128");
        let function = LIBM
            .get::<Function>(symbol.as_bytes())
            .unwrap_or_else(|_| panic!("glibc has no {symbol}"));
        let [x, y] = [x, y].map(|value| transmute::<u128, Register>(value.to_bits()));
        Quad::from_bits(transmute::<Register, u128>(function(x, y)))
    }
}

pub fn wide(value: f64) -> Quad {
    Double::from_bits(value.to_bits().into())
        .convert(&mut false)
        .value
}

pub fn narrow(value: Quad) -> f64 {
    let double: Double = value.convert(&mut false).value;
    f64::from_bits(double.to_bits() as u64)
}
