//! The standard library as a whole: it is fresh, it assembles, and it passes its own checks.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use clcgen::check::plan::Plan;
use clcgen::check::verify::Verifier;
use clcgen::emit;
use clcgen::llvm::Context;
use clcgen::passes::{Library, link};
use clcgen::tools::Llvm;

use crate::support::switches::is_exhaustive;
use crate::support::{
    DEVICE, Folder, LLVM, PROGRAM, PTXAS, assert_recorded, clcgen, library, opencl_overloads,
    portable, repository, tuned,
};

#[test]
fn out_is_fresh_and_under_15_megabytes() {
    clcgen()
        .current_dir(repository(""))
        .args(["generate", "--check"])
        .assert()
        .success();
    let files = walkdir::WalkDir::new(repository("out")).into_iter();
    assert!(
        files
            .map(|entry| entry.unwrap().metadata().unwrap().len())
            .sum::<u64>()
            < 15_000_000
    );
}

#[test]
fn the_saturating_wrappers_are_libclcs_byte_for_byte() {
    let files = emit::tree(&library(&tuned(50), &["add_sat", "sub_sat"]));
    let reference = fs::read_to_string(repository("tests/builtins/add_sat.ll")).unwrap();
    for name in ["add_sat", "sub_sat"] {
        let (header, rest) = files[&format!("ptx/lib/integer/{name}.ll")]
            .split_once("\n\n")
            .unwrap();
        assert_eq!(
            (header.lines().count(), rest),
            (3, &*reference.replace("add_sat", name))
        );
    }
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn it_verifies_on_the_oldest_llvm_and_gpu() {
    let mut profile = tuned(50);
    profile.llvm = 14;
    Verifier::default()
        .verify(
            &library(&profile, &[]),
            &Llvm::find(Some(14), None).unwrap(),
            &PTXAS,
        )
        .unwrap();
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn it_verifies_on_the_newest_llvm() {
    Verifier::default()
        .verify(&library(&tuned(90), &[]), &LLVM, &PTXAS)
        .unwrap();
}

/// The long form takes three GPUs whole. The quick one takes sm_90 whole, and of the others the variants that only they use.
#[test]
#[ignore = "scripts/test-matrix runs it"]
fn it_passes_on_the_simulated_device_with_nothing_left_unrun() {
    let newest = library(&tuned(90), &[]);
    for sm in [90, 80, 50] {
        let whole = library(&tuned(sm), &[]);
        let chosen =
            |library: &Library<'_>, id| library.implementation(id).map(|chosen| chosen.span);
        let own = whole
            .instances()
            .into_iter()
            .filter_map(|id| chosen(&whole, id).filter(|&span| Some(span) != chosen(&newest, id)));
        let places: BTreeSet<_> = own
            .map(|span| PROGRAM.catalog.sources.place(span))
            .collect();
        let mut plan = Plan::new(&whole, true).unwrap();
        if sm != 90 && !is_exhaustive() {
            plan.units.retain(|unit| {
                unit.checks
                    .iter()
                    .any(|check| places.contains(&check.place))
            });
        }
        let report = plan.run(&DEVICE, &LLVM);
        assert!(
            report.failures.is_empty() && report.not_run.is_empty(),
            "sm_{sm}: {report}"
        );
        assert!(report.passed > if sm == 90 { 20_000 } else { 0 });
    }
}

#[test]
fn it_imports_only_vprintf_and_sets_no_module_flag() {
    for profile in [tuned(50), tuned(121), portable()] {
        let text = emit::single(&library(&profile, &[]));
        let context = Context::new(&LLVM).unwrap();
        let undefined = context.parse(text.as_bytes()).unwrap().undefined();
        assert_eq!(Vec::from_iter(undefined), ["vprintf"]);
        assert!(!text.contains("external global") && !text.contains("llvm.module.flags"));
    }
}

#[test]
fn the_portable_library_has_device_code_only_in_device_only_functions() {
    let library = library(&portable(), &[]);
    let ordinary = library
        .instances()
        .into_iter()
        .filter(|&id| PROGRAM.catalog.declaration(id).device_only.is_none());
    let functions: Vec<_> = ordinary
        .flat_map(|id| library.implementation_functions(id))
        .collect();
    assert!(functions.len() > 2000);
    let text = emit::module(&link(&library, functions));
    assert!(!text.contains(" asm ") && !text.contains("@llvm.nvvm."));
}

#[test]
fn the_page_of_builtins_is_fresh() {
    const LIST: &str = "list --only add_sat,clz";
    let listed = Folder::new().run(LIST);
    let catalog = &PROGRAM.catalog;
    let mut categories = BTreeMap::<_, (usize, BTreeSet<_>)>::new();
    let overloads = opencl_overloads();
    for overload in &overloads {
        let (count, names) = categories
            .entry(catalog.source(overload.instance).category())
            .or_default();
        *count += 1;
        // A vector rule can put the lane count in a name, and the scalar's name stands for those.
        names.insert(catalog.instances[overload.instance].name.as_str());
    }
    let mut page = format!(
        "# Builtins\n\n<!-- Generated: `CLCGEN_RECORD=1 scripts/test page_of_builtins` rewrites this page. -->\n\n\
         This page lists every builtin that kernels can call. To see what some of them compute, and how many overloads they have, run:\n\n\
         ```sh\n\
         clcgen {LIST}\n\
         ```\n\n\
         ```text\n\
         {listed}```\n\n\
         `clcgen show NAME` prints a builtin's signatures and its code. Each heading below is a category, which `--only` also accepts.\n\n\
         The library has {} overloads. It defines everything that clang declares for OpenCL C 1.2 and 3.0, including half and double,\n\
         except **pipes and device-side enqueue, which are not provided**. The generated header `include/clcgen.h` declares the builtins that clang does not.\n",
        overloads.len()
    );
    for (category, (count, names)) in categories {
        page += &format!("\n## {category}\n\n{count} overloads:\n");
        let mut width = 0;
        for name in names {
            let wraps = width == 0 || width + name.len() + 3 > 120;
            width = if wraps { 0 } else { width } + name.len() + 3;
            page += &format!("{}`{name}`", if wraps { '\n' } else { ' ' });
        }
        page.push('\n');
    }
    assert_recorded("docs/builtins.md", &page);
}
