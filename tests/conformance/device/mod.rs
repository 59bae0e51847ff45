//! The simulated device itself: that it computes what a GPU does, and refuses what a GPU would get wrong.

mod instructions;
mod outside;
mod recordings;
mod strictness;
mod targets;

use std::fmt::Write;

use clcgen::base::text::joined;
use clcgen::device::Module;

pub use recordings::half_recordings;

use crate::support::{DEVICE, launch};

const HEADER: &str = ".version 8.0\n.target sm_90\n.address_size 64\n";

/// One instruction, in a kernel that runs it on many rows of operands.
pub struct Lone {
    module: Module,
    operands: usize,
}

impl Lone {
    /// `widths` are the bits of the result, and then of each source.
    pub fn new(instruction: &str, widths: &[u32]) -> Self {
        let registers = joined((0..widths.len()).map(|at| format!("x{at}")));
        Self::of(&format!("{instruction} {registers};"), widths)
    }

    /// Statements that leave their result in `x0`, from sources in `x1` and on.
    pub fn of(statements: &str, widths: &[u32]) -> Self {
        let operands = widths.len() - 1;
        let mut loads = String::new();
        for (at, width) in widths.iter().enumerate() {
            writeln!(
                loads,
                ".reg .b{width} x{at}; ld.global.b{width} x{at}, [row+{}];",
                8 * at.saturating_sub(1)
            )
            .unwrap();
        }
        let ptx = format!(
            "{HEADER}.visible .entry lone(.param .u64 rows, .param .u64 count) {{
               .reg .u64 row, left, result; .reg .pred more, p, q;
               ld.param.u64 row, [rows]; ld.param.u64 left, [count]; ld.global.u64 left, [left];
             next: {loads} {statements}
               cvt.u64.u{} result, x0; st.global.u64 [row], result;
               add.u64 row, row, {}; sub.u64 left, left, 1; setp.ne.u64 more, left, 0; @more bra next;
             }}",
            widths[0],
            8 * operands
        );
        Self {
            module: DEVICE.load(&ptx).unwrap(),
            operands,
        }
    }

    pub fn run(&self, rows: &[u64]) -> Vec<u64> {
        let mut bytes = rows
            .iter()
            .map(|word| word.to_le_bytes())
            .collect::<Vec<_>>()
            .into_flattened();
        let mut count = ((rows.len() / self.operands) as u64).to_le_bytes();
        launch(
            &self.module,
            "lone",
            [1; 3],
            [1; 3],
            &mut [&mut bytes, &mut count],
        )
        .unwrap();
        bytes
            .as_chunks()
            .0
            .iter()
            .step_by(self.operands)
            .map(|&word| u64::from_le_bytes(word))
            .collect()
    }
}
