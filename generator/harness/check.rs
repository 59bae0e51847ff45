//! The checks that `clcgen test` runs. They are plain data, so they can be carried to another machine.

use std::collections::BTreeMap;
use std::fmt;

use anyhow::{Result, bail};
use fastrand::Rng;
use serde::{Deserialize, Serialize};

use super::probe::{Probe, Runner};
use super::values::{Tolerance, is_flushed, matches, sampler, show};
use crate::types::{Scalar, joined};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Check {
    /// The spec's file and line.
    pub place: String,
    pub subject: String,
    pub probe: Probe,
    pub test: Test,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Test {
    /// Every work-item of these groups gives these results.
    Example {
        group: [u32; 3],
        groups: usize,
        inputs: Vec<u64>,
        expected: Vec<(Scalar, u64, Option<Tolerance>)>,
    },
    Agreement(Agreement),
}

/// On seeded arguments, each lane gives what a reference gives.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Agreement {
    pub reference: Probe,
    /// What the reference is, for a message.
    pub role: String,
    /// Tells for which of the reference's arguments the result is specified.
    pub domain: Option<Probe>,
    /// How many calls of the reference one call stands for.
    pub lanes: usize,
    /// Whether a lane of the returned value is -1 where the reference gives 1. Stored values are not negated.
    pub mask: bool,
    pub tolerances: Vec<(Scalar, Tolerance)>,
    /// Whether subnormal floats count as zero.
    pub flush: bool,
    pub calls: usize,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Report {
    pub passed: usize,
    pub failures: Vec<String>,
    /// How many checks could not run, by reason.
    pub not_run: BTreeMap<String, usize>,
}

impl Report {
    pub fn skip(&mut self, reason: &str) {
        *self.not_run.entry(reason.into()).or_default() += 1;
    }

    pub fn merge(mut self, other: Self) -> Self {
        self.passed += other.passed;
        self.failures.extend(other.failures);
        other.not_run.into_iter().for_each(|(reason, count)| *self.not_run.entry(reason).or_default() += count);
        self
    }

    /// Runs the checks of one module. If that could not be loaded, they all fail.
    pub fn of(checks: &[Check], module: Result<impl Runner>) -> Self {
        let mut report = Self::default();
        for (at, check) in checks.iter().enumerate() {
            let outcome = match &module {
                Ok(runner) => check.run(runner).map_err(|error| format!("{error:#}")),
                Err(error) => Err(if at == 0 { format!("{error:#}") } else { "its module did not compile".into() }),
            };
            match outcome {
                Ok(true) => report.passed += 1,
                Ok(false) => report.skip("no sampled arguments were in the function's domain"),
                Err(cause) => report.failures.push(format!("{}: {}\n  {cause}", check.place, check.subject)),
            }
        }
        report
    }
}

impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.failures.iter().try_for_each(|failure| writeln!(out, "FAILED {failure}"))?;
        self.not_run.iter().try_for_each(|(reason, count)| writeln!(out, "{count} not run: {reason}"))?;
        write!(out, "{} passed, {} failed", self.passed, self.failures.len())
    }
}

impl Check {
    pub fn probes(&self) -> impl Iterator<Item = &Probe> {
        let agreement = if let Test::Agreement(agreement) = &self.test { Some(agreement) } else { None };
        agreement.into_iter().flat_map(|each| each.domain.iter().chain([&each.reference])).chain([&self.probe])
    }

    /// Whether anything was compared. A wrong result is an error.
    fn run(&self, runner: &impl Runner) -> Result<bool> {
        let (group, groups, inputs, expected) = match &self.test {
            Test::Agreement(agreement) => return agreement.run(&self.probe, runner),
            Test::Example { group, groups, inputs, expected } => (*group, *groups, inputs, expected),
        };
        let items = groups * group.iter().product::<u32>() as usize;
        let results = runner.call_in_grid(&self.probe, groups, group, &inputs.repeat(items))?;
        for (item, found) in results.chunks(expected.len().max(1)).enumerate() {
            let pairs = || expected.iter().zip(found);
            if !pairs().all(|(&(scalar, bits, tolerance), &found)| matches(scalar, found, bits, tolerance)) {
                let who = if items > 1 { format!("work-item {item} ") } else { String::new() };
                let (found, wanted) = (
                    pairs().map(|(each, &found)| show(each.0, found)),
                    expected.iter().map(|each| show(each.0, each.1)),
                );
                bail!("{who}gave {}, expected {}", joined(found), joined(wanted));
            }
        }
        Ok(true)
    }
}

impl Agreement {
    fn run(&self, probe: &Probe, runner: &impl Runner) -> Result<bool> {
        let sources = self.sources(
            probe.inputs.fields.iter().map(|field| field.lanes),
            self.reference.inputs.fields.iter().map(|field| field.lanes),
        );
        let (width, height) = (self.reference.inputs.words(), self.reference.outputs.words());
        let narrow = self.arguments_in_domain(&sources, runner)?;
        let calls = narrow.chunks((self.lanes * width).max(1));
        let wide: Vec<u64> =
            calls.flat_map(|call| sources.iter().map(move |&(lane, word)| call[lane * width + word])).collect();
        let (found, expected) = (runner.call(probe, &wide)?, runner.call(&self.reference, &narrow)?);
        let specified = self.domain.as_ref().map(|domain| runner.call(domain, &narrow)).transpose()?;

        let results = self.sources(
            probe.outputs.fields.iter().map(|field| field.lanes),
            self.reference.outputs.fields.iter().map(|field| field.lanes),
        );
        let (scalars, mut compared): (Vec<_>, _) = (probe.outputs.scalars().collect(), false);
        for (call, found) in found.chunks(results.len().max(1)).enumerate() {
            for ((&(lane, word), &found), &scalar) in results.iter().zip(found).zip(&scalars) {
                let row = call * self.lanes + lane;
                if self.domain.iter().zip(&specified).any(|(domain, holds)| holds[row * domain.outputs.words()] == 0) {
                    continue;
                }
                let expected = expected[row * height + word];
                let expected = if self.mask && word == 0 { expected.wrapping_neg() & scalar.mask() } else { expected };
                let tolerance = self.tolerances.iter().find(|each| each.0 == scalar).map(|each| each.1);
                if !matches(scalar, self.flushed(scalar, found), self.flushed(scalar, expected), tolerance) {
                    let arguments = self
                        .reference
                        .inputs
                        .scalars()
                        .zip(&narrow[row * width..])
                        .map(|(scalar, &bits)| show(scalar, bits));
                    let place = if self.lanes > 1 { format!("in lane {lane}, ") } else { String::new() };
                    let (found, expected) = (show(scalar, found), show(scalar, expected));
                    bail!(
                        "{place}the arguments ({}) gave {found}, expected {expected} from {}",
                        joined(arguments),
                        self.role
                    );
                }
                compared = true;
            }
        }
        Ok(compared)
    }

    /// For each word of a wide row: which call of the reference it belongs to, and which word of that call's row it is.
    fn sources(&self, wide: impl Iterator<Item = u8>, narrow: impl Iterator<Item = u8>) -> Vec<(usize, usize)> {
        let (mut sources, mut first) = (Vec::new(), 0);
        for (wide, narrow) in wide.map(usize::from).zip(narrow.map(usize::from)) {
            sources.extend((0..wide).map(|at| if wide == narrow { (0, first + at) } else { (at, first) }));
            first += narrow;
        }
        sources
    }

    /// A domain may be a small part of all the arguments, so this draws many, and keeps calls with a lane inside it.
    fn arguments_in_domain(&self, sources: &[(usize, usize)], runner: &impl Runner) -> Result<Vec<u64>> {
        const DRAWS_PER_CALL: usize = 32;
        let Some(domain) = &self.domain else { return Ok(self.arguments(sources, self.calls)) };
        let drawn = self.arguments(sources, self.calls * DRAWS_PER_CALL);
        let (holds, words) = (runner.call(domain, &drawn)?, domain.outputs.words());
        let is_inside = |lanes: &[u64]| lanes.iter().step_by(words).any(|&holds| holds != 0);
        let calls = drawn.chunks((self.lanes * domain.inputs.words()).max(1)).zip(holds.chunks(self.lanes * words));
        Ok(calls.filter(|call| is_inside(call.1)).take(self.calls).flat_map(|call| call.0).copied().collect())
    }

    /// Rows for the reference. An argument that does not widen is the same in all the lanes of a call.
    fn arguments(&self, sources: &[(usize, usize)], calls: usize) -> Vec<u64> {
        let scalars: Vec<_> = self.reference.inputs.scalars().collect();
        let samplers: Vec<_> = scalars.iter().map(|&scalar| sampler(scalar)).collect();
        let shared: Vec<_> = (0..scalars.len()).map(|word| !sources.contains(&(1, word))).collect();
        let (mut random, mut words) = (Rng::with_seed(self.lanes as u64), Vec::new());
        for lane in (0..calls).flat_map(|_| 0..self.lanes) {
            for (word, &scalar) in scalars.iter().enumerate() {
                let repeats = lane > 0 && shared[word];
                words.push(if repeats {
                    words[words.len() - scalars.len()]
                } else {
                    self.flushed(scalar, samplers[word](&mut random))
                });
            }
        }
        words
    }

    fn flushed(&self, scalar: Scalar, bits: u64) -> u64 {
        if self.flush && is_flushed(scalar, bits) { bits & 1 << 31 } else { bits }
    }
}
