//! The files that `clcgen run` reads and writes. NumPy itself makes and checks the arrays.

use std::process::Command;

use clcgen::tools::process::run_text;

use crate::support::{Folder, assert_has};

const KERNELS: &str = "
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
typedef struct { short a, b; } Pair;
kernel void floats(global float *p) {}
kernel void bytes(global uchar *p) {}
kernel void points(global int3 *p) {}
kernel void all(global float *p, global int3 *q, global half *h, global Pair *pair, constant int *c, write_only image2d_t i) {
  p[1] *= 2, q->z = *c, pair->b = -2;
}";

fn folder() -> Folder {
    let folder = Folder::small();
    folder.write("k.cl", KERNELS);
    folder
}

fn numpy(folder: &Folder, script: &str) -> String {
    let mut python = Command::new("/usr/bin/python3");
    let script = format!("import numpy as np\n{script}");
    run_text(python.current_dir(folder.path("")), script.as_bytes()).unwrap()
}

#[test]
fn a_struct_is_bytes_whatever_its_name() {
    let folder = Folder::small();
    folder.write(
        "k.cl",
        "typedef struct { uchar a, b; } f32; typedef struct { uchar a; } s32x2; typedef struct { int a; } image_t;
         kernel void k(global f32 *p, global s32x2 *q) { p->b = 7; }
         kernel void number(f32 x) {}
         kernel void image(image_t x) {}",
    );
    assert_eq!(
        folder.run("run k.cl --kernel k p=1,2 q=3"),
        "p = 1, 7\nq = 3\n"
    );
    for kernel in ["number", "image"] {
        assert_has(
            &folder.fail(&format!("run k.cl --kernel {kernel} x=1")),
            &["only numbers, vectors"],
        );
    }
}

#[test]
fn a_files_name_says_how_it_is_read_and_a_doubt_is_refused() {
    let folder = folder();
    for name in ["d.csv", "d.TXT", "d.dat", "d.bin"] {
        folder.write(name, "1,2\n");
    }
    folder.write("raw", 2.5f32.to_le_bytes());
    folder.write("empty.bin", "");
    for (arguments, printed) in [
        ("floats p=@d.csv", "1.0, 2.0"),
        ("floats p=@d.TXT", "1.0, 2.0"),
        ("floats p=text@d.dat", "1.0, 2.0"),
        ("floats p=@raw", "2.5"),
        ("bytes p=@d.bin", "49, 44, 50, 10"),
        ("bytes p=bytes@d.csv", "49, 44, 50, 10"),
    ] {
        assert_eq!(
            folder.run(&format!("run k.cl --kernel {arguments}")),
            format!("p = {printed}\n")
        );
    }
    for (arguments, message) in [
        ("floats p=@d.dat", "write text@d.dat for numbers in text"),
        ("bytes p=@d.TXT", "or bytes@d.TXT"),
        ("floats p=csv@d.dat", "`csv` is no format"),
        ("floats p=npy@d.dat", "it is not a .npy file"),
        ("floats p=@empty.bin", "it is empty"),
        (
            "floats p=1e50",
            "`1e50` is not a value of the type float: it is out of range",
        ),
        ("floats p=1e", "`1e` is not a value"),
    ] {
        assert_has(
            &folder.fail(&format!("run k.cl --kernel {arguments}")),
            &[message],
        );
    }
}

#[test]
fn it_reads_what_numpy_saves_and_refuses_what_does_not_fit() {
    let folder = folder();
    numpy(
        &folder,
        "a = np.array([[1, 2, 3], [4, 5, 6]])
np.save('long', a); np.save('big', a.astype('>f4')); np.save('fortran', np.asfortranarray(a / 1))
np.save('complex', np.array([1 + 2j, 3 + 4j, 5 + 6j])); np.savetxt('saved.txt', a, header='x y z')
np.save('huge', [1, 1e50]); np.save('part', [0.5, 1, 2]); np.save('padded', np.zeros((3, 4), int))
np.save('words', ['a']); np.save('objects', np.array([None])); np.savez('many', a)
open('cut.npy', 'wb').write(open('long.npy', 'rb').read()[:-8])",
    );
    for file in [
        "long.npy",
        "big.npy",
        "fortran.npy",
        "complex.npy",
        "saved.txt",
    ] {
        let printed = folder.run(&format!("run k.cl --kernel floats p=@{file}"));
        assert_eq!(printed, "p = 1.0, 2.0, 3.0, 4.0, 5.0, 6.0\n", "{file}");
    }
    for file in ["fortran.npy", "saved.txt"] {
        let printed = folder.run(&format!("run k.cl --kernel points p=@{file}"));
        assert_eq!(printed, "p = (1, 2, 3), (4, 5, 6)\n", "{file}");
    }
    for (arguments, message) in [
        (
            "floats p=@huge.npy",
            "element 1: 1e50 is not a value of the type float",
        ),
        ("points p=@part.npy", "0.5 is not a value of the type int"),
        (
            "points p=@padded.npy",
            "each int3 takes 3 numbers, and a row has 4",
        ),
        ("floats p=@words.npy", "not numbers"),
        ("floats p=@objects.npy", "Python objects"),
        ("floats p=@many.npz", "one NumPy array"),
        ("floats p=@cut.npy", "not one array of the shape [2, 3]"),
    ] {
        assert_has(
            &folder.fail(&format!("run k.cl --kernel {arguments}")),
            &[message],
        );
    }
}

#[test]
fn numpy_loads_what_it_saves_and_no_input_is_overwritten() {
    let folder = folder();
    numpy(
        &folder,
        "np.save('in', [[1, 2], [3, 4]]); np.save('pairs', np.array([(1, 0)], [('a', 'i2'), ('b', 'i2')]))",
    );
    let run = "run k.cl --kernel all --global 1 p=@in.npy q=1,2,3 h=0.5 pair=@pairs.npy c=7 i=2x1:RG:SIGNED_INT8:1,2,3,4";
    assert_eq!(
        folder.run(&format!(
            "{run} --save p=p.npy --save q=q.npy --save h=h.npy --save i=i.npy"
        )),
        "pair = 1, 0, 254, 255\n"
    );
    assert_eq!(
        numpy(
            &folder,
            "for name in 'pqhi': a = np.load(name + '.npy'); print(a.dtype, a.tolist())"
        ),
        "float32 [[1.0, 4.0], [3.0, 4.0]]\nint32 [[1, 2, 7]]\nfloat16 [0.5]\nint8 [[[1, 2], [3, 4]]]\n"
    );
    let before = folder.contents("");
    for (saves, message) in [
        ("q=./in.npy", "would overwrite in.npy"),
        ("c=c.npy", "cannot write `c`"),
        ("p=k.cl", "ends in .npy"),
        ("p=a.npy --save q=a.npy", "names a.npy twice"),
        ("z=a.npy", "has no parameter `z`"),
    ] {
        assert_has(&folder.fail(&format!("{run} --save {saves}")), &[message]);
    }
    assert_eq!(folder.contents(""), before);
}
