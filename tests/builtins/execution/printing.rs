//! printf, with its arguments laid out by LLVM as for the GPU, and a vprintf that knows only what CUDA documents.

use super::ptx;
use crate::builtins::matrix::cell;
use crate::support::{DEVICE, Folder, LLVM, PTXAS, launch, library, llvms, tuned};

const CASES: [(&str, &str); 17] = [
    (r#""plain\n""#, "plain\n"),
    (r#""100%% of %d%%", 5"#, "100% of 5%"),
    (
        r#""%d %i %u %o %x %X %c", -1, 2, ~0u, 8, 255, 255, 'z'"#,
        "-1 2 4294967295 10 ff FF z",
    ),
    (
        r#""%d %ld %d %lu %lx", 1, -5000000000L, 2, ~0UL, 1UL << 40"#,
        "1 -5000000000 2 18446744073709551615 10000000000",
    ),
    (
        r#""%hhd %hhu %hd %hx %zu %td", 0x180, -1, 0x18000, -1, 1UL << 32, -3L"#,
        "-128 255 -32768 ffff 4294967296 -3",
    ),
    (
        r#""[%5d|%-5d|%05d|%+d|% d|%.3d|%#x]", 1, 2, 3, 4, 5, 6, 7"#,
        "[    1|2    |00003|+4| 5|006|0x7]",
    ),
    (
        r#""%d %f %.1e %G %a %lf", 1, 1.5f, 1250.5, 1e-10, 0.75, 2.0"#,
        "1 1.500000 1.3e+03 1E-10 0x1.8p-1 2.000000",
    ),
    (
        r#""%.1f %.2F %F %5F %f", (half)2.5, 0.25, -INFINITY, as_double(0x7FF8UL << 48), INFINITY"#,
        "2.5 0.25 -INF   NAN inf",
    ),
    (
        r#""%d %s [%6s|%-6s|%.2s|%4.1s|%.0s|%1s] %d", 1, "%d", "ab", "cd", "efg", "hi", "j", "kl", 2"#,
        "1 %d [    ab|cd    |ef|   h||kl] 2",
    ),
    (
        r#""%d %p %d", 1, (global void *)0x123456789UL, 2"#,
        "1 0x123456789 2",
    ),
    (
        r#""f4 = %2.2v4hlf", (float4)(1, 2, 3, 4)"#,
        "f4 = 1.00,2.00,3.00,4.00",
    ),
    (
        r#""uc = %#v4hhx", (uchar4)(0xFA, 0xFB, 0xFC, 0xFD)"#,
        "uc = 0xfa,0xfb,0xfc,0xfd",
    ),
    (
        r#""%v2hhd %v3hhu %v2hhd %v3hd", (char2)(-1, 2), (uchar3)(255), (char2)(3), (short3)(-4)"#,
        "-1,2 255,255,255 3,3 -4,-4,-4",
    ),
    (
        r#""%v2ld %v2hlu %.1v2hF", (long2)(LONG_MIN, 1), (uint2)(~0u), (half2)(0.5, INFINITY)"#,
        "-9223372036854775808,1 4294967295,4294967295 0.5,INF",
    ),
    (r#""%d", 1, 2, 3"#, "1"),
    (r#""""#, ""),
    (r#""%u%u", 1, 2"#, "12"),
];

/// Every vector type, after an argument that leaves it unaligned and before others that must not shift.
fn vectors() -> Vec<(String, String)> {
    let types = [
        ("char", "hhd"),
        ("ushort", "hu"),
        ("int", "hli"),
        ("long", "ld"),
        ("half", "hg"),
        ("float", "hlg"),
        ("double", "lg"),
    ];
    let case = |ty: &str, conversion: &str, lanes: usize| {
        let values = (1..=lanes)
            .map(|lane| lane.to_string())
            .collect::<Vec<_>>()
            .join(",");
        (
            format!(
                r#""%d %v{lanes}{conversion} %d %s %g", 70, ({ty}{lanes})({values}), 80, "s", 0.5"#
            ),
            format!("70 {values} 80 s 0.5"),
        )
    };
    types
        .iter()
        .flat_map(|(ty, conversion)| [2, 3, 4, 8, 16].map(|lanes| case(ty, conversion, lanes)))
        .collect()
}

/// More text and more arguments than one call of vprintf takes, with a conversion at each place around the limit.
fn long_messages() -> Vec<(String, String)> {
    let sevens = ["7"; 16].join(",");
    let many = (
        r#""%v16hld %v16lg %v16hhu %d", (int16)7, (double16)7, (uchar16)7, 8"#.into(),
        format!("{sevens} {sevens} {sevens} 8"),
    );
    let string = (
        format!(r#""%d%s%700s", 1, "{}", "a""#, "%".repeat(700)),
        format!("1{}{:>700}", "%".repeat(700), "a"),
    );
    let near_limit = |length: usize| {
        (
            format!(r#""{}%%%05ld!", 42L"#, "x".repeat(length)),
            format!("{}%00042!", "x".repeat(length)),
        )
    };
    (500..514).map(near_limit).chain([many, string]).collect()
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn every_conversion_prints_as_specified() {
    let cases = [
        CASES
            .map(|(call, text)| (call.into(), text.into()))
            .to_vec(),
        vectors(),
        long_messages(),
    ]
    .concat();
    let kernel = |name: &str, arguments: &str| {
        format!("kernel void {name}(global int *status) {{ *status = printf({arguments}); }}\n")
    };
    let kernels: String = cases
        .iter()
        .enumerate()
        .map(|(at, case)| kernel(&format!("k{at}"), &case.0))
        .collect();
    let source = format!(
        "#pragma clang diagnostic ignored \"-Wformat\"\n{kernels}{}",
        kernel("refused", r#""%y", 1"#)
    );
    let with_clang_alone = [
        ((19, 50), "-O2"),
        ((19, 90), "-O0"),
        ((22, 80), "-O0"),
        ((22, 90), "-O2"),
    ];
    let with_clang_alone = with_clang_alone.into_iter().map(|(target, level)| {
        let compiler = cell(target, level, None);
        (compiler.to_string(), compiler.load(&source).unwrap())
    });
    // Earlier LLVMs need the driver's help.
    let folder = Folder::new();
    folder.write("k.cl", &source);
    let compiled = llvms()
        .into_iter()
        .filter(|llvm| llvm.version < 19)
        .map(|llvm| {
            let command = format!("compile k.cl -O0 --llvm-dir {}", llvm.folder().display());
            folder.run(&command);
            (command, DEVICE.load(&folder.read("k.ptx")).unwrap())
        });
    for (compiler, module) in with_clang_alone.chain(compiled) {
        let print = |name: &str| {
            let mut status = [1; 4];
            let printed = launch(&module, name, [1; 3], [1; 3], &mut [&mut status]).unwrap();
            (printed, i32::from_le_bytes(status))
        };
        for (at, (arguments, text)) in cases.iter().enumerate() {
            assert_eq!(
                print(&format!("k{at}")),
                (text.clone(), 0),
                "printf({arguments}) with {compiler}"
            );
        }
        assert_eq!(print("refused").1, -1);
    }
}

#[test]
fn printf_imports_only_vprintf_and_suits_a_kernel_with_a_constant_parameter() {
    let profile = tuned(75);
    let bitcode = LLVM.bitcode(&library(&profile, &["printf"])).unwrap();
    let context = clcgen::llvm::Context::new(&LLVM).unwrap();
    assert_eq!(
        Vec::from_iter(context.parse(&bitcode).unwrap().undefined()),
        ["vprintf"]
    );
    let text = ptx(
        &LLVM,
        &profile,
        &["printf"],
        r#"kernel void k(constant int *p) { printf("%d %s", *p, "text"); }"#,
    );
    assert!(
        !text.contains("cvta.const"),
        "PTX forbids it in such a program"
    );
    PTXAS.assemble(&text, &[]).unwrap();
}

#[test]
fn the_profiles_of_llvm_14_and_15_leave_printf_out_and_say_so() {
    for (llvm, is_left_out) in [(14, true), (15, true), (16, false)] {
        let mut profile = tuned(50);
        profile.llvm = llvm;
        let library = library(&profile, &["printf", "barrier"]);
        assert_eq!(
            format!("{:?}", library.notes()).contains("printf"),
            is_left_out,
            "with LLVM {llvm}"
        );
    }
}
