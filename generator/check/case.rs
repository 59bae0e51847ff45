//! The checks that `clcgen test` runs. They are plain data, so they can be carried to another machine.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use anyhow::{Result, bail, ensure};
use serde::{Deserialize, Serialize};

use super::accuracy::limit::Limit;
use super::agreement::Agreement;
use crate::base::text::joined;
use crate::device::bundle::Task;
use crate::device::workers::Outcome;
use crate::device::{Device, Module};
use crate::harness::probe::Probe;
use crate::harness::values::{Number, Tolerance, matches, show};
use crate::syntax::ast::Grid;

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
        grid: Grid,
        inputs: Vec<u64>,
        expected: Vec<Wanted>,
    },
    Agreement(Box<Agreement>),
    Limit(Box<Limit>),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Wanted {
    pub value: Number,
    pub tolerance: Option<Tolerance>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Report {
    pub passed: usize,
    pub failures: Vec<String>,
    /// How many examples mean nothing in this profile, by reason.
    pub not_run: BTreeMap<String, usize>,
    /// What a pass does not prove.
    pub notes: BTreeSet<String>,
}

impl Report {
    pub fn skip(&mut self, reason: &str) {
        *self.not_run.entry(reason.into()).or_default() += 1;
    }

    /// Checks that fail one after another for one cause, such as a module that does not load, give it once.
    pub fn add<'a>(&mut self, outcomes: impl IntoIterator<Item = (&'a Check, Outcome<usize>)>) {
        let mut last_cause = String::new();
        for (check, outcome) in outcomes {
            match outcome {
                Ok(_) => self.passed += 1,
                Err(cause) if cause == last_cause && cause.contains('\n') => {
                    self.failures.push(format!("{}\n  as above", check.title()));
                }
                Err(cause) => {
                    self.failures.push(format!("{}\n  {cause}", check.title()));
                    last_cause = cause;
                }
            }
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.failures
            .iter()
            .try_for_each(|failure| writeln!(out, "FAILED {failure}"))?;
        self.notes
            .iter()
            .try_for_each(|note| writeln!(out, "note: {note}"))?;
        self.not_run
            .iter()
            .try_for_each(|(reason, count)| writeln!(out, "{count} not run: {reason}"))?;
        write!(
            out,
            "{} passed, {} failed",
            self.passed,
            self.failures.len()
        )
    }
}

impl Task for Check {
    /// How many calls were compared.
    type Outcome = usize;
    const KIND: &'static str = "checks";

    fn title(&self) -> String {
        format!("{}: {}", self.place, self.subject)
    }

    fn run(&self, _: &Device, modules: &[Module]) -> Result<usize> {
        let compared = match &self.test {
            Test::Example {
                grid,
                inputs,
                expected,
            } => self.run_example(*grid, inputs, expected, modules)?,
            Test::Agreement(agreement) => agreement.run(&self.probe, modules)?,
            Test::Limit(limit) => limit.run(&self.probe, modules)?,
        };
        ensure!(
            compared > 0,
            "no drawn arguments were in its domain; name some with `typical` or `tried`"
        );
        Ok(compared)
    }
}

impl Check {
    fn run_example(
        &self,
        grid: Grid,
        inputs: &[u64],
        expected: &[Wanted],
        modules: &[Module],
    ) -> Result<usize> {
        let items = grid.groups * grid.group.iter().product::<u32>() as usize;
        let module = &modules[self.probe.module];
        let results =
            self.probe
                .call_in_grid(module, grid.groups, grid.group, &inputs.repeat(items))?;
        let is_right = |(Wanted { value, tolerance }, &found): (&Wanted, &u64)| {
            matches(value.scalar, found, value.bits, *tolerance)
        };
        for (item, found) in results.chunks(expected.len().max(1)).enumerate() {
            if !expected.iter().zip(found).all(is_right) {
                let who = if items > 1 {
                    format!("work-item {item} ")
                } else {
                    String::new()
                };
                let found = expected
                    .iter()
                    .zip(found)
                    .map(|(each, &found)| show(each.value.scalar, found));
                let wanted = expected
                    .iter()
                    .map(|each| show(each.value.scalar, each.value.bits));
                bail!("{who}gave {}, expected {}", joined(found), joined(wanted));
            }
        }
        Ok(items)
    }
}
