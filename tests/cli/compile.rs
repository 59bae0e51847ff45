use crate::support::{Folder, PTXAS, assert_has};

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
            .assemble(&folder.read("mixed.ptx"), 90, &[])
            .unwrap()
            .is_empty()
    );
    folder.run("compile mixed.cl --sm 90 -o slow.ptx -- -O0");
    assert!(
        !PTXAS
            .assemble(&folder.read("slow.ptx"), 90, &[])
            .unwrap()
            .is_empty()
    );
}

#[test]
fn the_cache_follows_the_specs_and_the_printed_command_does_the_same_job() {
    let folder = Folder::small();
    folder.write(
        "mine/own.toml",
        crate::support::TWICE.replace("twice", "own"),
    );
    folder.write("my kernel.cl", KERNEL.replace("twice", "own"));
    let compile = |flag: &str| {
        folder.run(&format!(
            "compile 'my kernel.cl' --specs mine -o - {flag} -- -DWHICH=1"
        ))
    };
    let first = compile("");
    assert_has(&first, &["shl.b32"]);
    let printed = assert_cmd::Command::new("sh")
        .args(["-c", &compile("--print-command")])
        .current_dir(folder.path(""))
        .unwrap();
    assert_eq!(
        String::from_utf8(printed.stdout).unwrap().trim_end(),
        first.trim_end()
    );
    assert_eq!(
        std::fs::read_dir(folder.path("cache/clcgen"))
            .unwrap()
            .count(),
        1
    );
    folder.write(
        "mine/own.toml",
        folder.read("mine/own.toml").replace("x + x", "x ^ 5"),
    );
    assert_has(&compile(""), &["xor.b32"]);
}

#[test]
fn a_builtin_that_the_library_lacks_is_named() {
    let folder = Folder::small();
    folder.write(
        "k.cl",
        "kernel void k(global float4 *p) { p[0] = fract(p[1], p + 2); }",
    );
    for triple in ["nvptx64--nvidiacl", "nvptx64-nvidia-nvcl"] {
        assert_has(
            &folder.fail(&format!("compile k.cl --std CL1.2 --triple {triple}")),
            &["k.cl calls", "fract(float4, global float4 *)"],
        );
    }
    assert!(!folder.path("k.ptx").exists());
    assert_has(
        &folder.fail("compile k.cl -o k.cl"),
        &["would overwrite k.cl"],
    );
    assert_has(&folder.fail("compile absent.cl"), &["no file absent.cl"]);
}
