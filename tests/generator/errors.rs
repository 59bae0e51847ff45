//! Bad specs get their errors, all in one run. Beside each spec in tests/generator/bad_specs is what it must print.

use std::fs;

use crate::support::{Folder, TWICE, assert_has, assert_recorded, check_spec, repository};

#[test]
fn each_bad_spec_prints_its_errors() {
    let paths = fs::read_dir(repository("tests/generator/bad_specs"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let specs: Vec<_> = paths
        .filter(|path| path.extension().unwrap() == "toml")
        .collect();
    assert!(specs.len() > 10);
    for spec in specs {
        let errors = check_spec(&fs::read_to_string(&spec).unwrap()).unwrap_err();
        assert_has(&errors, &["--> spec.toml:"]);
        assert_recorded(
            spec.with_extension("txt").to_str().unwrap(),
            &(errors + "\n"),
        );
    }
}

#[test]
fn errors_in_several_files_come_in_one_run_and_nothing_is_written() {
    let folder = Folder::small();
    folder.run("generate");
    let before = folder.contents("out");
    folder.write("mine/a.toml", "[[builtin]\n");
    folder.write(
        "mine/b.toml",
        TWICE.replace("twice", "b").replace("x + x", "x + 1.5"),
    );
    folder.write("mine/c.toml", TWICE.replace("twice", "fine"));
    assert_has(
        &folder.fail("generate --specs mine"),
        &["mine/a.toml:1:", "mine/b.toml:6:9", "2 errors"],
    );
    assert_eq!(folder.contents("out"), before);
    folder.fail("generate --specs mine --out new");
    assert!(!folder.path("new").exists());
    assert_has(
        &folder.fail("list --specs absent"),
        &["cannot read specs from absent"],
    );
}

#[test]
fn a_clash_with_a_standard_builtin_shows_both_places_and_a_replacement_reaches_callers() {
    let folder = Folder::small();
    let mine = TWICE.replace("x + x", "x * 2");
    folder.write("mine/own.toml", &mine);
    let warned = folder
        .command("show fourfold --specs mine")
        .assert()
        .success();
    assert_has(
        &String::from_utf8_lossy(&warned.get_output().stdout),
        &["add i32"],
    );
    assert_has(
        &String::from_utf8_lossy(&warned.get_output().stderr),
        &[
            "mine/own.toml:2",
            "standard/basic/twice.toml:2",
            "replace = true",
        ],
    );
    folder.write("mine/own.toml", mine + "replace = true\n");
    let shown = folder.run("show fourfold --specs mine");
    assert!(
        shown.contains("mul i32 %x, 2") && !shown.contains("add i32"),
        "{shown}"
    );
}

#[test]
fn each_limit_has_a_clear_refusal() {
    let with_body =
        |body: String| format!("[[builtin]]\nsignature = 'f(x: s32) -> s32'\nbody = '{body}'");
    let list = format!("{:?}", (0..100).collect::<Vec<_>>());
    let family = |n: usize| {
        format!(
            "[[helper]]\nsignature = 'f{n}(A, B)'\nfor = {{ A = {list}, B = {list} }}\nbody = ''\n"
        )
    };
    let doubling = |n: usize| {
        format!(
            "[[helper]]\nsignature = 'f{n}(x: s32) -> s32'\nbody = 'f{0}(f{0}(x))'\n",
            n - 1
        )
    };
    for (spec, message) in [
        (
            with_body("(".repeat(100_000) + "x" + &")".repeat(100_000)),
            "100",
        ),
        (with_body("-".repeat(100_000) + "x"), "100"),
        (with_body("x".to_owned() + &" + x".repeat(100_000)), "100"),
        (
            with_body("var s = x; for i in 0..1000000000 { s += x; } s".into()),
            "200000",
        ),
        (with_body("load(memory(local, s32, 70000))".into()), "65536"),
        (
            with_body("x".into()) + &format!("\nfor = {{ A = {list}, B = {list}, C = {list} }}"),
            "20000 combinations",
        ),
        (
            with_body("var s = x; for i in 0..16384 { s += x; } s".into())
                .replace("f(", "f{A}_{B}(")
                + &format!("\nfor = {{ A = {list}, B = {list} }}"),
            "the specs take more than",
        ),
        (
            (1..31).map(doubling).collect::<String>() + &with_body("x".into()).replace("f(", "f0("),
            "with its calls inlined",
        ),
        ((0..21).map(family).collect(), "200000 instances"),
        (
            format!("[sets]\ns = {}{}", "[".repeat(100_000), "]".repeat(100_000)),
            "spec.toml:2",
        ),
    ] {
        let errors = check_spec(&spec).unwrap_err();
        assert!(
            errors.contains(message) && errors.len() < 4000,
            "{}",
            &errors[..errors.len().min(2000)]
        );
    }
    let folder = Folder::small();
    folder.write("mine/huge.toml", "#".repeat(5 << 20));
    assert_has(
        &folder.fail("list --specs mine"),
        &["mine/huge.toml", "4 MiB"],
    );
}

#[test]
fn list_and_show_report_a_users_errors_beside_the_embedded_specs() {
    let folder = Folder::new();
    folder.write("mine/own.toml", TWICE.replace("x + x", "x + 1.5"));
    for command in ["list", "list --only sin", "show sin"] {
        assert_has(
            &folder.fail(&format!("{command} --specs mine")),
            &["mine/own.toml:6:9"],
        );
    }
}

#[test]
fn list_leaves_out_just_what_generate_does() {
    let folder = Folder::new();
    let caller =
        "[[builtin]]\nsignature = 'own(x: bf16) -> bf16'\nbody = 'nvvm_fma_rn_bf16(x, x, x)'";
    folder.write("mine/own.toml", caller);
    for options in [
        "--llvm 14",
        "--sm 90 --portable",
        "--specs mine",
        "--specs mine --sm 80",
    ] {
        let listed: serde_json::Value =
            serde_json::from_str(&folder.run(&format!("list --json {options}"))).unwrap();
        let count: usize = listed
            .as_array()
            .unwrap()
            .iter()
            .map(|each| each["overloads"].as_array().unwrap().len())
            .sum();
        assert_has(
            &folder.run(&format!("generate {options}")),
            &[&format!(" {count} overloads")],
        );
    }
}

#[test]
fn checking_stops_after_a_hundred_errors() {
    let wrong =
        |n: usize| format!("[[builtin]]\nsignature = 'f{n}(x: s32) -> s32'\nbody = 'g{n}(x)'\n");
    let errors = check_spec(&(0..20_000).map(wrong).collect::<String>()).unwrap_err();
    assert!(
        errors.matches("unknown function").count() == 100
            && errors.contains("more than 100 errors")
    );
}
