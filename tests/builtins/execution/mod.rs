//! The builtins whose results depend on the launch, on other work-items or on the order of memory accesses.

mod atomics;
mod code;
mod collectives;
mod copies;
mod launch;
mod memory_order;
mod printing;
mod reference;

use std::collections::HashMap;
use std::fs;

use clcgen::base::profile::Profile;
use clcgen::device::Module;
use clcgen::emit;
use clcgen::tools::Llvm;
use clcgen::tools::process::run_text;

use crate::support::{Compiler, library};

const PRELUDE: &str = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n";

fn loaded(profile: &Profile, source: &str) -> Module {
    Compiler {
        standard: "CL3.0",
        ..Compiler::new(profile.clone())
    }
    .load(&(emit::header(&library(profile, &[])) + source))
    .unwrap()
}

/// Runs a kernel on buffers of words, and leaves its results in them.
fn run(module: &Module, kernel: &str, groups: u32, shape: [u32; 3], buffers: &mut [&mut [u64]]) {
    let mut bytes: Vec<Vec<u8>> = buffers
        .iter()
        .map(|words| words.iter().flat_map(|word| word.to_le_bytes()).collect())
        .collect();
    let mut views: Vec<&mut [u8]> = bytes.iter_mut().map(Vec::as_mut_slice).collect();
    crate::support::launch(module, kernel, [groups, 1, 1], shape, &mut views)
        .unwrap_or_else(|error| panic!("{kernel} in {shape:?}: {error:#}"));
    buffers
        .iter_mut()
        .zip(&bytes)
        .for_each(|(buffer, bytes)| buffer.copy_from_slice(&words(bytes)));
}

fn words(bytes: &[u8]) -> Vec<u64> {
    bytes
        .as_chunks()
        .0
        .iter()
        .map(|word| u64::from_le_bytes(*word))
        .collect()
}

/// What clang makes of OpenCL C with these builtins, as a user would compile it.
fn ptx(llvm: &Llvm, profile: &Profile, only: &[&str], source: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("library.bc");
    let library = library(profile, only);
    fs::write(&path, llvm.bitcode(&library).unwrap()).unwrap();
    let mut clang = llvm.clang(profile, "CL3.0", Some(path.as_path())).unwrap();
    run_text(
        clang.args(["-O2", "-S", "-fverbose-asm", "-o", "-", "-"]),
        format!("{}{PRELUDE}{source}", emit::header(&library)).as_bytes(),
    )
    .unwrap()
}

/// The opcodes in each function of some PTX, without the traffic of its parameters.
fn opcodes(ptx: &str) -> HashMap<&str, Vec<&str>> {
    let functions = ptx.split("// -- Begin function ").skip(1).map(|text| {
        let statements = text
            .lines()
            .filter(|line| line.starts_with('\t') && line.contains(';'));
        let opcodes = statements.filter_map(|line| {
            line.split([' ', '\t', ';'])
                .find(|word| !word.is_empty() && !word.starts_with('@'))
        });
        (
            text.lines().next().unwrap(),
            opcodes
                .filter(|word| !word.starts_with('.') && !word.contains(".param"))
                .collect(),
        )
    });
    functions.collect()
}
