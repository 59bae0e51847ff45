use assert_cmd::Command;

use crate::support::{DEVICE, Folder, PTXAS, TWICE, assert_has, launch};

const KERNEL: &str = "kernel void k(global int *p) { p[0] = twice(p[WHICH]); }";

#[test]
fn a_kernel_of_many_families_compiles_against_the_whole_library_and_assembles() {
    let folder = Folder::new();
    folder.write(
        "mixed.cl",
        r#"kernel void mixed(global float *p, global half4 *h, global atomic_int *count, global uint *bits) {
  size_t i = get_global_id(0);
  p[i] = work_group_reduce_add(pow(sin(p[i]), 1.5f)) + sub_group_shuffle_xor(p[i], 1) + (float)log((double)p[i]);
  h[i] = fma(h[i], exp(h[i]), convert_half4_rtz(vload4(i, p)));
  bits[i] = nvvm_fmax_nan_bf16x2(bits[i], bit_reverse(bits[0]));
  printf("%d\n", atomic_fetch_add_explicit(count, convert_int_sat(p[i]), memory_order_acq_rel, memory_scope_device));
}"#,
    );
    folder
        .command("compile mixed.cl --sm 90")
        .assert()
        .success()
        .stderr("");
    assert!(
        !PTXAS
            .assemble(&folder.read("mixed.ptx"), &[])
            .unwrap()
            .is_empty()
    );
    folder.run("compile mixed.cl --sm 90 -o slow.ptx -- -O0");
    assert!(
        !PTXAS
            .assemble(&folder.read("slow.ptx"), &[])
            .unwrap()
            .is_empty()
    );
}

#[test]
fn the_cache_follows_the_specs_and_is_rebuilt_when_damaged() {
    let folder = Folder::small();
    folder.write("mine/own.toml", TWICE.replace("twice", "own"));
    folder.write("my kernel.cl", KERNEL.replace("twice", "own"));
    let compile = |flag: &str| {
        let mut command = folder.command(&format!(
            "compile 'my kernel.cl' --specs mine -o - {flag} -- -DWHICH=1"
        ));
        String::from_utf8(
            command
                .env("XDG_CACHE_HOME", folder.path("cache"))
                .unwrap()
                .stdout,
        )
        .unwrap()
    };
    let first = compile("");
    assert_has(&first, &["shl.b32"]);
    let printed = Command::new("sh")
        .args(["-c", &compile("--print-command")])
        .current_dir(folder.path(""))
        .unwrap();
    assert_has(
        &String::from_utf8(printed.stdout).unwrap(),
        &[".entry k(", "shl.b32"],
    );

    let cached = folder.contents("cache/clcgen");
    for name in cached
        .keys()
        .filter(|name| name.extension().unwrap() != "sha256")
    {
        folder.write(&format!("cache/clcgen/{}", name.display()), "damaged");
    }
    assert_eq!(compile(""), first);
    folder.write(
        "mine/own.toml",
        folder.read("mine/own.toml").replace("x + x", "x ^ 5"),
    );
    assert_has(&compile(""), &["xor.b32"]);
}

/// The PTX of a source on standard input.
pub fn ptx(folder: &Folder, source: &str, options: &str) -> String {
    let done = folder
        .command(&format!("compile - {options}"))
        .write_stdin(source)
        .assert()
        .success()
        .stderr("");
    String::from_utf8(done.get_output().stdout.clone()).unwrap()
}

fn refusal(source: &str, options: &str) -> String {
    let folder = Folder::new();
    folder.write("k.cl", source);
    let said = folder.fail(&format!("compile k.cl {options}"));
    assert!(
        !folder.path("k.ptx").exists()
            && !said.contains("PLEASE submit")
            && !said.contains("Stack dump"),
        "{said}"
    );
    said
}

#[test]
fn whatever_stays_undefined_is_named() {
    let calls = "int absent(int); extern constant int table[]; kernel void k(global int *p) { p[0] = absent(table[p[1]]); }";
    for triple in ["nvptx64--nvidiacl", "nvptx64-nvidia-nvcl"] {
        assert_has(
            &refusal(calls, &format!("--triple {triple}")),
            &["k.cl calls", "\n  absent\n  table"],
        );
    }
    assert_has(&refusal(calls, "-o k.bc"), &["absent"]);
    let fract = "kernel void k(global float4 *p) { p[0] = fract(p[1], p + 2); }";
    assert_has(
        &refusal(fract, "--std CL1.2 --only sin"),
        &["fract(float4, global float4 *)"],
    );
    let pipe = "kernel void k(read_only pipe int from, global int *p) { read_pipe(from, p); }";
    assert_has(
        &refusal(pipe, "--std CL2.0"),
        &["read_pipe", "are not provided"],
    );
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn what_cannot_be_compiled_gets_its_cause_and_a_way_round() {
    let cast = "kernel void k(global int *p) { *(local int *)(int *)p = 1; }";
    assert_has(&refusal(cast, "--llvm 14"), &["to_local"]);
    let object = "struct S { int x; S(int y) : x(y) {} }; global S s(1); kernel void k(global int *p) { *p = s.x; }";
    assert_has(
        &refusal(object, "--std clc++"),
        &["constructor", "constexpr"],
    );
    let large = "kernel void k(global int *p) { local int near[20000]; near[p[0]] = 1; barrier(1); *p = near[5]; }";
    assert_has(
        &refusal(large, ""),
        &["ptxas refuses", "too much shared data"],
    );
    assert_has(
        &refusal("kernel void k() { __asm__ volatile(\"nonesuch;\"); }", ""),
        &["ptxas refuses", "nonesuch"],
    );
    assert_has(
        &refusal("kernel void k() { x; }", ""),
        &["k.cl:1:19", "k.cl does not compile"],
    );
    assert_has(
        &refusal("#pragma clang __debug crash", ""),
        &["clang 22 crashed on k.cl"],
    );
    assert_has(
        &refusal("kernel void k() {}", "--launch pocl"),
        &["PoCL cannot load PTX", "clcgen build"],
    );
    assert_has(&refusal("", "-o k.cl"), &["would overwrite k.cl"]);
    assert_has(&refusal("", "absent.cl"), &["no file absent.cl"]);
    assert_has(&refusal("", "-cl-std=CL9"), &["-cl-std=CL9 is none of"]);
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn a_kernel_is_one_function_and_keeps_its_restrict() {
    let source = "kernel void k(float a, global const float *restrict x, global float *restrict y) {
      size_t i = get_global_id(0); y[i] += a * x[i]; barrier(CLK_GLOBAL_MEM_FENCE); y[i] += x[i + 1]; }";
    for llvm in [14, 22] {
        let ptx = ptx(&Folder::new(), source, &format!("--sm 80 --llvm {llvm}"));
        assert!(
            !ptx.contains(".func") && ptx.matches("ld.global.nc").count() == 2,
            "{ptx}"
        );
    }
}

#[test]
fn the_output_does_not_depend_on_a_toolkit_or_on_a_header_nearby() {
    let folder = Folder::new();
    for name in [
        "bin/ptxas",
        "include/cuda.h",
        "nvvm/libdevice/libdevice.10.bc",
        "lib64/empty",
    ] {
        folder.write(&format!("cuda/{name}"), "#define CUDA_VERSION 12090\n");
    }
    std::fs::copy(&PTXAS.path, folder.path("cuda/bin/ptxas")).unwrap();
    std::fs::set_permissions(
        folder.path("cuda/bin/ptxas"),
        std::os::unix::fs::PermissionsExt::from_mode(0o755),
    )
    .unwrap();
    folder.write("clcgen.h", "#ifndef CLCGEN_H\n#error stale\n#endif\n");
    folder.write(
        "k.cl",
        "#include \"clcgen.h\"\nkernel void k(global float *p) { *p = nvvm_fabs_f(*p); }",
    );
    let path = format!(
        "{}:{}",
        folder.path("cuda/bin").display(),
        std::env::var("PATH").unwrap()
    );
    folder
        .command("compile k.cl --sm 80 --isa 7.5")
        .env("PATH", path)
        .assert()
        .success();
    assert_has(&folder.read("k.ptx"), &[".version 7.5\n"]);
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn each_launch_mode_gets_pointers_that_its_runtime_can_pass() {
    let source =
        "kernel void k(global int *io, constant int *table, local int *near, local long *other) {
      local int own[2];
      size_t i = get_local_id(0);
      own[i] = 100, near[i] = table[i], other[i] = 10;
      barrier(CLK_LOCAL_MEM_FENCE);
      io[i] = own[1 - i] + near[1 - i] + other[i];
    }";
    let folder = Folder::new();
    folder.write("k.cl", source);
    for options in ["--llvm 14 -O0", "--llvm 15", "--llvm 19 -g", "--llvm 22"] {
        let cuda = ptx(&folder, source, options);
        assert!(
            !cuda.contains(".ptr .shared") && !cuda.contains(".const"),
            "{cuda}"
        );
        let options = [
            options.to_owned(),
            format!("{options} --launch nvidia-opencl"),
        ];
        assert_has(
            &ptx(&folder, source, &options[1]),
            &[".ptr .global", ".ptr .const", ".ptr .shared"],
        );
        for options in options {
            let printed = folder.run(&format!(
                "run k.cl io=[2] table=1,2 near=[2] other=[2] {options}"
            ));
            assert_eq!(printed, "io = 112, 111\n", "{options}");
        }
    }
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn a_flag_that_tightens_a_builtin_selects_the_library_that_obeys_it() {
    let folder = Folder::new();
    folder.write(
        "k.cl",
        "kernel void k(global float *p) { p[0] = sqrt(p[0]), p[1] /= p[2]; }",
    );
    assert_eq!(
        folder.run("run k.cl p=5,1,3 --global 1 --sm 52"),
        "p = 2.2360678, 0.33333334, 3.0\n"
    );
    for options in ["", "--llvm 14", "--ftz"] {
        let printed = folder.run(&format!(
            "run k.cl p=5,1,3 --global 1 --sm 52 -cl-fp32-correctly-rounded-divide-sqrt {options}"
        ));
        assert_eq!(printed, "p = 2.236068, 0.33333334, 3.0\n");
    }
}

#[test]
fn it_takes_several_files_and_clangs_usual_options_and_lists_dependencies() {
    let folder = Folder::new();
    folder.write(
        "inc/shared.h",
        "inline int scaled(int x) { return SCALE * x; }\nint other(int);",
    );
    folder.write(
        "a.cl",
        "#include <shared.h>\nkernel void k(global int *p) { *p = other(scaled(*p)); }",
    );
    folder.write(
        "b.cl",
        "#include <shared.h>\nint other(int x) { return abs(scaled(x)) + 1; }",
    );
    folder.run("compile -D SCALE=-3 a.cl -Iinc -o out/both.ptx b.cl -O3 -cl-mad-enable -MMD");
    let mut bytes = 2i32.to_le_bytes();
    launch(
        &DEVICE.load(&folder.read("out/both.ptx")).unwrap(),
        "k",
        [1; 3],
        [1; 3],
        &mut [&mut bytes],
    )
    .unwrap();
    assert_eq!(i32::from_le_bytes(bytes), 19);
    let rules = folder.read("out/both.d");
    assert!(
        rules.starts_with("out/both.ptx: a.cl")
            && rules.contains("out/both.ptx: b.cl")
            && rules.contains("inc/shared.h"),
        "{rules}"
    );

    folder.run("compile b.cl -DSCALE=1 -Iinc -o b.bc");
    assert!(
        std::fs::read(folder.path("b.bc"))
            .unwrap()
            .starts_with(b"BC\xC0\xDE")
    );
    folder.run("compile a.cl b.bc -DSCALE=1 -Iinc -o k.cubin");
    assert!(
        std::fs::read(folder.path("k.cubin"))
            .unwrap()
            .starts_with(b"\x7FELF")
    );
}

#[test]
fn a_gpu_may_have_a_suffix_and_a_library_a_prefix() {
    let folder = Folder::new();
    let source = "kernel void k(global float *p) { *p = _cl_nvvm_fabs_f(sin(nvvm_floor_f(*p))); }";
    for sm in ["90a", "sm_100f"] {
        let target = format!(".target sm_{}\n", sm.trim_start_matches("sm_"));
        assert_has(
            &ptx(&folder, source, &format!("--sm {sm} --prefix _cl_")),
            &[&target],
        );
    }
    assert_has(
        &folder.run("verify --only add_sat --sm 90a"),
        &["for sm_90a"],
    );
    assert_has(&folder.fail("list --sm 80a"), &["there is no sm_80a"]);
    assert_has(&folder.fail("list --sm 90a --llvm 16"), &["use --llvm 18"]);
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn a_built_library_brings_its_profile_and_names_a_mismatch() {
    let folder = Folder::new();
    folder.run("build --sm 80 --ftz --only sqrt -o lib.bc");
    let source = "kernel void k(global float *p) { *p = sqrt(*p); }";
    assert_has(
        &ptx(&folder, source, "--library lib.bc"),
        &[".target sm_80", ".ftz"],
    );
    folder.write("k.cl", source);
    let said = folder.fail(
        "compile k.cl --library lib.bc --sm 75 --ftz=false -cl-fp32-correctly-rounded-divide-sqrt",
    );
    assert_has(
        &said,
        &[
            "lib.bc does not suit",
            "for sm_80, with --ftz, without --correctly-rounded",
        ],
    );
    assert_has(
        &folder.fail("compile k.cl --library lib.bc --llvm 14"),
        &["LLVM 14 cannot read lib.bc"],
    );
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn llvm_15_builds_a_library_whose_vector_forms_have_no_pointers() {
    let folder = Folder::new();
    folder.run("build --llvm 15 --only atomic_add,popcount -o lib.bc");
    let source = "kernel void k(global int *p) { atomic_add(p, popcount(p[1])); }";
    assert_has(
        &ptx(&folder, source, "--llvm 15 --library lib.bc"),
        &["popc.b32", "atom."],
    );
}
