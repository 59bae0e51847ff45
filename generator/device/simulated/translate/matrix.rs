//! The matrix instructions of a warp, and conversions of the 8-bit floats.

use anyhow::Result;

use super::memory::space_name;
use super::operands::{Reader, lane, packed};
use crate::ptx::{Format, Space, Type};

impl Reader<'_, '_> {
    fn by_whole_warp(&mut self) -> Result<()> {
        self.needs.cooperates = true;
        self.one_of(&["sync"])
            .and_then(|_| self.one_of(&["aligned"]))
            .map(drop)
    }

    pub fn load_matrices(&mut self) -> Result<String> {
        self.by_whole_warp()?;
        self.one_of(&["m8n8"]).and_then(|_| self.one_of(&["b16"]))?;
        let count = self.one_of(&["x1", "x2", "x4"])?[1..].parse()?;
        let transposed = u32::from(self.take("trans"));
        let space = self.space();
        self.require(matches!(space, None | Some(Space::Shared)))?;
        let registers = self.elements(count)?;
        let mut code = format!("{{ const u64 address = {};", self.address(space)?);
        for (register, at) in registers.iter().zip(0..) {
            let d = self.register(register)?;
            code += &format!(
                " {d} = ptx_load_matrix(t, {}, address, {}, {transposed}, {});",
                space_name(space),
                8 * at,
                self.line
            );
        }
        Ok(code + " }")
    }

    /// The shapes that add products of 16-bit floats to floats.
    pub fn multiply_matrices(&mut self) -> Result<String> {
        self.by_whole_warp()?;
        self.one_of(&["row"]).and_then(|_| self.one_of(&["col"]))?;
        let parts = if self.one_of(&["m16n8k8", "m16n8k16"])? == "m16n8k8" {
            1
        } else {
            2
        };
        let [sum, factor, other_factor, addend] = [
            self.scalar()?,
            self.scalar()?,
            self.scalar()?,
            self.scalar()?,
        ];
        self.require(
            sum.format() == Some(Format::F32)
                && addend == sum
                && factor.bits == 16
                && other_factor == factor,
        )?;
        let format = factor.format().ok_or_else(|| self.unknown())?;
        let registers = self.elements(4)?;
        let mut values = |count, ty| {
            self.elements(count)?
                .iter()
                .map(|each| self.value(each, ty))
                .collect::<Result<Vec<_>>>()
        };
        let a = values(2 * parts, Type::U32)?;
        let b = values(parts, Type::U32)?;
        let sums: Vec<_> = values(4, sum)?
            .iter()
            .map(|c| format!("ptx_float({c})"))
            .collect();
        let mut code = format!("{{ double sums[] = {{{}}};", sums.join(", "));
        for (a, b) in a.chunks(2).zip(b) {
            code += &format!(
                " ptx_multiply_matrices(t, sums, {}, {b}, {format:?}, {});",
                a.join(", "),
                self.line
            );
        }
        for (register, at) in registers.iter().zip(0..) {
            code += &format!(
                " {} = ptx_narrow(sums[{at}], F32, RN);",
                self.register(register)?
            );
        }
        Ok(code + " }")
    }

    /// `cvt` to or from a pair of 8-bit floats, each with this many bits in its fraction.
    pub fn convert_bytes(&mut self, fraction_bits: u32) -> Result<String> {
        self.one_of(&["rn"])?;
        let other = self.ty()?;
        let is_halves = other.format() == Some(Format::F16) && other.lanes == 2;
        let flags = self.flags(None, &["relu"]);
        let d = self.destination()?;
        // Only a conversion to them saturates, and it must.
        if !self.take("satfinite") {
            self.require(is_halves)?;
            let a = self.source(Type::unsigned(16))?;
            let half = |shift| {
                format!(
                    "ptx_limit(ptx_narrow(ptx_widen_byte((u8)({a} >> {shift}), {fraction_bits}), F16, RN), F16, {flags})"
                )
            };
            return Ok(format!("{d} = {};", packed([0, 8].map(half), 16)));
        }
        self.require(is_halves || other.format() == Some(Format::F32) && other.lanes == 1)?;
        let a = self.source(other)?;
        // The first source of a pair goes to the high byte.
        let (pair, format) = if is_halves {
            ([0, 1].map(|at| lane(&a, at, other)), Format::F16)
        } else {
            ([self.source(other)?, a], Format::F32)
        };
        let byte = |value| {
            format!(
                "ptx_narrow_to_byte(ptx_widen({value}, {format:?}, 0), {fraction_bits}, {flags})"
            )
        };
        Ok(format!("{d} = {};", packed(pair.map(byte), 8)))
    }
}
