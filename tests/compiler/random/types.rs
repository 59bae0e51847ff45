//! The types of a random kernel, with their sizes and initial values.

use std::fmt;
use std::rc::Rc;

use fastrand::Rng;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Signed,
    Unsigned,
    Float,
}

/// A scalar or a vector.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Number {
    pub kind: Kind,
    pub bits: u32,
    pub lanes: usize,
}

#[derive(Clone, PartialEq)]
pub enum Type {
    Number(Number),
    Array(Rc<Type>, usize),
    Record(Rc<Record>),
}

/// A union's last field is bytes that cover all of it. It is first given those, so that every member can be read.
#[derive(PartialEq)]
pub struct Record {
    pub name: String,
    pub is_union: bool,
    pub is_packed: bool,
    pub fields: Vec<Type>,
}

pub const BYTE: Number = Number {
    kind: Kind::Unsigned,
    bits: 8,
    lanes: 1,
};
pub const UINT: Number = Number { bits: 32, ..BYTE };

pub fn pick<T: Clone>(rng: &mut Rng, items: &[T]) -> T {
    items[rng.usize(..items.len())].clone()
}

/// Edges of each width, small counts, and counts that are small only in their low half.
pub fn awkward_bits(rng: &mut Rng) -> u64 {
    let power = 1u64 << pick(rng, &[3, 5, 6, 7, 8, 15, 16, 31, 32, 63]);
    match rng.u8(..8) {
        0 => rng.u64(..70),
        1 => rng.u64(..70).wrapping_neg(),
        2 => power + rng.u64(..3) - 1,
        3 => (power - 1) << rng.u32(..32),
        4 => (1 << 32) + rng.u64(..64),
        _ => rng.u64(..),
    }
}

impl Number {
    pub fn random(rng: &mut Rng) -> Self {
        let lanes = pick(
            rng,
            &[1, 1, 1, 1, 1, 1, 1, 1, 1, 2, 2, 2, 3, 3, 4, 4, 8, 16],
        );
        Self::with_lanes(rng, lanes)
    }

    pub fn with_lanes(rng: &mut Rng, lanes: usize) -> Self {
        let kind = pick(
            rng,
            &[
                Kind::Signed,
                Kind::Signed,
                Kind::Unsigned,
                Kind::Unsigned,
                Kind::Float,
            ],
        );
        let bits = 8 << rng.u32(u32::from(kind == Kind::Float)..4);
        Self { kind, bits, lanes }
    }

    pub fn scalar(self) -> Self {
        Self { lanes: 1, ..self }
    }

    pub fn of_kind(self, kind: Kind) -> Self {
        Self { kind, ..self }
    }

    pub fn size(self) -> usize {
        self.bits as usize / 8 * self.lanes.next_power_of_two()
    }

    pub fn literal(self, rng: &mut Rng) -> String {
        if self.lanes > 1 {
            let count = if rng.bool() { 1 } else { self.lanes };
            let lanes: Vec<_> = (0..count).map(|_| self.scalar().literal(rng)).collect();
            return format!("(({self})({}))", lanes.join(", "));
        }
        match self.kind {
            Kind::Float => format!(
                "(({self}){:?})",
                f64::from(rng.i32(-2000..2000)) / pick(rng, &[1.0, 8.0, 1000.0])
            ),
            _ => format!("(({self}){:#x}UL)", awkward_bits(rng)),
        }
    }
}

impl fmt::Display for Number {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = match self.kind {
            Kind::Signed => ["char", "short", "int", "long"],
            Kind::Unsigned => ["uchar", "ushort", "uint", "ulong"],
            Kind::Float => ["", "half", "float", "double"],
        };
        out.write_str(names[self.bits.ilog2() as usize - 3])?;
        if self.lanes > 1 {
            write!(out, "{}", self.lanes)
        } else {
            Ok(())
        }
    }
}

impl Type {
    pub fn size(&self) -> usize {
        match self {
            Self::Number(number) => number.size(),
            Self::Array(element, length) => element.size() * length,
            Self::Record(record) => {
                let place = |end: usize, field: &Self| match (record.is_union, record.is_packed) {
                    (true, _) => end.max(field.size()),
                    (_, true) => end + field.size(),
                    _ => end.next_multiple_of(field.alignment()) + field.size(),
                };
                record
                    .fields
                    .iter()
                    .fold(0, place)
                    .next_multiple_of(self.alignment())
            }
        }
    }

    fn alignment(&self) -> usize {
        match self {
            Self::Number(number) => number.size(),
            Self::Array(element, _) => element.alignment(),
            Self::Record(record) if record.is_packed => 1,
            Self::Record(record) => record.fields.iter().map(Self::alignment).max().unwrap(),
        }
    }

    /// As C declares something of this name.
    pub fn declare(&self, name: &str) -> String {
        match self {
            Self::Number(number) => format!("{number} {name}"),
            Self::Array(element, length) => element.declare(&format!("{name}[{length}]")),
            Self::Record(record) => format!("{} {name}", record.name),
        }
    }

    /// A list may stop early, which leaves zeros.
    pub fn initializer(
        &self,
        rng: &mut Rng,
        number: &mut dyn FnMut(&mut Rng, Number) -> String,
    ) -> String {
        let parts: Vec<&Self> = match self {
            Self::Number(own) => return number(rng, *own),
            Self::Array(element, length) => vec![element; *length],
            Self::Record(record) if record.is_union => {
                let bytes: Vec<_> = (0..self.size()).map(|_| rng.u8(..).to_string()).collect();
                return format!(
                    "{{.f{} = {{{}}}}}",
                    record.fields.len() - 1,
                    bytes.join(", ")
                );
            }
            Self::Record(record) => record.fields.iter().collect(),
        };
        let count = if rng.u8(..6) == 0 && !self.has_union() {
            rng.usize(1..=parts.len())
        } else {
            parts.len()
        };
        let values: Vec<_> = parts[..count]
            .iter()
            .map(|part| part.initializer(rng, number))
            .collect();
        format!("{{{}}}", values.join(", "))
    }

    fn has_union(&self) -> bool {
        match self {
            Self::Number(_) => false,
            Self::Array(element, _) => element.has_union(),
            Self::Record(record) => record.is_union || record.fields.iter().any(Self::has_union),
        }
    }
}

impl Record {
    pub fn definition(&self) -> String {
        let fields = self
            .fields
            .iter()
            .enumerate()
            .map(|(at, field)| field.declare(&format!("f{at}")) + "; ");
        let keyword = if self.is_union { "union" } else { "struct" };
        let packed = if self.is_packed {
            " __attribute__((packed))"
        } else {
            ""
        };
        format!(
            "typedef {keyword}{packed} {{ {}}} {};\n",
            fields.collect::<String>(),
            self.name
        )
    }
}
