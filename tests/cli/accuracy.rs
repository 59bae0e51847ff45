//! `clcgen accuracy` on a user's functions, and what `clcgen test` makes of their references.

use crate::support::{Folder, assert_has};

fn with_spec(text: &str) -> Folder {
    let folder = Folder::new();
    folder.write("mine/own.toml", text);
    folder
}

fn spec(reference: &str, ulp: f64, body: &str) -> String {
    format!(
        "[[builtin]]\nsignature = 'own(x: f32) -> f32'\nreference = '{reference}'\naccuracy.f32 = {{ ulp = {ulp} }}\nbody = '{body}'\n"
    )
}

const OWN: &str = "--specs mine --only own";

/// Newton's method in doubles, from a start that is never beyond the root.
const INVERSE: &str = r#"[[builtin]]
signature = "own(x: T) -> T"
for = { T = ["f16", "f32"] }
typical = { x = [-1, 1] }
reference = "solve(y, erf(y) == x, -inf, inf)"
accuracy = { f16 = { ulp = 1 }, f32 = { ulp = 1 } }
body = '''
let a = fabs(cast(f64, x));
var y = 0f64;
var steps = 0u32;
while steps < 24 {
  y += (if a < 0.5 { a - erf(y) } else { erfc(y) - (1.0 - a) }) * exp(y * y) * sqrt(cast(f64, PI / 4));
  steps += 1;
}
if a < 1.0 { copysign(cast(T, y), x) } else if a == 1.0 { x * T.inf } else { T.nan }
'''
"#;

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn an_inverse_is_measured_drawn_and_recorded() {
    let folder = with_spec(&INVERSE.replace('\n', "\r\n"));
    let said = folder.run(&format!("accuracy {OWN} --sm 90 --record"));
    assert_has(
        &said,
        &["own(float)                0.50 ulp of 1", "2 recorded"],
    );
    assert_has(
        &folder.read("accuracy-plots/own-float.svg"),
        &[
            "<svg",
            "own(float): the worst error is 0.5 ulp, at ",
            "<circle",
        ],
    );
    let recorded = folder.read("mine/own.toml");
    assert_has(
        &recorded,
        &[
            "f32 = { ulp = 1, measured = 0.5, worst = \"",
            "\r\nbody = '''\r\nlet a",
        ],
    );
    folder.write(
        "mine/own.toml",
        recorded.replace("measured = 0.5", "measured = 0.4"),
    );
    assert_has(
        &folder.fail(&format!("accuracy {OWN} --type f32 --no-plots --sample 1")),
        &["records only 0.4 ulp"],
    );
}

#[test]
fn a_limit_that_the_body_breaks_fails_both_commands() {
    let folder = with_spec(&spec("atan(x)", 1.0, "atan(x)"));
    for command in ["accuracy --sm 90", "test"] {
        assert_has(
            &folder.fail(&format!("{command} {OWN}")),
            &["and the reference ", "ulp, and the limit is 1"],
        );
    }
}

#[test]
fn a_reference_that_cancels_does_not_excuse_a_body_that_cancels_alike() {
    let folder = with_spec(&spec(
        "if x > 1000 { x } else { log(1 + exp(x)) }",
        4.0,
        "cast(f32, if x > 40.0 { cast(f64, x) } else { log(1.0 + exp(cast(f64, x))) })",
    ));
    assert_has(
        &folder.fail(&format!("test {OWN}")),
        &["own(-0x1.", "gave 0.0"],
    );
}

#[test]
fn the_recorded_worst_input_is_tried_and_must_be_one() {
    let rare = spec(
        "x",
        1.0,
        "if bitcast(u32, x) * 77 == bitcast(u32, x) * 76 + 0x40491234 { 3.0 } else { x }",
    );
    let folder = with_spec(&rare);
    folder.run(&format!("test {OWN}"));
    folder.write(
        "mine/own.toml",
        rare.replace("ulp = 1", "ulp = 1, worst = '0x1.922468p1'"),
    );
    assert_has(
        &folder.fail(&format!("test {OWN}")),
        &["own(0x1.922468p1) gave 0x1.8p1"],
    );
    folder.write(
        "mine/own.toml",
        rare.replace("ulp = 1", "ulp = 1, worst = 'banana'"),
    );
    for command in ["test --only own", "accuracy --only own --sm 90", "check"] {
        assert_has(
            &folder.fail(&format!("{command} --specs mine")),
            &["`worst` is not", "mine/own.toml:4"],
        );
    }
    folder.run(&format!("generate {OWN}"));
}

#[test]
fn a_variant_is_tried_on_both_sides_of_a_constant_that_no_argument_is_compared_with() {
    let body = |bound: &str| {
        format!("'let w = -log((1.0 - x) * (1.0 + x)); if w < {bound} {{ w }} else {{ 2.0 * w }}'")
    };
    let spec = |bound| {
        format!(
            "[[builtin]]\nsignature = 'own(x: f64) -> f64'\nbody = {}\nvariant = [{{ body = {} }}]",
            body("5.0"),
            body(bound)
        )
    };
    let folder = with_spec(&spec("5.0"));
    folder.run(&format!("test {OWN}"));
    for bound in ["9.0", "5.000001"] {
        folder.write("mine/own.toml", spec(bound));
        assert_has(
            &folder.fail(&format!("test {OWN}")),
            &["a variant of own(f64)"],
        );
    }
}

#[test]
fn what_has_no_reference_is_named() {
    let folder = with_spec(&spec("x", 1.0, "x").replace("reference = 'x'", ""));
    assert_has(
        &folder.fail(&format!("accuracy {OWN}")),
        &["own has no form with a reference"],
    );
    assert_has(
        &folder.run(&format!("test {OWN}")),
        &["note: mine/own.toml:2: only examples check the limit of own"],
    );
}
