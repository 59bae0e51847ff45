//! Runs the checks on a GPU, at once or from a folder that was prepared on another machine.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use indexmap::IndexMap;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::check::{Check, Report};
use super::plan::{Plan, Target, Unit};
use super::probe::{Probe, Runner};
use super::{progress, verify};
use crate::abi::Routine;
use crate::emit::{self, Dialect, Files};
use crate::lower::{Implementation, Kind};
use crate::output::{Edits, Tree};
use crate::profile::Profile;
use crate::toolchain::Llvm;
use crate::toolchain::cuda::{Gpu, Module};

const CHECKS: &str = "checks.json";

/// Any GPU that the profile suits.
pub struct Device;

impl Target for Device {
    fn can_run(&self, implementation: &Implementation, profile: &Profile) -> bool {
        implementation.kind == Kind::Generic || implementation.when.contains(profile)
    }

    fn limitation(&self) -> &'static str {
        "code for another GPU or LLVM"
    }
}

/// PTX and expected values: all that a run needs.
#[derive(Serialize, Deserialize)]
pub struct Prepared {
    /// Of the clcgen that prepared it.
    version: String,
    sm: u32,
    skipped: Report,
    /// The checks in each PTX file.
    checks: IndexMap<String, Vec<Check>>,
    #[serde(skip)]
    files: Files,
}

impl Runner for Module {
    fn run(&self, probe: &Probe, groups: usize, shape: [u32; 3], output: &mut [u8], input: &mut [u8]) -> Result<()> {
        self.launch(&probe.kernel_name(), [groups.try_into()?, 1, 1], shape, &mut [output, input])
    }
}

/// One module with a kernel for each check of these units, whose symbols must not clash.
pub fn ptx(units: &[Unit<'_>], llvm: &Llvm) -> Result<String> {
    let first = units.first().context("there is nothing to compile")?;
    let kernels = units
        .iter()
        .flat_map(|unit| &unit.checks)
        .flat_map(Check::probes)
        .map(|probe| -> Routine<'_> { probe.kernel() });
    let routines = units.iter().flat_map(Unit::routines).chain(kernels);
    let routines: IndexMap<_, _> = routines.map(|routine| (routine.signature.symbol.clone(), routine)).collect();
    let library = &first.library;
    let text = emit::module(library, Dialect::of(&library.profile), &routines.into_values().collect::<Vec<_>>());
    verify::compile(&text, library, llvm)
        .with_context(|| format!("cannot compile the checks of {}", first.checks[0].place))
}

impl Prepared {
    pub fn new(plan: Plan<'_>, sm: u32, llvm: &Llvm) -> Result<Self> {
        let bar = progress(plan.units.len());
        let texts: Result<Vec<_>> = plan
            .units
            .par_iter()
            .with_max_len(1)
            .map(|unit| ptx(std::slice::from_ref(unit), llvm).inspect(|_| bar.inc(1)))
            .collect();
        bar.finish_and_clear();
        let names = || (0..).map(|number| format!("{number:04}.ptx"));
        Ok(Self {
            version: env!("CARGO_PKG_VERSION").into(),
            sm,
            skipped: plan.skipped,
            files: names().zip(texts?).collect(),
            checks: names().zip(plan.units.into_iter().map(|unit| unit.checks)).collect(),
        })
    }

    pub fn count(&self) -> usize {
        self.checks.values().map(Vec::len).sum()
    }

    pub fn write(&self, folder: &Path) -> Result<()> {
        let mut files = self.files.clone();
        files.insert(CHECKS.into(), serde_json::to_string(self)?);
        Tree { files, options: None }.write(folder, Edits::Overwrite).map(drop)
    }

    pub fn read(folder: &Path) -> Result<Self> {
        let read = |name: &str| {
            fs::read_to_string(folder.join(name))
                .with_context(|| format!("cannot read {}", folder.join(name).display()))
        };
        let again =
            || format!("{} was not prepared by this version; run `clcgen test --prepare` again", folder.display());
        let mut prepared: Self = serde_json::from_str(&read(CHECKS)?).with_context(again)?;
        ensure!(prepared.version == env!("CARGO_PKG_VERSION"), again());
        prepared.files = prepared.checks.keys().map(|name| Ok((name.clone(), read(name)?))).collect::<Result<_>>()?;
        Ok(prepared)
    }

    pub fn run(&self, gpu: &Gpu) -> Result<Report> {
        ensure!(
            gpu.sm >= self.sm,
            "these checks are for sm_{}, and the {} is sm_{}; use --sm {2}",
            self.sm,
            gpu.name,
            gpu.sm
        );
        let bar = progress(self.count());
        let run = |(name, checks): (&String, &Vec<Check>)| {
            bar.inc(checks.len() as u64);
            Report::of(checks, gpu.load(&self.files[name]))
        };
        let report = self.checks.iter().map(run).fold(self.skipped.clone(), Report::merge);
        bar.finish_and_clear();
        Ok(report)
    }
}
