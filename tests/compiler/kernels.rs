//! Each file in `kernels` has a `run:` line with arguments for `clcgen run`, and `want:` lines with what that prints.
//! A fault becomes a test by being saved there.

use std::fs;

use rayon::prelude::*;

use crate::support::switches::is_exhaustive;
use crate::support::{clcgen, llvms, repository};

#[test]
fn each_computes_what_its_source_says() {
    let levels = if is_exhaustive() {
        &["-O2", "-O0 -g", "-O1", "-O3 -g"][..]
    } else {
        &["-O2"]
    };
    let llvms = llvms();
    let mut runs = Vec::new();
    for file in fs::read_dir(repository("tests/compiler/kernels")).unwrap() {
        let path = file.unwrap().path();
        runs.extend(
            llvms
                .iter()
                .flat_map(|llvm| levels.iter().map(move |level| (llvm, level)))
                .map(|way| (path.clone(), way)),
        );
    }
    let failures: Vec<_> = runs
        .par_iter()
        .filter_map(|(path, (llvm, level))| {
            let source = fs::read_to_string(path).unwrap();
            let lines = |start: &str| -> String {
                source
                    .lines()
                    .filter_map(|line| Some(format!("{}\n", line.strip_prefix(start)?)))
                    .collect()
            };
            let mut command = clcgen();
            command
                .arg("run")
                .arg(path)
                .args(["--sm", "80", "--llvm-dir"])
                .arg(llvm.folder());
            let done = command
                .args(level.split(' '))
                .args(lines("// run: ").split_whitespace())
                .output()
                .unwrap();
            let said = String::from_utf8_lossy(&[done.stdout, done.stderr].concat()).into_owned();
            let is_right = done.status.success() && said == lines("// want: ");
            (!is_right).then(|| {
                format!(
                    "{} on LLVM {} {level}: {said}",
                    path.display(),
                    llvm.version
                )
            })
        })
        .collect();
    assert!(
        !runs.is_empty() && failures.is_empty(),
        "{}",
        failures.concat()
    );
}
