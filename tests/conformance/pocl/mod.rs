//! A packaged PoCL with the library installed in it, and the simulated device for its driver.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use clcgen::base::profile::Launch;
use clcgen::emit;
use clcgen::lower::Kind;
use clcgen::output::hash;
use clcgen::tools::Llvm;
use clcgen::tools::process::{run, run_text};

use crate::support::{Folder, PTXAS, assert_has, library, repository, tuned};

const PARAMETERS: &str = "(global float *out, constant float *in, local float *near)";

/// NVIDIA's libdevice, as PoCL links it, makes the floor of the subnormal -0.
const PLAIN: &str = r#"
  size_t i = get_local_id(0);
  near[i] = get_global_id(0) + floor(in[0]) + sqrt(in[1] * in[1]);
  barrier(CLK_LOCAL_MEM_FENCE);
  out[i] = near[39 - i];
  if (i == 7) {
    printf("plain\n");
    printf("%d %.1f %s %c %hhd %ld %v3hhu %.1v2hlf %u\n", -1, in[1], "text", 'c', (char)-3, -1L << 40, (uchar3)(1, 2, 3),
           (float2)(in[1]), get_work_dim());
  }"#;
const PLAIN_OUTPUT: &str = "plain\n-1 2.5 text c -3 -1099511627776 1,2,3 2.5,2.5 1\n140.5 101.5\n";

const UNANNOUNCED: &str = "
  local atomic_float total;
  if (get_local_id(0) == 0) atomic_init(&total, 0);
  barrier(CLK_LOCAL_MEM_FENCE);
  atomic_fetch_add_explicit(&total, in[1], memory_order_acq_rel, memory_scope_all_devices);
  float sums = sub_group_reduce_add(1.0f) + work_group_reduce_or(1 << get_sub_group_id());
  out[get_local_id(0)] = sums + atomic_load(&total);";

/// PoCL's optimiser joins these lanes into extensions of whole vectors, which its back end would drop.
const WIDENED: &str = "
  size_t i = get_local_id(0), group = get_group_id(0);
  if (i < 8) near[i] = i, vstore_half((float)i, 16 + i, (local half *)near);
  barrier(CLK_LOCAL_MEM_FENCE);
  if (i == 0) {
    ((global double8 *)out)[0] = convert_double8(((local float8 *)near)[group]);
    ((global float8 *)out)[2] = vload_half8(0, (half *)&(uint4[]){((local uint4 *)near)[group + 2]});
  }
  barrier(CLK_GLOBAL_MEM_FENCE);
  float found = i == 0 ? ((global double *)out)[3] : out[21];
  barrier(CLK_GLOBAL_MEM_FENCE);
  out[i] = found * in[1];";

fn prefix() -> PathBuf {
    let prefix =
        env::var_os("CLCGEN_POCL").expect("scripts/test installs PoCL and sets CLCGEN_POCL");
    prefix.into()
}

/// What is at each path that clcgen might touch.
fn snapshot(prefix: &Path) -> BTreeMap<PathBuf, String> {
    let folders = ["share/pocl", "etc/OpenCL"].map(|name| walkdir::WalkDir::new(prefix.join(name)));
    let entry = |entry: Result<walkdir::DirEntry, walkdir::Error>| {
        let entry = entry.unwrap();
        let contents = hash(&fs::read(entry.path()).unwrap_or_default());
        (
            entry.path().into(),
            format!("{:?} {contents}", entry.file_type()),
        )
    };
    folders.into_iter().flatten().map(entry).collect()
}

fn program(folder: &Folder, path: &Path) -> Command {
    let mut command = Command::new(path);
    command.current_dir(folder.path("")).envs([
        ("LD_LIBRARY_PATH", folder.path("cuda")),
        ("POCL_CACHE_DIR", folder.path("cache")),
        ("OCL_ICD_VENDORS", prefix().join("etc/OpenCL/vendors")),
    ]);
    command
}

fn build(folder: &Folder, name: &str, flags: &[&str]) {
    let mut compiler = Command::new("cc");
    compiler.args(["-Wall", "-Wextra", "-Wno-unused-parameter", "-Werror"]);
    compiler.arg(repository(&format!("tests/conformance/pocl/{name}.c")));
    for (flag, name) in [("-I", "include"), ("-L", "lib"), ("-Wl,-rpath,", "lib")] {
        compiler.arg(format!("{flag}{}", prefix().join(name).display()));
    }
    run(compiler.args(flags).arg("-o").arg(folder.path(name)), &[]).unwrap();
}

#[test]
fn programs_in_c_and_python_run_through_it_and_removing_it_restores_every_file() {
    let folder = Folder::new();
    let prefix = prefix();
    let pocl = |action: &str| folder.run(&format!("pocl {action} '{}'", prefix.display()));
    pocl("remove");
    let before = snapshot(&prefix);
    folder.run("driver cuda");
    folder.write(
        "plain.cl",
        format!("kernel void k{PARAMETERS} {{ {PLAIN} }}"),
    );
    folder.write(
        "more.cl",
        format!("kernel void k{PARAMETERS} {{ {UNANNOUNCED} }}"),
    );
    folder.write(
        "wide.cl",
        format!("kernel void k{PARAMETERS} {{ {WIDENED} }}"),
    );
    build(&folder, "host", &["-lOpenCL"]);
    build(&folder, "layer", &["-shared", "-fPIC"]);
    let host = || program(&folder, &folder.path("host"));

    for (options, target) in [("", "sm_75"), ("--sm 90", "sm_90")] {
        pocl(&format!("install {options}"));
        assert_eq!(
            run_text(host().args(["plain.cl", "-Werror"]), &[]).unwrap(),
            PLAIN_OUTPUT
        );
        let mut layered = host();
        layered.env("OPENCL_LAYERS", folder.path("layer"));
        let printed = run_text(layered.args(["more.cl", "-cl-std=CL3.0"]), &[]);
        assert_eq!(printed.unwrap(), "135 111\n");

        let printed = run_text(host().args(["wide.cl", ""]), &[]);
        assert_eq!(printed.unwrap(), "7.5 12.5\n");

        let cached = folder.contents("cache").into_iter();
        let is_ptx = |path: &Path| path.extension().is_some_and(|end| end == "ptx");
        let made: Vec<String> = cached
            .filter(|(path, _)| is_ptx(path))
            .map(|(_, text)| String::from_utf8(text).unwrap())
            .filter(|ptx| ptx.contains(&format!(".target {target}")))
            .collect();
        assert_eq!(made.len(), 3);
        made.iter()
            .for_each(|ptx| drop(PTXAS.assemble(ptx, &[]).unwrap()));
    }

    let mut python = program(&folder, &prefix.join("bin/python"));
    python.arg(repository("tests/conformance/pocl/host.py"));
    assert_eq!(
        run_text(&mut python, &[]).unwrap(),
        "sum 499500\nturn 0\nturn 1\nturn 2\n"
    );

    // A program that goes round our loader could get another libdevice, so it builds nothing.
    folder.write("toolkit/nvvm/libdevice/libdevice.10.bc", "");
    let mut direct = host();
    direct.env("OCL_ICD_VENDORS", prefix.join("lib/libpocl.so"));
    direct.env("POCL_CUDA_TOOLKIT_PATH", folder.path("toolkit"));
    let refusal = run_text(direct.arg("plain.cl"), &[]).unwrap_err();
    assert_has(
        &format!("{refusal:#}"),
        &["was not loaded through its pocl.icd"],
    );

    pocl("remove");
    assert_eq!(snapshot(&prefix), before);
}

#[test]
fn an_upgrade_or_a_run_cut_short_loses_nothing_and_a_wrong_folder_is_named() {
    let folder = Folder::new();
    assert_has(
        &folder.fail("pocl install nowhere"),
        &["nowhere has no share/pocl"],
    );
    folder.write("env/share/pocl/kernel-x86_64.bc", "");
    assert_has(&folder.fail("pocl remove env"), &["has no CUDA device"]);

    folder.write(
        "env/share/pocl/kernel-nvptx64-a.bc.without-clcgen",
        "clang version 19.1.7",
    );
    folder.write("env/share/pocl/kernel-nvptx64-b.bc.without-clcgen", "older");
    folder.write("env/share/pocl/kernel-nvptx64-b.bc", "newer");
    assert_has(
        &folder.fail("pocl install env --sm 75"),
        &["leave out --sm"],
    );
    assert_has(
        &folder.fail("pocl install env"),
        &["cannot read PoCL's", "pocl.icd"],
    );
    folder.run("pocl remove env");
    let names = ["a.bc", "b.bc", "b.bc.without-clcgen"];
    assert_eq!(
        names.map(|name| folder.read(&format!("env/share/pocl/kernel-nvptx64-{name}"))),
        ["clang version 19.1.7", "newer", "older"]
    );
}

/// That is what PoCL writes unless it is told of a later GPU.
#[test]
fn the_inline_ptx_of_the_library_for_every_gpu_is_valid_in_ptx_6_3() {
    let mut profile = tuned(50);
    (profile.llvm, profile.launch) = (19, Launch::Pocl);
    let whole = library(&profile, &[]);
    let is_ptx = |id: &_| matches!(whole.implementation(*id).unwrap().kind, Kind::Ptx(_));
    let text = emit::single(&whole.with_roots(whole.instances().into_iter().filter(is_ptx)));
    let mut llc = Llvm::find(Some(19), None).unwrap().tool("llc").unwrap();
    let ptx = run_text(
        llc.args(["-O0", "-mtriple=nvptx64", "-mcpu=sm_75", "-mattr=+ptx63"]),
        text.as_bytes(),
    )
    .unwrap();
    assert!(ptx.contains(".version 6.3") && ptx.matches("begin inline asm").count() > 100);
    PTXAS.assemble(&ptx, &["-c", "-O0"]).unwrap();
}
