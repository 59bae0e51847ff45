//! Follows the tutorials, with a copy of the binary on PATH and an empty folder.

use std::{env, fs};

use assert_cmd::Command;

use crate::support::{Folder, assert_has, repository};

fn follow(page: &str) -> Folder {
    let folder = Folder::new();
    fs::create_dir(folder.path("work")).unwrap();
    Command::new("install")
        .arg("-D")
        .arg(env!("CARGO_BIN_EXE_clcgen"))
        .arg(folder.path("bin/clcgen"))
        .assert()
        .success();
    let path = format!(
        "{}:{}",
        folder.path("bin").display(),
        env::var("PATH").unwrap()
    );
    let page = fs::read_to_string(repository(page)).unwrap();
    let mut printed = String::new();
    for (language, text) in page
        .split("```")
        .skip(1)
        .step_by(2)
        .map(|block| block.split_once('\n').unwrap())
    {
        match language {
            "sh" => {
                let mut shell = Command::new("sh");
                shell
                    .env_clear()
                    .env("PATH", &path)
                    .env("XDG_CACHE_HOME", folder.path("cache"))
                    .current_dir(folder.path("work"));
                printed += &String::from_utf8_lossy(
                    &shell
                        .args(["-ec", text])
                        .assert()
                        .success()
                        .get_output()
                        .stdout,
                );
            }
            // A file's first line is a comment with its name.
            "toml" | "c" => folder.write(
                &format!(
                    "work/{}",
                    text.lines().next().unwrap().split_once(' ').unwrap().1
                ),
                text,
            ),
            _ => assert_has(&printed, &text.lines().collect::<Vec<_>>()),
        }
    }
    folder
}

#[test]
fn the_first_tutorial_works() {
    assert_has(
        &follow("docs/adding-a-builtin.md").read("work/blend.ptx"),
        &[".entry blend", "sad.u32"],
    );
}

#[test]
fn the_second_tutorial_works() {
    let folder = follow("docs/adding-a-function.md");
    assert_has(
        &folder.read("work/my-specs/sinc.toml"),
        &["values = \"-0x1.555", "measured = "],
    );
    assert_has(
        &folder.read("work/accuracy-plots/sinc-float.svg"),
        &["sinc(float): the worst error"],
    );
}

#[test]
fn new_refuses_to_overwrite_or_to_clash() {
    let folder = Folder::new();
    folder.write("my-specs/mine.toml", "# precious");
    assert_has(
        &folder.fail("new mine"),
        &["cannot create my-specs/mine.toml"],
    );
    assert_has(&folder.fail("new ../up"), &["not a name"]);
    assert_has(&folder.fail("new sin"), &["standard builtin (specs/math/"]);
    assert_has(&folder.fail("new cast"), &["reserved"]);
    assert_eq!(
        folder.contents("").into_values().collect::<Vec<_>>(),
        [b"# precious"]
    );
}
