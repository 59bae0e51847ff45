//! Programs of several files, and bitcode as a source.

use clcgen::device::{Argument, Range};
use clcgen::tools::Llvm;
use clcgen::tools::process::run;

use crate::support::{DEVICE, Folder, assert_has, llvms, tuned};

/// Runs `clcgen compile` on one LLVM.
fn compile(folder: &Folder, llvm: &Llvm, arguments: &str) {
    folder
        .command(&format!("compile {arguments} --llvm-dir"))
        .arg(llvm.folder())
        .assert()
        .success();
}

/// The words of a buffer after the kernel `k` has run on it. Any other parameter gets the same words to read.
fn outcome<const N: usize>(folder: &Folder, words: [u32; N], others: usize) -> [u32; N] {
    let mut bytes = words.map(u32::to_le_bytes);
    let given = bytes;
    let mut arguments = vec![Argument::Buffer(bytes.as_flattened_mut())];
    arguments.extend((0..others).map(|_| Argument::Input(given.as_flattened())));
    let module = DEVICE.load(&folder.read("k.ptx")).unwrap();
    module
        .launch("k", Range::plain([1; 3], [1; 3]), &mut arguments)
        .unwrap();
    bytes.map(u32::from_le_bytes)
}

#[test]
fn each_file_keeps_its_inline_functions_its_mode_and_its_tables() {
    let folder = Folder::new();
    folder.write(
        "a.cl",
        "constant int TABLE[2] = {10, 20};
         inline int own(void) { return 1; }
         int from_a(void) { return own(); }
         float halve(float x) { return x * 0.5f; }",
    );
    folder.write("b.cl", "constant int MOVED[2] = {30, 40}; kernel void other(global int *p, constant int *q) { *p = q[MOVED[*p]]; }");
    folder.write(
        "k.cl",
        "extern constant int TABLE[], MOVED[];
         inline int own(void) { return 2; }
         int from_a(void);
         float halve(float);
         kernel void k(global int *p) {
           p[0] = TABLE[p[0]] + MOVED[p[0]] + 100 * from_a() + own();
           p[1] = as_int(halve(as_float(p[1]))), p[2] = as_int(as_float(p[2]) * 0.5f);
         }",
    );
    for llvm in llvms() {
        compile(&folder, &llvm, "b.cl -o b.bc");
        compile(&folder, &llvm, "k.cl a.cl b.bc");
        assert_eq!(
            outcome(&folder, [1, 8, 8], 0),
            [162, 4, 4],
            "LLVM {}",
            llvm.version
        );
        compile(&folder, &llvm, "a.cl -o a.bc");
        compile(&folder, &llvm, "k.cl a.bc b.bc --ftz");
        assert_eq!(
            outcome(&folder, [1, 8, 8], 0),
            [162, 4, 0],
            "LLVM {}",
            llvm.version
        );
    }
}

#[test]
fn a_declaration_must_agree_with_its_definition() {
    let folder = Folder::new();
    folder.write("b.cl", "typedef struct { int x[3]; } S; float f(float x) { return x; } int g(S s) { return s.x[2]; } constant long T[1] = {1};");
    for (source, said) in [
        (
            "int f(int); kernel void k(global int *p) { *p = f(1); }",
            "k.cl declares f as i32 (i32), and b.cl defines it as float (float)",
        ),
        (
            "typedef struct { int x[2]; } S; int g(S); kernel void k(global S *p) { p->x[0] = g(p[1]); }",
            "with 8 bytes by value",
        ),
        (
            "extern constant int T[]; kernel void k(global int *p) { *p = T[0]; }",
            "k.cl declares T as i32",
        ),
        (
            "extern global long T[]; kernel void k(global int *p) { *p = T[0]; }",
            "in another address space",
        ),
    ] {
        folder.write("k.cl", source);
        assert_has(&folder.fail("compile k.cl b.cl"), &[said]);
    }
}

#[test]
fn bitcode_from_clang_or_from_clcgen_compiles_again() {
    let folder = Folder::new();
    folder.write(
        "k.cl",
        "__attribute__((reqd_work_group_size(1, 1, 1))) kernel void k(global int *p, constant int *q) { *p = abs(q[1]) + 1; }
         kernel void samples(global float4 *p, image2d_t from, sampler_t how, local int *near) { *p = read_imagef(from, how, (int2)*near); }",
    );
    for llvm in llvms() {
        let mut profile = tuned(50);
        profile.llvm = llvm.version;
        let mut clang = llvm.clang(&profile, "CL1.2", []).unwrap();
        folder.write(
            "clang.bc",
            run(
                clang
                    .args(["-O2", "-c", "-emit-llvm", "-o", "-"])
                    .arg(folder.path("k.cl")),
                &[],
            )
            .unwrap(),
        );
        compile(&folder, &llvm, "k.cl -o own.bc");
        for source in ["clang.bc", "own.bc"] {
            compile(&folder, &llvm, &format!("{source} -o k.ptx"));
            assert_eq!(
                outcome(&folder, [0, -6i32 as u32], 1)[0],
                7,
                "{source} on LLVM {}",
                llvm.version
            );
        }
    }
}

#[test]
fn a_damaged_or_foreign_module_is_refused() {
    let folder = Folder::new();
    folder.write("cut.bc", b"BC\xC0\xDE\x35\x14\0\0");
    assert_has(&folder.fail("compile cut.bc"), &["cannot read cut.bc"]);
    folder.write("host.ll", "target triple = \"x86_64-pc-linux-gnu\"\n");
    assert_has(&folder.fail("compile host.ll"), &["host.ll is for x86_64"]);
}
