//! Installing and removing lose nothing, whatever has happened to the prefix.

use std::fs;
use std::path::Path;

use super::{copy_prefix, copy_tree, snapshot};
use crate::support::{Folder, TWICE, assert_has};

/// Its standard specs are few, so that an install is quick. One is a relaxed form, as in the real library.
fn small() -> Folder {
    let folder = Folder::small();
    folder.write(
        "standard/relaxed/twice.toml",
        format!("{TWICE}surface = 'relaxed'"),
    );
    folder
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn a_prefix_may_be_copied_in_any_way_or_moved() {
    let folder = small();
    let first = copy_prefix(&folder, "first");
    let own = snapshot(&first);
    folder.run("pocl install first");
    let installed = snapshot(&first);

    for (option, installs) in [
        ("-a", true),
        ("-a", false),
        ("-rL", true),
        ("-rL", false),
        ("-al", true),
    ] {
        let copy = copy_prefix(&folder, "a \"copy");
        for part in ["share/pocl", "etc"] {
            fs::remove_dir_all(copy.join(part)).unwrap();
            copy_tree(option, &first.join(part), &copy.join(part));
        }
        if installs {
            folder.run("pocl install 'a \"copy'");
            let icd = folder.read("a \"copy/etc/OpenCL/vendors/pocl.icd");
            let loader = fs::read(icd.trim()).unwrap();
            assert!(Path::new(icd.trim()).starts_with(&copy));
            assert_has(&String::from_utf8_lossy(&loader), &["a \"copy/lib"]);
            let header = folder.read("a \"copy/share/pocl/include/_builtin_renames.h");
            assert!(!header.contains("a \"copy"));
        }
        folder.run("pocl remove 'a \"copy'");
        assert_eq!(snapshot(&copy), own, "{option}");
        assert_eq!(snapshot(&first), installed, "{option}");
        fs::remove_dir_all(copy).unwrap();
    }

    fs::rename(first, folder.path("moved")).unwrap();
    folder.run("pocl install moved");
    folder.run("pocl remove moved");
    assert_eq!(snapshot(&folder.path("moved")), own);
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn either_command_finishes_a_run_that_was_killed_and_follows_an_upgrade() {
    let folder = small();
    let prefix = copy_prefix(&folder, "env");
    let own = snapshot(&prefix);
    let library = prefix.join("share/pocl/kernel-nvptx64-sm70-ptx64.bc");
    let aside = library.with_extension("bc.without-clcgen");
    for commands in [&["remove"][..], &["install", "remove"]] {
        // It was killed after it set a file aside, and before it made the link.
        folder.run("pocl install env");
        fs::remove_file(&library).unwrap();
        for command in commands {
            folder.run(&format!("pocl {command} env"));
        }
        assert_eq!(snapshot(&prefix), own);

        folder.run("pocl install env");
        let original = fs::read(&aside).unwrap();
        fs::remove_file(&library).unwrap();
        fs::write(&library, "upgraded").unwrap();
        for command in commands {
            folder.run(&format!("pocl {command} env"));
        }
        assert_eq!(fs::read_to_string(&library).unwrap(), "upgraded");
        fs::write(&library, original).unwrap();
        let _ = fs::remove_file(&aside);
    }
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn a_file_of_pocls_that_is_lost_is_reported_and_nothing_is_changed() {
    let folder = small();
    let prefix = copy_prefix(&folder, "env");
    folder.run("pocl install env");
    let aside = prefix.join("share/pocl/include/_builtin_renames.h.without-clcgen");
    fs::remove_file(&aside).unwrap();
    std::os::unix::fs::symlink("/elsewhere/share/pocl/clcgen/renames.h", aside).unwrap();
    let damaged = snapshot(&prefix);
    for command in ["pocl install env", "pocl remove env"] {
        assert_has(
            &folder.fail(command),
            &["_builtin_renames.h", "install PoCL again"],
        );
        assert_eq!(snapshot(&prefix), damaged);
    }
}

#[test]
#[ignore = "scripts/test-matrix runs it"]
fn a_wrong_folder_gpu_or_version_is_refused_before_anything_is_changed() {
    let folder = small();
    assert_has(
        &folder.fail("pocl install nowhere"),
        &["nowhere has no share/pocl"],
    );
    folder.write("host/share/pocl/kernel-x86_64.bc", "");
    assert_has(&folder.fail("pocl remove host"), &["has no CUDA device"]);

    let prefix = copy_prefix(&folder, "env");
    let own = snapshot(&prefix);
    assert_has(
        &folder.fail("pocl install env --sm 75"),
        &["leave out --sm"],
    );
    for (text, version) in [
        ("OpenCL 3.0 PoCL 6.0  Linux", "PoCL 6.0,"),
        ("OpenCL 3.0 PoCL 7.10  Linux", "PoCL 7.10,"),
        ("", "an unknown version"),
    ] {
        folder.write("env/lib/libpocl.so", text);
        assert_has(
            &folder.fail("pocl install env"),
            &[version, "only 7.1 is supported"],
        );
        assert_eq!(snapshot(&prefix), own);
    }
}
