//! Arithmetic in as many bits as a formula needs, by GNU MPFR. It is loaded when it is first used.

use std::ffi::{c_int, c_long};
use std::mem::MaybeUninit;
use std::sync::LazyLock;

use anyhow::{Context, Result};
use libloading::Library;
use rustc_apfloat::Float;
use rustc_apfloat::ieee::Quad;

use super::evaluate::{Arithmetic, Evaluator};
use super::interval::{Interval, WIDEST_SCALING};
use crate::base::float;
use crate::base::types::Scalar;
use crate::ir::formula::{Formula, Number, Operation, Reference, functions};

const LIBRARY: &str = "libmpfr.so.6";
/// The last holds any sum of products of doubles.
const PRECISIONS: [c_long; 4] = [128, 320, 1280, 4480];
/// Two precisions must agree in this many bits.
const AGREED_BITS: i32 = 80;
const NEAREST: c_int = 0;
const AWAY_FROM_ZERO: c_int = 4;

#[repr(C)]
struct Raw {
    precision: c_long,
    sign: c_int,
    exponent: c_long,
    limbs: *mut u64,
}

type Unary = unsafe extern "C" fn(*mut Raw, *const Raw, c_int) -> c_int;
type Binary = unsafe extern "C" fn(*mut Raw, *const Raw, *const Raw, c_int) -> c_int;
type Ternary = unsafe extern "C" fn(*mut Raw, *const Raw, *const Raw, *const Raw, c_int) -> c_int;
type WithSign = unsafe extern "C" fn(*mut Raw, *mut c_int, *const Raw, c_int) -> c_int;
type Scaling = unsafe extern "C" fn(*mut Raw, *const Raw, c_long, c_int) -> c_int;
type Predicate = unsafe extern "C" fn(*const Raw) -> c_int;
type Relation = unsafe extern "C" fn(*const Raw, *const Raw) -> c_int;

#[derive(Clone, Copy)]
enum Function {
    Unary(Unary),
    Binary(Binary),
    Ternary(Ternary),
    WithSign(WithSign),
    Scaling(Scaling),
    Predicate(Predicate),
    Relation(Relation),
    /// MPFR's drops the sign of a zero.
    InverseRoot(Unary),
    Exponent,
}

pub struct Mpfr {
    init: unsafe extern "C" fn(*mut Raw, c_long),
    clear: unsafe extern "C" fn(*mut Raw),
    set: Unary,
    set_double: unsafe extern "C" fn(*mut Raw, f64, c_int) -> c_int,
    get_double: unsafe extern "C" fn(*const Raw, c_int) -> f64,
    pi: unsafe extern "C" fn(*mut Raw, c_int) -> c_int,
    is_regular: Predicate,
    clear_flags: unsafe extern "C" fn(),
    was_inexact: unsafe extern "C" fn() -> c_int,
    /// Those of [`OPERATORS`].
    operators: Vec<Function>,
    /// Those of a formula. Older versions lack some.
    functions: Vec<Option<Function>>,
}

const OPERATORS: [Operation; 8] = [
    Operation::Add,
    Operation::Subtract,
    Operation::Multiply,
    Operation::Divide,
    Operation::Negate,
    Operation::Less,
    Operation::AtMost,
    Operation::Equal,
];

static MPFR: LazyLock<Option<Mpfr>> = LazyLock::new(|| {
    // SAFETY: loading MPFR runs no code of its own, and it stays loaded.
    let library = Box::leak(Box::new(unsafe { Library::new(LIBRARY) }.ok()?));
    // SAFETY: this is MPFR, whose functions have the types that `load` gives them.
    unsafe { Mpfr::load(library) }
});

/// # Safety
/// `T` must be the type of that function of MPFR's.
unsafe fn symbol<T: Copy>(library: &'static Library, name: &str) -> Option<T> {
    // SAFETY: as above.
    unsafe { library.get::<T>(format!("mpfr_{name}").as_bytes()) }
        .ok()
        .map(|symbol| *symbol)
}

impl Mpfr {
    /// # Safety
    /// The library must be MPFR.
    unsafe fn load(library: &'static Library) -> Option<Self> {
        // SAFETY: each type is the one that mpfr.h declares.
        unsafe {
            let unary = |name: &str| symbol(library, name).map(Function::Unary);
            let binary = |name: &str| symbol(library, name).map(Function::Binary);
            let predicate = |name| symbol(library, name).map(Function::Predicate);
            let relation = |name| symbol(library, name).map(Function::Relation);
            let function = |name: &str, arity| match (name, arity) {
                ("ceil" | "floor" | "round" | "trunc", _) => unary(&format!("rint_{name}")),
                ("fabs", _) => unary("abs"),
                ("rsqrt", _) => symbol(library, "rec_sqrt").map(Function::InverseRoot),
                ("tgamma", _) => unary("gamma"),
                ("fmax" | "fmin", _) => binary(&name[1..]),
                ("isfinite", _) => predicate("number_p"),
                ("isinf", _) => predicate("inf_p"),
                ("isnan", _) => predicate("nan_p"),
                ("signbit", _) => predicate("signbit"),
                ("lgamma", _) => symbol(library, name).map(Function::WithSign),
                ("ldexp", _) => symbol(library, "mul_2si").map(Function::Scaling),
                ("logb", _) => Some(Function::Exponent),
                (_, 1) => unary(name),
                (_, 2) => binary(name),
                _ => symbol(library, name).map(Function::Ternary),
            };
            let arithmetic = ["add", "sub", "mul", "div"]
                .map(binary)
                .into_iter()
                .chain([unary("neg")]);
            Some(Self {
                init: symbol(library, "init2")?,
                clear: symbol(library, "clear")?,
                set: symbol(library, "set")?,
                set_double: symbol(library, "set_d")?,
                get_double: symbol(library, "get_d")?,
                pi: symbol(library, "const_pi")?,
                is_regular: symbol(library, "regular_p")?,
                clear_flags: symbol(library, "clear_flags")?,
                was_inexact: symbol(library, "inexflag_p")?,
                operators: arithmetic
                    .chain(["less_p", "lessequal_p", "equal_p"].map(relation))
                    .collect::<Option<_>>()?,
                functions: functions()
                    .map(|each| function(each.name, each.arity))
                    .collect(),
            })
        }
    }

    /// MPFR, if it is installed and has every function that a reference calls.
    pub fn for_reference(reference: &Reference) -> Result<&'static Self> {
        let advice = "install MPFR 4.2 or later (on Debian, `apt-get install libmpfr6`)";
        let mpfr = MPFR
            .as_ref()
            .with_context(|| format!("cannot load {LIBRARY}; {advice}"))?;
        let rules = [
            &reference.within,
            &reference.exact,
            &reference.absolute,
            &reference.flushed,
        ];
        for called in reference
            .results
            .iter()
            .chain(rules.into_iter().flatten())
            .flat_map(Formula::calls)
        {
            let name = functions().nth(called).map_or("", |function| function.name);
            mpfr.functions[called]
                .with_context(|| format!("this MPFR has no `{name}`; {advice}"))?;
        }
        Ok(mpfr)
    }

    /// A formula's value, rounded to odd so that it can be rounded again. The precision rises until that is settled.
    pub fn evaluate(&'static self, formula: &Formula, arguments: &[f64], needs: Needs) -> Quad {
        let mut value = Quad::NAN;
        for precision in PRECISIONS {
            // SAFETY: the flags are this thread's own.
            unsafe { (self.clear_flags)() };
            let earlier = value;
            value = Evaluator::new(Reals {
                mpfr: self,
                precision,
            })
            .evaluate(formula, arguments)
            .quad();
            // SAFETY: as above.
            let is_exact = unsafe { (self.was_inexact)() } == 0;
            // A sum that swallowed a small term leaves a value with few bits, which may look like zero or a tie.
            let is_short = !value.is_finite_non_zero()
                || needs.rounding && value.to_bits().trailing_zeros() > 40;
            let agrees = !needs.confirming
                || (value - earlier).value.abs() <= value.abs().scalbn(-AGREED_BITS);
            if is_exact || agrees && !is_short {
                break;
            }
        }
        value
    }
}

#[derive(Clone, Copy)]
pub struct Needs {
    /// Whether the formula may cancel many bits, so that a second precision must confirm the first.
    pub confirming: bool,
    /// Whether the way that the value rounds matters.
    pub rounding: bool,
}

pub struct Real {
    raw: Raw,
    mpfr: &'static Mpfr,
}

impl Real {
    /// `fill` gets an initialised number to write to.
    fn new(mpfr: &'static Mpfr, precision: c_long, fill: impl FnOnce(*mut Raw) -> c_int) -> Self {
        let mut raw = MaybeUninit::uninit();
        // SAFETY: `mpfr_init2` fills in every field, and nothing points at the structure itself.
        let mut raw = unsafe {
            (mpfr.init)(raw.as_mut_ptr(), precision);
            raw.assume_init()
        };
        fill(&raw mut raw);
        Self { raw, mpfr }
    }

    /// It is zero only if the number is.
    fn double(&self) -> f64 {
        // SAFETY: the number is initialised.
        unsafe { (self.mpfr.get_double)(&self.raw, AWAY_FROM_ZERO) }
    }

    /// Whether it is neither zero, infinite nor NaN.
    fn is_regular(&self) -> bool {
        // SAFETY: the number is initialised.
        unsafe { (self.mpfr.is_regular)(&self.raw) != 0 }
    }

    fn quad(&self) -> Quad {
        if !self.is_regular() {
            return float::widen(self.double().to_bits(), Scalar::F64);
        }
        // SAFETY: a regular number has a limb for each 64 bits of its precision, the lowest first.
        let limbs =
            unsafe { std::slice::from_raw_parts(self.raw.limbs, self.raw.precision as usize / 64) };
        let (rest, top) = limbs.split_at(limbs.len() - 2);
        let top = u128::from(top[1]) << 64 | u128::from(top[0]);
        let is_cut = top as u16 != 0 || rest.iter().any(|&limb| limb != 0);
        let size = Quad::from_u128(top >> 16 | u128::from(is_cut))
            .value
            .scalbn(self.raw.exponent.clamp(-16_000, 16_000) as i32 - 112);
        if self.raw.sign < 0 { -size } else { size }
    }
}

impl Clone for Real {
    fn clone(&self) -> Self {
        // SAFETY: both numbers are initialised.
        Self::new(self.mpfr, self.raw.precision, |to| unsafe {
            (self.mpfr.set)(to, &self.raw, NEAREST)
        })
    }
}

impl Drop for Real {
    fn drop(&mut self) {
        // SAFETY: the number is initialised, and is not used again.
        unsafe { (self.mpfr.clear)(&raw mut self.raw) }
    }
}

#[derive(Clone, Copy)]
struct Reals {
    mpfr: &'static Mpfr,
    precision: c_long,
}

impl Reals {
    fn made(&self, fill: impl FnOnce(*mut Raw) -> c_int) -> Real {
        Real::new(self.mpfr, self.precision, fill)
    }
}

impl Arithmetic for Reals {
    type Value = Real;

    fn double(&self, value: f64) -> Real {
        // SAFETY: the number is initialised.
        self.made(|to| unsafe { (self.mpfr.set_double)(to, value, NEAREST) })
    }

    fn number(&self, number: &Number) -> Real {
        let mut sum = self.double(f64::from_bits(number.double));
        let mut rest =
            (Quad::from_bits(number.quad) - float::widen(number.double, Scalar::F64)).value;
        while rest.is_finite_non_zero() {
            let part = float::narrow(rest, Scalar::F64).bits;
            if f64::from_bits(part) == 0.0 {
                break;
            }
            sum = self.apply(Operation::Add, &[sum, self.double(f64::from_bits(part))]);
            rest = (rest - float::widen(part, Scalar::F64)).value;
        }
        sum
    }

    fn pi(&self) -> Real {
        // SAFETY: the number is initialised.
        self.made(|to| unsafe { (self.mpfr.pi)(to, NEAREST) })
    }

    fn apply(&self, operation: Operation, arguments: &[Real]) -> Real {
        let function = match operation {
            Operation::Call(function) => self.mpfr.functions[function],
            _ => OPERATORS
                .iter()
                .position(|known| *known == operation)
                .map(|at| self.mpfr.operators[at]),
        };
        let raw = |at: usize| &raw const arguments[at].raw;
        // SAFETY: every number is initialised, and a formula gives each function as many arguments as it takes.
        unsafe {
            match function {
                Some(Function::InverseRoot(_)) if arguments[0].double() == 0.0 => {
                    self.double(arguments[0].double().recip())
                }
                Some(Function::Unary(function) | Function::InverseRoot(function)) => {
                    self.made(|to| function(to, raw(0), NEAREST))
                }
                Some(Function::Binary(function)) => {
                    self.made(|to| function(to, raw(0), raw(1), NEAREST))
                }
                Some(Function::Ternary(function)) => {
                    self.made(|to| function(to, raw(0), raw(1), raw(2), NEAREST))
                }
                Some(Function::WithSign(function)) => {
                    self.made(|to| function(to, &mut 0, raw(0), NEAREST))
                }
                Some(Function::Scaling(function)) => {
                    let by = arguments[1].double().clamp(-WIDEST_SCALING, WIDEST_SCALING) as c_long;
                    self.made(|to| function(to, raw(0), by, NEAREST))
                }
                Some(Function::Predicate(holds)) => self.double((holds(raw(0)) != 0).into()),
                Some(Function::Relation(holds)) => self.double((holds(raw(0), raw(1)) != 0).into()),
                Some(Function::Exponent) if arguments[0].is_regular() => {
                    self.double((arguments[0].raw.exponent - 1) as f64)
                }
                Some(Function::Exponent) => self.double(arguments[0].double().abs().log2()),
                None => self.unknown(),
            }
        }
    }

    fn enclose(&self, value: &Real) -> Interval {
        Interval::exactly(value.double())
    }

    fn unknown(&self) -> Real {
        self.double(f64::NAN)
    }

    /// The ends are neighbouring doubles, so a straight line between them is good to about 100 bits.
    fn zero_between(&self, [low, high]: [f64; 2], function: &mut dyn FnMut(f64) -> Real) -> Real {
        if !low.is_finite() || !high.is_finite() {
            return self.double(low + high);
        }
        let at_low = function(low);
        let fall = self.apply(Operation::Subtract, &[at_low.clone(), function(high)]);
        let part = self.apply(Operation::Divide, &[at_low, fall]);
        self.apply(
            Operation::Add,
            &[
                self.double(low),
                self.apply(Operation::Multiply, &[part, self.double(high - low)]),
            ],
        )
    }
}

#[cfg(test)]
mod tests {
    use super::super::interval::Intervals;
    use super::*;

    /// The two libraries share no code, so each checks the other and the way that it is called.
    #[test]
    fn every_function_lies_within_its_interval() {
        let sizes = [
            0.0,
            5e-324,
            1e-300,
            0.3,
            0.5,
            1.0,
            2.0,
            2.5,
            3.0,
            700.1,
            1e300,
            f64::INFINITY,
        ];
        let values: Vec<_> = sizes
            .into_iter()
            .flat_map(|size| [size, -size])
            .chain([f64::NAN])
            .collect();
        let mut compared = 0;
        for (position, function) in functions().enumerate() {
            let formula = Formula::Apply(
                Operation::Call(position),
                (0..function.arity).map(Formula::Variable).collect(),
            );
            for number in 0..values.len().pow(function.arity as u32) {
                let call: Vec<_> = (0..function.arity as u32)
                    .map(|at| values[number / values.len().pow(at) % values.len()])
                    .collect();
                let quick = Evaluator::new(Intervals).evaluate(&formula, &call);
                let is_unspecified = ["fmin", "fmax"].contains(&function.name)
                    && call[0] == call[1]
                    || function.name == "ldexp" && call[1].is_nan();
                if !quick.is_unknown() && !is_unspecified {
                    let precise = MPFR.as_ref().unwrap().evaluate(
                        &formula,
                        &call,
                        Needs {
                            confirming: false,
                            rounding: true,
                        },
                    );
                    let nearest = f64::from_bits(float::narrow(precise, Scalar::F64).bits);
                    let agrees = nearest.to_bits() == quick.nearest.to_bits()
                        || nearest.is_nan() && quick.is_nan();
                    assert!(agrees, "{}{call:?}: {nearest} and {quick:?}", function.name);
                    compared += 1;
                }
            }
        }
        assert!(compared > 20_000);
    }
}
