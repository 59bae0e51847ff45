//! Integer arithmetic, logic and shifts.

use anyhow::Result;

use super::operands::Reader;
use crate::ptx::{Kind, Type};

/// The selectors that each mode of `prmt` stands for, by the low two bits of its third source.
const PERMUTE_MODES: [(&str, u64); 6] = [
    ("f4e", 0x6543_5432_4321_3210),
    ("b4e", 0x0123_7012_6701_5670),
    ("rc8", 0x3333_2222_1111_0000),
    ("ecl", 0x3333_3222_3211_3210),
    ("ecr", 0x3210_2210_1110_0000),
    ("rc16", 0x3232_1010_3232_1010),
];

/// Whether one extended value is below another.
pub fn less(a: &str, b: &str, ty: Type) -> String {
    if ty.is_signed() {
        format!("((s64){a} < (s64){b})")
    } else {
        format!("({a} < {b})")
    }
}

pub fn extreme(a: &str, b: &str, greatest: bool, ty: Type) -> String {
    let (if_less, otherwise) = if greatest { (b, a) } else { (a, b) };
    format!("({} ? {if_less} : {otherwise})", less(a, b, ty))
}

impl Reader<'_, '_> {
    pub fn integer(&mut self) -> Result<String> {
        let ty = self.ty()?;
        let bits = ty.bits;
        let signed = u32::from(ty.is_signed());
        let is_logic = matches!(self.opcode, "and" | "or" | "xor" | "not");
        self.require(is_logic || ty.kind != Kind::Predicate)?;
        self.require(ty.lanes == 1 || matches!(self.opcode, "add" | "min" | "max"))?;
        match self.opcode {
            "add" | "sub" | "addc" | "subc" => self.sum(ty),
            "mul" | "mad" | "madc" | "mul24" | "mad24" => self.product(ty),
            "div" => self.lanewise(ty, |[a, b]| format!("ptx_divide({a}, {b}, {signed})")),
            "rem" => self.lanewise(ty, |[a, b]| format!("ptx_remainder({a}, {b}, {signed})")),
            "abs" if ty.is_signed() => {
                self.lanewise(ty, |[a]| format!("(s64){a} < 0 ? -{a} : {a}"))
            }
            "neg" => self.lanewise(ty, |[a]| format!("-{a}")),
            "sad" => self.lanewise(ty, |[a, b, c]| {
                format!("{c} + ({} ? {b} - {a} : {a} - {b})", less(&a, &b, ty))
            }),
            "min" | "max" => {
                let greatest = self.opcode == "max";
                let relu = ty.is_signed() && self.take("relu");
                self.lanewise(ty, |[a, b]| match extreme(&a, &b, greatest, ty) {
                    value if relu => extreme(&value, "0", true, ty),
                    value => value,
                })
            }
            "and" => self.lanewise(ty, |[a, b]| format!("{a} & {b}")),
            "or" => self.lanewise(ty, |[a, b]| format!("{a} | {b}")),
            "xor" => self.lanewise(ty, |[a, b]| format!("{a} ^ {b}")),
            "not" => self.lanewise(ty, |[a]| format!("~{a}")),
            "cnot" => self.lanewise(ty, |[a]| format!("!{a}")),
            "lop3" if bits == 32 => self.lanewise(ty, |[a, b, c, table]| {
                format!("ptx_truth_table({a}, {b}, {c}, {table})")
            }),
            "popc" => self.lanewise(ty, |[a]| format!("__builtin_popcountll({a})")),
            "clz" => self.lanewise(ty, |[a]| format!("ptx_leading_zeros({a}, {bits})")),
            "brev" => self.lanewise(ty, |[a]| format!("ptx_reverse({a}, {bits})")),
            "bfind" => {
                let as_shift = u32::from(self.take("shiftamt"));
                self.lanewise(ty, |[a]| {
                    format!("ptx_find_top_bit({a}, {bits}, {signed}, {as_shift})")
                })
            }
            "shl" | "shr" | "bfe" | "bfi" => self.shift(ty),
            "shf" | "bmsk" | "szext" if bits == 32 => self.wrapping_shift(ty),
            "prmt" if bits == 32 => {
                let mode = self
                    .take_with(|modifier| PERMUTE_MODES.iter().find(|(name, _)| *name == modifier));
                self.lanewise(ty, |[a, b, c]| match mode {
                    Some((_, selectors)) => {
                        format!("ptx_permute({a}, {b}, {selectors}ull >> 16 * ({c} & 3))")
                    }
                    None => format!("ptx_permute({a}, {b}, {c})"),
                })
            }
            "dp4a" | "dp2a" if bits == 32 => {
                let b_is_signed = u32::from(self.ty()?.is_signed());
                let (lanes, skipped) = match self.opcode {
                    "dp4a" => (4, 0),
                    _ => (
                        2,
                        if self.one_of(&["lo", "hi"])? == "hi" {
                            16
                        } else {
                            0
                        },
                    ),
                };
                self.lanewise(ty, |[a, b, c]| {
                    format!(
                        "{c} + ptx_dot({a}, {b} >> {skipped}, {lanes}, {signed}, {b_is_signed})"
                    )
                })
            }
            "vabsdiff2" | "vabsdiff4" if bits == 32 => {
                let lane_bits = if self.opcode == "vabsdiff2" { 16 } else { 8 };
                let a_is_signed = u32::from(self.ty()?.is_signed());
                let b_is_signed = u32::from(self.ty()?.is_signed());
                let sums = u32::from(self.take("add"));
                self.lanewise(ty, |[a, b, c]| {
                    format!("{sums} * {c} + ptx_distances({a}, {b}, {lane_bits}, {a_is_signed}, {b_is_signed}, {sums})")
                })
            }
            _ => Err(self.unknown()),
        }
    }

    /// Gives `a + b` or `a - b`, with the carries and saturation that the instruction asks for.
    fn adder(&mut self, subtracts: bool, ty: Type) -> impl Fn(&str, &str) -> String + use<> {
        let carry_in = if matches!(self.opcode, "addc" | "subc" | "madc") {
            "carry"
        } else {
            "0"
        };
        let carry_out = if self.take("cc") { "&carry" } else { "0" };
        let carries = carry_in != "0" || carry_out != "0";
        let saturates = !carries && ty.is_signed() && ty.bits == 32 && self.take("sat");
        let sign = if subtracts { '-' } else { '+' };
        move |a, b| match (carries, saturates) {
            (true, _) => {
                format!(
                    "ptx_add_carrying({a}, {b}, {carry_in}, {}, {}, {carry_out})",
                    u32::from(subtracts),
                    ty.bits
                )
            }
            (_, true) => format!("ptx_saturate((s64)(s32)({a}) {sign} (s32){b}, 32, 1)"),
            _ => format!("({a}) {sign} {b}"),
        }
    }

    fn sum(&mut self, ty: Type) -> Result<String> {
        let add = self.adder(self.opcode.starts_with("sub"), ty);
        self.lanewise(ty, |[a, b]| add(&a, &b))
    }

    fn product(&mut self, ty: Type) -> Result<String> {
        let bits = ty.bits;
        let signed = u32::from(ty.is_signed());
        let part = self.one_of(&["lo", "hi", "wide"])?;
        let d = self.destination()?;
        let [a, b] = self.sources(ty)?;
        let product = match (self.opcode.ends_with("24"), part, bits) {
            (false, "lo", _) | (false, "wide", 16 | 32) => format!("{a} * {b}"),
            (false, "hi", _) => format!("ptx_multiply_high({a}, {b}, {bits}, {signed})"),
            (true, "lo", 32) => format!("ptx_multiply_24({a}, {b}, {signed})"),
            (true, "hi", 32) => format!("ptx_multiply_24({a}, {b}, {signed}) >> 16"),
            _ => return Err(self.unknown()),
        };
        if self.opcode.starts_with("mul") {
            return Ok(format!("{d} = {product};"));
        }
        let result = Type {
            bits: if part == "wide" { 2 * bits } else { bits },
            ..ty
        };
        let add = self.adder(false, result);
        Ok(format!("{d} = {};", add(&product, &self.source(result)?)))
    }

    /// Their counts and positions are `u32`, whatever the type.
    fn shift(&mut self, ty: Type) -> Result<String> {
        let signed = u32::from(ty.is_signed());
        let d = self.destination()?;
        let a = self.source(ty)?;
        let value = match self.opcode {
            "shl" => format!("ptx_shift_left({a}, {})", self.source(Type::U32)?),
            "shr" => format!(
                "ptx_shift_right({a}, {}, {signed})",
                self.source(Type::U32)?
            ),
            "bfe" => {
                let [position, length] = self.sources(Type::U32)?;
                format!("ptx_extract_field({a}, {position}, {length}, {signed})")
            }
            _ => {
                let into = self.source(ty)?;
                let [position, length] = self.sources(Type::U32)?;
                format!("ptx_insert_field({a}, {into}, {position}, {length})")
            }
        };
        Ok(format!("{d} = {value};"))
    }

    /// Those whose counts either wrap or clamp at 32.
    fn wrapping_shift(&mut self, ty: Type) -> Result<String> {
        let clamps = u32::from(self.one_of(&["clamp", "wrap"])? == "clamp");
        let count = |count: String| format!("ptx_up_to_32({count}, {clamps})");
        match self.opcode {
            "shf" => {
                let left = u32::from(self.one_of(&["l", "r"])? == "l");
                self.lanewise(ty, |[low, high, by]| {
                    format!("ptx_funnel_shift({low}, {high}, {by}, {left}, {clamps})")
                })
            }
            "bmsk" => self.lanewise(ty, |[from, width]| {
                format!("ptx_low_bits({}) << {}", count(width), count(from))
            }),
            _ => {
                let signed = u32::from(ty.is_signed());
                self.lanewise(ty, |[a, width]| {
                    format!("ptx_extract_field({a}, 0, {}, {signed})", count(width))
                })
            }
        }
    }
}
