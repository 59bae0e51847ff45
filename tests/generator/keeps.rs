//! Each property that a spec can state catches a fault of its kind, and no key that loosens a check lets one through.

use clcgen::check::plan::Plan;
use clcgen::passes::Library;

use crate::support::{DEVICE, Folder, LLVM, assert_has, check_spec, tuned};

const TWICE: &str = "[[builtin]]
signature = 'twice(x: f32) -> f32'
reference = '2 * x'
accuracy.f32 = { ulp = 4 }
";
/// x + x, and one step farther from zero.
const STEPPED: &str = "bitcast(f32, bitcast(u32, x + x) + 1)";

fn report(spec: &str) -> String {
    let program = check_spec(spec).unwrap_or_else(|errors| panic!("{errors}"));
    let library = Library::new(&program, &tuned(50)).unwrap();
    let plan = Plan::new(&library, true).unwrap();
    plan.run(&DEVICE, &LLVM).to_string()
}

/// `right` passes. It fails with this message if it gives `wrong` where `condition` holds.
#[track_caller]
fn assert_caught(spec: &str, right: &str, (condition, wrong): (&str, &str), message: &str) {
    assert_has(
        &report(&format!("{spec}\nbody = '{right}'")),
        &[" 0 failed"],
    );
    let body = format!("if {condition} {{ {wrong} }} else {{ {right} }}");
    assert_has(
        &report(&format!("{spec}\nbody = '{body}'")),
        &["FAILED", message],
    );
}

#[test]
fn a_result_within_its_limit_can_still_break_a_property() {
    let cases = [
        ("odd", "x > 1.0 && x < 2.0", "twice(-0x1."),
        (
            "exact_cases",
            "x == 1234.5",
            "gave 0x1.34a002p11, and should give 0x1.34ap11",
        ),
        (
            "reaches(1)",
            "x == -0.5",
            "twice(-0x1p-1) gave -0x1.000002p0",
        ),
        (
            "if x == 77 { result == 154 }",
            "x == 77.0",
            "twice(0x1.34p6)",
        ),
        (
            "if fabs(x) <= 1 { fabs(result) <= 2 }",
            "x == 1.0",
            "twice(0x1p0)",
        ),
    ];
    for (property, condition, message) in cases {
        let spec = format!("{TWICE}keeps = ['{property}']");
        assert_caught(&spec, "x + x", (condition, STEPPED), message);
    }
    let level =
        TWICE.replace("2 * x", "x + 0x1p20") + "keeps = ['increasing']\nsweep.exact = 'false'";
    let dip = ("x > 3.0105 && x < 3.0115", "x + 0x1p20 - 0.125");
    assert_caught(&level, "x + 0x1p20", dip, "it does not keep `increasing`");
}

#[test]
fn arguments_may_be_several_or_the_lanes_of_a_vector() {
    let spec = "[[builtin]]
        signature = 'total(p: f32x2) -> f32'
        reference = 'sum([p[i] for i in 0..2])'
        accuracy.f32 = { ulp = 4 }
        keeps = ['symmetric', 'increasing(p[1])']";
    let lopsided = (
        "p[0] > 1.0 && p[0] < 2.0 && p[1] > 2.0 && p[1] < 99.0",
        "bitcast(f32, bitcast(u32, p[0] + p[1]) + 1)",
    );
    assert_caught(
        spec,
        "p[0] + p[1]",
        lopsided,
        "it does not keep `symmetric`",
    );
}

#[test]
fn a_builtin_must_have_the_bits_of_one_that_it_agrees_with() {
    let spec = format!(
        "{TWICE}body = 'x + x'\n{}",
        TWICE.replace("twice", "doubled")
    );
    let spec = spec + "keeps = ['agrees(twice)']";
    let message = "and the other builtin 0x1.8p2";
    assert_caught(&spec, "x + x", ("x == 3.0", STEPPED), message);
}

#[test]
fn a_packed_form_keeps_the_properties_too() {
    let spec = format!(
        "{TWICE}keeps = ['exact_cases']\nvectors = 'lanewise'\nbody = 'x + x'
        [[builtin.packed]]
        lanes = 2
        body = '[if v == 1234.5 {{ 0x1.34a002p11 }} else {{ v + v }} for i in 0..2]'"
    );
    let report = report(&spec.replace(" v ", " x[i] "));
    assert_has(
        &report,
        &["twice(float2) against its reference", " 1 failed"],
    );
}

#[test]
fn a_property_that_cannot_be_checked_is_refused() {
    let refusal = |keys: &str| check_spec(&format!("{TWICE}body = 'x + x'\n{keys}")).unwrap_err();
    assert_has(
        &refusal("keeps = ['increasng']"),
        &["spec.toml:6", "`increasing`"],
    );
    assert_has(&refusal("keeps = ['symmetric']"), &["several arguments"]);
    assert_has(
        &refusal("keeps = ['agrees(nothing)']"),
        &["no builtin `nothing`"],
    );
    assert_has(&refusal("keeps = ['result[1] > 0']"), &["no such lane"]);
    let bare = "[[builtin]]\nsignature = 'own(x: f32) -> f32'\nbody = 'x'\nkeeps = ['odd']";
    assert_has(
        &check_spec(bare).unwrap_err(),
        &["`keeps` needs a `reference`"],
    );
    let idle = format!("{TWICE}body = 'x + x'\nkeeps = ['if x != x {{ odd }}']");
    assert_has(&report(&idle), &["it applies to none of the arguments"]);
}

#[test]
fn a_key_that_loosens_a_check_excuses_only_what_it_says() {
    let ordinary = "x > 1.0 && x < 2.0";
    let far = "x * 2.001";
    let cases = [
        ("sweep.allowance = 'fabs(x)'", (ordinary, "f32.nan")),
        ("sweep.allowance = 'fabs(x)'", (ordinary, far)),
        ("sweep.within = 'x > 0'", (ordinary, far)),
        ("domain = 'x > 0.0'", (ordinary, far)),
        ("sweep.exact = 'false'", ("x == 0.0", "1.0")),
        ("sweep.flushes = true", (ordinary, "0.0")),
        (
            "sweep = { flushes = true, flushed = '7' }",
            (ordinary, "8.0"),
        ),
        ("sweep.either_zero = true", ("x == 0.0", "0x1p-149")),
    ];
    for (key, fault) in cases {
        assert_caught(&format!("{TWICE}{key}"), "x + x", fault, "twice(");
    }
    let limits = [
        ("ulp = inf }", (ordinary, "f32.nan")),
        ("ulp = 4, standard = 1e6 }", (ordinary, far)),
        ("ulp = 4, absolute = 1e-4 }", (ordinary, far)),
        (
            "ulp = 4, absolute = 1 }\nsweep.absolute = 'x < 0'",
            (ordinary, far),
        ),
    ];
    for (limit, fault) in limits {
        assert_caught(&TWICE.replace("ulp = 4 }", limit), "x + x", fault, "twice(");
    }
}

#[test]
fn code_that_the_profile_does_not_use_is_judged_under_any_limit() {
    let loosened = [
        format!("{TWICE}sweep.allowance = 'fabs(x)'"),
        TWICE.replace("ulp = 4", "ulp = inf"),
    ];
    let forms = [
        "body = 'x + x'\nvariant = [{ when = 'sm >= 90', body = 'f32.nan' }]",
        "body = 'f32.nan'\nvariant = [{ ptx = 'add.rn.f32 $0, $1, $1;' }]",
        "body = 'x + x'\nvectors = 'lanewise'\npacked = [{ when = 'sm >= 90', lanes = 2, body = '[f32.nan, f32.nan]' }]",
    ];
    for spec in &loosened {
        for form in forms {
            assert_has(&report(&format!("{spec}\n{form}")), &["FAILED", "nan"]);
        }
    }
}

#[test]
fn what_is_not_drawn_is_still_checked_by_examples_or_listed_values() {
    let spec = "[[builtin]]\nsignature = 'own(n: u32) -> u32'\nexamples = ['own(7) => 7']\n";
    for key in ["repeatable = false", "device_only = true\neffects = 'none'"] {
        assert_caught(&format!("{spec}{key}"), "n", ("n == 7", "8"), "gave 8");
    }
    let tried =
        format!("{spec}tried = {{ n = [7, 9] }}\nvariant = [{{ ptx = 'mov.b32 $0, $1;' }}]");
    assert_caught(&tried, "n", ("n == 9", "8"), "expected 8");
}

#[test]
fn accuracy_checks_properties_with_each_kind_of_estimate() {
    let folder = Folder::new();
    let spec = "[[builtin]]
        signature = 'own(x: f32) -> f32'
        reference = 'x / x'
        domain = 'x >= 1.0 && x <= 9.0'
        accuracy.f32 = { ulp = 4 }
        keeps = ['result <= 1']
        body = 'x * rcp_approx(x)'";
    folder.write("mine/own.toml", spec);
    let command = "accuracy --specs mine --only own --sm 80 --sample 1 --no-plots --estimates";
    folder.run(&format!("{command} down"));
    assert_has(
        &folder.fail(&format!("{command} up")),
        &["it does not keep `result <= 1`", "--estimates up"],
    );
}
