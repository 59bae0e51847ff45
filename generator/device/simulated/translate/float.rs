//! Floating-point arithmetic, exact and approximate.

use anyhow::Result;

use super::operands::Reader;
use crate::device::simulated::tables::Table;
use crate::ptx::{Format, Type};

pub const ROUNDINGS: [&str; 4] = ["rn", "rz", "rm", "rp"];

impl Reader<'_, '_> {
    /// Takes those of these modifiers that are there, and gives them as the flags of `float.h`.
    pub fn flags(&mut self, rounding: Option<&str>, allowed: &[&str]) -> String {
        let present = allowed.iter().filter(|modifier| self.take(modifier));
        let names = present.map(|&modifier| {
            if modifier == "NaN" {
                "KEEP_NAN".into()
            } else {
                modifier.to_uppercase()
            }
        });
        names.fold(rounding.unwrap_or("rn").to_uppercase(), |flags, name| {
            format!("{flags} | {name}")
        })
    }

    pub fn float(&mut self) -> Result<String> {
        let ty = self.ty()?;
        let format = ty.format().ok_or_else(|| self.unknown())?;
        if let Some(kind) = self.take_any(&["approx", "full"]) {
            return self.approximate(ty, format, kind == "full");
        }
        match self.opcode {
            "add" | "sub" | "mul" => {
                let rounding = self.take_any(&ROUNDINGS);
                let flags = self.flags(rounding, &["ftz", "sat"]);
                let operation = self.opcode.to_uppercase();
                self.lanewise(ty, |[a, b]| {
                    format!("ptx_arithmetic({operation}, {a}, {b}, 0, {format:?}, {flags})")
                })
            }
            "fma" | "mad" => {
                let rounding = self.one_of(&ROUNDINGS)?;
                let flags = self.flags(Some(rounding), &["ftz", "sat", "relu"]);
                self.lanewise(ty, |[a, b, c]| {
                    format!("ptx_arithmetic(FMA, {a}, {b}, {c}, {format:?}, {flags})")
                })
            }
            "div" | "rcp" | "sqrt" if ty.bits >= 32 => {
                let rounding = self.one_of(&ROUNDINGS)?;
                let flags = self.flags(Some(rounding), &["ftz"]);
                match self.opcode {
                    "div" => self.lanewise(ty, |[a, b]| {
                        format!("ptx_arithmetic(DIV, {a}, {b}, 0, {format:?}, {flags})")
                    }),
                    "rcp" => self.lanewise(ty, |[a]| {
                        format!("ptx_arithmetic(RECIPROCAL, {a}, 0, 0, {format:?}, {flags})")
                    }),
                    _ => self.lanewise(ty, |[a]| {
                        format!("ptx_arithmetic(ROOT, {a}, 0, 0, {format:?}, {flags})")
                    }),
                }
            }
            "abs" | "neg" => {
                let negates = u32::from(self.opcode == "neg");
                let flags = self.flags(None, &["ftz"]);
                self.lanewise(ty, |[a]| {
                    format!("ptx_change_sign({a}, {negates}, {format:?}, {flags})")
                })
            }
            "min" | "max" => {
                let greatest = u32::from(self.opcode == "max");
                let flags = self.flags(None, &["ftz", "NaN", "xorsign"]);
                let has_abs = self.take("abs");
                self.require(has_abs == flags.contains("XORSIGN"))?;
                self.lanewise(ty, |[a, b]| {
                    format!("ptx_extreme({a}, {b}, {greatest}, {format:?}, {flags})")
                })
            }
            "copysign" => self.lanewise(ty, |[a, b]| {
                format!("({a} & ptx_sign({format:?})) | ptx_magnitude({b}, {format:?})")
            }),
            "testp" => self.classify(ty, format),
            _ => Err(self.unknown()),
        }
    }

    fn classify(&mut self, ty: Type, format: Format) -> Result<String> {
        let class = self.one_of(&[
            "finite",
            "infinite",
            "number",
            "notanumber",
            "normal",
            "subnormal",
        ])?;
        let infinity = format!("ptx_infinity({format:?})");
        let least = format!("ptx_least_normal({format:?})");
        self.lanewise(ty, |[a]| {
            let size = format!("ptx_magnitude({a}, {format:?})");
            match class {
                "finite" => format!("{size} < {infinity}"),
                "infinite" => format!("{size} == {infinity}"),
                "number" => format!("{size} <= {infinity}"),
                "notanumber" => format!("{size} > {infinity}"),
                // The manual counts zero as normal.
                "normal" => format!("{size} - 1 >= {least} - 1 && {size} < {infinity}"),
                _ => format!("{size} - 1 < {least} - 1"),
            }
        })
    }

    fn approximate(&mut self, ty: Type, format: Format, is_full: bool) -> Result<String> {
        self.require(!is_full || self.opcode == "div")?;
        let flushes = self.take("ftz");
        let flags = if flushes { "FTZ" } else { "0" };
        let opcode = self.opcode;
        let table = match (opcode, format) {
            ("rcp" | "div", Format::F32) => Table::Rcp,
            ("sqrt", Format::F32) if !self.module.target.has_square_root() => {
                self.needs.tables.extend([Table::Rsqrt, Table::Rcp]);
                return self.lanewise(ty, |[a]| {
                    format!("ptx_composed_sqrt({a}, {flags}, t->estimates)")
                });
            }
            ("sqrt", Format::F32) => Table::Sqrt,
            ("rsqrt", Format::F32) => Table::Rsqrt,
            ("ex2", Format::F32) => Table::Ex2,
            ("lg2", Format::F32) => Table::Lg2,
            ("rcp", Format::F64) if flushes => Table::Rcp64,
            ("rsqrt", Format::F64) if flushes => Table::Rsqrt64,
            _ => return self.modelled(ty, format, flags),
        };
        self.needs.tables.insert(table);
        match table {
            Table::Rcp if opcode == "div" => self.lanewise(ty, |[a, b]| {
                format!(
                    "ptx_quotient({a}, {b}, {}, {flags}, t->estimates)",
                    u32::from(is_full)
                )
            }),
            Table::Rcp64 => self.lanewise(ty, |[a]| {
                format!("(u64)ptx_reciprocal_word(RCP64, {a} >> 32, F64, t->estimates) << 32")
            }),
            Table::Rsqrt64 => self.lanewise(ty, |[a]| {
                format!("(u64)ptx_root_word(RSQRT64, {a} >> 32, F64, t->estimates) << 32")
            }),
            _ => self.lanewise(ty, |[a]| {
                format!("ptx_{opcode}({a}, {flags}, t->estimates)")
            }),
        }
    }

    /// The approximate instructions of which there is no recording. Their last bits are not a GPU's.
    fn modelled(&mut self, ty: Type, format: Format, flags: &str) -> Result<String> {
        let widened = |a: &str| format!("ptx_widen({a}, {format:?}, {flags})");
        let opcode = self.opcode;
        let value: &dyn Fn(&str) -> String = match (opcode, format) {
            ("sin" | "cos", Format::F32) => &|a| format!("__builtin_{opcode}(ptx_angle({a}))"),
            ("tanh", Format::F16 | Format::BF16 | Format::F32) => {
                &|a| format!("__builtin_tanh({})", widened(a))
            }
            ("ex2", Format::F16 | Format::BF16) => &|a| format!("__builtin_exp2({})", widened(a)),
            ("rsqrt", Format::F64) => &|a| format!("1 / __builtin_sqrt({})", widened(a)),
            _ => return Err(self.unknown()),
        };
        self.lanewise(ty, |[a]| {
            format!("ptx_narrow({}, {format:?}, {flags})", value(&a))
        })
    }
}
