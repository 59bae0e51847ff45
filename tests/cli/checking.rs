//! What helps while a spec is being written.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use clcgen::base::source::Origin;
use clcgen::syntax::declaration::Role;
use serde_json::Value;

use crate::support::{Folder, PROGRAM, TWICE, assert_has, assert_recorded, repository};

#[test]
fn check_says_nothing_against_the_standard_specs_and_watches_a_folder() {
    let folder = Folder::small();
    assert!(PROGRAM.warnings.is_none(), "{:?}", PROGRAM.warnings);
    folder.write("mine/own.toml", TWICE.replace("twice", "own"));
    let (reader, writer) = std::io::pipe().unwrap();
    let mut command = Command::new("timeout");
    command
        .args([
            "60",
            env!("CARGO_BIN_EXE_clcgen"),
            "check",
            "--specs",
            "mine",
            "--watch",
        ])
        .current_dir(folder.path(""));
    let mut child = command
        .stdin(Stdio::null())
        .stdout(writer.try_clone().unwrap())
        .stderr(writer)
        .spawn()
        .unwrap();
    drop(command);
    let mut lines = BufReader::new(reader).lines().map(Result::unwrap);
    let mut round = || {
        lines
            .by_ref()
            .take_while(|line| line != "waiting for a change")
            .collect::<String>()
    };
    assert_eq!(round(), "no errors; the specs give 12 overloads");
    folder.write(
        "next",
        TWICE.replace("twice", "own").replace("x + x", "x + y"),
    );
    std::fs::rename(folder.path("next"), folder.path("mine/own.toml")).unwrap();
    assert_has(&round(), &["unknown name `y`"]);
    Command::new("kill")
        .arg(child.id().to_string())
        .status()
        .unwrap();
    child.wait().unwrap();
}

#[test]
fn the_schema_accepts_every_spec_and_refuses_a_misspelt_key() {
    let folder = Folder::new();
    folder.write("schema.json", folder.run("schema"));
    folder.write("bad.toml", TWICE.replace("vectors", "vector"));
    let script = "import json, sys, tomllib, jsonschema
schema = jsonschema.Draft7Validator(json.load(open('schema.json')))
print(*[path for path in sys.argv[1:] if not schema.is_valid(tomllib.load(open(path, 'rb')))])";
    let specs = PROGRAM
        .catalog
        .sources
        .0
        .iter()
        .map(|file| file.shown.clone().into());
    let mut python = assert_cmd::Command::new("/usr/bin/python3");
    python
        .args(["-c", script, "bad.toml"])
        .args(specs.chain([repository("docs/examples/tensor_cores.toml")]));
    python
        .current_dir(folder.path(""))
        .assert()
        .success()
        .stdout("bad.toml\n");
}

#[test]
fn test_reports_in_json() {
    let folder = Folder::small();
    folder.write(
        "mine/own.toml",
        TWICE.replace("twice", "own").replace("=> 6", "=> 7"),
    );
    let report: Value =
        serde_json::from_str(&folder.fail("test --specs mine --only own --json")).unwrap();
    assert!(
        report["simulated"] == true && report["failed"] == 4 && report["passed"] == 12,
        "{report}"
    );
    assert_has(
        report["failures"][0].as_str().unwrap(),
        &["mine/own.toml:7", "gave 6, expected 7"],
    );
}

#[test]
fn a_fit_that_does_not_end_is_reported_and_stopped() {
    let folder = Folder::small();
    let fit = "fit = { define = 'while true do n = 1', function = 'x', interval = ['1', '2'], degree = 1 }";
    folder.write(
        "mine/own.toml",
        format!("[tables.ENDLESS.f32]\nvalues = '0'\n{fit}"),
    );
    let said = folder.fail("fit --specs mine --only ENDLESS --time-limit 3");
    assert_has(
        &said,
        &[
            "still fitting ENDLESS_F32",
            "stopped after 3 s",
            "mine/own.toml:2",
        ],
    );
}

#[test]
fn the_page_of_helpers_has_all_that_users_may_call() {
    let catalog = &PROGRAM.catalog;
    let mut page = String::from(
        "# Helpers\n\n<!-- A test writes this page from the specs. -->\n\n\
         Helpers are functions that specs can call and kernels cannot. When you [write a spec](spec-language.md), you can call those below\n\
         as well as every [builtin](builtins.md), and they will keep their meaning in later releases. For example:\n\n\
         ```toml\n\
         body = 'divide_refined(sin(x), x)'\n\
         ```\n\n\
         You can also use the constants, sets and types in [`specs/prelude`](../specs/prelude).\n\n\
         | Helper | For | What it gives |\n|---|---|---|\n",
    );
    for (id, helper) in catalog.declarations.iter_enumerated() {
        if let Role::Helper {
            scope: Origin::Prelude,
        } = helper.role
        {
            let signature = &catalog.sources.file(helper.span()).text[helper.span().range()];
            let instances: Vec<_> = catalog
                .instances
                .iter()
                .filter(|instance| instance.declaration == id)
                .collect();
            let axes = helper.axes.iter().enumerate().map(|(at, axis)| {
                let values: indexmap::IndexSet<_> = instances
                    .iter()
                    .map(|instance| instance.axes[at].to_string())
                    .collect();
                format!("{} = {}", axis.name, clcgen::base::text::joined(values))
            });
            assert!(!helper.doc.is_empty(), "{signature} has no doc");
            let doc = helper.doc.replace('\n', " ").replace('|', "\\|");
            page += &format!(
                "| `{signature}` | {} | {doc} |\n",
                axes.collect::<Vec<_>>().join("; ")
            );
        }
    }
    assert_recorded("docs/helpers.md", &page);
}
