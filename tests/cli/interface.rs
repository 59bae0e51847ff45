use std::process::{Command, Stdio};

use crate::support::{Folder, assert_has};

#[test]
fn every_command_has_help_with_an_example_and_a_completion() {
    let folder = Folder::new();
    let help = folder.run("--help");
    let completions = folder.run("completions bash");
    let listed = help
        .split("Commands:\n")
        .nth(1)
        .unwrap()
        .split("\n\n")
        .next()
        .unwrap()
        .lines()
        .filter(|line| !line.starts_with("   "));
    let commands: Vec<_> = listed
        .map(|line| line.split_whitespace().next().unwrap())
        .filter(|name| *name != "help")
        .collect();
    assert!(commands.len() >= 12, "{commands:?}");
    for command in commands {
        assert_has(
            &folder.run(&format!("{command} --help")),
            &["Example", &format!("clcgen {command}")],
        );
        assert_has(&completions, &[&format!("clcgen,{command})")]);
    }
}

#[test]
fn list_and_show_describe_a_builtin() {
    let folder = Folder::small();
    assert_has(
        &folder.run("list"),
        &["basic  twice      12  Two times x.\n"],
    );
    let json: serde_json::Value =
        serde_json::from_str(&folder.run("list --json --only 'tw*'")).unwrap();
    let first = serde_json::json!({"symbol": "_Z5twicei", "result": "int", "params": ["int"], "spec": "standard/basic/twice.toml"});
    assert_eq!(
        (&json[0]["name"], &json[0]["category"], &json[0]["doc"]),
        (&"twice".into(), &"basic".into(), &"Two times x.".into())
    );
    assert_eq!(
        (&json[0]["overloads"][0], json.as_array().unwrap().len()),
        (&first, 1)
    );
    assert_has(
        &folder.run("show twice"),
        &[
            "uchar16 twice(uchar16)",
            "define ptx_device i32 @__clc_twice_s32",
            "add i8 %x, %x",
        ],
    );
    assert_has(
        &folder.run("show twice --ptx --sm 90 --type int"),
        &[".target sm_90", ".version 8.0", "shl.b32"],
    );
    assert_has(&folder.fail("show twcie"), &["did you mean `twice`?"]);
}

#[test]
fn a_closed_pipe_is_no_error() {
    for command in [&["list", "--json"][..], &["completions", "zsh"]] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = Command::new(env!("CARGO_BIN_EXE_clcgen"))
            .args(command)
            .stdout(writer)
            .stderr(Stdio::piped())
            .output()
            .unwrap();
        assert!(
            output.status.success() && output.stderr.is_empty(),
            "{output:?}"
        );
    }
}

#[test]
fn colour_follows_the_terminal() {
    let folder = Folder::small();
    folder.write("mine/bad.toml", "[[builtin]");
    let is_coloured = |force: &str| {
        let output = folder
            .command("list --specs mine")
            .env_remove("NO_COLOR")
            .env("CLICOLOR_FORCE", force)
            .output()
            .unwrap();
        output.stderr.contains(&0x1b)
    };
    assert!(is_coloured("1") && !is_coloured(""));
}

#[test]
fn a_missing_tool_gets_a_message_that_says_how_to_install_it() {
    let folder = Folder::small();
    let output = folder
        .command("build -o x.bc")
        .env("PATH", "")
        .env_remove("CLCGEN_LLVM_DIR")
        .assert()
        .code(1)
        .get_output()
        .clone();
    assert_has(
        &String::from_utf8_lossy(&output.stderr),
        &["cannot find llvm-as", "apt-get install llvm-22"],
    );
    assert_has(
        &folder.fail("verify --ptxas ./absent"),
        &["./absent is not a program"],
    );
    assert_has(
        &folder.fail("verify --llvm-dir standard"),
        &["standard has no llvm-as"],
    );
}

/// `cargo install --git` looks in every folder that is not hidden, and refuses to choose between two packages.
#[test]
fn cargo_install_finds_one_package() {
    let root = crate::support::repository("");
    let folders = std::fs::read_dir(&root).unwrap().map(Result::unwrap);
    let searched = folders.filter(|entry| {
        entry.file_name() != "target" && !entry.file_name().to_string_lossy().starts_with('.')
    });
    let files = searched
        .flat_map(|entry| walkdir::WalkDir::new(entry.path()))
        .map(Result::unwrap);
    let manifests: Vec<_> = files
        .filter(|file| file.file_name() == "Cargo.toml")
        .map(|file| file.into_path())
        .collect();
    assert_eq!(manifests, [root.join("Cargo.toml")]);
}
