//! What `-cl-fast-relaxed-math` gains, and that it keeps to its limits.

use super::lengths;
use crate::support::{Folder, assert_has, assert_sweep_passes};

const SUMS: &str = "
#define SUM(name, P) kernel void name(global float *p) { p += get_global_id(0); float x = *p; \
  *p = P##sin(x) + P##cos(x) + P##exp(x) + P##log(x) + P##powr(x, p[1]); }
SUM(plain, )
SUM(twin, native_)";

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn the_flag_chooses_the_relaxed_library_which_comes_near_the_native_functions() {
    let folder = Folder::new();
    folder.write("k.cl", SUMS);
    let ratio = |options: &str| {
        let lengths = lengths(&folder.run(&format!("compile k.cl --sm 90 -o - {options}")));
        println!("{options}: {lengths:?}");
        lengths["plain"] as f64 / lengths["twin"] as f64
    };
    folder
        .run("build --sm 90 --relaxed --only sin,cos,exp,log,powr,native,work_item -o relaxed.bc");
    for options in ["", "--llvm 19", "--library relaxed.bc"] {
        assert!(
            ratio(&format!("-cl-fast-relaxed-math {options}")) <= 1.2,
            "{options}"
        );
    }
    assert!(ratio("") > 3.0 && ratio("-cl-fast-relaxed-math --relaxed=false") > 3.0);
    assert_has(
        &folder.fail("compile k.cl --library relaxed.bc"),
        &["it was built with --relaxed"],
    );
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn the_relaxed_forms_pass_their_own_checks_and_leave_a_users_override_alone() {
    const NAMES: &str = "sin,cos,sincos,tan,sinpi,cospi,exp,exp2,exp10,cosh,log,log2,log10,pow,powr,pown,cbrt,sqrt,rsqrt";
    let folder = Folder::new();
    assert_has(
        &folder.run(&format!(
            "test --relaxed --sm 90 --only {NAMES},min,max,sign"
        )),
        &[" 0 failed"],
    );
    assert_sweep_passes(
        &[
            "--relaxed",
            "--no-plots",
            "--type",
            "float",
            "--only",
            NAMES,
        ],
        19,
    );

    folder.write(
        "mine/exp.toml",
        "[[override]]\nsignature = \"exp(x: f32) -> f32\"\nbody = \"7.0\"\n",
    );
    folder.write("k.cl", "kernel void k(global float *p) { *p = exp(*p); }");
    assert_eq!(
        folder.run("run k.cl --specs mine p=0 -cl-fast-relaxed-math"),
        "p = 7.0\n"
    );
}
