//! Faults are planted, and `clcgen test` and `clcgen verify` must catch each.

use clcgen::check::case::Report;
use clcgen::check::plan::Plan;
use clcgen::check::verify;
use clcgen::compiler::Recipe;
use clcgen::passes::Library;

use crate::support::{DEVICE, Folder, LLVM, PROGRAM, TWICE, assert_has, check_spec, tuned};
use clcgen::ir::{Binary, Layer, Module, Op};

fn failing(spec: &str, command: &str) -> String {
    let folder = Folder::small();
    folder.write("mine/own.toml", spec.replace("twice", "own"));
    folder.fail(&format!("{command} --specs mine --only own"))
}

/// The report for a sound spec whose IR is changed.
fn tampered(change: impl Fn(&mut Module<'_>)) -> String {
    let program = check_spec(TWICE).unwrap();
    let plan = Plan::new(&Library::new(&program, &tuned(50)).unwrap(), true).unwrap();
    let unit = &plan.units[0];
    let profile = tuned(50);
    let mut report = Report::default();
    let mut module = unit.tuned.module();
    change(&mut module);
    let modules = [
        Recipe::generated(&LLVM, &profile, &module).ptx(),
        unit.plain.ptx(&LLVM, "-O0"),
    ];
    report.add(
        unit.checks
            .iter()
            .zip(unit.run(&DEVICE, modules.into_iter().collect())),
    );
    report.to_string()
}

fn each_op(module: &mut Module<'_>, change: impl Fn(&mut Op)) {
    let instructions = module
        .functions
        .iter_mut()
        .flat_map(|function| &mut function.body.to_mut().instructions);
    instructions.for_each(|instruction| change(&mut instruction.op));
}

fn call_wrappers_plainly(module: &mut Module<'_>) {
    for callee in module
        .callees
        .values_mut()
        .filter(|callee| callee.layer == Layer::Wrapper)
    {
        callee.layer = Layer::Implementation;
    }
}

#[test]
fn a_sound_spec_passes() {
    // For each of two types: an example two ways, and six entry points.
    assert_eq!(tampered(|_| {}), "16 passed, 0 failed");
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
        Plan::new(&Library::new(&program, &tuned(50)).unwrap(), true)
            .unwrap()
            .run(&DEVICE, &LLVM)
    };
    assert_eq!(report(spec).to_string(), "7 passed, 0 failed");
    assert_has(
        &report(&spec.replace("x); x >> 15", "-x); x >> 15")).to_string(),
        &["5 passed, 2 failed"],
    );
}

#[test]
fn a_wrong_operation_is_caught() {
    let subtract = |op: &mut Op| match op {
        Op::Binary(opcode @ Binary::Add, a, b) if a == b => *opcode = Binary::Sub,
        _ => {}
    };
    assert_has(
        &tampered(|module| each_op(module, subtract)),
        &[
            "spec.toml:7: twice(int) with loaded values",
            "gave 0, expected 6",
            "6 failed",
        ],
    );
}

#[test]
fn a_wrong_lane_is_caught() {
    let repeat_a_lane = |op: &mut Op| match op {
        Op::Shuffle(half, _, lanes) if half.ty.lanes() == 4 && lanes.len() == 8 => lanes[5] = 6,
        _ => {}
    };
    let report = tampered(|module| each_op(module, repeat_a_lane));
    assert_has(
        &report,
        &[
            "spec.toml:2: twice(uchar8)\n  in lane 5, the arguments (",
            "from the scalar form",
            "twice(int16)",
            "12 passed, 4 failed",
        ],
    );
}

#[test]
fn a_mismatched_calling_convention_is_caught() {
    assert_has(
        &tampered(call_wrappers_plainly),
        &["gave 165, expected 6", "6 failed"],
    );

    let program = check_spec(TWICE).unwrap();
    let library = Library::new(&program, &tuned(50)).unwrap();
    let mut module = verify::program(&library, library.overloads());
    verify::ptx(&module, &library.profile, &LLVM).unwrap();
    call_wrappers_plainly(&mut module);
    let error = verify::ptx(&module, &library.profile, &LLVM).unwrap_err();
    assert_has(&error.to_string(), &["deleted the call to _Z5twicei"]);
}

#[test]
fn a_wrong_example_is_caught() {
    let report = failing(&TWICE.replace("=> 6", "=> 7"), "test");
    assert_has(
        &report,
        &[
            "mine/own.toml:7: own(uchar) with constants: own(cast(T, 3)) => 7",
            "gave 6, expected 7",
        ],
    );
    assert!(report.ends_with("\n12 passed, 4 failed\n"), "{report}");
}

#[test]
fn a_variant_that_disagrees_with_its_body_is_caught_though_the_profile_does_not_use_it() {
    let variant =
        "[[builtin.variant]]\nwhen = 'sm >= 90'\nbody = 'if x == T.max { 0 } else { x << 1 }'\n";
    let expected = [
        "mine/own.toml:10: a variant of own(s32)",
        "(2147483647) gave 0, expected -2 from the portable body",
        "2 failed",
    ];
    assert_has(&failing(&format!("{TWICE}{variant}"), "test"), &expected);
    let packed = "[[builtin.packed]]\nwhen = 'T == u8 && sm >= 90'\nlanes = 4\nbody = 'bitcast(u8x4, bitcast(u32, x) << 1)'\n";
    assert_has(
        &failing(&format!("{TWICE}{packed}"), "test"),
        &["a variant of own(u8x4)\n  in lane", "1 failed"],
    );
}

#[test]
fn a_result_outside_its_accuracy_is_caught() {
    let spec =
        "[[builtin]]\nsignature = 'own(x: f32) -> f32'\naccuracy.f32 = { ulp = 2 }\nbody = 'x'\n";
    let examples = "examples = ['own(0x1.000004p0) ~> 1.0', 'own(0x1.000006p0) ~> 1.0', 'own(f32.nan) ~> 1.0', 'own(-0.0) => 0.0']";
    assert_has(
        &failing(&format!("{spec}{examples}"), "test"),
        &["3 passed, 6 failed"],
    );
}

#[test]
fn a_crash_and_an_endless_loop_are_failures() {
    let spec = |body: &str| {
        format!(
            "[[builtin]]\nsignature = 'own(x: u64) -> u64'\nbody = '{body}'\nexamples = ['own(8) => 0']"
        )
    };
    assert_has(
        &failing(&spec("load(cast(*global volatile u64, x))"), "test"),
        &["PTX line", "out-of-bounds read"],
    );
    let endless = "[[builtin]]\nsignature = 'own(x: u32) -> u32'\nbody = 'x'\nvariant = [{ when = 'sm > 50', body = 'var n = x; while n != 7 { n |= 8; } n' }]";
    assert_has(
        &failing(endless, "test --time-limit 1"),
        &["PTX line", "it hangs"],
    );
}

#[test]
fn a_builtin_that_is_asked_for_and_not_run_is_a_failure() {
    let indexed =
        "[[builtin]]\nsignature = 'own(p: *global u8, at: u32) -> u8'\nbody = 'load(p + at)'\n";
    assert_has(
        &failing(indexed, "test"),
        &[
            "mine/own.toml:2: own(*global u8, u32) was not run",
            "`tried`",
        ],
    );
    let wrong = "tried = { at = [0, 511] }\nvariant = [{ when = 'sm >= 50 && !portable', body = 'load(p + at % 256)' }]";
    assert_has(
        &failing(&format!("{indexed}{wrong}"), "test"),
        &["a variant of own", "0 passed, 2 failed"],
    );
    let narrow =
        "[[builtin]]\nsignature = 'own(x: u64) -> u64'\nbody = 'x'\ndomain = 'x == 123456789'";
    assert_has(
        &failing(narrow, "test"),
        &["no drawn arguments were in its domain"],
    );
    let newer = "[[builtin]]\nsignature = 'own(x: u64) -> u64'\nbody = 'x'\nrequires = 'sm >= 80'";
    assert_has(
        &failing(newer, "test"),
        &["own cannot be run, since this profile leaves it out"],
    );
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn a_fault_in_a_ptx_string_of_each_kind_is_caught() {
    let faults = [
        (
            "sad.{T} $0, $1, $2, 0;",
            "sad.{T} $0, $1, $2, 1;",
            "abs_diff --sm 90",
            "from the portable body",
        ),
        (
            "activemask.b32 $0;",
            "mov.b32 $0, -1;",
            "sub_group_broadcast_first --sm 80",
            "work-item 5 gave",
        ),
        (
            ".cas.b{W.bits} $0, [$1], $2, $3;",
            ".cas.b{W.bits} $0, [$1], $3, $2;",
            "atomic_compare_exchange_weak --sm 90",
            "a variant of ptx_cas",
        ),
        (
            "bar.sync 0;",
            "membar.cta;",
            "barrier --llvm 14",
            "barrier(uint) with constants",
        ),
        (
            "cp.async.wait_group 0;",
            "cp.async.wait_group 1;",
            "wait_group_events --sm 80",
            "expected 6",
        ),
    ];
    for (right, wrong, options, message) in faults {
        let folder = Folder::new();
        let sources = &PROGRAM.catalog.sources.0;
        assert!(
            sources.iter().any(|file| file.text.contains(right)),
            "no spec has {right}"
        );
        sources.iter().for_each(|file| {
            folder.write(
                &format!("standard/{}", file.relative),
                file.text.replace(right, wrong),
            )
        });
        assert_has(&folder.fail(&format!("test --only {options}")), &[message]);
    }
}

#[test]
fn verify_names_the_spec_at_fault() {
    let bad_ptx =
        format!("{TWICE}[[builtin.variant]]\nwhen = 'T == s32'\nptx = 'add.sat.u32 $0, $1, $1;'\n");
    assert_has(
        &failing(&bad_ptx, "verify"),
        &["mine/own.toml:10: own(s32): ptxas failed"],
    );
    let undefined =
        "[[builtin]]\nsignature = 'own(x: s32) -> s32'\ndevice_only = true\nimport = 'nowhere'";
    assert_has(
        &failing(undefined, "verify"),
        &["mine/own.toml:4: own(s32)", "nowhere"],
    );
    let unknown = "[[builtin]]\nsignature = 'own(x: s32) -> s32'\nbody = 'x'\nvariant = [{ intrinsic = 'llvm.nvvm.nonesuch' }]";
    assert_has(&failing(unknown, "verify"), &["mine/own.toml:4: own(s32)"]);
}
