//! Draws well-typed bodies, and compares four values of each: the spec compiler's when its variables are constants,
//! LLVM's when the arguments are, the device's when they are loaded, and one that Rust's own arithmetic gives.

use clcgen::base::text::joined;
use clcgen::base::types::Scalar::{self, *};
use fastrand::Rng;

use crate::support::switches::is_exhaustive;
use crate::support::{Folder, llvms};

const INTEGERS: [Scalar; 8] = [S8, U8, S16, U16, S32, U32, S64, U64];

/// An expression and its value. Only the field for its kind of type has a meaning.
#[derive(Clone, Default)]
struct Drawn {
    text: String,
    whole: i128,
    real: f64,
}

fn integer(text: String, ty: Scalar, value: i128) -> Drawn {
    let unused = 128 - ty.bits();
    let whole = if ty.is_signed() {
        value << unused >> unused
    } else {
        ((value as u128) << unused >> unused) as i128
    };
    Drawn {
        text,
        whole,
        real: 0.0,
    }
}

/// A double has over twice a float's bits, so rounding through it does no harm.
fn float(text: String, ty: Scalar, value: f64) -> Drawn {
    Drawn {
        text,
        whole: 0,
        real: if ty == F32 {
            value as f32 as f64
        } else {
            value
        },
    }
}

fn literal(ty: Scalar, value: &Drawn) -> String {
    match ty {
        F32 => format!("bitcast(f32, {})", (value.real as f32).to_bits()),
        F64 => format!("bitcast(f64, {})", value.real.to_bits()),
        _ => format!("({}{ty})", value.whole),
    }
}

fn divided(a: i128, b: i128) -> i128 {
    if b == 0 { a } else { a / b }
}

struct Drawer {
    random: Rng,
    /// One of each type, named after it.
    variables: Vec<(Scalar, Drawn)>,
}

impl Drawer {
    fn constant(&mut self, ty: Scalar) -> Drawn {
        let wholes = [
            0,
            1,
            -1,
            2,
            7,
            40,
            1 << (ty.bits() - 1),
            self.random.i128(..),
        ];
        let reals = [
            0.0,
            -0.0,
            1.0,
            0.1,
            -3.5,
            1e30,
            f64::INFINITY,
            self.random.f64(),
        ];
        let at = self.random.usize(..8);
        let value = if ty.is_float() {
            float(String::new(), ty, reals[at])
        } else {
            integer(String::new(), ty, wholes[at])
        };
        Drawn {
            text: literal(ty, &value),
            ..value
        }
    }

    fn any_type(&mut self) -> Scalar {
        self.variables[self.random.usize(..self.variables.len())].0
    }

    fn condition(&mut self, depth: u32) -> (String, bool) {
        let ty = self.any_type();
        let [a, b] = [(); 2].map(|()| self.draw(ty, depth));
        let order = if ty.is_float() {
            a.real.partial_cmp(&b.real)
        } else {
            Some(a.whole.cmp(&b.whole))
        };
        let (symbol, holds) = match self.random.u8(..3) {
            0 => ("<", order.is_some_and(|order| order.is_lt())),
            1 => (">=", order.is_some_and(|order| order.is_ge())),
            _ => ("!=", order.is_none_or(|order| order.is_ne())),
        };
        (format!("{} {symbol} {}", a.text, b.text), holds)
    }

    /// Arithmetic on literals alone, perhaps with a choice, as a factor of something that has a type.
    fn times_literals(&mut self, ty: Scalar, depth: u32) -> Drawn {
        let [p, q, r] = [(); 3].map(|()| self.random.i128(1..200));
        let (condition, holds) = self.condition(depth);
        let (first, chosen) = if self.random.bool() {
            (p.to_string(), p)
        } else {
            (
                format!("(if {condition} {{ {p} }} else {{ {q} }})"),
                if holds { p } else { q },
            )
        };
        let a = self.draw(ty, depth);
        let divisor = r + 3;
        let text = format!("({} * (({first} + 100) / {divisor}))", a.text);
        let factor = float(String::new(), ty, (chosen + 100) as f64 / divisor as f64).real;
        if ty.is_float() {
            float(text, ty, a.real * factor)
        } else {
            integer(text, ty, a.whole * ((chosen + 100) / divisor))
        }
    }

    fn draw(&mut self, ty: Scalar, depth: u32) -> Drawn {
        let Some(depth) = depth.checked_sub(1) else {
            let variable = self
                .variables
                .iter()
                .find(|(own, _)| *own == ty)
                .unwrap()
                .1
                .clone();
            return if self.random.u8(..3) == 0 {
                self.constant(ty)
            } else {
                variable
            };
        };
        let other = self.random.choice(INTEGERS).unwrap();
        let [a, b] = [(); 2].map(|()| self.draw(ty, depth));
        let n = self.draw(other, depth);
        let with = |symbol: &str, right: &Drawn| format!("({} {symbol} {})", a.text, right.text);
        let count = (n.whole & i128::from(ty.bits() - 1)) as u32;
        match (self.random.u8(..16), ty.is_float()) {
            (0, _) => {
                let (condition, holds) = self.condition(depth);
                Drawn {
                    text: format!("(if {condition} {{ {} }} else {{ {} }})", a.text, b.text),
                    ..if holds { a } else { b }
                }
            }
            (1 | 2, _) => self.times_literals(ty, depth),
            (3 | 4, true) => float(
                format!("cast({ty}, {})", n.text),
                ty,
                if ty == F32 {
                    n.whole as f32 as f64
                } else {
                    n.whole as f64
                },
            ),
            (5..8, true) => float(with("+", &b), ty, a.real + b.real),
            (8..11, true) => float(with("*", &b), ty, a.real * b.real),
            (11..14, true) => float(with("/", &b), ty, a.real / b.real),
            (_, true) => float(format!("(-{} - {})", a.text, b.text), ty, -a.real - b.real),
            (3, _) => integer(format!("cast({ty}, {})", n.text), ty, n.whole),
            (4, _) if other.bits() < ty.bits() => integer(
                format!(
                    "cast({ty}, 1 << cast({other}, {} & 7) * {})",
                    n.text,
                    ty.bits() / 8
                ),
                ty,
                1 << ((n.whole & 7) * i128::from(ty.bits() / 8)),
            ),
            (4 | 5, _) => integer(with("-", &b), ty, a.whole - b.whole),
            (6, _) => integer(with("*", &b), ty, a.whole.wrapping_mul(b.whole)),
            (7, _) => integer(with("/", &b), ty, divided(a.whole, b.whole)),
            (8, _) => integer(with("%", &b), ty, a.whole.checked_rem(b.whole).unwrap_or(0)),
            (9, _) => integer(with("<<", &n), ty, a.whole << count),
            (10, _) => integer(with(">>", &n), ty, a.whole >> count),
            (11, _) => integer(
                format!("(!{} ^ {})", a.text, b.text),
                ty,
                !a.whole ^ b.whole,
            ),
            (12, _) => integer(
                format!("(-{} & {})", a.text, b.text),
                ty,
                -a.whole & b.whole,
            ),
            _ => {
                let divisors = [
                    self.constant(ty),
                    self.constant(ty),
                    self.constant(ty),
                    if self.random.bool() {
                        b
                    } else {
                        self.constant(ty)
                    },
                ];
                let lane = self.random.usize(..4);
                let text = format!(
                    "([{} for i in 0..4] / [{}])[{lane}]",
                    a.text,
                    joined(divisors.iter().map(|each| &each.text))
                );
                integer(text, ty, divided(a.whole, divisors[lane].whole))
            }
        }
    }
}

fn builtin(seed: u64) -> String {
    let mut drawer = Drawer {
        random: Rng::with_seed(seed),
        variables: Vec::new(),
    };
    let arguments: Vec<_> = INTEGERS
        .into_iter()
        .chain([F32, F64])
        .map(|ty| (ty, drawer.constant(ty)))
        .collect();
    drawer.variables = arguments
        .iter()
        .map(|(ty, value)| {
            (
                *ty,
                Drawn {
                    text: format!("x_{ty}"),
                    ..value.clone()
                },
            )
        })
        .collect();
    let ty = drawer.any_type();
    let body = drawer.draw(ty, 3);
    let expected = literal(ty, &body);
    let params = joined(arguments.iter().map(|(ty, _)| format!("x_{ty}: {ty}")));
    let passed = joined(arguments.iter().map(|(_, value)| &value.text));
    let bound: String = arguments
        .iter()
        .map(|(ty, value)| format!("let x_{ty} = {}; ", value.text))
        .collect();
    let body = body.text;
    format!(
        "[[builtin]]\nsignature = 'drawn{seed}({params}) -> {ty}'\nbody = '{body}'\n\
         examples = ['drawn{seed}({passed}) => {expected}', '{bound}{body} => {expected}']\n"
    )
}

#[test]
fn a_body_has_one_value_however_it_is_computed() {
    let folder = Folder::small();
    let count = if is_exhaustive() { 2000 } else { 150 };
    folder.write(
        "mine/drawn.toml",
        (0..count).map(builtin).collect::<String>(),
    );
    for llvm in llvms().iter().map(|llvm| llvm.version) {
        assert!(
            folder
                .run(&format!("test --specs mine --only user --llvm {llvm}"))
                .ends_with(&format!("\n{} passed, 0 failed\n", 5 * count))
        );
    }
}
