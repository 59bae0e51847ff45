use std::fs;

use crate::support::{Folder, TWICE, assert_has, repository};

const WRAPPER: &str = "out/ptx/lib/basic/twice.ll";

#[test]
fn check_fails_on_a_stale_missing_or_stray_file() {
    let folder = Folder::small();
    assert_has(&folder.fail("generate --check"), &["out is missing"]);
    folder.run("generate");
    folder.run("generate --check");
    folder.write(
        WRAPPER,
        folder.read(WRAPPER).replace("ret i8 %call", "ret i8 0"),
    );
    assert_has(
        &folder.fail("generate --check"),
        &[
            "stale: ptx/lib/basic/twice.ll",
            "-  ret i8 0\n+  ret i8 %call",
        ],
    );
    fs::remove_file(folder.path(WRAPPER)).unwrap();
    assert_has(
        &folder.fail("generate --check"),
        &["missing: ptx/lib/basic/twice.ll"],
    );
    assert_has(&folder.run("generate"), &["1 added, 0 changed, 0 removed"]);
    folder.write("out/ptx/notes.txt", "mine");
    assert_has(&folder.fail("generate --check"), &["stray: ptx/notes.txt"]);
}

#[test]
fn only_its_own_files_are_replaced_or_deleted() {
    let folder = Folder::small();
    folder.write(WRAPPER, "mine");
    let before = folder.contents("out");
    assert_has(
        &folder.fail("generate"),
        &["did not write: ptx/lib/basic/twice.ll"],
    );
    assert_eq!(folder.contents("out"), before);

    fs::rename(
        folder.path(WRAPPER),
        folder.path("out/ptx/lib/basic/mine.ll"),
    )
    .unwrap();
    folder.run("generate");
    folder.run("generate --only fourfold");
    assert_eq!(folder.read("out/ptx/lib/basic/mine.ll"), "mine");
    assert_eq!(folder.read("out/ptx/lib/SOURCES"), "basic/fourfold.ll\n");
    assert_eq!(
        folder.read("out/generic/lib/SOURCES"),
        "basic/fourfold_impl.ll\nbasic/twice_impl.ll\n"
    );
    assert!(!folder.path(WRAPPER).exists());

    folder.write("precious", "mine");
    folder.write(
        "out/clcgen-manifest.json",
        folder
            .read("out/clcgen-manifest.json")
            .replace("include/clcgen.h", "../precious"),
    );
    assert_has(&folder.fail("generate"), &["outside its folder"]);
    assert_eq!(folder.read("precious"), "mine");
}

#[test]
fn an_interrupted_run_is_refused_by_check_and_finished_by_the_next() {
    let folder = Folder::small();
    folder.run("generate --llvm 14");
    // As a run leaves it after moving one file into place.
    folder.run("generate --out done");
    let manifest =
        |path: &str| serde_json::from_str::<serde_json::Value>(&folder.read(path)).unwrap();
    let mut during = manifest("out/clcgen-manifest.json");
    during["pending"] = manifest("done/clcgen-manifest.json")["files"].clone();
    folder.write("out/clcgen-manifest.json", during.to_string());
    folder.write("out/.clcgen-stage/1", "half");
    folder.write(WRAPPER, folder.read("done/ptx/lib/basic/twice.ll"));
    folder.fail("generate --check");
    folder.fail("generate --check --llvm 14");
    folder.run("generate");
    assert_eq!(folder.contents("out"), folder.contents("done"));
}

#[test]
fn concurrent_runs_leave_one_whole_tree() {
    let folder = Folder::small();
    let options = [
        "--llvm 14",
        "--llvm 21 --only twice",
        "--prefix p_",
        "--single-file",
    ];
    std::thread::scope(|scope| {
        options
            .iter()
            .cycle()
            .take(12)
            .for_each(|each| _ = scope.spawn(|| folder.run(&format!("generate {}", *each))))
    });
    assert_eq!(
        options
            .iter()
            .filter(|each| folder
                .command(&format!("generate --check {each}"))
                .ok()
                .is_ok())
            .count(),
        1
    );
}

#[test]
fn a_renamed_copy_of_a_standard_spec_is_a_new_builtin_and_generating_needs_no_tool() {
    let folder = Folder::new();
    folder.write(
        "mine/plus.toml",
        fs::read_to_string(repository("specs/integer/add_sat.toml"))
            .unwrap()
            .replace("add_sat", "plus"),
    );
    folder
        .command("generate --specs mine --only plus")
        .env("PATH", "")
        .assert()
        .success();
    assert_has(
        &folder.read("out/include/clcgen.h"),
        &["uchar4 plus(uchar4, uchar4);"],
    );
    assert_has(
        &folder.run("test --specs mine --only plus"),
        &[" passed, 0 failed"],
    );
}

#[test]
fn the_api_gives_what_the_command_does() {
    let folder = Folder::new();
    folder.write("mine/twice.toml", TWICE);
    let specs = clcgen::Specs::load([folder.path("mine")]).unwrap();
    let mut profile = clcgen::Profile::default();
    (profile.sm, profile.launch) = (86, clcgen::Launch::Pocl);
    let generated = specs
        .generate_only(&profile, &["twice", "work_item"])
        .unwrap();
    assert!(
        generated.files().any(
            |(path, text)| path == "ptx/lib/user/twice.ll" && text.contains("@__clc_twice_u8(")
        )
    );
    generated.write(folder.path("out")).unwrap();
    folder.run("generate --check --specs mine --only twice,work_item --sm sm_86 --launch pocl");
    profile.llvm = 9;
    assert_has(
        &specs.generate(&profile).err().unwrap().to_string(),
        &["LLVM 9 is not supported"],
    );
}

#[test]
fn a_file_that_was_edited_by_hand_is_named_and_kept() {
    let folder = Folder::small();
    folder.run("generate");
    folder.write("out/ptx/lib/basic/fourfold.ll", "; mine");
    let done = folder.command("generate --only twice").assert().success();
    let note = String::from_utf8_lossy(&done.get_output().stderr).into_owned();
    assert_has(
        &note,
        &["ptx/lib/basic/fourfold.ll had been edited by hand"],
    );
    assert_eq!(
        folder.read(note.split_whitespace().last().unwrap()),
        "; mine"
    );
    folder.run("generate --only twice --check");
}

#[test]
fn an_output_never_destroys_an_input_or_a_linked_file() {
    let folder = Folder::small();
    folder.write("k.ll", "define void @k() { ret void }");
    std::os::unix::fs::symlink("k.ll", folder.path("alias.bc")).unwrap();
    for output in ["k.ll", "alias.bc", "standard/basic/twice.toml"] {
        assert_has(
            &folder.fail(&format!("build --used-by k.ll -o {output}")),
            &["would overwrite"],
        );
    }
    // No file may grow past 512 bytes, so the write fails.
    let script = format!(
        "trap '' XFSZ; ulimit -f 1; exec {} driver drivers",
        env!("CARGO_BIN_EXE_clcgen")
    );
    folder.run("driver first");
    std::fs::create_dir(folder.path("drivers")).unwrap();
    std::os::unix::fs::symlink("../k.ll", folder.path("drivers/libcuda.so.1")).unwrap();
    let failed = assert_cmd::Command::new("sh")
        .args(["-c", &script])
        .current_dir(folder.path(""))
        .assert()
        .code(1);
    assert_has(
        &String::from_utf8_lossy(&failed.get_output().stderr),
        &["cannot write drivers/libcuda.so.1"],
    );
    assert_eq!(folder.read("k.ll"), "define void @k() { ret void }");

    folder.run("build -o alias.bc");
    assert!(
        folder.path("alias.bc").is_symlink()
            && std::fs::read(folder.path("k.ll"))
                .unwrap()
                .starts_with(b"BC")
    );
}
