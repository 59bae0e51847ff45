//! The instructions at which threads meet: those of a warp, and barriers.

use anyhow::{Result, ensure};

use super::operands::Reader;
use crate::ptx::Type;

impl Reader<'_, '_> {
    /// The lanes that are at this instruction together.
    fn active_lanes(&mut self) -> String {
        self.needs.converges = true;
        format!("ptx_converge(t, {}, {})", self.place(), self.line)
    }

    pub fn warp(&mut self) -> Result<String> {
        self.needs.cooperates = true;
        let ty = self.scalar()?;
        let (d, p) = self.destinations()?;
        let zero = || "0".to_owned();
        let (operation, mode, [a, b, c]) = match self.opcode {
            "activemask" => return Ok(format!("{d} = {};", self.active_lanes())),
            "shfl" => (
                "SHUFFLE",
                self.one_of(&["up", "down", "bfly", "idx"])?,
                self.sources(Type::U32)?,
            ),
            "vote" => {
                let mode = self.one_of(&["all", "any", "uni", "ballot"])?;
                (
                    "VOTE",
                    mode,
                    [self.source(Type::PREDICATE)?, zero(), zero()],
                )
            }
            "match" => (
                "MATCH",
                self.one_of(&["any", "all"])?,
                [self.source(ty)?, zero(), zero()],
            ),
            _ => {
                self.require(ty.format().is_none())?;
                (
                    "REDUX",
                    self.one_of(&["add", "min", "max", "and", "or", "xor"])?,
                    [self.source(ty)?, zero(), zero()],
                )
            }
        };
        let members = if self.take("sync") {
            self.source(Type::U32)?
        } else {
            self.active_lanes()
        };
        let call = format!(
            "ptx_warp(t, {operation}_{}, {members}, {a}, {b}, {c}, {})",
            mode.to_uppercase(),
            self.line
        );
        Ok(format!(
            "{{ const u64 both = {call}; {d} = (u32)both; {p} = both >> 32; }}"
        ))
    }

    pub fn barrier(&mut self) -> Result<String> {
        self.needs.cooperates = true;
        let line = self.line;
        if self.take("warp") {
            self.one_of(&["sync"])?;
            return Ok(format!(
                "ptx_warp(t, WARP_BARRIER, {}, 0, 0, 0, {line});",
                self.source(Type::U32)?
            ));
        }
        self.take("cta");
        self.take("aligned");
        let code = if self.one_of(&["sync", "red"])? == "sync" {
            format!("ptx_barrier(t, {}, 0, {line});", self.source(Type::U32)?)
        } else {
            self.scalar()?;
            let d = self.destination()?;
            let number = self.source(Type::U32)?;
            let vote = self.source(Type::PREDICATE)?;
            match self.one_of(&["popc", "or", "and"])? {
                "popc" => format!("{d} = ptx_barrier(t, {number}, {vote}, {line});"),
                "or" => format!("{d} = ptx_barrier(t, {number}, {vote}, {line}) != 0;"),
                _ => format!("{d} = ptx_barrier(t, {number}, !{vote}, {line}) == 0;"),
            }
        };
        ensure!(
            !self.has_operand(),
            "a barrier for only some of a block's threads is not simulated"
        );
        Ok(code)
    }
}
