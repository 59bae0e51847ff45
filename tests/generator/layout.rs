//! Imports run one way through the phases.

use std::fs;

use regex::Regex;

use crate::support::repository;

#[test]
fn a_module_imports_only_those_above_it() {
    let root = fs::read_to_string(repository("generator/lib.rs")).unwrap();
    let declared = Regex::new(r"(?m)^(?:pub )?mod (\w+);").unwrap();
    let phases: Vec<_> = declared
        .captures_iter(&root)
        .map(|found| found.extract::<1>().1[0])
        .collect();
    let position = |name: &str| phases.iter().position(|phase| *phase == name);
    let import = Regex::new(r"(?m)^[^/\n]*?\bcrate::(\w+|\{[^}]*\})").unwrap();
    let mut checked = 0;
    for file in walkdir::WalkDir::new(repository("generator"))
        .into_iter()
        .map(|entry| entry.unwrap().into_path())
    {
        let top = file
            .strip_prefix(repository("generator"))
            .unwrap()
            .iter()
            .next()
            .unwrap_or_default();
        let Some(own) = position(top.to_str().unwrap().trim_end_matches(".rs")) else {
            continue;
        };
        if file.extension().is_none_or(|extension| extension != "rs") {
            continue;
        }
        for found in import.captures_iter(&fs::read_to_string(&file).unwrap()) {
            for name in found[1].trim_matches(['{', '}']).split(',').map(str::trim) {
                assert!(
                    position(name).is_some_and(|other| other <= own),
                    "{} imports {name}",
                    file.display()
                );
                checked += 1;
            }
        }
    }
    assert!(checked > 300);
}
