//! `clcgen compile` on `corpus.cl`, in each language mode and with each kind of option. What it gives is run.

use anyhow::{Result, ensure};
use clcgen::tools::Llvm;
use rayon::prelude::*;
use regex::Regex;

use crate::support::switches::is_exhaustive;
use crate::support::{DEVICE, Folder, PTXAS, launch, llvms};

const CORPUS: &str = include_str!("corpus.cl");
/// Each with how many of the kernels it has.
const STANDARDS: [(&str, usize); 6] = [
    ("CL1.1", 14),
    ("CL1.2", 15),
    ("CL2.0", 18),
    ("CL3.0", 17),
    ("CLC++", 18),
    ("CLC++2021", 18),
];
const OPTIONS: [&str; 9] = [
    "-O0",
    "-O2 -g",
    "-O1",
    "-O0 -g",
    "-O3",
    "-Os -gline-tables-only",
    "-O2",
    "-Oz",
    "-O0 -gline-tables-only",
];

fn words(text: &str) -> Vec<i32> {
    text.split_whitespace()
        .map(|word| word.parse().unwrap())
        .collect()
}

/// Gives how many kernels there were.
fn run_all(llvm: &Llvm, options: &str) -> Result<usize> {
    let folder = Folder::new();
    folder.write("corpus.cl", CORPUS);
    let mut command = folder.command(&format!("compile corpus.cl -Werror {options} --llvm-dir"));
    let done = command.arg(llvm.folder()).output()?;
    ensure!(
        done.status.success() && done.stderr.is_empty(),
        "{}",
        String::from_utf8_lossy(&done.stderr)
    );
    let ptx = folder.read("corpus.ptx");
    PTXAS.assemble(&ptx, &[])?;
    ensure!(
        ptx.contains(".reqntid 4, 1, 1"),
        "the group's size is not required"
    );
    ensure!(
        ptx.contains(".file") == options.contains("-g"),
        "the line table is wrong"
    );

    let module = DEVICE.load(&ptx)?;
    let case = Regex::new(r#"// (\d+): ([-\d ]+) => ([-\d ]+)("[^"]*"|)\n.*kernel void (\w+)"#)?;
    let mut count = 0;
    for [items, before, after, printed, name] in
        case.captures_iter(CORPUS).map(|found| found.extract().1)
    {
        if ptx.contains(&format!(".entry {name}(")) {
            let mut bytes: Vec<_> = words(before).into_iter().map(i32::to_le_bytes).collect();
            let said = launch(
                &module,
                name,
                [1; 3],
                [items.parse()?, 1, 1],
                &mut [bytes.as_flattened_mut()],
            )?;
            let found: Vec<_> = bytes.into_iter().map(i32::from_le_bytes).collect();
            ensure!(
                found == words(after) && said == printed.trim_matches('"'),
                "{name} gave {found:?} {said:?}"
            );
            count += 1;
        }
    }
    Ok(count)
}

/// The quick form gives each LLVM every mode, and rotates the options.
#[test]
fn every_kernel_does_what_its_source_says() {
    let llvms = llvms();
    let mut cells = Vec::new();
    for (row, (llvm, standard)) in llvms
        .iter()
        .flat_map(|llvm| STANDARDS.map(|each| (llvm, each)))
        .enumerate()
    {
        let options = OPTIONS
            .iter()
            .enumerate()
            .filter(|(at, _)| is_exhaustive() || *at == row % OPTIONS.len());
        cells.extend(options.map(|(at, options)| {
            (
                llvm,
                standard,
                format!("--sm {} {options}", [50, 80][(row / 2 + at) % 2]),
            )
        }));
    }
    let failure = |(llvm, (standard, kernels), options): &(&Llvm, (&str, usize), String)| {
        let options = format!("--std {standard} {options}");
        let outcome = run_all(llvm, &options).map_err(|error| format!("{error:#}"));
        (outcome != Ok(*kernels)).then(|| format!("LLVM {} {options}: {outcome:?}", llvm.version))
    };
    let failures: Vec<_> = cells.par_iter().filter_map(failure).collect();
    assert!(
        failures.is_empty(),
        "{} of {} failed:\n{}",
        failures.len(),
        cells.len(),
        failures.join("\n")
    );
}
