//! Faults are planted, and `clcgen test` and `clcgen verify` must catch each.

use clcgen::internals::emit::{self, Dialect};
use clcgen::internals::harness::plan::Plan;
use clcgen::internals::harness::verify;
use clcgen::internals::library::Library;

use crate::support::{Folder, HOST, LLVM, TWICE, assert_has, check_spec, tuned};

fn failing(spec: &str, command: &str) -> String {
    let folder = Folder::small();
    folder.write("mine/own.toml", spec.replace("twice", "own"));
    folder.fail(&format!("{command} --specs mine --only own"))
}

/// The report for a sound spec whose IR is changed.
fn tampered(from: &str, to: &str) -> String {
    let program = check_spec(TWICE).unwrap();
    let plan = Plan::new(&Library::new(&program, &tuned(50)).unwrap(), true, &*HOST).unwrap();
    HOST.run(&plan, &|text| text.replace(from, to)).to_string()
}

#[test]
fn a_sound_spec_passes() {
    // For each of two types: an example two ways, and five vector forms.
    assert_eq!(tampered("nothing", "nothing"), "14 passed, 0 failed");
}

#[test]
fn a_mask_may_also_store_and_have_a_form_of_three_lanes() {
    let spec = r#"[[builtin]]
signature = "keep(x: s16, p: *s16) -> bool"
doc = "Stores x, and tells whether it is negative."
vectors = "mask"
body = "store(p, x); x < 0"
packed = [{ lanes = 3, doc = "All at once.", body = "store(p, x); x >> 15" }]
"#;
    let report = |spec: &str| {
        let program = check_spec(spec).unwrap();
        HOST.run(&Plan::new(&Library::new(&program, &tuned(50)).unwrap(), true, &*HOST).unwrap(), &|text| text)
    };
    assert_eq!(report(spec).to_string(), "6 passed, 0 failed");
    assert_has(&report(&spec.replace("x); x >> 15", "-x); x >> 15")).to_string(), &["4 passed, 2 failed"]);
}

#[test]
fn a_wrong_operation_is_caught() {
    assert_has(
        &tampered("= add ", "= sub "),
        &["spec.toml:7: twice(int) with loaded values", "gave 0, expected 6", "4 failed"],
    );
}

#[test]
fn a_wrong_lane_is_caught() {
    let report = tampered(
        "<i32 0, i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7>\n  ret",
        "<i32 0, i32 1, i32 2, i32 3, i32 4, i32 6, i32 6, i32 7>\n  ret",
    );
    assert_has(
        &report,
        &[
            "spec.toml:2: twice(uchar8)\n  in lane 5, the arguments (",
            "from the scalar form",
            "twice(int16)",
            "10 passed, 4 failed",
        ],
    );
}

#[test]
fn a_mismatched_calling_convention_is_caught() {
    assert_has(&tampered("call ptx_device", "call"), &["calling convention does not match", "0 passed, 14 failed"]);

    let program = check_spec(TWICE).unwrap();
    let library = Library::new(&program, &tuned(50)).unwrap();
    let routines = [library.routines(), verify::kernels(&library, library.overloads())].concat();
    let text = emit::module(&library, Dialect::of(&library.profile), &routines);
    verify::compile(&text, &library, &LLVM).unwrap();
    let error = verify::compile(&text.replace("call ptx_device", "call"), &library, &LLVM).unwrap_err();
    assert_has(&error.to_string(), &["deleted the call to _Z5twicei"]);
}

#[test]
fn a_wrong_example_is_caught() {
    let report = failing(&TWICE.replace("=> 6", "=> 7"), "test");
    assert_has(&report, &["mine/own.toml:7: own(uchar) with constants: own(cast(T, 3)) => 7", "gave 6, expected 7"]);
    assert!(report.ends_with("\n10 passed, 4 failed\n"), "{report}");
}

#[test]
fn a_variant_that_disagrees_with_its_body_is_caught_though_the_profile_does_not_use_it() {
    let variant = "[[builtin.variant]]\nwhen = 'sm >= 90'\nbody = 'if x == T.max { 0 } else { x << 1 }'\n";
    let expected = [
        "mine/own.toml:10: a variant of own(s32)",
        "(2147483647) gave 0, expected -2 from the portable body",
        "2 failed",
    ];
    assert_has(&failing(&format!("{TWICE}{variant}"), "test"), &expected);
    let packed =
        "[[builtin.packed]]\nwhen = 'T == u8 && sm >= 90'\nlanes = 4\nbody = 'bitcast(u8x4, bitcast(u32, x) << 1)'\n";
    assert_has(&failing(&format!("{TWICE}{packed}"), "test"), &["a variant of own(u8x4)\n  in lane", "1 failed"]);
}

#[test]
fn a_result_outside_its_accuracy_is_caught() {
    let spec = "[[builtin]]\nsignature = 'own(x: f32) -> f32'\naccuracy.f32 = { ulp = 2 }\nbody = 'x'\n";
    let examples = "examples = ['own(0x1.000004p0) ~> 1.0', 'own(0x1.000006p0) ~> 1.0', 'own(f32.nan) ~> 1.0', 'own(-0.0) => 0.0']";
    assert_has(&failing(&format!("{spec}{examples}"), "test"), &["2 passed, 6 failed"]);
}

#[test]
fn a_crash_and_an_endless_loop_are_failures() {
    let spec = |body: &str| {
        format!("[[builtin]]\nsignature = 'own(x: u64) -> u64'\nbody = '{body}'\nexamples = ['own(8) => 0']")
    };
    assert_has(&failing(&spec("load(cast(*global volatile u64, x))"), "test"), &["crashed"]);
    let endless = "[[builtin]]\nsignature = 'own(x: u32) -> u32'\nbody = 'x'\nvariant = [{ when = 'sm > 50', body = 'var n = x; while n != 7 { n |= 8; } n' }]";
    assert_has(&failing(endless, "test"), &["did not finish"]);
}

#[test]
fn what_cannot_run_is_counted_apart() {
    let folder = Folder::small();
    folder.write(
        "mine/own.toml",
        "[[builtin]]\nsignature = 'own(x: s32) -> s32'\nbody = '-x'\nvariant = [{ ptx = 'neg.s32 $0, $1;' }]",
    );
    assert_has(&folder.run("test --specs mine --only own"), &["\n1 not run: PTX", "\n0 passed, 0 failed\n"]);
}

#[test]
fn verify_names_the_spec_at_fault() {
    let bad_ptx = format!("{TWICE}[[builtin.variant]]\nwhen = 'T == s32'\nptx = 'add.sat.u32 $0, $1, $1;'\n");
    assert_has(&failing(&bad_ptx, "verify"), &["mine/own.toml:10: own(s32): ptxas failed"]);
    let undefined = "[[builtin]]\nsignature = 'own(x: s32) -> s32'\ndevice_only = true\nimport = 'nowhere'";
    assert_has(&failing(undefined, "verify"), &["mine/own.toml:4: own(s32)", "nowhere"]);
    let unknown =
        "[[builtin]]\nsignature = 'own(x: s32) -> s32'\nbody = 'x'\nvariant = [{ intrinsic = 'llvm.nvvm.nonesuch' }]";
    assert_has(&failing(unknown, "verify"), &["mine/own.toml:4: own(s32)"]);
}
