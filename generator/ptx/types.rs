//! The types that PTX names in declarations and instructions.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    F16,
    BF16,
    F32,
    F64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Predicate,
    Bits,
    Unsigned,
    Signed,
    Float(Format),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Type {
    pub kind: Kind,
    /// Of one lane.
    pub bits: u32,
    /// 2 for a packed type such as `f16x2`.
    pub lanes: u32,
}

impl Type {
    pub const PREDICATE: Self = Self {
        kind: Kind::Predicate,
        bits: 1,
        lanes: 1,
    };
    pub const U32: Self = Self::unsigned(32);

    pub const fn unsigned(bits: u32) -> Self {
        Self {
            kind: Kind::Unsigned,
            bits,
            lanes: 1,
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        let (lane, lanes) = name.strip_suffix("x2").map_or((name, 1), |lane| (lane, 2));
        let (kind, bits) = match lane {
            "pred" => (Kind::Predicate, 1),
            "f16" => (Kind::Float(Format::F16), 16),
            "bf16" => (Kind::Float(Format::BF16), 16),
            "f32" => (Kind::Float(Format::F32), 32),
            "f64" => (Kind::Float(Format::F64), 64),
            "b8" | "b16" | "b32" | "b64" => (Kind::Bits, lane[1..].parse().ok()?),
            "u8" | "u16" | "u32" | "u64" => (Kind::Unsigned, lane[1..].parse().ok()?),
            "s8" | "s16" | "s32" | "s64" => (Kind::Signed, lane[1..].parse().ok()?),
            _ => return None,
        };
        let packs = bits == 16 && kind != Kind::Bits || kind == Kind::Float(Format::F32);
        (lanes == 1 || packs).then_some(Self { kind, bits, lanes })
    }

    pub fn lane(self) -> Self {
        Self { lanes: 1, ..self }
    }

    /// Of all its lanes.
    pub fn width(self) -> u32 {
        self.bits * self.lanes
    }

    pub fn bytes(self) -> u64 {
        self.width().div_ceil(8).into()
    }

    pub fn is_signed(self) -> bool {
        self.kind == Kind::Signed
    }

    pub fn format(self) -> Option<Format> {
        if let Kind::Float(format) = self.kind {
            Some(format)
        } else {
            None
        }
    }
}
