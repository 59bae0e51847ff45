//! No command loses what a user's file had, and the cache never changes a result or stops a command.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};

use crate::support::{Folder, assert_has};

const SPEC: &str = r#"[[builtin]]
signature = "third(x: f32) -> f32"
reference = "x / 3"
accuracy.f32 = { ulp = 2 }
body = "x * THIRD[0]"

[tables.THIRD]
type = "f32"
fit = { parts = "1/3" }
values = "0"
"#;
const EXP: &str = "kernel void k(global float *p) { *p = exp(*p); }";

#[test]
fn a_file_that_is_rewritten_keeps_its_mode_and_its_owner() {
    let folder = Folder::small();
    folder.write("mine/third.toml", SPEC);
    folder.write("k.cl", "kernel void k(global int *p) { *p = 1; }");
    folder.write("k.ptx", "");
    folder.write("k.bc", "");
    folder.run("vendor tree");
    for (file, mode, command) in [
        ("k.ptx", 0o600, "compile k.cl"),
        ("k.bc", 0o750, "build --output k.bc"),
        ("mine/third.toml", 0o600, "fit --specs mine --write"),
        (
            "mine/third.toml",
            0o640,
            "accuracy --specs mine --only third --sample 100 --record",
        ),
        ("tree/profile.ll", 0o600, "vendor tree --sm 80"),
        ("tree/clcgen-manifest.json", 0o664, "vendor tree --sm 90"),
    ] {
        let path = folder.path(file);
        fs::set_permissions(&path, Permissions::from_mode(mode)).unwrap();
        // Only root can give a file away. For anyone else, it stays their own.
        let _ = chown(&path, Some(1234), Some(4321));
        let (before, contents) = (fs::metadata(&path).unwrap(), fs::read(&path).unwrap());
        folder.run(command);
        let after = fs::metadata(&path).unwrap();
        assert_ne!(fs::read(&path).unwrap(), contents, "{command}");
        assert_eq!(
            (after.mode() & 0o7777, after.uid(), after.gid()),
            (mode, before.uid(), before.gid()),
            "{command}"
        );
    }
}

/// Gives what `exp(1)` printed.
fn run_with_cache(folder: &Folder, cache: &str) -> String {
    folder.write("k.cl", EXP);
    fs::create_dir_all(folder.path("tmp")).unwrap();
    let mut command = folder.command("run k.cl p=1");
    command
        .env("XDG_CACHE_HOME", folder.path(cache))
        .env("TMPDIR", folder.path("tmp"));
    String::from_utf8(command.assert().success().get_output().stdout.clone()).unwrap()
}

#[test]
fn a_damaged_cache_changes_no_result() {
    let folder = Folder::new();
    assert_has(&run_with_cache(&folder, "cache"), &["p = 2.71828"]);
    let mut files = folder.contents("cache");
    files.retain(|path, _| path.extension().is_none_or(|end| end != "seal"));
    assert!(
        files
            .keys()
            .any(|path| path.extension().is_some_and(|end| end == "table"))
    );
    for (path, bytes) in files {
        fs::write(folder.path("cache").join(path), vec![0; bytes.len()]).unwrap();
    }
    assert_has(&run_with_cache(&folder, "cache"), &["p = 2.71828"]);
}

#[test]
fn a_cache_folder_that_cannot_serve_stops_no_command() {
    let folder = Folder::new();
    folder.write("a file", "");
    for cache in ["a file/cache", "a \"quote"] {
        assert_has(&run_with_cache(&folder, cache), &["p = 2.71828"]);
    }
    let spare: Vec<_> = fs::read_dir(folder.path("tmp")).unwrap().collect();
    let [Ok(spare)] = &spare[..] else {
        panic!("{spare:?}");
    };
    assert_eq!(spare.metadata().unwrap().mode() & 0o777, 0o700);
}
