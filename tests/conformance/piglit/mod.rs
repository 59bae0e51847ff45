//! Runs piglit's tests of the OpenCL C builtins, from where Debian's `piglit` package installs them or from
//! the folder that CLCGEN_PIGLIT names. A test that cannot be read, linked or launched fails: none is skipped.

mod errata;
mod format;
mod kernels;
mod values;

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use clcgen::device::{self, Module, Range};
use walkdir::WalkDir;

use crate::support::switches::is_exhaustive;
use crate::support::{Compiler, portable, tuned};
use format::{Argument, Passing, Test};

/// How many files are compiled together.
const BATCH: usize = 50;

struct File {
    name: String,
    source: String,
    tests: Vec<Test>,
}

impl File {
    fn new(name: &str, source: String) -> Result<Self> {
        let mut tests = format::parse(&source).with_context(|| name.to_owned())?;
        tests.iter_mut().for_each(errata::correct);
        Ok(Self {
            name: name.into(),
            source,
            tests,
        })
    }

    fn read(path: &Path) -> Result<Self> {
        Self::new(
            &path.file_name().unwrap_or_default().to_string_lossy(),
            fs::read_to_string(path)?,
        )
    }
}

impl Argument {
    /// Where its value number `at` starts. A 3-vector takes the room of four lanes.
    fn offset(&self, at: usize) -> usize {
        (at / self.lanes * self.lanes.next_power_of_two() + at % self.lanes) * self.element.size()
    }

    /// An output with no input starts with every bit wrong, so that a missing store cannot pass.
    fn buffer(&self) -> Vec<u8> {
        let wrong = || {
            self.output
                .iter()
                .flat_map(|output| &output.0)
                .map(|bits| !bits)
                .collect()
        };
        let values: Vec<u64> = self.input.clone().unwrap_or_else(wrong);
        let size = self.element.size();
        let mut bytes = vec![0; self.offset(values.len())];
        for (at, value) in values.iter().enumerate() {
            bytes[self.offset(at)..][..size].copy_from_slice(&value.to_le_bytes()[..size]);
        }
        [self.header(), &bytes].concat()
    }

    fn header(&self) -> &[u8] {
        match &self.passing {
            Passing::Image(header) => header,
            _ => &[],
        }
    }

    fn check(&self, bytes: &[u8]) -> Result<()> {
        let bytes = &bytes[self.header().len()..];
        let Some((values, tolerance)) = &self.output else {
            return Ok(());
        };
        for (at, &expected) in values.iter().enumerate() {
            let got = bytes[self.offset(at)..][..self.element.size()].iter();
            let got = got.rfold(0, |word, &byte| word << 8 | u64::from(byte));
            let show = |bits| self.element.show(bits);
            let accepted = self.element.accepts(got, expected, *tolerance);
            ensure!(
                accepted,
                "value {at} is {}, not {} ({tolerance:?})",
                show(got),
                show(expected)
            );
        }
        Ok(())
    }
}

fn launch(module: &Module, file: usize, test: &Test) -> Result<()> {
    let mut buffers: Vec<Vec<u8>> = test.arguments.iter().map(Argument::buffer).collect();
    let mut arguments: Vec<_> = (test.arguments.iter().zip(&mut buffers))
        .map(|(argument, bytes)| match argument.passing {
            Passing::Value => device::Argument::Value(bytes),
            Passing::Buffer | Passing::Image(_) => device::Argument::Buffer(bytes),
            Passing::Local => device::Argument::Local(bytes.len() as u32),
        })
        .collect();
    let range = Range::plain(
        std::array::from_fn(|axis| test.items[axis] / test.group[axis]),
        test.group,
    );
    module.launch(&kernels::name(&test.kernel, file), range, &mut arguments)?;
    let mut results = test.arguments.iter().zip(&buffers).enumerate();
    results.try_for_each(|(at, (argument, bytes))| {
        argument
            .check(bytes)
            .with_context(|| format!("argument {at}"))
    })
}

/// A line for each test that fails, and for each file that does not build.
fn failures(compiler: &Compiler, files: &[File]) -> Vec<String> {
    let sources: Vec<&str> = files.iter().map(|file| file.source.as_str()).collect();
    match (kernels::load(compiler, &sources), files) {
        (Ok(module), _) => {
            let tests = files
                .iter()
                .enumerate()
                .flat_map(|(at, file)| file.tests.iter().map(move |test| (at, test)));
            let failure = |(at, test): (usize, &Test)| {
                launch(&module, at, test)
                    .err()
                    .map(|error| format!("{}: {}: {error:#}", files[at].name, test.name))
            };
            tests.filter_map(failure).collect()
        }
        (Err(error), [file]) => vec![format!(
            "{}: all {} tests: {error:#}",
            file.name,
            file.tests.len()
        )],
        (Err(_), _) => files
            .chunks(files.len().div_ceil(2))
            .flat_map(|half| failures(compiler, half))
            .collect(),
    }
}

fn passes(folder: &str, least: usize) {
    passes_some(folder, &[""], least);
}

/// Runs every test under the folder whose file's name has one of these starts. Debian 12's package has `least` there,
/// so fewer means that some were lost.
fn passes_some(folder: &str, starts: &[&str], least: usize) {
    let installed = || format!("/usr/lib/{}-linux-gnu/piglit", env::consts::ARCH).into();
    let folder = env::var_os("CLCGEN_PIGLIT")
        .map_or_else(installed, PathBuf::from)
        .join(folder);
    assert!(
        folder.is_dir(),
        "{} is missing: `apt-get install piglit`, or set CLCGEN_PIGLIT",
        folder.display()
    );
    let paths = WalkDir::new(&folder)
        .sort_by_file_name()
        .into_iter()
        .map(|entry| entry.unwrap().into_path());
    let paths = paths.filter(|path| path.extension().is_some_and(|end| end == "cl"));
    let paths = paths.filter(|path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        starts.iter().any(|start| name.starts_with(start))
    });
    let files: Vec<File> = paths.map(|path| File::read(&path).unwrap()).collect();
    let count: usize = files.iter().map(|file| file.tests.len()).sum();
    assert!(
        count >= least,
        "{} has only {count} tests",
        folder.display()
    );
    for compiler in [tuned(90)]
        .into_iter()
        .chain(is_exhaustive().then(portable))
        .map(Compiler::new)
    {
        let failed: Vec<String> = files
            .chunks(BATCH)
            .flat_map(|batch| failures(&compiler, batch))
            .collect();
        assert!(
            failed.is_empty(),
            "{compiler}, of {count} tests:\n{}",
            failed.join("\n")
        );
        println!("{compiler}: {count} passed in {}", folder.display());
    }
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn integer() {
    passes("generated_tests/cl/builtin/int", 746);
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn math() {
    passes("generated_tests/cl/builtin/math", 410);
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn common() {
    passes("generated_tests/cl/builtin/common", 61);
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn relational() {
    passes("generated_tests/cl/builtin/relational", 70);
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn shuffles() {
    passes("generated_tests/cl/builtin/misc", 352);
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn vector_loads() {
    passes("generated_tests/cl/vload", 528);
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn vector_stores() {
    passes("generated_tests/cl/vstore", 462);
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn atomics_conversions_and_ilogb() {
    passes("tests/cl/program/execute/builtin", 412);
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn images() {
    passes_some("tests/cl/program/execute", &["image-", "sampler"], 10);
}

#[test]
fn each_kind_of_fault_fails() {
    let header = "/*! [config]\nkernel_name: k\n[test]\narg_out: 0 buffer int3[1] 2 2 2\narg_in: 1 int -2\n!*/";
    let cases = [
        ("out[0] = abs(x); out[1] = out[2] = 2;", None),
        (
            "out[0] = x; out[1] = out[2] = 2;",
            Some("value 0 is -2, not 2"),
        ),
        ("out[0] = out[1] = 2;", Some("value 2 is -3, not 2")),
        (
            "out[0] = out[1] = out[2] = out[4] = 2;",
            Some("out-of-bounds write"),
        ),
        ("int missing(void); out[0] = missing();", Some("unresolved")),
    ];
    let file = |body| {
        File::new(
            body,
            format!("{header} kernel void k(global int *out, int x) {{ {body} }}"),
        )
        .unwrap()
    };
    let failed = failures(
        &Compiler::new(tuned(90)),
        &cases.map(|(body, _)| file(body)),
    );
    assert_eq!(failed.len(), cases.len() - 1, "{failed:#?}");
    for (line, (body, reason)) in failed.iter().zip(&cases[1..]) {
        assert!(
            line.starts_with(body) && line.contains(reason.unwrap()),
            "{line}"
        );
    }
    assert!(
        File::new(
            "offset",
            header.replace("[test]", "[test]\nglobal_offset: 1 0 0")
        )
        .is_err()
    );
}
