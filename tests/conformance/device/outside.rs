//! A program that knows only CUDA loads the simulated device as its driver.

use std::process::Command;

use clcgen::tools::process::run;

use crate::support::{Folder, assert_has};

const KERNEL: &str = "kernel void squares(global int *out) {
  int i = get_global_id(0);
  out[i] = mad24(i, i, 1);
  if (i == 2) printf(\"from %d\\n\", i);
}";

#[test]
fn a_c_program_links_with_it_and_a_fault_sticks_as_it_does_in_cuda() {
    let folder = Folder::new();
    folder.write("k.cl", KERNEL);
    folder.write("host.c", include_str!("host.c"));
    folder.run("compile k.cl --only mad24,get_global_id,printf");
    assert_eq!(
        folder.run("driver cuda --sm 86"),
        "the simulated device is cuda/libcuda.so.1\n"
    );
    run(
        Command::new("cc").current_dir(folder.path("")).args([
            "host.c",
            "-Lcuda",
            "-l:libcuda.so.1",
            "-o",
            "host",
        ]),
        &[],
    )
    .unwrap();
    let output = Command::new(folder.path("host"))
        .current_dir(folder.path(""))
        .env("LD_LIBRARY_PATH", "cuda")
        .output()
        .unwrap();
    assert_eq!(
        String::from_utf8(output.stdout).unwrap(),
        "simulated device 8.6\nfrom 2\n1 2 5 10\n700 700\n"
    );
    assert_has(
        &String::from_utf8(output.stderr).unwrap(),
        &[
            "simulated device: kernel ",
            "squares, PTX line",
            "out-of-bounds write",
        ],
    );
}
