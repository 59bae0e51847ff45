//! Moves and conversions.

use anyhow::{Result, ensure};

use super::float::ROUNDINGS;
use super::operands::{Reader, extended, packed};
use crate::ptx::{Format, Operand, Type};

const WHOLE_ROUNDINGS: [&str; 4] = ["rni", "rzi", "rmi", "rpi"];

/// The bits of each of this many parts of a value.
fn part_bits(ty: Type, parts: usize) -> Result<u32> {
    ensure!(
        matches!(parts, 2 | 4) && ty.width() >= 8 * parts as u32,
        "the value cannot be cut into {parts} parts"
    );
    Ok(ty.width() / parts as u32)
}

impl Reader<'_, '_> {
    /// Either side may be a vector of the other's parts.
    pub fn mov(&mut self) -> Result<String> {
        let ty = self.ty()?;
        let to = self.operand()?;
        let value = match self.operand()? {
            Operand::Vector(parts) => {
                let bits = part_bits(ty, parts.len())?;
                let parts: Result<Vec<_>> = parts
                    .iter()
                    .map(|part| self.value(part, Type::unsigned(bits)))
                    .collect();
                packed(parts?, bits)
            }
            whole => self.value(whole, ty)?,
        };
        let Operand::Vector(parts) = to else {
            return Ok(format!("{} = {value};", self.register(to)?));
        };
        let bits = part_bits(ty, parts.len())?;
        let assign = |(part, at)| {
            Ok(format!(
                "{} = whole >> {}; ",
                self.register(part)?,
                at * bits
            ))
        };
        let assignments: Result<String> = parts.iter().zip(0u32..).map(assign).collect();
        Ok(format!("{{ const u64 whole = {value}; {}}}", assignments?))
    }

    /// A register that is wider than the result gets it extended.
    pub fn convert(&mut self) -> Result<String> {
        if self.take("pack") {
            return self.pack();
        } else if let Some(bytes) = self.take_any(&["e4m3x2", "e5m2x2"]) {
            return self.convert_bytes(if bytes == "e4m3x2" { 3 } else { 2 });
        }
        let to = self.ty()?;
        let from = self.scalar()?;
        self.require(to.lanes == 1 || to.format().is_some() && from.format() == Some(Format::F32))?;
        let d = self.destination()?;
        let a = self.source(from)?;
        let bits = to.bits;
        let to_signed = u32::from(to.is_signed());
        let from_signed = u32::from(from.is_signed());
        let value = match (from.format(), to.format()) {
            (None, None) if self.take("sat") => {
                format!("ptx_saturate(ptx_value({a}, {from_signed}), {bits}, {to_signed})")
            }
            (None, None) => extended(&a, to),
            (None, Some(format)) => {
                let rounding = self.one_of(&ROUNDINGS)?;
                format!(
                    "ptx_from_integer({a}, {from_signed}, {format:?}, {})",
                    self.flags(Some(rounding), &["ftz", "sat"])
                )
            }
            (Some(format), None) => {
                let rounding = &self.one_of(&WHOLE_ROUNDINGS)?[..2];
                // It saturates whether or not it says so.
                self.take("sat");
                let flags = self.flags(Some(rounding), &["ftz"]);
                extended(
                    &format!("ptx_to_integer({a}, {format:?}, {bits}, {to_signed}, {flags})"),
                    to,
                )
            }
            (Some(source), Some(result)) => {
                let whole = if source == result {
                    self.take_any(&WHOLE_ROUNDINGS)
                } else {
                    None
                };
                let rounding = self.take_any(&ROUNDINGS);
                self.require(rounding.is_some() || to.bits >= from.bits)?;
                let flags = self.flags(
                    whole.map(|whole| &whole[..2]).or(rounding),
                    &["ftz", "sat", "relu", "satfinite"],
                );
                let converted = |a| {
                    format!(
                        "ptx_convert({a}, {source:?}, {result:?}, {}, {flags})",
                        u32::from(whole.is_some())
                    )
                };
                // The first source of a pair goes to the high half.
                if to.lanes == 2 {
                    packed([self.source(from)?, a].map(converted), bits)
                } else {
                    converted(a)
                }
            }
        };
        Ok(format!("{d} = {value};"))
    }

    fn pack(&mut self) -> Result<String> {
        self.one_of(&["sat"])?;
        let to = self.scalar()?;
        let from = self.scalar()?;
        self.require(
            to.bits <= 16 && to.format().is_none() && from.is_signed() && from.bits == 32,
        )?;
        let d = self.destination()?;
        let [a, b] = self.sources(from)?;
        let rest = if to.bits < 16 {
            self.one_of(&["b32"]).and_then(|_| self.source(Type::U32))?
        } else {
            "0".into()
        };
        Ok(format!(
            "{d} = ptx_pack({a}, {b}, {rest}, {}, {});",
            to.bits,
            u32::from(to.is_signed())
        ))
    }
}
