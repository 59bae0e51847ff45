//! Random expressions with no side effects, no undefined behaviour and no rounding that OpenCL leaves open.

use fastrand::Rng;

use super::types::{Kind, Number, Type, UINT, pick};

#[derive(Clone)]
pub struct Place {
    pub text: String,
    pub ty: Type,
    pub is_writable: bool,
    /// There, a store of padding would spoil other members.
    pub is_in_union: bool,
}

/// What an expression may read.
#[derive(Clone, Default)]
pub struct Scope(pub Vec<Place>);

impl Place {
    pub fn new(text: impl Into<String>, ty: Type, is_writable: bool) -> Self {
        Self {
            text: text.into(),
            ty,
            is_writable,
            is_in_union: false,
        }
    }

    /// One of its fields or elements.
    pub fn part(&self, rng: &mut Rng) -> Option<Self> {
        let (text, ty, is_union) = match &self.ty {
            Type::Number(_) => return None,
            Type::Array(element, length) => {
                let index = match rng.u8(..3) {
                    0 => format!("{} % {length}", index(rng)),
                    _ => rng.usize(..length).to_string(),
                };
                (
                    format!("{}[{index}]", self.text),
                    (**element).clone(),
                    false,
                )
            }
            Type::Record(record) => {
                let at = rng.usize(..record.fields.len());
                (
                    format!("{}.f{at}", self.text),
                    record.fields[at].clone(),
                    record.is_union,
                )
            }
        };
        Some(Self {
            text,
            ty,
            is_writable: self.is_writable,
            is_in_union: self.is_in_union || is_union,
        })
    }

    pub fn leaf(&self, rng: &mut Rng) -> (Self, Number) {
        match self.ty {
            Type::Number(number) => (self.clone(), number),
            _ => self.part(rng).unwrap().leaf(rng),
        }
    }
}

/// A NaN's bits are the machine's own, so each becomes 0.
pub fn without_nan(text: &str, ty: Number) -> String {
    match ty.kind {
        Kind::Float => format!("({{ {ty} x = {text}; ({ty})(x == x ? x : ({ty})0); }})"),
        _ => text.into(),
    }
}

fn convert(text: &str, from: Number, to: Number) -> String {
    let mut text = without_nan(text, from);
    if from.kind == Kind::Float && to.kind != Kind::Float {
        let most =
            2f64.powi(to.bits as i32 - 2)
                .min(if from.bits == 16 { 60000.0 } else { f64::MAX });
        let least = if to.kind == Kind::Signed { -most } else { 0.0 };
        let [least, most] =
            [least, most].map(|limit| format!("({from})({}){limit:?}", from.scalar()));
        text = format!(
            "({{ {from} y = {text}; ({from})(y < {least} ? {least} : y > {most} ? {most} : y); }})"
        );
    }
    match to.lanes {
        1 => format!("(({to}){text})"),
        _ => format!("__builtin_convertvector({text}, {to})"),
    }
}

pub fn swizzle(lanes: impl IntoIterator<Item = usize>) -> String {
    lanes
        .into_iter()
        .fold(".s".into(), |text, lane| format!("{text}{lane:x}"))
}

/// A number that only the run knows. Every function has a `salt`.
pub fn index(rng: &mut Rng) -> String {
    format!("(salt >> {})", rng.u8(..24))
}

impl Scope {
    fn read(&self, rng: &mut Rng, ty: Number) -> String {
        let (place, own) = pick(rng, &self.0).leaf(rng);
        let from = Number {
            lanes: ty.lanes,
            ..own
        };
        let text = match own.lanes {
            lanes if lanes == ty.lanes && rng.bool() => place.text,
            1 => format!("(({from})({}))", place.text),
            lanes => place.text + &swizzle((0..ty.lanes).map(|_| rng.usize(..lanes))),
        };
        convert(&text, from, ty)
    }

    pub fn expression(&self, rng: &mut Rng, ty: Number, depth: u32) -> String {
        // Wide vectors make much code.
        let depth = if ty.lanes > 4 { depth.min(1) } else { depth };
        if depth == 0 {
            return if rng.u8(..6) == 0 {
                ty.literal(rng)
            } else {
                self.read(rng, ty)
            };
        }
        let other = Number::with_lanes(rng, ty.lanes);
        let of = |rng: &mut Rng, ty| {
            let depth = rng.u32(..depth);
            self.expression(rng, ty, depth)
        };
        let relation = pick(rng, &["<", "<=", ">", ">=", "==", "!="]);
        let text = match rng.u8(..12) {
            0 | 1 => convert(&of(rng, other), other, ty),
            2 => {
                let mask = if ty.lanes == 1 { UINT } else { other }.of_kind(Kind::Signed);
                convert(
                    &format!("({} {relation} {})", of(rng, other), of(rng, other)),
                    mask,
                    ty,
                )
            }
            3 => format!(
                "{} {relation} {} ? {} : {}",
                of(rng, ty),
                of(rng, ty),
                of(rng, ty),
                of(rng, ty)
            ),
            4 => format!(
                "({{ {ty} a = {}, b = {}; a {relation} b ? a : b; }})",
                of(rng, ty),
                of(rng, ty)
            ),
            5 if ty.lanes != 3 => {
                let bits = 8 << rng.u32(..4);
                let lanes = (ty.size() * 8 / bits as usize).clamp(1, 16);
                let same = Number {
                    bits: (ty.size() * 8 / lanes) as u32,
                    lanes,
                    ..UINT
                };
                let same = if same.bits > 8 && rng.u8(..3) == 0 {
                    same.of_kind(Kind::Float)
                } else {
                    same
                };
                without_nan(&format!("__builtin_astype({}, {ty})", of(rng, same)), ty)
            }
            6 if ty.lanes > 1 && ty.lanes <= 4 => {
                let lanes: Vec<_> = (0..ty.lanes).map(|_| of(rng, ty.scalar())).collect();
                format!("({ty})({})", lanes.join(", "))
            }
            _ if ty.kind == Kind::Float => {
                let operator = pick(rng, &["+", "-", "*", "/", "* -"]);
                without_nan(&format!("{} {operator} {}", of(rng, ty), of(rng, ty)), ty)
            }
            _ => {
                let operands = [of(rng, ty), of(rng, ty)];
                integer_operation(rng, ty, operands)
            }
        };
        format!("(({ty})({text}))")
    }
}

/// Among them are the idioms that a back end makes one instruction of.
fn integer_operation(rng: &mut Rng, ty: Number, [a, b]: [String; 2]) -> String {
    // A narrow scalar is promoted to int, where a product could overflow.
    let wrapping = Number {
        bits: if ty.lanes == 1 {
            ty.bits.max(32)
        } else {
            ty.bits
        },
        ..ty.of_kind(Kind::Unsigned)
    };
    let wraps = |text: &str| convert(text, ty, wrapping);
    let constant = |number: u64| format!("(({ty})({}){number}UL)", ty.scalar());
    let bits = u64::from(ty.bits);
    let count = constant(rng.u64(..bits));
    let field = constant((u64::MAX >> rng.u64(64 - bits..64)) << pick(rng, &[0, 0, 4, 8, 13]));
    let shift = pick(rng, &["<<", ">>"]);
    let division = pick(rng, &["/", "%"]);
    match rng.u8(..15) {
        0..=2 => convert(
            &format!(
                "({} {} {})",
                wraps(&a),
                pick(rng, &["+", "-", "*"]),
                wraps(&b)
            ),
            wrapping,
            ty,
        ),
        3 => format!("{a} {} {b}", pick(rng, &["&", "|", "^", "& ~"])),
        4 => format!("{a} {shift} {b}"),
        5 => format!("{a} {shift} {count}"),
        6 => format!("({a} >> {count}) & {field}"),
        7 => format!("({a} & {field}) {shift} {count}"),
        8 => format!("({ty})({a} << {}) >> {count}", constant(rng.u64(..bits))),
        9 => format!(
            "({{ {ty} m = {a}, n = {b}; n < {} && n >= {zero} ? m {shift} n : {zero}; }})",
            constant(bits),
            zero = constant(0)
        ),
        10 => {
            let unsigned = ty.of_kind(Kind::Unsigned);
            let [a, b] = [&a, &b].map(|text| convert(text, ty, unsigned));
            convert(
                &format!("({{ {unsigned} r = {a}, s = {b}; ({unsigned})(r << s | r >> -s); }})"),
                unsigned,
                ty,
            )
        }
        11 if ty.kind == Kind::Unsigned => format!("{a} {division} ({b} | {})", constant(1)),
        11 => format!(
            "{a} {division} (({b} & {}) + {})",
            constant(pick(rng, &[7, 63])),
            constant(1)
        ),
        12 => format!(
            "{a} {division} {}",
            constant(pick(rng, &[2, 3, 7, 10, 16, 100, -5i64 as u64]))
        ),
        13 if ty.bits < 64 => {
            let wide = Number {
                bits: ty.bits * 2,
                ..ty
            };
            let [a, b] = [&a, &b].map(|text| convert(text, ty, wide));
            convert(
                &format!(
                    "(({wide})({a} * {b}) >> {})",
                    pick(rng, &[bits, bits / 2, 0])
                ),
                wide,
                ty,
            )
        }
        _ => {
            let truth = if ty.lanes == 1 { UINT } else { ty }.of_kind(Kind::Signed);
            convert(
                &format!(
                    "({}({a} {} {b}))",
                    pick(rng, &["!", "~"]),
                    pick(rng, &["&&", "||"])
                ),
                truth,
                ty,
            )
        }
    }
}
