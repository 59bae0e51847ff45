//! The types of the spec language.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// The lane counts of OpenCL's vectors.
pub const WIDTHS: [u8; 5] = [2, 3, 4, 8, 16];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Scalar {
    Bool,
    S8,
    U8,
    S16,
    U16,
    S32,
    U32,
    S64,
    U64,
    F16,
    F32,
    F64,
    Bf16,
}

/// Each scalar with its name in specs, its name in OpenCL C, and its bits.
const SCALARS: [(Scalar, &str, &str, u32); 13] = [
    (Scalar::Bool, "bool", "bool", 1),
    (Scalar::S8, "s8", "char", 8),
    (Scalar::U8, "u8", "uchar", 8),
    (Scalar::S16, "s16", "short", 16),
    (Scalar::U16, "u16", "ushort", 16),
    (Scalar::S32, "s32", "int", 32),
    (Scalar::U32, "u32", "uint", 32),
    (Scalar::S64, "s64", "long", 64),
    (Scalar::U64, "u64", "ulong", 64),
    (Scalar::F16, "f16", "half", 16),
    (Scalar::F32, "f32", "float", 32),
    (Scalar::F64, "f64", "double", 64),
    (Scalar::Bf16, "bf16", "ushort", 16),
];

impl Scalar {
    pub fn from_name(name: &str) -> Option<Self> {
        let name = if name == "size_t" { "u64" } else { name };
        SCALARS.iter().find(|row| row.1 == name || row.2 == name).map(|row| row.0)
    }

    pub fn names() -> impl Iterator<Item = &'static str> {
        SCALARS.iter().flat_map(|row| [row.1, row.2])
    }

    pub fn integer(signed: bool, bits: u32) -> Option<Self> {
        SCALARS.iter().map(|row| row.0).find(|s| s.is_integer() && s.is_signed() == signed && s.bits() == bits)
    }

    pub fn float(bits: u32) -> Option<Self> {
        [Self::F16, Self::F32, Self::F64].into_iter().find(|scalar| scalar.bits() == bits)
    }

    pub fn name(self) -> &'static str {
        SCALARS[self as usize].1
    }

    pub fn c_name(self) -> &'static str {
        SCALARS[self as usize].2
    }

    pub fn bits(self) -> u32 {
        SCALARS[self as usize].3
    }

    pub fn bytes(self) -> usize {
        self.bits().div_ceil(8) as usize
    }

    /// Every bit of the type set.
    pub fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits())
    }

    pub fn is_integer(self) -> bool {
        (Self::S8..=Self::U64).contains(&self)
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Self::S8 | Self::S16 | Self::S32 | Self::S64)
    }

    /// Whether it has float arithmetic, which `bf16` lacks.
    pub fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::F32 | Self::F64)
    }

    pub fn is_number(self) -> bool {
        self.is_integer() || self.is_float()
    }

    pub fn fraction_bits(self) -> Option<u32> {
        match self {
            Self::Bf16 => Some(7),
            Self::F16 => Some(10),
            Self::F32 => Some(23),
            Self::F64 => Some(52),
            _ => None,
        }
    }

    /// The least and greatest values of an integer type.
    pub fn range(self) -> (i128, i128) {
        let count = 1i128 << self.bits();
        if self.is_signed() { (-count / 2, count / 2 - 1) } else { (0, count - 1) }
    }

    /// The integer that these bits stand for.
    pub fn integer_value(self, bits: u64) -> i128 {
        let value = i128::from(bits & self.mask());
        if value > self.range().1 { value - (1 << self.bits()) } else { value }
    }

    /// As in an intrinsic's name.
    pub fn llvm_suffix(self) -> String {
        if self.fraction_bits().is_some() { self.name().into() } else { format!("i{}", self.bits()) }
    }
}

/// An address space. The discriminant is LLVM's number for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Space {
    /// Private and generic pointers are the same on this target.
    Private = 0,
    Global = 1,
    Local = 3,
    Constant = 4,
}

impl Space {
    pub fn from_name(name: &str) -> Option<Self> {
        let name = if name == "generic" { "private" } else { name };
        [Self::Private, Self::Global, Self::Local, Self::Constant].into_iter().find(|space| space.name() == name)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Private => "private",
            Self::Global => "global",
            Self::Local => "local",
            Self::Constant => "constant",
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Qualifiers {
    pub constant: bool,
    pub volatile: bool,
    pub atomic: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Pointer {
    pub space: Space,
    pub qualifiers: Qualifiers,
    pub to: Type,
}

/// A name that differs from its underlying type only in mangling.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Alias {
    pub name: String,
    pub mangled: String,
    pub is: Type,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Void,
    /// A scalar, when there is one lane, or a vector.
    Lanes(Scalar, u8),
    Pointer(Arc<Pointer>),
    Tuple(Arc<[Type]>),
    /// Only in signatures: values have the [resolved](Type::resolved) type.
    Alias(Arc<Alias>),
}

impl From<Scalar> for Type {
    fn from(scalar: Scalar) -> Self {
        Self::Lanes(scalar, 1)
    }
}

impl Type {
    pub const BOOL: Self = Self::Lanes(Scalar::Bool, 1);

    /// Reads `u8`, `uchar`, `u8x4`, `uchar4` or `void`.
    pub fn from_name(name: &str) -> Option<Self> {
        if let Some(scalar) = Scalar::from_name(name) {
            return Some(scalar.into());
        }
        let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
        let Some(lanes) = name[stem.len()..].parse().ok().filter(|lanes| WIDTHS.contains(lanes)) else {
            return (name == "void").then_some(Self::Void);
        };
        let row = SCALARS.iter().find(|row| row.2 == stem || Some(row.1) == stem.strip_suffix('x'))?;
        Self::vector(row.0, lanes.into())
    }

    /// `scalar[lanes]`, if the language has that type.
    pub fn vector(scalar: Scalar, lanes: i128) -> Option<Self> {
        let lanes = u8::try_from(lanes).ok()?;
        let exists = if scalar.is_number() { WIDTHS.contains(&lanes) } else { (scalar, lanes) == (Scalar::Bf16, 2) };
        (exists || lanes == 1).then_some(Self::Lanes(scalar, lanes))
    }

    pub fn pointer(space: Space, to: Self) -> Self {
        Self::Pointer(Arc::new(Pointer { space, qualifiers: Qualifiers::default(), to }))
    }

    pub fn scalar(&self) -> Option<Scalar> {
        self.element().filter(|_| self.lanes() == 1)
    }

    /// The type of one lane of a scalar or vector.
    pub fn element(&self) -> Option<Scalar> {
        if let Self::Lanes(scalar, _) = self { Some(*scalar) } else { None }
    }

    pub fn lanes(&self) -> u8 {
        if let Self::Lanes(_, lanes) = self { *lanes } else { 1 }
    }

    pub fn as_pointer(&self) -> Option<&Pointer> {
        if let Self::Pointer(pointer) = self { Some(pointer) } else { None }
    }

    /// All the bits of a scalar or vector.
    pub fn bits(&self) -> Option<u32> {
        self.element().map(|scalar| scalar.bits() * u32::from(self.lanes()))
    }

    /// Size and alignment in memory, which are equal. Three lanes take the room of four.
    pub fn size(&self) -> usize {
        match self {
            Self::Lanes(scalar, lanes) => scalar.bytes() * usize::from(*lanes).next_power_of_two(),
            Self::Pointer(_) => 8,
            Self::Alias(alias) => alias.is.size(),
            Self::Void | Self::Tuple(_) => 1,
        }
    }

    /// Rebuilds the type with `change` applied to it, or to what it points at.
    pub fn map(&self, change: &impl Fn(&Self) -> Self) -> Self {
        match self {
            Self::Pointer(pointer) => Self::Pointer(Arc::new(Pointer { to: pointer.to.map(change), ..**pointer })),
            Self::Tuple(parts) => Self::Tuple(parts.iter().map(|part| part.map(change)).collect()),
            _ => change(self),
        }
    }

    /// The type with every alias replaced by what it stands for.
    pub fn resolved(&self) -> Self {
        self.map(&|ty| if let Self::Alias(alias) = ty { alias.is.clone() } else { ty.clone() })
    }

    /// The type that a lanewise function takes in place of this one.
    pub fn with_lanes(&self, lanes: u8) -> Self {
        self.map(&|ty| ty.element().map_or_else(|| ty.clone(), |scalar| Self::Lanes(scalar, lanes)))
    }

    /// The type as OpenCL C passes it: `bf16` goes as its bits.
    pub fn in_opencl(&self) -> Self {
        self.map(&|ty| match ty {
            Self::Lanes(Scalar::Bf16, 1) => Scalar::U16.into(),
            Self::Lanes(Scalar::Bf16, _) => Scalar::U32.into(),
            _ => ty.clone(),
        })
    }

    /// Its spelling in OpenCL C.
    pub fn c_name(&self) -> String {
        match self {
            Self::Lanes(scalar, 1) => scalar.c_name().into(),
            Self::Lanes(scalar, lanes) => format!("{}{lanes}", scalar.c_name()),
            Self::Pointer(pointer) => {
                let Qualifiers { constant, volatile, atomic } = pointer.qualifiers;
                let word = |present: bool, text: &str| if present { format!("{text} ") } else { String::new() };
                let space = word(pointer.space != Space::Private, pointer.space.name());
                let atomic = if atomic { "atomic_" } else { "" };
                format!(
                    "{}{}{space}{atomic}{} *",
                    word(constant, "const"),
                    word(volatile, "volatile"),
                    pointer.to.c_name()
                )
            }
            _ => self.to_string(),
        }
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.name())
    }
}

impl fmt::Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Void => out.write_str("void"),
            Self::Lanes(scalar, 1) => write!(out, "{scalar}"),
            Self::Lanes(scalar, lanes) => write!(out, "{scalar}x{lanes}"),
            Self::Pointer(pointer) => {
                let Qualifiers { constant, volatile, atomic } = pointer.qualifiers;
                write!(out, "*{} ", pointer.space.name())?;
                for (_, word) in
                    [(constant, "const"), (volatile, "volatile"), (atomic, "atomic")].iter().filter(|q| q.0)
                {
                    write!(out, "{word} ")?;
                }
                write!(out, "{}", pointer.to)
            }
            Self::Tuple(parts) => write!(out, "({})", joined(parts.iter())),
            Self::Alias(alias) => out.write_str(&alias.name),
        }
    }
}

/// The items with commas between them.
pub fn joined<T: fmt::Display>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}
