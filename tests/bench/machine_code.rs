//! The checks of `clcgen test --gpu`, assembled by ptxas and run in the SASS interpreter.
//!
//! The interpreter, the specs' bodies and their PTX are written apart, so agreement vouches for all three: this is
//! the only run of inline PTX that needs no GPU. It is no proof of what a GPU does.

use anyhow::{Context, Result, ensure};
use clcgen::internals::bench::sass::{LANES, Listing, Memory, Threads, run_warp};
use clcgen::internals::harness::check::{Report, Test};
use clcgen::internals::harness::gpu::{self, Device};
use clcgen::internals::harness::plan::{Plan, Unit};
use clcgen::internals::harness::probe::{Probe, Runner};
use rayon::prelude::*;

use super::{SM, TOOLS};
use crate::support::{LLVM, library, tuned};
use crate::switches::is_exhaustive;

struct Interpreted(Listing);

impl Runner for Interpreted {
    fn run(&self, probe: &Probe, groups: usize, shape: [u32; 3], output: &mut [u8], input: &mut [u8]) -> Result<()> {
        ensure!(shape == [1, 1, 1], "the interpreter's lanes do not communicate");
        let name = probe.kernel_name();
        let (kernel, mut memory) = (self.0.kernels.get(&name).context("no such kernel")?, Memory::new(&self.0, &name));
        let buffers = [memory.allocate(output.to_vec()), memory.allocate(input.to_vec())];
        memory.set_parameters(&buffers.map(u64::to_le_bytes).concat())?;
        for first in (0..groups as u32).step_by(LANES) {
            run_warp(kernel, &mut memory, Threads::Alone(first..groups as u32))?;
        }
        output.iter_mut().zip(buffers[0]..).for_each(|(byte, address)| *byte = memory.load(address, 1) as u8);
        Ok(())
    }
}

/// Runs the checks whose subject has this text, with so many units to a module.
fn run(only: &[&str], subject: &str, together: usize) -> Report {
    let mut units = Plan::new(&library(&tuned(SM), only), only.is_empty(), &Device).unwrap().units;
    for unit in &mut units {
        unit.checks.retain(|check| check.subject.contains(subject));
        for check in unit.checks.iter_mut().filter(|_| !is_exhaustive()) {
            if let Test::Agreement(agreement) = &mut check.test {
                agreement.calls = 256;
            }
        }
    }
    units.retain(|unit| !unit.checks.is_empty());
    let run = |units: &[Unit<'_>]| {
        let checks: Vec<_> = units.iter().flat_map(|unit| unit.checks.clone()).collect();
        let listing = gpu::ptx(units, &LLVM).and_then(|ptx| TOOLS.listing(&ptx, SM));
        Report::of(&checks, listing.map(Interpreted))
    };
    let report = units.par_chunks(together).map(run).reduce(Report::default, Report::merge);
    println!("{report}");
    assert!(report.failures.is_empty());
    report
}

#[test]
fn every_variant_agrees_with_its_body() {
    assert!(run(&[], "a variant of", 16).passed > 800);
}

/// Their examples reach the cold paths, with their calls, loops, tables and stack.
#[test]
fn the_examples_of_branching_builtins_hold() {
    assert!(run(&["sin", "remquo", "pow", "lgamma"], "with loaded values", 1).passed > 50);
}
