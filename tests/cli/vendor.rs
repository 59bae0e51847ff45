use std::fs;

use assert_cmd::Command;
use clcgen::tools::process::{run_noisily, run_text};

use crate::support::{Folder, LLVM, PTXAS, TWICE, assert_has, tuned};
use clcgen::tools::process::Finished;

const KERNEL: &str = "kernel void k(global uchar4 *p, global float *f) {
  size_t i = get_global_id(0);
  p[i] = add_sat(p[i], p[0]);
  f[i] = sin(f[i]);
}";

fn cmake(folder: &Folder, source: &str, options: &[&str]) {
    Command::new("cmake")
        .current_dir(folder.path(""))
        .args(["-S", source, "-B", "build"])
        .args(options)
        .assert()
        .success();
    Command::new("cmake")
        .current_dir(folder.path(""))
        .args(["--build", "build"])
        .assert()
        .success();
}

#[test]
fn a_vendored_subset_builds_with_cmake_and_serves_a_kernel() {
    let folder = Folder::new();
    folder.run("vendor 'third party/clc' --sm 90 --only add_sat,sin,work_item");
    assert_has(
        &folder.read("third party/clc/LICENSE"),
        &["LLVM Exceptions"],
    );
    cmake(&folder, "third party/clc", &[]);
    let mut clang = LLVM
        .clang(
            &tuned(90),
            "CL1.2",
            Some(folder.path("build/nvptx64--nvidiacl.bc").as_path()),
        )
        .unwrap();
    let Finished {
        output: ptx,
        warnings,
    } = run_noisily(clang.args(["-O2", "-S", "-o", "-", "-"]), KERNEL.as_bytes()).unwrap();
    let ptx = String::from_utf8(ptx).unwrap();
    assert!(
        warnings.is_empty() && !ptx.contains(".extern") && ptx.contains("st.global"),
        "{warnings}{ptx}"
    );
    assert!(!PTXAS.assemble(&ptx, &[]).unwrap().is_empty());
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn a_single_file_builds_under_add_subdirectory_with_named_tools() {
    let folder = Folder::small();
    folder.run("vendor project/clc --llvm 14 --single-file --prefix _cl_");
    folder.write("project/CMakeLists.txt", "cmake_minimum_required(VERSION 3.16)\nproject(p NONE)\nadd_subdirectory(clc)\nmessage(STATUS ${CLCGEN_BITCODE})");
    let mut wrong = Command::new("cmake");
    let refusal = wrong
        .current_dir(folder.path(""))
        .args([
            "-S",
            "project",
            "-B",
            "other",
            "-DLLVM_TOOLS_BINARY_DIR=/usr/lib/llvm-22/bin",
        ])
        .assert()
        .failure();
    assert_has(
        &String::from_utf8_lossy(&refusal.get_output().stderr),
        &["--llvm 22"],
    );
    cmake(
        &folder,
        "project",
        &["-DLLVM_TOOLS_BINARY_DIR=/usr/lib/llvm-14/bin"],
    );
    let text = run_text(
        &mut LLVM.tool("llvm-dis").unwrap(),
        &fs::read(folder.path("build/clc/nvptx64--nvidiacl.bc")).unwrap(),
    )
    .unwrap();
    assert!(
        text.contains("@_Z9_cl_twicei(")
            && text.contains("alwaysinline")
            && !text.contains("__clc_"),
        "{text}"
    );
}

#[test]
fn vendoring_again_keeps_the_options_and_protects_edits() {
    let folder = Folder::small();
    folder.write("project/mine/own.toml", TWICE.replace("twice", "own"));
    folder.run("vendor project/clc --sm 80 --llvm 19 --ftz --specs project/mine --only own");
    fs::rename(folder.path("project"), folder.path("moved")).unwrap();
    assert_eq!(
        folder.run("vendor moved/clc"),
        "moved/clc: 12 overloads for sm_80 and LLVM 19 (0 added, 0 changed, 0 removed)\n"
    );

    folder.write(
        "moved/mine/own.toml",
        TWICE.replace("twice", "own").replace("x + x", "x * 2"),
    );
    assert_has(
        &folder.run("vendor moved/clc --sm 86"),
        &[
            "changed generic/lib/user/own_impl.ll\n",
            "changed profile.ll\n",
            "sm_86 and LLVM 19",
        ],
    );
    assert_has(
        &folder.read("moved/clc/clcgen-manifest.json"),
        &["\"ftz\": true", "\"../mine\"", "\"version\""],
    );

    folder.write("moved/clc/ptx/lib/user/own.ll", "; edited");
    let before = folder.contents("moved");
    assert_has(
        &folder.fail("vendor moved/clc --only twice"),
        &["edited by hand: ptx/lib/user/own.ll", "--force"],
    );
    assert_has(
        &folder.fail("generate --out moved/clc"),
        &["is a vendored tree"],
    );
    assert_eq!(folder.contents("moved"), before);
    assert_has(
        &folder.run("vendor moved/clc --force --reset"),
        &[
            "removed ptx/lib/user/own.ll",
            "24 overloads for sm_50 and LLVM 22",
        ],
    );
}

#[test]
fn a_format_1_manifest_opens_and_a_newer_one_is_refused() {
    let folder = Folder::small();
    let manifest = r#"{"format": 1, "version": "0.1.0", "files": {}, "options": {"sm": 75, "isa": null, "llvm": 16, "ftz": false,
        "triple": "nvptx64-nvidia-cuda", "launch": "nvidia-opencl", "portable": false, "prefix": "", "single_file": false,
        "specs": [], "only": ["twice"], "used_by": []}}"#;
    folder.write("clc/clcgen-manifest.json", manifest);
    assert_has(
        &folder.run("vendor clc"),
        &["12 overloads for sm_75 and LLVM 16"],
    );
    folder.write(
        "clc/clcgen-manifest.json",
        manifest.replace("\"format\": 1", "\"format\": 2"),
    );
    assert_has(&folder.fail("vendor clc"), &["newer clcgen"]);
}

#[test]
fn kernels_that_no_longer_show_their_builtins_are_refused_and_the_tree_is_kept() {
    let folder = Folder::small();
    let source = "__attribute__((overloadable)) int twice(int);\nkernel void k(global int *p) { *p = twice(*p); }";
    folder.write("k.cl", source);
    folder.write("none.ll", "define void @k() {\n  ret void\n}\n");
    folder.run("compile k.cl -o k.bc");
    folder.run("build --output library.bc");
    let mut clang = LLVM
        .clang(&tuned(50), "CL1.2", [folder.path("library.bc").as_path()])
        .unwrap();
    clang
        .args(["-c", "-emit-llvm", "-", "-o"])
        .arg(folder.path("clang.bc"));
    run_text(&mut clang, source.as_bytes()).unwrap();

    folder.run("vendor clc");
    let before = folder.contents("clc");
    for (options, message) in [
        ("k.bc", "already linked into it"),
        ("k.bc --only fourfold", "already linked into it"),
        ("clang.bc", "already linked into it"),
        ("none.ll", "the tree would be empty"),
    ] {
        assert_has(
            &folder.fail(&format!("vendor clc --used-by {options}")),
            &[message],
        );
        assert_eq!(folder.contents("clc"), before);
    }
}

#[test]
fn a_subset_can_be_what_kernels_call() {
    let folder = Folder::small();
    let source = "__attribute__((overloadable)) int4 fourfold(int4);\nkernel void k(global int4 *p) { p[0] = fourfold(clz(p[1])); }";
    for (name, flag) in [("k.ll", "-S"), ("k.bc", "-c")] {
        run_text(
            LLVM.clang(&tuned(50), "CL1.2", None)
                .unwrap()
                .args([flag, "-emit-llvm", "-", "-o"])
                .arg(folder.path(name)),
            source.as_bytes(),
        )
        .unwrap();
        let note = "note: the kernels call clz(int4), which is not in the library\n";
        folder
            .command(&format!("list --used-by {name}"))
            .assert()
            .stdout("basic  fourfold    6  Two times x.\n")
            .stderr(note);
    }
    assert_has(
        &folder.run("vendor clc --used-by k.bc --only twice"),
        &["18 overloads"],
    );
    assert_has(&folder.run("vendor clc"), &["18 overloads", "0 changed"]);
    folder.write("k.cl", source);
    assert_has(
        &folder.fail("list --used-by k.cl"),
        &["k.cl: it is not LLVM IR"],
    );
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn two_trees_live_in_one_project_and_either_may_change_its_llvm() {
    let folder = Folder::small();
    folder.run("vendor project/old --sm 50 --llvm 14");
    folder.run("vendor project/new --sm 90");
    let lists = "cmake_minimum_required(VERSION 3.16)\nproject(p NONE)\nadd_subdirectory(old)\nadd_subdirectory(new)";
    folder.write("project/CMakeLists.txt", lists);
    let recorded = |sm: u32| {
        cmake(&folder, "project", &["-DCLCGEN_INSTALL=ON"]);
        Command::new("cmake")
            .current_dir(folder.path(""))
            .args(["--install", "build", "--prefix", "usr"])
            // CMake skips a file that was built within a second of the installed one.
            .env("CMAKE_INSTALL_ALWAYS", "1")
            .assert()
            .success();
        assert_has(
            &folder.read(&format!("usr/lib/clc/sm_{sm}/clcgen.h")),
            &[&format!("is for sm_{sm}")],
        );
        let file = folder.path(&format!("usr/lib/clc/sm_{sm}/nvptx64--nvidiacl.bc"));
        let profile = clcgen::compiler::linked::recorded_profile(&file, &LLVM);
        profile.unwrap().map(|profile| [profile.sm, profile.llvm])
    };
    assert_eq!(
        [recorded(50), recorded(90)],
        [Some([50, 14]), Some([90, 22])]
    );
    folder.run("vendor project/new --llvm 19");
    assert_eq!(recorded(90), Some([90, 19]));
}

#[test]
fn a_checkout_with_crlf_is_not_edited_and_check_tells_what_is() {
    let folder = Folder::small();
    assert_has(&folder.fail("vendor clc --check"), &["clc is missing"]);
    folder.run("vendor clc --sm 80");
    for (name, bytes) in folder.contents("clc") {
        folder.write(
            &format!("clc/{}", name.display()),
            String::from_utf8(bytes).unwrap().replace('\n', "\r\n"),
        );
    }
    folder.write("clc/NOTES", "the project's own");
    assert_has(&folder.run("vendor clc --check"), &["up to date"]);
    cmake(&folder, "clc", &[]);
    let built = run_text(
        LLVM.tool("llvm-nm")
            .unwrap()
            .arg(folder.path("build/nvptx64--nvidiacl.bc")),
        &[],
    )
    .unwrap();
    assert_has(&built, &["T _Z5twicei", "T _Z5twiceDv4_i"]);

    let before = folder.contents("clc");
    assert_has(
        &folder.fail("vendor clc --check --only twice"),
        &["stale: ptx/lib/SOURCES", "stray: ptx/lib/basic/fourfold.ll"],
    );
    assert_eq!(folder.contents("clc"), before);
    assert_has(
        &folder.run("vendor clc --only twice"),
        &["removed ptx/lib/basic/fourfold.ll"],
    );
}
