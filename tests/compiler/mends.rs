//! Each mend has `mends/NAME.ll`, and `NAME.after.ll` as the usual LLVM prints the result. `NAME.refused.ll` is a module
//! that it must refuse, with the words of the error on its first line.

use std::fs;

use clcgen::compiler::mends::{self, FAULTS, Fault, Mend, Remedy, Tool};
use clcgen::llvm::{Context, Module};

use crate::support::{LLVM, assert_has, assert_recorded, llvms, repository};

const LAYOUT: &str = "e-i64:64-i128:128-v16:16-v32:32-n16:32:64";

fn path(mend: &Mend, kind: &str) -> String {
    format!("tests/compiler/mends/{}{kind}.ll", mend.name)
}

fn read<'c>(context: &'c Context, text: &str) -> Module<'c> {
    let text = format!("target datalayout = \"{LAYOUT}\"\n{text}");
    context.parse(text.as_bytes()).unwrap()
}

fn printed(module: Module<'_>) -> String {
    module
        .verify()
        .unwrap_or_else(|error| panic!("{error}\n{module}"));
    let text = module.to_string();
    let is_noise = |line: &&str| {
        [";", "source_filename", "target "]
            .iter()
            .any(|start| line.starts_with(start))
    };
    let lines: Vec<_> = text.lines().filter(|line| !is_noise(line)).collect();
    format!("{}\n", lines.join("\n").trim())
}

#[test]
fn each_gives_its_recorded_result_and_changes_nothing_the_second_time() {
    for (llvm, fault) in llvms()
        .iter()
        .flat_map(|llvm| FAULTS.iter().map(move |fault| (llvm, fault)))
    {
        let Some(mend) = fault.mend() else { continue };
        let is_spared =
            matches!(&fault.tool, Tool::Llvm(versions) if !versions.contains(&llvm.version));
        if is_spared && llvm.version != LLVM.version {
            continue;
        }
        let place = format!("{} on LLVM {}", mend.name, llvm.version);
        let context = Context::new(llvm).unwrap();
        let module = read(
            &context,
            &fs::read_to_string(repository(&path(mend, ""))).expect(&place),
        );
        let before = printed(module);
        (mend.apply)(module).expect(&place);
        let after = printed(module);
        assert_eq!(
            before == after,
            matches!(fault.remedy, Remedy::Check(_)),
            "{place}"
        );
        (mend.apply)(module).expect(&place);
        assert_eq!(printed(module), after, "{place}");
        if llvm.version == LLVM.version && before != after {
            assert_recorded(&path(mend, ".after"), &after);
        }
    }
}

#[test]
fn each_refuses_what_it_does_not_understand() {
    let mut count = 0;
    for mend in FAULTS.iter().filter_map(Fault::mend) {
        let Ok(text) = fs::read_to_string(repository(&path(mend, ".refused"))) else {
            continue;
        };
        for llvm in llvms() {
            let context = Context::new(&llvm).unwrap();
            let error = (mend.apply)(read(&context, &text)).expect_err(mend.name);
            assert_has(
                &format!("{error:#}"),
                &[text.lines().next().unwrap().trim_start_matches("; ")],
            );
        }
        count += 1;
    }
    let files = fs::read_dir(repository("tests/compiler/mends")).unwrap();
    let names = files.map(|file| file.unwrap().file_name().into_string().unwrap());
    assert_eq!(
        names.filter(|name| name.contains(".refused")).count(),
        count
    );
}

#[test]
fn the_docs_have_the_table_of_faults() {
    let page = fs::read_to_string(repository("docs/toolchains.md")).unwrap();
    let (before, rest) = page.split_at(page.find("| Tool | Fault | `clcgen compile`").unwrap());
    let (_, after) = rest.split_once("\n\n").unwrap();
    assert_recorded(
        "docs/toolchains.md",
        &format!("{before}{}\n{after}", mends::markdown()),
    );
}
