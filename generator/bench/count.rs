//! Instructions a call: those in the loop, and those that a warp issues for typical arguments.

use anyhow::{Context, Result};
use fastrand::Rng;

use super::case::Case;
use super::cycles;
use super::kernel::{self, CALLS};
use super::report::Measurement;
use super::sass::{Instruction, Kernel, LANES, Listing, Memory, Threads, run_warp};

/// How many warps are run, each with its own arguments.
const WARPS: usize = 16;

pub fn count(listing: &Listing, name: &str, case: &Case, keep_sass: bool) -> Result<Measurement> {
    let kernel = listing
        .kernels
        .get(name)
        .context("nvdisasm does not list its kernel")?;
    // A call that compiles to nothing takes its loop away with it.
    let span = kernel.longest_loop().unwrap_or_default();
    let branches = kernel.code[span.clone()]
        .iter()
        .filter(|instruction| instruction.jumps())
        .count()
        .saturating_sub(1);
    let once = || {
        (0..kernel.code.len())
            .map(|at| span.contains(&at).into())
            .collect()
    };
    let issues = if branches == 0 {
        Ok(once())
    } else {
        issues_a_round(listing, name, kernel, case)
    };
    let sass = || {
        let line = |(at, instruction): (usize, &Instruction)| {
            let count = issues.as_ref().map_or(0.0, |issues: &Vec<f64>| issues[at]);
            let shown = if count > 0.0 {
                format!("{count:.2}")
            } else {
                String::new()
            };
            (count > 0.0 || span.contains(&at)).then(|| {
                format!(
                    "{shown:>6}  {:04x}  {}",
                    instruction.address, instruction.text
                )
            })
        };
        kernel.code.iter().enumerate().filter_map(line).collect()
    };
    Ok(Measurement {
        length: span.len() as f64 / CALLS as f64,
        branches,
        sass: if keep_sass { sass() } else { Vec::new() },
        executed: issues
            .as_ref()
            .ok()
            .map(|issues| issues.iter().sum::<f64>() / CALLS as f64),
        estimate: issues.as_ref().ok().map(|issues| {
            let each = kernel.code.iter().zip(issues);
            cycles::estimate(
                each.map(|(instruction, times)| (instruction.text.as_str(), times / CALLS as f64)),
            )
        }),
        not_followed: issues.err().map(|error| error.to_string()),
        calls_per_second: None,
    })
}

/// The mean number of times that one round issues each instruction. All rounds are alike, so that is what two
/// rounds issue beyond one, wherever the compiler has put the code.
fn issues_a_round(listing: &Listing, name: &str, kernel: &Kernel, case: &Case) -> Result<Vec<f64>> {
    let mut issues = vec![0.0; kernel.code.len()];
    let mut random = Rng::with_seed(1);
    for _ in 0..WARPS {
        let mut memory = Memory::new(listing, name);
        let input = memory.allocate(case.sample(CALLS * LANES, &mut random));
        let output = memory.allocate(Vec::new());
        for (rounds, sign) in [(2, 1.0), (1, -1.0)] {
            let mut memory = memory.clone();
            memory.set_parameters(&kernel::parameters(input, output, LANES as u32, rounds))?;
            for (mean, count) in
                issues
                    .iter_mut()
                    .zip(run_warp(kernel, &mut memory, Threads::Neighbours)?)
            {
                *mean += sign * f64::from(count) / WARPS as f64;
            }
        }
    }
    Ok(issues)
}
