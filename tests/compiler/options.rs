//! NVIDIA's options, and the files that `compile` writes.

use crate::support::{Folder, assert_has};

const KERNEL: &str = "#include \"q.h\"\nkernel void k(global float *p) { *p *= FACTOR; }";

#[test]
fn nvidias_options_reach_ptxas() {
    let folder = Folder::new();
    folder.write("k.cl", KERNEL);
    folder.write("q.h", "#define FACTOR 3");
    let done = folder
        .command("compile k.cl -cl-nv-verbose -cl-nv-maxrregcount=40")
        .assert()
        .success();
    assert_has(
        &String::from_utf8_lossy(&done.get_output().stderr),
        &["'k'", " registers"],
    );
    assert_has(&folder.read("k.ptx"), &[".maxnreg 40"]);
    assert!(!folder.read("k.ptx").contains(".local"));
    assert_has(
        &folder.run("compile k.cl -cl-nv-opt-level=0 -o -"),
        &[".local"],
    );
    assert_has(
        &folder.fail("compile k.cl -cl-nv-maxrregcount=many"),
        &["needs a number of registers"],
    );
    assert_has(
        &folder.fail("compile k.cl -cl-nv-loud"),
        &["-cl-nv-loud is none of"],
    );
}

#[test]
fn no_output_replaces_a_header_and_a_quote_may_be_in_a_path() {
    let folder = Folder::new();
    folder.write("a\"ü/k.cl", KERNEL);
    folder.write("a\"ü/q.h", "#define FACTOR 3");
    for options in ["-o", "-E -o", "-MMD -MF"] {
        assert_has(
            &folder.fail(&format!("compile 'a\"ü/k.cl' {options} 'a\"ü/q.h'")),
            &["would overwrite"],
        );
    }
    assert_eq!(folder.read("a\"ü/q.h"), "#define FACTOR 3");
    for options in ["-g", "-g -O0"] {
        folder
            .command(&format!("compile 'a\"ü/k.cl' {options}"))
            .assert()
            .success()
            .stderr("");
        assert_has(&folder.read("k.ptx"), &[r"a\042\303\274/k.cl"]);
    }
}
