//! Compiles a builtin for the host in each way that can change its results.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::{Context, Result};
use clcgen::internals::expand::OverloadId;
use clcgen::internals::harness::host::{Host, Module, Options};
use clcgen::internals::harness::probe::{Buffer, Probe, Runner};
use clcgen::internals::library::Library;
use clcgen::internals::lower::Program;
use clcgen::internals::profile::Profile;
use clcgen::internals::toolchain::Llvm;
use clcgen::internals::toolchain::process::run_text;
use rayon::prelude::*;
use regex::Regex;

use crate::format::Format;
use crate::inputs::Columns;
use crate::subject::Subject;

/// The width that all 2^32 floats go through, since a call for each would take longer than the function.
const WIDE: usize = 8;

/// What a pointer points at before the call, which no result is likely to be.
const UNWRITTEN: u32 = 0x1234;

struct Setting {
    label: &'static str,
    sm: u32,
    portable: bool,
    ftz: bool,
    /// Whether the kernel flushes subnormals.
    flush: bool,
}

const TUNED: Setting = Setting { label: "sm_90", sm: 90, portable: false, ftz: false, flush: false };

/// Those that flush come last.
const SETTINGS: [Setting; 5] = [
    TUNED,
    Setting { label: "sm_50", sm: 50, ..TUNED },
    Setting { label: "--portable", sm: 50, portable: true, ..TUNED },
    Setting { label: "--ftz", ftz: true, flush: true, ..TUNED },
    Setting { label: "flushing kernel", flush: true, ..TUNED },
];

pub struct Build {
    pub label: String,
    pub flushes: bool,
    /// Whether it is the default library in a kernel that keeps subnormals.
    pub tuned: bool,
    module: Arc<Module>,
    probe: Probe,
}

/// For each subject, a build for each setting that gives it different code. They share modules, which compile quicker.
pub fn all(program: &Program, subjects: &[&Subject], every_float: bool) -> Result<Vec<Vec<Build>>> {
    let host = Host::new(Llvm::find(None, None)?, Some("tests/recorded".into()))?;
    let (mut seen, mut jobs) = (HashSet::new(), Vec::new());
    for setting in &SETTINGS {
        let mut profile = Profile::default();
        (profile.sm, profile.portable, profile.ftz) = (setting.sm, setting.portable, setting.ftz);
        let (library, mut members) = (host.library(program, &profile)?, Vec::new());
        for (at, subject) in subjects.iter().enumerate() {
            let lanes =
                if every_float && subject.is_enumerable() && subject.format == Format::F32 { WIDE as u8 } else { 1 };
            let form = program.catalog.form(subject.instance, lanes).context("a math builtin has vector forms")?;
            let text = host.probed(&library, &[form])?.0;
            let code: String = text.lines().filter(|line| !line.starts_with(';')).collect();
            // A kernel flushes only floats, where the host's mode would flush doubles too.
            if seen.insert((code, setting.flush && subject.format != Format::F64)) {
                members.push((at, form));
            }
        }
        jobs.push((setting, library, members));
    }
    let compiled = jobs.par_iter().map(|(setting, library, members)| compile(&host, setting, library, members));
    let mut builds: Vec<Vec<Build>> = subjects.iter().map(|_| Vec::new()).collect();
    for (at, build) in compiled.collect::<Result<Vec<_>>>()?.into_iter().flatten() {
        builds[at].push(build);
    }
    Ok(builds)
}

/// The position of a subject, and the entry point that stands for it.
type Member = (usize, OverloadId);

fn compile(host: &Host, setting: &Setting, library: &Library<'_>, members: &[Member]) -> Result<Vec<(usize, Build)>> {
    let (mut builds, mut members) = (Vec::new(), members.to_vec());
    for fuse in [false, true] {
        if members.is_empty() {
            break;
        }
        let (text, probes) = host.probed(library, &members.iter().map(|member| member.1).collect::<Vec<_>>())?;
        let module = Arc::new(host.load(&text, Options { optimise: true, fuse, flush: setting.flush })?);
        let fusable = if fuse { HashSet::new() } else { fusable(host, &text)? };
        for (member, probe) in std::mem::take(&mut members).into_iter().zip(probes) {
            members.extend(fusable.contains(&probe.symbol).then_some(member));
            let label = format!("{}{}", setting.label, if fuse { ", fused" } else { "" });
            let (flushes, tuned) = (setting.flush, !setting.flush && !setting.portable);
            builds.push((member.0, Build { label, flushes, tuned, module: module.clone(), probe }));
        }
    }
    Ok(builds)
}

/// The functions in which, or in whose callees, a product feeds a sum once the code is inlined.
fn fusable(host: &Host, text: &str) -> Result<HashSet<String>> {
    let optimised = run_text(host.llvm.tool("opt")?.args(["-passes=default<O1>", "-S"]), text.as_bytes())?;
    let definition = Regex::new(r"(?ms)^define [^@]*@([\w.]+)(.*?)^\}")?;
    let operation = Regex::new(r"(%[\w.]+) = (fmul|fneg|fadd|fsub|shufflevector|extractelement) (.*)")?;
    let fuses = |body: &str| {
        let mut products = HashSet::new();
        operation.captures_iter(body).any(|found| {
            let (_, [result, opcode, operands]) = found.extract();
            let takes_product = operands.split([' ', ',']).any(|word| products.contains(word));
            if opcode == "fmul" || takes_product {
                products.insert(result);
            }
            takes_product && ["fadd", "fsub"].contains(&opcode)
        })
    };
    let functions: Vec<[&str; 2]> = definition.captures_iter(&optimised).map(|found| found.extract().1).collect();
    let mut pending: Vec<&str> = functions.iter().filter(|[_, body]| fuses(body)).map(|[name, _]| *name).collect();
    let mut found = HashSet::new();
    while let Some(name) = pending.pop() {
        if found.insert(name.to_owned()) {
            let call = format!("@{name}(");
            pending.extend(functions.iter().filter(|[_, body]| body.contains(&call)).map(|[caller, _]| *caller));
        }
    }
    Ok(found)
}

impl Build {
    pub fn run(&self, inputs: &Columns) -> Columns {
        let (calls, lanes) = (inputs[0].len(), usize::from(self.probe.inputs.fields[0].lanes));
        let (given, taken) = (self.probe.inputs.fields.len(), self.probe.outputs.fields.len());
        // The lanes of a vector form are consecutive calls.
        let place = |fields: usize, field: usize, call: usize| (call / lanes * fields + field) * lanes + call % lanes;
        let mut rows = vec![UNWRITTEN.into(); calls.next_multiple_of(lanes) * given];
        for (at, column) in inputs.iter().enumerate() {
            column.iter().enumerate().for_each(|(call, &word)| rows[place(given, at, call)] = word);
        }
        let rows = self.expect(self.module.call(&self.probe, &rows));
        (0..taken).map(|at| (0..calls).map(|call| rows[place(taken, at, call)]).collect()).collect()
    }

    /// The same, more quickly, for the vector form of a function whose argument and results are all 32-bit.
    pub fn run_wide(&self, inputs: &[u32]) -> Vec<Vec<u32>> {
        let (given, taken) = (self.probe.inputs.fields.len(), self.probe.outputs.fields.len());
        let vectors = inputs.as_chunks::<WIDE>().0;
        let (mut rows, mut results) = (Buffer::new(4 * given * inputs.len()), Buffer::new(4 * taken * inputs.len()));
        for (row, vector) in fields(&mut rows).chunks_exact_mut(given).zip(vectors) {
            row[0] = vector.map(u32::to_ne_bytes);
            row[1..].fill([UNWRITTEN.to_ne_bytes(); WIDE]);
        }
        self.expect(self.module.run(&self.probe, vectors.len(), [1; 3], results.bytes(), rows.bytes()));
        let results = fields(&mut results);
        let column = |at: usize| results.chunks_exact(taken).map(|row| row[at].map(u32::from_ne_bytes)).collect();
        (0..taken).map(column).map(Vec::into_flattened).collect()
    }

    fn expect<T>(&self, outcome: Result<T>) -> T {
        outcome.unwrap_or_else(|error| panic!("{} ({}): {error:#}", self.probe.symbol, self.label))
    }
}

/// A buffer as the vectors that it holds.
fn fields(buffer: &mut Buffer) -> &mut [[[u8; 4]; WIDE]] {
    buffer.bytes().as_chunks_mut().0.as_chunks_mut().0
}
