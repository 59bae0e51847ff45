//! The ways to build on the standard specs: declarations, overrides, replacements, instructions and other languages.

use std::process::Command;

use assert_cmd::assert::OutputAssertExt;

use crate::support::{Folder, PTXAS, assert_has, repository};

const DECLARED: &str = r#"[[builtin]]
signature = "outside(x: T, y: T) -> T"
for = { T = ["s8", "s32"] }
vectors = "lanewise"
import = "__clc_outside_impl_{T}"
examples = ["outside(cast(T, 7), 2) => 5"]
"#;

const DEFINED: &str = "char __clc_outside_impl_s8(char x, char y) { return x - y; }
int __clc_outside_impl_s32(int x, int y) { return x - y; }";

#[test]
fn an_implementation_can_be_only_declared_and_linked_from_elsewhere() {
    let folder = Folder::small();
    folder.write("mine/own.toml", DECLARED);
    folder.run("generate --specs mine");
    assert_has(
        &folder.read("out/ptx/lib/user/own.ll"),
        &[
            "declare i8 @__clc_outside_impl_s8(i8 %x, i8 %y)\n\ndefine ptx_device i8 @__clc_outside_s8(",
        ],
    );
    assert!(
        !folder
            .read("out/generic/lib/user/own_impl.ll")
            .contains("define")
    );

    folder.write(
        "k.cl",
        "kernel void k(global int *p) { p[0] = outside(p[0], 2); }",
    );
    folder.write("defined.cl", DEFINED);
    folder.run("compile defined.cl -o defined.bc");
    for command in [
        "test",
        "verify",
        "bench --only outside",
        "compile k.cl",
        "run k.cl p=7",
    ] {
        assert_has(
            &folder.fail(&format!("{command} --specs mine")),
            &["__clc_outside_impl_s32", "--link FILE"],
        );
        folder.run(&format!("{command} --specs mine --link defined.bc"));
    }
    folder.run("build --specs mine --link defined.bc -o all.bc");
    assert_eq!(
        folder.run("run k.cl p=7 --specs mine --library all.bc"),
        "p = 5\n"
    );

    folder.write(
        "wrong.ll",
        "define i64 @__clc_outside_impl_s32(i32 %x, i32 %y) { ret i64 0 }",
    );
    assert_has(
        &folder.fail("compile k.cl --specs mine --link wrong.ll"),
        &["as i64 (i32, i32), and its spec declares i32 (i32, i32)"],
    );
    folder.write(
        "wrong.ll",
        "define ptx_device i32 @__clc_outside_impl_s32(i32 %x, i32 %y) { ret i32 0 }",
    );
    assert_has(
        &folder.fail("build --specs mine --link wrong.ll -o wrong.bc"),
        &["as ptx_device"],
    );
}

#[test]
fn an_import_that_would_call_itself_is_refused() {
    let folder = Folder::small();
    let spec = |import: &str| {
        format!(
            "[[builtin]]\nsignature = 'own(x: s32) -> s32'\nmangle = false\ndevice_only = true\nimport = '{import}'"
        )
    };
    for (import, message) in [
        ("own", "own imports itself"),
        ("__clc_own_s32", "__clc_own_impl_s32"),
        ("__clc_own_impl_s32(x + 1)", "no arguments"),
    ] {
        folder.write("mine/own.toml", spec(import));
        assert_has(
            &folder.fail("generate --specs mine"),
            &[message, "mine/own.toml:5"],
        );
    }
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn an_override_adds_one_variant_and_is_held_to_the_standard_contract() {
    let folder = Folder::new();
    let spec = |definition: &str| {
        format!("[[override]]\nsignature = 'tanh(v: f32) -> f32'\nwhen = 'sm >= 80'\n{definition}")
    };
    folder.write(
        "mine/own.toml",
        spec("body = 'cast(f32, tanh(cast(f64, v)))'"),
    );
    let is_double = |sm| {
        folder
            .run(&format!(
                "show tanh --specs mine --ptx --type f32 --sm {sm}"
            ))
            .contains("f64")
    };
    assert!(is_double(80) && !is_double(75));
    assert_has(&folder.run("list --specs mine --only math"), &[" tanh "]);
    folder.run("test --specs mine --only tanh --sm 80");

    folder.write("mine/own.toml", spec("ptx = 'mov.f32 $0, $1;'"));
    assert_has(
        &folder.fail("test --specs mine --only tanh --sm 80"),
        &[
            "mine/own.toml:2: a variant of tanh(f32)",
            "against its reference",
            "~>",
        ],
    );
    folder.write(
        "mine/own.toml",
        spec("body = 'v'").replace("-> f32", "-> f64"),
    );
    assert_has(
        &folder.fail("check --specs mine"),
        &["no builtin is `tanh(f32) -> f64`"],
    );
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn a_replacement_keeps_the_examples_and_the_limit_unless_it_says_not() {
    let folder = Folder::new();
    let spec = "[[builtin]]\nsignature = 'tanh(v: f32) -> f32'\nvectors = 'lanewise'\nreplace = true\nbody = 'v'\n";
    folder.write("mine/own.toml", spec);
    assert_has(
        &folder.fail("test --specs mine --only tanh"),
        &[
            "tanh(float) against its reference",
            "tanh(-T.inf) => -1.0 with T = f32",
        ],
    );
    folder.write("mine/own.toml", format!("{spec}inherit = false"));
    folder.run("test --specs mine --only tanh");
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn a_printed_spec_stands_alone_and_gives_the_same_code() {
    for name in [
        "pow",
        "tgamma",
        "add_sat",
        "convert_char_sat_rte",
        "work_group_reduce_add",
    ] {
        let folder = Folder::new();
        folder.write("mine/own.toml", folder.run(&format!("show {name} --spec")));
        let opcodes = |specs: &str| {
            let ptx = folder.run(&format!("show {name} --ptx --sm 90 {specs}"));
            let mut opcodes: Vec<_> = ptx
                .lines()
                .filter(|line| line.starts_with('\t'))
                .filter_map(|line| line.split_whitespace().next())
                .map(String::from)
                .collect();
            opcodes.sort();
            opcodes
        };
        assert!(
            opcodes("").len() > 20 && opcodes("--specs mine") == opcodes(""),
            "{name}"
        );
        assert_has(
            &folder.run(&format!("show {name} --specs mine")),
            &["; mine/own.toml:"],
        );
    }
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn the_worked_examples_pass_and_multiply_matrices() {
    let folder = Folder::new();
    let examples = repository("docs/examples");
    let options = format!("--specs {} --sm 90", examples.display());
    assert!(
        !folder
            .run(&format!("test --only user {options}"))
            .contains("not run")
    );
    folder.run(&format!("verify --only user {options}"));
    folder.run(&format!(
        "verify --only user --specs {} --sm 80 --llvm 14",
        examples.display()
    ));

    let a: Vec<i32> = (0..256).map(|at| at * at % 23 - 11).collect();
    let b: Vec<i32> = (0..128).map(|at| at * 7 % 19 - 9).collect();
    let pairs = |values: &[i32]| {
        let bits = |value: i32| u32::from(half::f16::from_f64(value.into()).to_bits());
        values
            .chunks(2)
            .map(|pair| (bits(pair[0]) | bits(pair[1]) << 16).to_string())
            .collect::<Vec<_>>()
            .join(",")
    };
    let sum = |at: usize| {
        (0..16)
            .map(|k| a[at / 8 * 16 + k] * b[k * 8 + at % 8])
            .sum::<i32>()
    };
    let expected: Vec<_> = (0..64)
        .map(|at| format!("({}.0, {}.0)", sum(2 * at), sum(2 * at + 1)))
        .collect();
    let kernel = examples.join("product.cl");
    let printed = folder.run(&format!(
        "run {} a={} b={} out=[64] --global 32 {options}",
        kernel.display(),
        pairs(&a),
        pairs(&b)
    ));
    assert_eq!(printed, format!("out = {}\n", expected.join(", ")));

    let ptx = folder.run(&format!("compile {} -o - {options}", kernel.display()));
    assert!(
        ptx.matches("wait_group").count() == 1 && !ptx.contains("trap"),
        "{ptx}"
    );
    let shown = folder.run(&format!("show mma_m16n8k16 {options}"));
    assert!(
        shown.contains("convergent") && !shown.contains("~{memory}"),
        "{shown}"
    );
    folder.write(
        "k.cl",
        "kernel void k(global uint *p) { wait_for_copies(*p); }",
    );
    assert_has(&folder.fail(&format!("run k.cl p=8 {options}")), &["trap"]);
}

#[test]
fn plain_names_can_be_called_from_c_and_cuda() {
    let folder = Folder::small();
    let plain = |signature: &str, body: &str| {
        format!("[[builtin]]\nsignature = '{signature}'\nmangle = false\nbody = '{body}'\n")
    };
    folder.write(
        "mine/own.toml",
        plain(
            "scaled(x: u64, p: *const f32, c: s8) -> f64",
            "cast(f64, x) * cast(f64, load(p + c))",
        ) + &plain("wide(x: f32x4) -> f32", "x[0]"),
    );
    let warned = folder
        .command("build --specs mine -o own.bc")
        .assert()
        .success()
        .get_output()
        .stderr
        .clone();
    assert_has(
        &String::from_utf8_lossy(&warned),
        &["warning: C and CUDA do not pass `float4`", "1 warning in"],
    );
    folder.run("generate --specs mine");
    let call = "void k(double *out, const float *p) { *out = scaled(3, p, 1); }";
    folder.write("k.c", format!("#include \"out/include/clcgen.h\"\n{call}"));
    folder.write(
        "k.cu",
        format!("#include \"out/include/clcgen.h\"\n__attribute__((global)) {call}"),
    );
    let run = |program: &str, arguments: &str| {
        Command::new(program)
            .args(arguments.split(' '))
            .current_dir(folder.path(""))
            .assert()
            .success()
    };
    run("gcc", "-fsyntax-only -Wall -Werror k.c");
    run(
        "clang-22",
        "-S --cuda-device-only --offload-arch=sm_80 -nocudainc -nocudalib -O2 -Xclang -mlink-builtin-bitcode -Xclang own.bc k.cu -o k.ptx",
    );
    let ptx = folder.read("k.ptx");
    assert!(
        ptx.contains("cvt.f64.f32") && !ptx.contains("call") && PTXAS.assemble(&ptx, &[]).is_ok(),
        "{ptx}"
    );
    folder.write(
        "k.clcpp",
        "kernel void k(global float4 *p) { p[0].x = wide(p[1]); }",
    );
    folder.run("compile k.clcpp --specs mine");
}

/// As a user of the first release, which had no images or clocks, could have written it.
const OWN_IMAGES: &str = r#"
[types]
image2d_t = { is = "*global void", mangled = "14ocl_image2d_ro" }

[[builtin]]
signature = "get_image_width(image: image2d_t) -> s32"
header = false
body = "640"

[[builtin]]
signature = "clock_read_device() -> u64"
body = "7"

[[builtin]]
signature = "twice_the_width(image: *global void) -> s32"
body = "2 * get_image_width(image)"
"#;

#[test]
fn a_spec_keeps_the_builtins_that_a_later_release_came_to_have_too() {
    let folder = Folder::new();
    folder.write("mine/images.toml", OWN_IMAGES);
    folder.write(
        "k.cl",
        "kernel void k(image2d_t image, global int *p) {
           p[0] = get_image_width(image), p[1] = clock_read_device(), p[2] = twice_the_width(p), p[3] = get_image_height(image);
         }",
    );
    assert_eq!(
        folder.run("run k.cl --specs mine image=1x3:R:FLOAT p=[4] --global 1"),
        "p = 640, 7, 1280, 3\n"
    );
}
