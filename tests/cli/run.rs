//! `clcgen run`.

use crate::support::switches::is_matrix;
use crate::support::{Folder, SIMULATOR, assert_has};

const KERNELS: &str = r#"
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
typedef float real;
typedef struct { short a, b; } Pair;
kernel void saxpy(real a, global const float *x, global float *y) { size_t i = get_global_id(0); y[i] += a * x[i]; }
kernel void mixed(int3 v, constant half *h, global long3 *wide, global atomic_uint *count, global Pair *pair, global double *d) {
  *wide += convert_long3(v), pair->b = -2, *d = h[1];
  printf("%d items in %u dimensions\n", atomic_fetch_add(count, 1) + 1, get_work_dim());
}
__attribute__((reqd_work_group_size(4, 1, 1)))
kernel void reverse(global uchar *p, local uchar *near, local uchar *other) {
  size_t i = get_local_id(0), at = get_global_id(0);
  near[i] = p[at], other[i] = 100;
  barrier(CLK_LOCAL_MEM_FENCE);
  p[at] = near[3 - i] + other[i];
}
kernel void place(global int *p) { p[get_global_linear_id()] = SCALE * get_group_id(1) + get_local_id(0); }
"#;
const RUN: &str =
    "run k.cl --only work_item,barrier,printf,atomic_fetch_add,convert_long3 --kernel";

fn folder() -> Folder {
    let folder = Folder::new();
    folder.write(
        "k.cl",
        format!("#ifndef SCALE\n#define SCALE 1\n#endif\n{KERNELS}"),
    );
    folder.write("pair.bin", [1, 0, 0, 0]);
    folder
}

#[test]
fn it_passes_every_kind_of_argument_and_prints_what_may_have_changed() {
    let folder = folder();
    let cases = [
        (
            "saxpy a=-0x1p-1 x=0..3,inf y=[4]",
            "y = 0.0, -0.5, -1.0, -inf\n",
        ),
        ("saxpy y=1,1 x=0.1,7 a=1 --global 1", "y = 1.1, 1.0\n"),
        (
            "mixed v=1,-2,3 h=0,0.1 wide=0x10,0,0 count=[1] pair=@pair.bin d=0 --global 1",
            "1 items in 1 dimensions\nwide = (17, -2, 3)\ncount = 1\npair = 1, 0, 254, 255\nd = 0.0999755859375\n",
        ),
        (
            "reverse p=0..8 near=[4] other=[4]",
            "p = 103, 102, 101, 100, 107, 106, 105, 104\n",
        ),
        (
            "place p=[8] --global 4,2 --local 2,1 -- -DSCALE=10",
            "p = 0, 1, 0, 1, 10, 11, 10, 11\n",
        ),
    ];
    for (arguments, printed) in cases {
        assert_eq!(folder.run(&format!("{RUN} {arguments}")), printed);
    }
    let mut on_gpu = folder.command(&format!("{RUN} saxpy a=2 x=1,2 y=[2] --gpu"));
    on_gpu
        .env("CLCGEN_CUDA_DRIVER", SIMULATOR.driver().unwrap())
        .assert()
        .success()
        .stdout("y = 2.0, 4.0\n");
}

#[test]
fn a_mistake_gets_a_message_that_names_it() {
    let folder = folder();
    let cases = [
        (
            "sax",
            "has no kernel sax, only saxpy, mixed, reverse, place",
        ),
        (
            "saxpy a=1 x=1",
            "saxpy(real a, float* x, float* y) needs y=VALUE",
        ),
        ("saxpy a=1 x=1 y=1 z=1", "has no parameter `z`"),
        ("saxpy a=1 a=2", "`a` is given twice"),
        ("saxpy 1", "write `1` as NAME=VALUE"),
        ("saxpy a=1,2 x=1 y=1", "`real a`: it takes one float"),
        (
            "saxpy a=one x=1 y=1",
            "`one` is not a value of the type float",
        ),
        ("saxpy a=1 x=[0] y=1", "`[0]` is not a length"),
        ("saxpy a=1 x=3..1 y=1", "`3..1` is not a range"),
        ("saxpy a=1 x=@none y=1", "cannot read none"),
        (
            "saxpy a=1 x=[4] y=[4] --local 3",
            "groups of 3 x 1 x 1 do not divide 4 x 1 x 1 work-items",
        ),
        (
            "saxpy a=1 x=[4] y=[3]",
            "out-of-bounds read of 4 bytes at offset 12 in 12 bytes of global memory, in thread (3, 0, 0)",
        ),
        (
            "mixed v=1,2 h=0 wide=0 count=0 pair=0 d=0",
            "each int3 takes 3 numbers",
        ),
        (
            "reverse p=256 near=[4] other=[4]",
            "`256` is not a value of the type uchar",
        ),
        (
            "reverse p=[4] near=1 other=[4]",
            "local memory takes only a length",
        ),
        (
            "reverse p=[4] near=[4] other=[4] --local 2",
            "reverse requires groups of 4 x 1 x 1",
        ),
        (
            "reverse p=[4] near=[4] other=[99999]",
            "bytes of shared memory, and a block has 49152",
        ),
    ];
    for (arguments, message) in cases {
        assert_has(&folder.fail(&format!("{RUN} {arguments}")), &[message]);
    }
    assert_has(
        &folder.fail(RUN.trim_end_matches("--kernel")),
        &["choose one with --kernel"],
    );
}

const IMAGES: &str = "
constant sampler_t SMOOTH = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_LINEAR;
kernel void stretch(image2d_t from, sampler_t given, constant float *gain, write_only image2d_t to) {
  int2 at = (int2)(get_global_id(0), get_global_id(1));
  float2 place = (convert_float2(at) + 0.5f) / convert_float2(get_image_dim(to));
  write_imagef(to, at, *gain * (float4)(read_imagef(from, SMOOTH, place).x, read_imagef(from, given, place + 1).x, 0, 0));
}";

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn it_takes_images_and_samplers_in_each_launch_mode_and_on_each_llvm() {
    let folder = Folder::new();
    folder.write("k.cl", IMAGES);
    let run = "run k.cl from=2x1:R:UNORM_INT8:0,255 given=normalized,repeat gain=4 to=4x1:RG:FLOAT";
    let options = [
        "",
        "--llvm 14",
        "--llvm 14 -O0",
        "--llvm 19 --std CL1.2",
        "--launch nvidia-opencl --triple nvptx64-nvidia-nvcl",
    ];
    for options in options
        .into_iter()
        .filter(|each| is_matrix() || !each.contains("--llvm"))
    {
        assert_eq!(
            folder.run(&format!("{run} {options}")),
            "to = (0.0, 0.0), (1.0, 0.0), (3.0, 4.0), (4.0, 4.0)\n",
            "{options}"
        );
    }
    // CUDA refuses a parameter that is declared to point at constant memory.
    let ptx = folder.run("compile k.cl -o -");
    assert!(!ptx.contains(".ptr .const") && ptx.contains("ld.global.nc.v4"));

    let mistakes = [
        (
            "2x1:R:UNORM_INT8:0,255",
            "2x1",
            "write an image as 4x2:RGBA:FLOAT",
        ),
        ("2x1:R:", "2:R:", "`2` is not the size of an image2d_t"),
        (":R:", ":Q:", "`Q` is none of R, A, RG"),
        ("0,255", "0", "takes 2 numbers"),
        ("4x1", "4000000000x4000000000", "over 1 GiB"),
        ("repeat", "repeat,clamp", "`clamp` contradicts"),
    ];
    for (right, wrong, message) in mistakes {
        assert_has(&folder.fail(&run.replace(right, wrong)), &[message]);
    }
}
