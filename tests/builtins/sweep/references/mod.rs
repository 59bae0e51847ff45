//! What each math builtin should give, and the error that OpenCL allows it. Nothing here comes from the specs.

mod exact;
mod exponential;
mod special;
mod trigonometric;

use fastrand::Rng;

use crate::format::Format;
use crate::quad::{self, Quad, wide};

/// The limit of a function whose results are exact or correctly rounded.
pub const EXACT: [f64; 3] = [0.0; 3];
pub const UNLIMITED: [f64; 3] = [f64::INFINITY; 3];

/// The arguments of one call. An integer is held as a double too, and an argument that the function lacks is 1.
#[derive(Clone, Copy, Debug)]
pub struct Point {
    pub x: f64,
    pub y: f64,
    pub z: f64,
    pub format: Format,
}

impl Point {
    pub fn new([x, y, z]: [f64; 3], format: Format) -> Self {
        Self { x, y, z, format }
    }

    pub fn arguments(self) -> [f64; 3] {
        [self.x, self.y, self.z]
    }
}

#[derive(Clone, Copy)]
pub enum Precise {
    /// `Output::value` is exact.
    Needless,
    Glibc(&'static str),
    Formula(fn(Point) -> Quad),
}

/// The returned value, or the one stored through a pointer.
#[derive(Clone, Copy)]
pub struct Output {
    /// Rounded to a double. For an integer result, NaN means that any value will do.
    pub value: fn(Point) -> f64,
    /// Correctly rounded to a float, which is quicker.
    pub float: Option<fn(f32) -> f32>,
    pub precise: Precise,
    /// Only this remainder of an integer result is specified.
    pub modulus: Option<i32>,
}

impl Output {
    pub fn exact(value: fn(Point) -> f64) -> Self {
        Self {
            value,
            float: None,
            precise: Precise::Needless,
            modulus: None,
        }
    }

    pub fn quad(&self, at: Point) -> Option<Quad> {
        match self.precise {
            Precise::Needless => None,
            Precise::Glibc(name) => Some(quad::call(name, wide(at.x), wide(at.y))),
            Precise::Formula(formula) => Some(formula(at)),
        }
    }
}

#[derive(Clone)]
pub struct Reference {
    pub name: String,
    /// OpenCL's limits in ulp for half, float and double.
    pub limits: [f64; 3],
    pub outputs: Vec<Output>,
    /// Where the result is prescribed, and no error is allowed. True zeros, poles and NaN always are.
    pub prescribed: fn(Point) -> bool,
    /// Where the result is specified at all.
    pub domain: fn(Point) -> bool,
    /// Where a spec's absolute limit may stand in for its limit in ulp.
    pub absolute_within: fn(Point) -> bool,
    /// The size of the arguments that programs mostly pass.
    pub scale: f64,
    /// Draws arguments that are hard for this function in particular.
    pub hard: Option<fn(&mut Rng, Format) -> [f64; 2]>,
    /// Whether either zero will do for the other.
    pub unsigned_zero: bool,
    /// Whether it may flush subnormals in every profile.
    pub flushes: bool,
    /// A further result that is allowed where subnormals are flushed.
    pub when_flushing: Option<fn(Point) -> f64>,
}

pub fn is_special(value: f64) -> bool {
    value == 0.0 || !value.is_finite()
}

impl Reference {
    pub fn exact(name: &str, value: fn(Point) -> f64) -> Self {
        Self {
            name: name.into(),
            limits: EXACT,
            outputs: vec![Output::exact(value)],
            prescribed: |at| is_special(at.x) || is_special(at.y),
            domain: |_| true,
            absolute_within: |_| true,
            scale: 100.0,
            hard: None,
            unsigned_zero: false,
            flushes: false,
            when_flushing: None,
        }
    }

    /// A function that glibc has under the same name.
    pub fn new(name: &'static str, limits: [f64; 3], value: fn(Point) -> f64) -> Self {
        Self {
            limits,
            ..Self::exact(name, value)
        }
        .first(|output| output.precise = Precise::Glibc(name))
    }

    fn first(mut self, change: impl FnOnce(&mut Output)) -> Self {
        change(&mut self.outputs[0]);
        self
    }

    pub fn float(self, float: fn(f32) -> f32) -> Self {
        self.first(|output| output.float = Some(float))
    }

    pub fn precise(self, formula: fn(Point) -> Quad) -> Self {
        self.first(|output| output.precise = Precise::Formula(formula))
    }

    pub fn storing(mut self, output: Output) -> Self {
        self.outputs.push(output);
        self
    }

    pub fn named(&self, name: &str) -> Self {
        Self {
            name: name.into(),
            ..self.clone()
        }
    }

    pub fn prescribed(self, prescribed: fn(Point) -> bool) -> Self {
        Self { prescribed, ..self }
    }

    pub fn domain(self, domain: fn(Point) -> bool) -> Self {
        Self { domain, ..self }
    }

    pub fn scale(self, scale: f64) -> Self {
        Self { scale, ..self }
    }

    pub fn hard(self, hard: fn(&mut Rng, Format) -> [f64; 2]) -> Self {
        Self {
            hard: Some(hard),
            ..self
        }
    }

    /// The `half_` form: the same edge cases, 8192 ulp, and optional subnormals.
    pub fn half(&self) -> Self {
        Self {
            limits: [8192.0; 3],
            flushes: true,
            ..self.named(&format!("half_{}", self.name))
        }
    }

    /// The `native_` form, of which OpenCL requires nothing. It is held to the limit in its spec.
    pub fn native(&self) -> Self {
        let native = Self {
            limits: UNLIMITED,
            flushes: true,
            ..self.named(&format!("native_{}", self.name))
        };
        Self {
            unsigned_zero: true,
            ..native.prescribed(|_| false)
        }
    }
}

/// A function of one argument that CORE-MATH has for both floats and doubles.
macro_rules! unary {
    ($double:ident, $float:ident, $limits:expr) => {
        Reference::new(stringify!($double), $limits, |at| core_math::$double(at.x))
            .float(core_math::$float)
    };
}
use unary;

pub fn all() -> Vec<Reference> {
    let mut all = [
        exponential::all(),
        trigonometric::all(),
        special::all(),
        exact::all(),
    ]
    .concat();
    all.sort_by(|a, b| a.name.cmp(&b.name));
    all
}
