//! Each client compiles against our file through its own switch, and the PTX gives the right values.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use clcgen::check::accuracy::format::Kind;
use clcgen::check::accuracy::judge::{Judge, Rules};
use clcgen::check::accuracy::subject::Columns;
use clcgen::device::{Argument, Module, Range};
use clcgen::tools::process::run_text;

use super::calls::{CALLEES, Callee, cuda_source, nvvm_source};
use super::{OURS, installed};
use crate::support::{DEVICE, Folder, PTXAS, assert_has, launch, repository};

/// The clients' packages hold NVIDIA's file too. Only ours has this table, which any sine needs.
const MARK: &str = "TURNS_PER_RADIAN";

/// A CUDA toolkit with our file in place of NVIDIA's.
static TOOLKIT: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = OURS.ancestors().nth(3).unwrap();
    std::fs::create_dir_all(folder.join("bin")).unwrap();
    std::fs::remove_file(folder.join("include")).ok();
    std::os::unix::fs::symlink(installed("include"), folder.join("include")).unwrap();
    folder.into()
});

fn clang(version: u32, sm: u32, flags: &[&str], source: &str) -> String {
    let mut clang = Command::new(format!("clang++-{version}"));
    clang
        .args([
            "-x",
            "cuda",
            "--cuda-device-only",
            "-Werror",
            "-Wno-unknown-cuda-version",
            "-O2",
            "-S",
            "-o",
            "-",
        ])
        .arg(format!("--cuda-path={}", TOOLKIT.display()))
        .arg(format!("--cuda-gpu-arch=sm_{sm}"))
        .args(flags)
        .arg("-");
    run_text(&mut clang, source.as_bytes()).unwrap()
}

/// Every name's kernel, with any file in libdevice's place.
pub fn clang_with(library: &Path) -> String {
    let flags = [
        "-nocudalib",
        "-Xclang",
        "-mlink-builtin-bitcode",
        "-Xclang",
        library.to_str().unwrap(),
    ];
    clang(22, 90, &flags, &cuda_source())
}

fn python(script: &str) -> Command {
    let mut python = Command::new("python3");
    python
        .arg(repository("tests/libdevice").join(script))
        .env("PYTHONDONTWRITEBYTECODE", "1");
    python
}

fn libnvvm(options: &[&str]) -> String {
    let mut script = python("through_libnvvm.py");
    script
        .arg(installed("nvidia/cuda_nvcc/nvvm/lib64/libnvvm.so"))
        .arg(&*OURS)
        .args(options);
    run_text(&mut script, nvvm_source().as_bytes()).unwrap()
}

#[track_caller]
fn load(ptx: &str) -> Module {
    assert!(
        ptx.contains(MARK) && !ptx.contains(".extern .func"),
        "our file was not linked"
    );
    assert!(!PTXAS.assemble(ptx, &[]).unwrap().is_empty());
    DEVICE.load(ptx).unwrap()
}

pub static USUAL: LazyLock<Module> = LazyLock::new(|| load(&clang(22, 90, &[], &cuda_source())));

/// Each call that is over its limit.
fn misses(
    callee: &Callee,
    arguments: &Columns,
    results: &[Vec<u64>],
    rules: Rules,
    flushing: bool,
) -> Vec<String> {
    let subject = callee.subject.as_ref().unwrap();
    let mut judge = Judge::new(subject, rules);
    let miss = |(at, bits): (usize, &Vec<u64>)| {
        let call = subject.call(arguments, at);
        let found: Vec<_> = subject
            .results
            .iter()
            .zip(bits)
            .map(|(kind, &bits)| Kind::decode(*kind, bits))
            .collect();
        let error = judge.error(&call, &found, flushing);
        (error > subject.limit).then(|| {
            format!(
                "{}({}) = {found:?}, {error} ulp",
                subject.name,
                subject.show(&call)
            )
        })
    };
    results.iter().enumerate().filter_map(miss).collect()
}

/// A name with no reference must give what it does under clang, where `comparison` checks it.
#[track_caller]
fn assert_right(module: &Module, rules: Rules, flushing: bool) {
    let first_miss = |callee: &Callee| {
        let arguments = callee.arguments(150);
        let results = callee.run(module, &arguments);
        match callee.subject {
            Some(_) => misses(callee, &arguments, &results, rules, flushing)
                .into_iter()
                .next(),
            None => (results != callee.run(&USUAL, &arguments))
                .then(|| format!("{} differs", callee.name())),
        }
    };
    let wrong: Vec<_> = CALLEES.iter().filter_map(first_miss).collect();
    assert!(wrong.is_empty() && CALLEES.len() == 343, "{wrong:#?}");
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn clang_gives_right_values() {
    assert_right(&USUAL, Rules::Strict, false);
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn an_older_clang_gives_right_values_when_it_flushes_on_the_oldest_gpu() {
    let ptx = clang(19, 50, &["-fgpu-flush-denormals-to-zero"], &cuda_source());
    assert_right(&load(&ptx), Rules::Strict, true);
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn clang_gives_right_values_under_fast_math() {
    assert_right(
        &load(&clang(19, 80, &["-ffast-math"], &cuda_source())),
        Rules::Relaxed,
        false,
    );
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn clangs_math_headers_reach_our_functions_without_optimisation() {
    let source = "extern \"C\" __global__ void k(double *p) {
        float sides[] = {(float)p[0], 4, 12};
        p[1] = normf(3, sides); p[2] = sinf(p[0] * 0x1p100); p[3] = normcdfinv(p[0] / 4); p[4] = jn(2, p[0]);
    }";
    let mut bytes = [3.0f64; 5].map(f64::to_le_bytes).concat();
    launch(
        &load(&clang(22, 90, &["-O0"], source)),
        "k",
        [1; 3],
        [1; 3],
        &mut [&mut bytes],
    )
    .unwrap();
    for (found, expected) in
        bytes
            .as_chunks()
            .0
            .iter()
            .zip([3.0, 13.0, 0.03734425599, 0.674489750196, 0.486091260586])
    {
        assert!(
            (f64::from_le_bytes(*found) / expected - 1.0).abs() < 3e-7,
            "{expected}"
        );
    }
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn libnvvm_gives_right_values_with_exact_roots() {
    let module = load(&libnvvm(&["-arch=compute_90"]));
    assert_right(&module, Rules::Strict, false);
    let root = CALLEES
        .iter()
        .find(|callee| callee.name() == "__nv_sqrtf")
        .unwrap();
    let squares = Vec::from_iter((1..500u16).map(f32::from));
    let results = root.run(
        &module,
        &vec![squares.iter().map(|x| x.to_bits().into()).collect()],
    );
    assert!(
        results
            .concat()
            .into_iter()
            .eq(squares.iter().map(|x| u64::from(x.sqrt().to_bits())))
    );
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn libnvvm_gives_right_values_with_the_fast_options() {
    let ptx = libnvvm(&["-arch=compute_75", "-ftz=1", "-prec-div=0", "-prec-sqrt=0"]);
    assert_has(&ptx, &["tanh.approx"]);
    assert_right(&load(&ptx), Rules::Strict, true);
}

/// As `through_triton.py` lists them.
const IN_TRITON: [&str; 12] = [
    "sin", "log", "erf", "exp2", "tanh", "erfinv", "j0", "tgamma", "rcbrt", "asin", "erfcx",
    "cospi",
];

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn triton_gives_right_values() {
    const LANES: usize = 128;
    let cache = Folder::new();
    for (pointee, suffix, size) in [("fp32", "f", 4), ("fp64", "", 8)] {
        let mut script = python("through_triton.py");
        script
            .arg(&*OURS)
            .arg(pointee)
            .env("PYTHONPATH", installed(""))
            .env("TRITON_CACHE_DIR", cache.path(""));
        let module = load(&run_text(&mut script, &[]).unwrap());
        let callees = IN_TRITON.map(|name| {
            CALLEES
                .iter()
                .find(|callee| callee.name() == format!("__nv_{name}{suffix}"))
                .unwrap()
        });
        let arguments = callees.map(|callee| {
            let all = callee.arguments(LANES).remove(0);
            vec![Vec::from_iter(
                (0..LANES).map(|lane| all[lane * all.len() / LANES]),
            )]
        });
        let mut bytes: Vec<_> = arguments
            .iter()
            .flatten()
            .flatten()
            .flat_map(|bits| bits.to_le_bytes()[..size].to_vec())
            .collect();
        // Triton adds two pointers to scratch memory, which this kernel does not use.
        let mut parameters = [
            Argument::Buffer(&mut bytes),
            Argument::Value(&[0; 8]),
            Argument::Value(&[0; 8]),
        ];
        module
            .launch(
                "each",
                Range::plain([1; 3], [LANES as u32, 1, 1]),
                &mut parameters,
            )
            .unwrap();
        let results = Vec::from_iter(bytes.chunks(size).map(|word| {
            vec![
                word.iter()
                    .rfold(0, |bits, &byte| bits << 8 | u64::from(byte)),
            ]
        }));
        for ((callee, arguments), results) in
            callees.iter().zip(&arguments).zip(results.chunks(LANES))
        {
            assert_eq!(
                misses(callee, arguments, results, Rules::Strict, true),
                [""; 0]
            );
        }
    }
}
