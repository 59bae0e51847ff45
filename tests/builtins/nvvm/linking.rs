//! The library as a user meets it: through the header, linked into a kernel.

use std::fs;
use std::path::PathBuf;

use clap::ValueEnum;
use clcgen::base::profile::{Profile, Triple};
use clcgen::base::types::Type;
use clcgen::emit;
use clcgen::passes::Library;
use clcgen::tools::Llvm;
use clcgen::tools::process::{run_noisily, run_text};
use tempfile::TempDir;

use super::{LLVMS, opcodes, profile};
use crate::support::{PTXAS, library};
use clcgen::expand::OverloadId;
use clcgen::tools::process::Finished;

const CLANGS: [u32; 4] = [14, 15, 19, 22];

/// A library's bitcode and header, on disk.
struct Installed {
    llvm: Llvm,
    folder: TempDir,
}

impl Installed {
    fn new(library: &Library<'_>) -> Self {
        let llvm = Llvm::find(Some(library.profile.llvm), None).unwrap();
        let folder = tempfile::tempdir().unwrap();
        let header = emit::tree(library)
            .into_iter()
            .find(|(name, _)| name.ends_with("clcgen.h"))
            .unwrap()
            .1;
        fs::write(folder.path().join("clcgen.h"), header).unwrap();
        fs::write(
            folder.path().join("library.bc"),
            llvm.bitcode(library).unwrap(),
        )
        .unwrap();
        Self { llvm, folder }
    }

    fn bitcode(&self) -> PathBuf {
        self.folder.path().join("library.bc")
    }

    /// PTX from clang, which must say nothing.
    fn compile(&self, kernel: &Profile, source: &str, flags: &[&str]) -> String {
        let mut clang = self
            .llvm
            .clang(kernel, "CL1.2", Some(self.bitcode().as_path()))
            .unwrap();
        clang
            .arg("-I")
            .arg(self.folder.path())
            .args(flags)
            .args(["-Wall", "-S", "-o", "-", "-"]);
        let Finished {
            output: ptx,
            warnings: said,
        } = run_noisily(
            &mut clang,
            format!("#include <clcgen.h>\n{source}").as_bytes(),
        )
        .unwrap();
        assert_eq!(said, "", "{kernel:?}");
        String::from_utf8(ptx).unwrap()
    }
}

/// A kernel that calls each of the library's entry points.
fn call_everything(library: &Library<'_>) -> String {
    let call = |(at, id): (usize, OverloadId)| {
        let overload = &library.catalog().overloads[id];
        let argument = |(slot, ty): (usize, &Type)| {
            format!("*(global {} *)(in + {})", ty.c_name(), 3 * at + slot)
        };
        let arguments: Vec<_> = overload.params.iter().enumerate().map(argument).collect();
        format!(
            "*(global {} *)(out + {at}) = {}({});\n",
            overload.result.c_name(),
            overload.name,
            arguments.join(", ")
        )
    };
    let calls: String = library.overloads().enumerate().map(call).collect();
    format!("kernel void k(global long *restrict out, global long *restrict in) {{\n{calls}}}")
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn clang_links_each_triple_without_a_warning() {
    for version in CLANGS {
        let mut profile = profile(version, 80, false);
        let library = library(&profile, &["nvvm_fma_rn_relu_*", "nvvm_ceil_f"]);
        let installed = Installed::new(&library);
        for &triple in Triple::value_variants() {
            profile.triple = triple;
            let ptx = installed.compile(&profile, &call_everything(&library), &["-O2"]);
            assert!(
                ptx.contains("fma.rn.relu.bf16x2"),
                "clang {version}, {triple:?}"
            );
            PTXAS.assemble(&ptx, &[]).unwrap();
        }
    }
}

#[test]
fn llvm_link_takes_the_tree_for_each_triple_without_a_warning_and_gains_no_module_flag() {
    for llvm in &*LLVMS {
        for (&triple, ftz) in Triple::value_variants().iter().zip([false, true, false]) {
            let mut profile = profile(llvm.version, 80, ftz);
            let folder = tempfile::tempdir().unwrap();
            profile.triple = triple;
            // The back end says what the data layout is.
            let kernel = format!(
                "target triple = \"{}\"\ndefine void @k() {{ ret void }}\n",
                triple.to_possible_value().unwrap().get_name()
            );
            let mut llc = llvm.tool("llc").unwrap();
            let dump = run_text(
                llc.args(["-mcpu=sm_80", "-stop-after=finalize-isel", "-o", "-"]),
                kernel.as_bytes(),
            )
            .unwrap();
            let layout = dump
                .lines()
                .find(|line| line.contains("target datalayout"))
                .unwrap();
            fs::write(
                folder.path().join("kernel.ll"),
                format!("{layout}\n{kernel}"),
            )
            .unwrap();

            let mut link = llvm.tool("llvm-link").unwrap();
            link.current_dir(&folder).args(["-S", "kernel.ll"]);
            for (name, text) in emit::tree(&library(&profile, &["nvvm_fmin_bf16*"])) {
                if name.ends_with(".ll") {
                    fs::write(folder.path().join(name.replace('/', ".")), text).unwrap();
                    link.arg(name.replace('/', "."));
                }
            }
            let Finished {
                output: linked,
                warnings: said,
            } = run_noisily(&mut link, &[]).unwrap();
            let linked = String::from_utf8(linked).unwrap();
            assert_eq!(said, "", "{profile:?}");
            assert!(!linked.contains("llvm.module.flags"), "{profile:?}");
            let (one, two) = if llvm.version >= 17 {
                ("bfloat", "<2 x bfloat>")
            } else {
                ("i16", "i32")
            };
            for wrapper in [
                format!("{one} @__clc_nvvm_fmin_bf16_"),
                format!("{two} @__clc_nvvm_fmin_bf16x2_"),
            ] {
                assert!(
                    linked.contains(&format!("define ptx_device {wrapper}")),
                    "{profile:?} has no {wrapper}"
                );
            }
        }
    }
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn the_default_library_compiles_in_a_flushing_kernel_and_unoptimised() {
    for (version, sm) in CLANGS.into_iter().zip([50, 86, 80, 50]) {
        let library = library(&profile(version, sm, false), &["nvvm"]);
        let installed = Installed::new(&library);
        let source = call_everything(&library);
        let flushing = installed.compile(&profile(version, sm, true), &source, &["-O2"]);
        assert!(
            !flushing.contains("cvt.rpi.f32") && !flushing.contains("ftz.bf16"),
            "clang {version}"
        );
        PTXAS.assemble(&flushing, &[]).unwrap();
        PTXAS
            .assemble(
                &installed.compile(&library.profile, &source, &["-O0"]),
                &["-O0"],
            )
            .unwrap();
    }
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn no_option_of_the_kernel_fuses_or_approximates_a_rounded_operation() {
    let source = "kernel void k(global float *p) {
        const float quotient = nvvm_div_rn_f(nvvm_rcp_rn_f(nvvm_sqrt_rn_f(p[0])), 3.0f);
        p[0] = nvvm_add_rn_f(nvvm_mul_rn_f(quotient, p[1]), p[2]);
    }";
    for version in CLANGS {
        let library = library(&profile(version, 80, false), &["nvvm_*_rn_f"]);
        let installed = Installed::new(&library);
        for option in ["-ffp-contract=fast", "-cl-fast-relaxed-math"] {
            let ptx = installed.compile(&library.profile, source, &["-O2", option]);
            let mut found: Vec<_> = opcodes(&ptx)
                .into_iter()
                .filter(|opcode| opcode.ends_with(".f32"))
                .collect();
            found.sort();
            found.dedup();
            assert_eq!(
                found,
                [
                    "add.rn.f32",
                    "div.rn.f32",
                    "mul.rn.f32",
                    "rcp.rn.f32",
                    "sqrt.rn.f32"
                ],
                "{version} {option}"
            );
        }
    }
}
