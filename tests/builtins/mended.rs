//! Kernels that LLVM, left to itself, compiles into wrong results, into a crash, or into PTX that ptxas refuses.

use crate::builtins::matrix::{FLAGS, LEVELS, cell};
use crate::support::{Compiler, Folder, PTXAS, assert_has, launch};

fn every_llvm() -> impl Iterator<Item = Compiler> {
    let cells = [14, 15, 19, 22]
        .into_iter()
        .flat_map(|llvm| LEVELS.map(|level| cell((llvm, 80), level, None)));
    cells.map(|compiler| Compiler {
        standard: "CL3.0",
        ..compiler
    })
}

/// Runs the kernel `k` in one group, on a buffer of these words.
fn run<const N: usize>(compiler: &Compiler, source: &str, items: u32, words: [u32; N]) -> [u32; N] {
    let mut bytes = words.map(u32::to_le_bytes);
    let outcome = compiler.load(source).and_then(|module| {
        launch(
            &module,
            "k",
            [1; 3],
            [items, 1, 1],
            &mut [bytes.as_flattened_mut()],
        )
    });
    outcome.unwrap_or_else(|error| panic!("{compiler}: {error:#}"));
    bytes.map(u32::from_le_bytes)
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn a_local_variable_is_read_again_after_each_kind_of_barrier() {
    let waits = [
        "barrier(CLK_LOCAL_MEM_FENCE)",
        "sub_group_barrier(CLK_LOCAL_MEM_FENCE)",
        "work_group_any(id)",
        "work_group_reduce_add(id)",
    ];
    for (compiler, wait) in
        every_llvm().flat_map(|compiler| waits.map(|wait| (compiler.clone(), wait)))
    {
        let source = format!(
            "__attribute__((noinline)) void wait(int id) {{ {wait}; }}
             kernel void k(global int *io) {{
               local int turn, later;
               int id = get_local_id(0), n = io[1];
               turn = later = 0; {wait}; if (id == 1) turn = n; {wait};
               int first = turn;
               if (id == 2) later = 1; wait(id);
               io[id] = first + later;
             }}"
        );
        assert_eq!(
            run(&compiler, &source, 4, [7; 4]),
            [8; 4],
            "{wait} with {compiler}"
        );
    }
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn relaxed_math_leaves_the_librarys_arithmetic_alone() {
    let source = "kernel void k(global float *io) {
      io[0] = exp2(io[0]), io[1] = log1p(io[1]), io[2] = pow(io[2], io[6]), io[3] = tgamma(io[3]), io[4] = erfc(io[4]);
      io[5] = rint(io[5]) + 0.125f, io[6] = exp(io[6] + 1.0f);
    }";
    let x = [-0.49997, -0.2212, 22572.0, 0.5954, 3.1, 2.75, 8.596f32];
    let wide = x.map(f64::from);
    let expected = [
        wide[0].exp2(),
        wide[1].ln_1p(),
        wide[2].powf(wide[6]),
        core_math::tgamma(wide[3]),
        core_math::erfc(wide[4]),
        3.125,
        f64::from(x[6] + 1.0).exp(),
    ];
    for (llvm, flag) in [14, 15, 19, 22]
        .into_iter()
        .flat_map(|llvm| FLAGS.map(|flag| (llvm, flag)))
    {
        let compiler = cell((llvm, 80), "-O2", Some(flag));
        for (found, expected) in run(&compiler, source, 1, x.map(f32::to_bits))
            .map(f32::from_bits)
            .into_iter()
            .zip(expected)
        {
            let error = (f64::from(found) / expected - 1.0).abs();
            assert!(
                error < 8.0 * f64::from(f32::EPSILON),
                "{compiler} gave {found:e} for {expected:e}"
            );
        }
    }
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn wide_vectors_of_halves_and_floats_are_converted_when_they_are_loaded() {
    let source = "kernel void k(global float16 *f) {
      f[1] = vloada_half16(0, (global half *)f);
      f[2].lo = vloada_half8(1, (global half *)f);
      f[2].hi = convert_float8(convert_double8(f[0].hi) * 2);
    }";
    let mut words = [0; 48];
    for at in 0..8 {
        words[at] = 0x3C00 + 0x4000_0000;
        words[8 + at] = 3f32.to_bits();
    }
    let expected = [[1.0, 2.0].repeat(12), vec![6.0; 8]].concat();
    for compiler in every_llvm() {
        assert_eq!(
            run(&compiler, source, 1, words).map(f32::from_bits)[16..],
            expected,
            "{compiler}"
        );
    }
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn half_forms_stay_in_range_at_their_extremes() {
    let source = "kernel void k(global float *io) { io[0] = half_cos(io[0]); io[1] = half_divide(io[1], io[2]); }";
    let [x, y] = [0x0008_92E0, 0x0040_5C39];
    for compiler in every_llvm() {
        let [cosine, quotient, _] =
            run(&compiler, source, 1, [0x4BC9_6000, x, y]).map(f32::from_bits);
        assert!(
            cosine.abs() <= 1.0 && (quotient - x as f32 / y as f32).abs() < 1e-4,
            "{compiler}: {cosine}, {quotient}"
        );
    }
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn a_pointer_whose_space_is_known_converts_to_null_in_the_others() {
    let source = "kernel void k(global int *p) {
      local int near[2];
      p[0] = to_local((int *)p) == NULL, p[1] = to_global((int *)near) == NULL, p[2] = to_global((int *)p) == p;
    }";
    every_llvm()
        .for_each(|compiler| assert_eq!(run(&compiler, source, 1, [9; 3]), [1; 3], "{compiler}"));
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn a_kernel_has_all_of_constant_memory() {
    for (llvm, call) in [(14, ""), (19, "printf(\"\", 1);"), (22, "printf(\"\", 1);")] {
        let source = format!(
            "constant uchar TABLE[65535] = {{[70] = 1}};
             kernel void k(global uint *io) {{ {call} io[0] = 100 * exp((double)TABLE[io[0]]) + sin((double)io[1]); }}"
        );
        let compiler = cell((llvm, 80), "-O2", Some("-w"));
        PTXAS
            .assemble(&compiler.ptx(&source).unwrap(), &[])
            .unwrap();
        assert_eq!(run(&compiler, &source, 1, [70, 0]), [271, 0], "{compiler}");
    }
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn aligned_halves_may_lie_in_an_array_that_is_not() {
    let source = "kernel void k(global uint *io) {
      ushort own[8];
      for (int i = 0; i < 8; i++) own[i] = io[0];
      vstorea_half4(2 * vloada_half4(io[1], (half *)own), io[1] ^ 1, (half *)own);
      io[0] = own[io[1]], io[1] = own[7];
    }";
    every_llvm().for_each(|compiler| {
        assert_eq!(
            run(&compiler, source, 1, [0x3C00, 1]),
            [0x4000, 0x3C00],
            "{compiler}"
        )
    });
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn the_conversions_to_half_pass_their_checks_on_llvm_14() {
    assert_has(
        &Folder::new().run("test --llvm 14 --only convert_half"),
        &[" passed, 0 failed"],
    );
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn sixteen_bytes_load_from_any_address() {
    let source = "kernel void k(global uint4 *io) { io[0] = as_uint4(vload16(0, (global uchar *)io + io[1].w)); }";
    for compiler in every_llvm() {
        let found = run(
            &compiler,
            source,
            1,
            [0x100, 0x200, 0x300, 0x400, 0, 0, 0, 1],
        );
        assert_eq!(found[..4], [1, 2, 3, 4], "{compiler}");
    }
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn pairs_of_halves_compare_on_a_gpu_without_half_arithmetic() {
    let source = "kernel void k(global uint *io) { io[0] = as_uint(isless(as_half2(io[0]), as_half2(io[1]))); }";
    for llvm in [14, 19, 22] {
        assert_eq!(
            run(
                &cell((llvm, 50), "-O2", None),
                source,
                1,
                [0x4000_3C00, 0x3C00_4000]
            )[0],
            0xFFFF
        );
    }
}
