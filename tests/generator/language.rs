//! The language means what its manual says.

use crate::support::{Folder, assert_has};

#[test]
fn the_manuals_rules_hold_and_assemble() {
    let folder = Folder::small();
    folder.write("mine/language.toml", include_str!("language.toml"));
    let report = folder.run("test --specs mine --only user");
    assert!(
        report.ends_with(" passed, 0 failed\n") && !report.contains("not run"),
        "{report}"
    );
    folder.run("verify --specs mine --only user --llvm 14");
    folder.run("verify --specs mine --only user --sm 90");
}

#[test]
fn a_doc_stays_a_comment_in_every_output() {
    let folder = Folder::small();
    let doc = r#"doc = "one */ two /* \\\nint three; ??/\r@four = junk\u0000 */ *\\\n/""#;
    folder.write(
        "mine/own.toml",
        format!("[[builtin]]\nsignature = 'own(half: s32, call: s32) -> s32'\n{doc}\nbody = 'half + call'"),
    );
    folder.write(
        "k.cl",
        "kernel void k(global int *p) { int three = own(p[0], 1); p[0] = three; }",
    );
    folder.run("verify --specs mine");
    assert_has(
        &folder.run("compile k.cl --specs mine -o - -- -Werror"),
        &["add.s32"],
    );
    folder.write("k.cl", "kernel void k(global int *p) { p[0] = three; }");
    assert_has(
        &folder.fail("compile k.cl --specs mine"),
        &["undeclared identifier 'three'"],
    );
}
