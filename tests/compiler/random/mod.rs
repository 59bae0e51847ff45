//! Random valid kernels. Each must give on the simulated device what the same source gives when compiled for the host.
//! Comparing LLVMs with each other could not find a fault that they share.
//!
//! `CLCGEN_RANDOM=FIRST..END` chooses the programs, as `scripts/test-random` does. Each has [`KERNELS`] kernels, and its own options.

mod expressions;
mod kernel;
mod types;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clcgen::compiler::{Builtins, Form, Recipe, Source};
use clcgen::device::{Argument, Range};
use clcgen::tools::Llvm;
use clcgen::tools::process::run;
use rayon::prelude::*;

use crate::support::{DEVICE, LLVM, PTXAS, llvms, tuned};
use kernel::{INPUT, Kernel, RESULT, RESULTS};

const KERNELS: u64 = 25;
const PRELUDE: &str =
    "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n#pragma OPENCL FP_CONTRACT OFF\n";

/// Memory with the alignment of the widest vector.
#[repr(align(128))]
struct Aligned<const N: usize>([u8; N]);

type Results = [u8; RESULT * RESULTS];

fn write_files(kernels: &[Kernel], folder: &Path) -> Result<[PathBuf; 2]> {
    fs::create_dir_all(folder)?;
    let paths = ["a.cl", "b.cl"].map(|name| folder.join(name));
    for (at, path) in paths.iter().enumerate() {
        let parts = kernels.iter().map(|kernel| kernel.files[at].as_str());
        fs::write(path, [PRELUDE].into_iter().chain(parts).collect::<String>())?;
    }
    Ok(paths)
}

/// Unoptimised, so that the oracle shares no pass with the program under test.
fn on_host(kernels: &[Kernel], folder: &Path) -> Result<Vec<Results>> {
    let library = folder.join("host.so");
    let mut clang = LLVM.tool("clang")?;
    clang
        .args("-x cl -cl-std=CL3.0 -O0 -w -shared -fPIC -o".split(' '))
        .arg(&library);
    run(clang.args(write_files(kernels, folder)?), &[])?;
    // SAFETY: it has no initialisers, and each function has this type and stays within its buffers.
    let library = unsafe { libloading::Library::new(library.as_os_str()) }?;
    let each = |kernel: &Kernel| unsafe {
        let function = library
            .get::<unsafe extern "C" fn(*mut u8, *mut u8)>(format!("host_{}", kernel.seed))?;
        let mut results = Aligned([0; _]);
        let mut inputs = Aligned::<{ 5 * INPUT }>(kernel.inputs[..].try_into()?);
        function(results.0.as_mut_ptr(), inputs.0.as_mut_ptr());
        Ok(results.0)
    };
    kernels.iter().map(each).collect()
}

/// How a program is compiled, which follows from its number.
struct Way<'a> {
    llvm: &'a Llvm,
    number: u64,
}

impl Way<'_> {
    fn sm(&self) -> u32 {
        [50, 80, 75, if self.llvm.version < 20 { 86 } else { 120 }][self.number as usize % 4]
    }

    fn level(&self) -> &'static str {
        ["-O2", "-O3", "-O2", "-O1", "-O2", "-Os", "-O0"][self.number as usize % 7]
    }

    fn goes_through_bitcode(&self) -> bool {
        self.number % 5 == 1
    }

    fn ptx(&self, files: [PathBuf; 2]) -> Result<String> {
        let mut profile = tuned(self.sm());
        profile.llvm = self.llvm.version;
        let recipe = |files: &[PathBuf]| {
            let sources = files.iter().cloned().map(Source::File).collect();
            Recipe::new(self.llvm, &profile, sources, Builtins::Bitcode(Vec::new()))
                .with_flags(&format!("{} -w", self.level()))
        };
        if !self.goes_through_bitcode() {
            return recipe(&files)?.ptx();
        }
        let bitcode = files[0].with_extension("bc");
        fs::write(&bitcode, recipe(&files)?.make(Form::Bitcode)?.bytes)?;
        recipe(&[bitcode])?.ptx()
    }

    /// What is wrong with each kernel that is.
    fn failures(&self, kernels: &[Kernel], wanted: &[Results], folder: &Path) -> Vec<String> {
        let load = || {
            let ptx = self.ptx(write_files(kernels, folder)?)?;
            // ptxas takes longer than all the rest.
            if self.number.is_multiple_of(9) {
                PTXAS.assemble(&ptx, &["-O0"])?;
            }
            DEVICE.load(&ptx)
        };
        let module = load();
        if module.is_err() && kernels.len() > 1 {
            let halves = kernels
                .chunks(kernels.len().div_ceil(2))
                .zip(wanted.chunks(kernels.len().div_ceil(2)));
            return halves
                .flat_map(|(kernels, wanted)| self.failures(kernels, wanted, folder))
                .collect();
        }
        let check = |kernel: &Kernel, wanted: &Results| {
            let module = module
                .as_ref()
                .map_err(|error| anyhow::anyhow!("{error:#}"))?;
            let mut found: Results = [0; _];
            let (pointed, values) = kernel.inputs.split_at(2 * INPUT);
            let mut arguments = vec![Argument::Buffer(&mut found)];
            arguments.extend(pointed.chunks(INPUT).map(Argument::Input));
            arguments.extend(
                values
                    .chunks(INPUT)
                    .zip(kernel.sizes)
                    .map(|(bytes, size)| Argument::Value(&bytes[..size])),
            );
            module.launch(
                &format!("k_{}", kernel.seed),
                Range::plain([1; 3], [1; 3]),
                &mut arguments,
            )?;
            for (at, (found, wanted)) in found.chunks(RESULT).zip(wanted.chunks(RESULT)).enumerate()
            {
                let first = found
                    .iter()
                    .zip(wanted)
                    .position(|(found, wanted)| found != wanted)
                    .unwrap_or(0)
                    / 8
                    * 8;
                let [shown, right] = [found, wanted].map(|bytes| &bytes[first..][..8]);
                ensure!(
                    found == wanted,
                    "results + {} has {shown:02x?} for {right:02x?}",
                    at * RESULT + first
                );
            }
            Ok(())
        };
        let describe = |(kernel, wanted): (&Kernel, &Results)| {
            let error = check(kernel, wanted).err()?;
            let kept =
                Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("random/{}", kernel.seed));
            write_files(std::slice::from_ref(kernel), &kept).unwrap();
            let (llvm, sm, level) = (self.llvm.version, self.sm(), self.level());
            Some(format!(
                "{}, --llvm {llvm} --sm {sm} {level}: {error:#}",
                kept.display()
            ))
        };
        kernels.iter().zip(wanted).filter_map(describe).collect()
    }
}

fn failures_of_program(number: u64, llvms: &[Llvm]) -> Result<Vec<String>> {
    let table = if number % 3 == 1 {
        "constant"
    } else {
        "global"
    };
    let kernels: Vec<_> = (0..KERNELS)
        .map(|at| Kernel::new(number * KERNELS + at, table))
        .collect();
    let folder = tempfile::tempdir()?;
    let wanted = on_host(&kernels, folder.path())
        .with_context(|| format!("program {number} fails on the host"))?;
    let ways = llvms.iter().map(|llvm| Way { llvm, number });
    Ok(ways
        .flat_map(|way| way.failures(&kernels, &wanted, folder.path()))
        .collect())
}

#[test]
fn each_gives_what_it_gives_on_the_host() {
    let chosen = std::env::var("CLCGEN_RANDOM").unwrap_or("0..2".into());
    let (first, end) = chosen
        .split_once("..")
        .expect("CLCGEN_RANDOM is FIRST..END");
    let numbers = first.parse::<u64>().unwrap()..end.parse().unwrap();
    let llvms = llvms();
    let count = numbers.clone().count() as u64 * KERNELS;
    let each = |number| {
        let failures = failures_of_program(number, &llvms).unwrap();
        failures.iter().for_each(|failure| eprintln!("{failure}"));
        failures.len()
    };
    let failed: usize = numbers.into_par_iter().map(each).sum();
    eprintln!(
        "{count} kernels ran on each of {} LLVMs, and {failed} runs failed",
        llvms.len()
    );
    assert!(count > 0 && failed == 0);
}
