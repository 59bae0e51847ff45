//! `clcgen run` on kernels that fault, take long or need much memory.

use std::process::Command;

use clcgen::tools::process::run_text;

use crate::support::{Folder, assert_has};

fn folder(kernel: &str) -> Folder {
    let folder = Folder::new();
    folder.write("k.cl", kernel);
    folder
}

#[test]
fn what_a_kernel_printed_is_shown_when_it_then_faults() {
    let folder = folder(r#"kernel void k(global int *p) { printf("at %d", *p); p[*p] = 1; }"#);
    let failed = folder
        .command("run k.cl p=9")
        .assert()
        .code(1)
        .stdout("at 9\n");
    assert_has(
        &String::from_utf8_lossy(&failed.get_output().stderr),
        &["out-of-bounds write"],
    );
}

#[test]
fn the_time_limit_bounds_a_huge_grid_whose_progress_is_shown() {
    let folder = folder("kernel void k(global int *p) { *p = 1; }");
    assert_has(
        &folder.fail("run k.cl p=0 --global 1073741824,65535 --time-limit 3"),
        &[
            "still running after",
            "groups have ended",
            "needs a longer time limit: after 3 s",
        ],
    );
}

#[test]
fn an_overrun_of_one_local_argument_is_seen() {
    let folder = folder(
        "kernel void k(local int *a, local int *b, global int *p) {
           local int own[2];
           a[p[0]] = 1, b[p[1]] = 2, own[p[2]] = 4;
           barrier(CLK_LOCAL_MEM_FENCE);
           p[2] = a[31] + b[0] + own[1];
         }",
    );
    for options in ["", "--launch nvidia-opencl"] {
        let run = format!("run k.cl a=[32] b=[32] --global 1 {options}");
        assert_eq!(folder.run(&format!("{run} p=31,0,1")), "p = 31, 0, 7\n");
        for (places, offset) in [("32,0,1", 128), ("31,-1,1", -4)] {
            assert_has(
                &folder.fail(&format!("{run} p={places}")),
                &[&format!(
                    "write of 4 bytes at offset {offset} in 128 bytes of shared memory"
                )],
            );
        }
    }
}

#[test]
fn a_full_group_that_cooperates_runs_under_a_cap_on_address_space() {
    let folder = folder("kernel void k(global int *p) { atomic_inc(p); }");
    let mut shell = Command::new("sh");
    shell.args([
        "-c",
        "ulimit -v 2000000 && \"$0\" run k.cl p=0 --global 1024 --local 1024",
    ]);
    shell
        .arg(env!("CARGO_BIN_EXE_clcgen"))
        .current_dir(folder.path(""));
    // Each of the host's threads reserves some too.
    shell.env("RAYON_NUM_THREADS", "2");
    assert_eq!(run_text(&mut shell, &[]).unwrap(), "p = 1024\n");
}

#[test]
fn each_work_item_has_the_stack_that_its_arrays_and_its_recursion_need() {
    let folder = folder(
        "__attribute__((noinline)) int depth(int n) {
           volatile int room[2000];
           room[n] = n;
           return n ? depth(n - 1) + (room[n] == n) : 0;
         }
         kernel void deep(global int *p) { atomic_add(p + 1, depth(*p)); }
         kernel void wide(global int *p) { volatile int room[120000]; room[*p] = 1; atomic_add(p + 1, room[*p]); }",
    );
    assert_eq!(
        folder.run("run k.cl --kernel deep p=100,0"),
        "p = 100, 200\n"
    );
    assert_eq!(folder.run("run k.cl --kernel wide p=100,0"), "p = 100, 2\n");
    assert_has(
        &folder.fail("run k.cl --kernel deep p=1999,0"),
        &["the stack overflows"],
    );
}
