//! Joins the kernels of many test files into one program, since compiling costs far more than running.

use std::sync::LazyLock;

use anyhow::{Result, ensure};
use clcgen::device::Module;
use clcgen::tools::process::run_text;
use regex::Regex;

use crate::support::{Compiler, LLVM};

const SEPARATOR: &str = "PIGLIT_NEXT_FILE";

/// What a kernel is called in the joined program.
pub fn name(kernel: &str, file: usize) -> String {
    format!("{kernel}_in_{file}")
}

pub fn load(compiler: &Compiler, sources: &[&str]) -> Result<Module> {
    // Some tests pass pointers of the wrong type, which older compilers only warned of.
    let compiler = compiler
        .clone()
        .with("-w")
        .with("-Wno-incompatible-pointer-types");
    // Macros define many of the kernels.
    let joined: String = sources
        .iter()
        .flat_map(|source| ["\n", SEPARATOR, "\n", source])
        .collect();
    let expanded = run_text(
        LLVM.clang(&compiler.profile, compiler.standard, None)?
            .args(["-E", "-P", "-"]),
        joined.as_bytes(),
    )?;
    let files: Vec<String> = expanded
        .split(SEPARATOR)
        .skip(1)
        .enumerate()
        .map(renamed)
        .collect();
    ensure!(
        files.len() == sources.len(),
        "the preprocessor dropped a file"
    );
    compiler.load(&files.concat())
}

fn renamed((file, source): (usize, &str)) -> String {
    static KERNEL: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"kernel\s+void\s+(\w+)").unwrap());
    KERNEL
        .replace_all(source, format!("kernel void {}", name("${1}", file)))
        .into_owned()
}
