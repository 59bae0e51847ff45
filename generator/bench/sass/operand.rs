//! The operands of an instruction.

/// The register that reads as zero. Uniform registers are numbered after it.
pub const ZERO: usize = 255;
pub const REGISTERS: usize = 512;
/// The predicate that always holds. Uniform predicates are numbered after it.
pub const TRUE: usize = 7;
pub const PREDICATES: usize = 16;
pub const BARRIERS: usize = 16;

#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    Register(usize),
    Predicate(usize),
    Barrier(usize),
    Integer(i64),
    /// The bits of a float, of two halves, or of a double's high word.
    Real(u32),
    Constant(u32, Address),
    Memory(Address),
    /// A label, a special register, or anything else that is known by its name.
    Name(String),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct AddressRegister {
    pub number: usize,
    /// Whether it is a pair, of 64 bits.
    pub is_wide: bool,
}

/// The sum of an offset and some registers.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Address {
    pub registers: Vec<AddressRegister>,
    pub offset: i64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Operand {
    pub kind: Kind,
    /// `-R0`
    pub negated: bool,
    /// `~R0` or `!P0`
    pub inverted: bool,
    /// `|R0|`
    pub absolute: bool,
    /// The part of a register that is read, as in `R0.H1_H1`.
    pub part: String,
}

impl Operand {
    /// A float's text drops a NaN's payload, so its bits come from `immediate`, that field of the encoding.
    pub fn parse(text: &str, immediate: u32) -> Self {
        let text = text.replace(".reuse", "");
        let bare = text
            .trim_start_matches(['-', '+', '~', '!'])
            .replace('|', "");
        let plain = |kind| Self {
            kind,
            negated: false,
            inverted: false,
            absolute: false,
            part: String::new(),
        };
        if let Some(value) = integer(&text) {
            return plain(Kind::Integer(value));
        } else if bare.starts_with(|c: char| c.is_ascii_digit())
            || ["INF", "QNAN", "SNAN"].contains(&&*bare)
        {
            return plain(Kind::Real(immediate));
        } else if let Some(label) = text
            .strip_prefix("`(")
            .and_then(|rest| rest.strip_suffix(')'))
        {
            return plain(Kind::Name(label.into()));
        }
        let end = bare
            .rfind(']')
            .map(|at| at + 1)
            .or(bare.find('.'))
            .unwrap_or(bare.len());
        let (name, part) = bare.split_at(end);
        Self {
            kind: kind(name).unwrap_or_else(|| Kind::Name(bare.clone())),
            negated: text.starts_with('-'),
            inverted: text.starts_with(['~', '!']),
            absolute: text.contains('|'),
            part: part.trim_start_matches('.').into(),
        }
    }

    pub fn is_predicate(&self) -> bool {
        matches!(self.kind, Kind::Predicate(_))
    }
}

fn kind(name: &str) -> Option<Kind> {
    if let Some((before, inside)) = name
        .strip_suffix(']')
        .and_then(|name| name.rsplit_once('['))
    {
        return match before.strip_prefix("c[") {
            Some(bank) => Some(Kind::Constant(
                integer(bank.strip_suffix(']')?)? as u32,
                address(inside)?,
            )),
            None => address(inside).map(Kind::Memory),
        };
    }
    let predicate = || match name {
        "PT" | "UPT" => Some(TRUE),
        _ => numbered(name, "P", TRUE).or_else(|| Some(TRUE + 1 + numbered(name, "UP", TRUE)?)),
    };
    let barrier = || numbered(name, "B", BARRIERS).map(Kind::Barrier);
    register(name)
        .map(Kind::Register)
        .or_else(|| predicate().map(Kind::Predicate))
        .or_else(barrier)
}

fn numbered(name: &str, prefix: &str, count: usize) -> Option<usize> {
    name.strip_prefix(prefix)?
        .parse()
        .ok()
        .filter(|&number| number < count)
}

fn register(name: &str) -> Option<usize> {
    match name {
        "RZ" | "URZ" | "SRZ" => Some(ZERO),
        _ => numbered(name, "R", ZERO).or_else(|| Some(ZERO + 1 + numbered(name, "UR", ZERO)?)),
    }
}

fn address(text: &str) -> Option<Address> {
    let mut address = Address::default();
    for term in text.split('+') {
        match (integer(term), term.strip_suffix(".64")) {
            (Some(offset), _) => address.offset = offset,
            (None, wide) => address.registers.push(AddressRegister {
                number: register(wide.unwrap_or(term))?,
                is_wide: wide.is_some(),
            }),
        }
    }
    Some(address)
}

/// Integers are always written in hexadecimal.
pub fn integer(text: &str) -> Option<i64> {
    let magnitude =
        u64::from_str_radix(text.trim_start_matches('-').strip_prefix("0x")?, 16).ok()? as i64;
    Some(if text.starts_with('-') {
        magnitude.wrapping_neg()
    } else {
        magnitude
    })
}
