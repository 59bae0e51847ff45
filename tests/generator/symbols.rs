//! The symbols of entry points, wrappers and builtins' implementations never change.

use std::collections::HashSet;
use std::io::read_to_string;

use lzma_rust2::XzReader;

use crate::support::{Folder, assert_has, library, tuned};

#[test]
fn every_released_symbol_is_still_defined() {
    let released = read_to_string(XzReader::new(
        &include_bytes!("released_symbols.xz")[..],
        false,
    ))
    .unwrap();
    let functions = library(&tuned(50), &[]).functions();
    let defined: HashSet<_> = functions
        .iter()
        .map(|function| function.signature.symbol.as_str())
        .collect();
    let gone: Vec<_> = released
        .lines()
        .filter(|symbol| !defined.contains(symbol))
        .collect();
    assert!(
        released.lines().count() > 13_000 && gone.is_empty(),
        "{gone:?}"
    );
}

const ONE: &str = "[[builtin]]\nsignature = 'own(x: s32) -> s32'\nbody = 'x'\n";
const TWO: &str = "[[builtin]]\nsignature = 'own(x: s32, y: s32) -> s32'\nbody = 'y'\n";

#[test]
fn adding_a_file_renames_no_wrapper() {
    let folder = Folder::small();
    folder.write("mine/b.toml", TWO);
    folder.run("generate --specs mine");
    let alone = folder.read("out/ptx/lib/user/b.ll");
    assert_has(&alone, &["@__clc_own_s32("]);

    folder.write("mine/a.toml", ONE);
    let refusal = folder.fail("generate --specs mine");
    assert_has(
        &refusal,
        &[
            "the wrapper __clc_own_s32",
            "mine/a.toml:2",
            "mine/b.toml:2",
            "numbered = true",
        ],
    );
    folder.write("mine/a.toml", format!("{ONE}numbered = true"));
    folder.run("generate --specs mine");
    assert_eq!(folder.read("out/ptx/lib/user/b.ll"), alone);
    assert_has(
        &folder.read("out/ptx/lib/user/a.ll"),
        &["@__clc_own_s32_2("],
    );
}

#[test]
fn specs_that_relied_on_the_order_of_files_keep_their_symbols_by_marking_the_later() {
    let folder = Folder::small();
    folder.write("mine/a.toml", ONE);
    folder.write("mine/b.toml", format!("{TWO}numbered = true"));
    folder.run("generate --specs mine");
    assert_has(&folder.read("out/ptx/lib/user/a.ll"), &["@__clc_own_s32("]);
    assert_has(
        &folder.read("out/ptx/lib/user/b.ll"),
        &["@__clc_own_s32_2(", "@__clc_own_impl_s32_2("],
    );
}

#[test]
fn a_number_follows_from_the_same_file() {
    let folder = Folder::small();
    folder.write("mine/a.toml", format!("{ONE}{TWO}"));
    folder.run("generate --specs mine");
    let wrappers = ["@__clc_own_s32(", "@__clc_own_s32_2("];
    assert_has(&folder.read("out/ptx/lib/user/a.ll"), &wrappers);
}

#[test]
fn a_users_builtin_is_named_before_a_standard_one_unless_it_takes_a_number() {
    let twice = TWO.replace("own", "twice");
    let imported = twice.replace("body = 'y'", "import = '__clc_twice_impl_s32_2'");
    for (spec, wrapper) in [
        (twice.clone(), "@__clc_twice_s32("),
        (twice + "numbered = true", "@__clc_twice_s32_2("),
        (imported, "@__clc_twice_s32_2("),
    ] {
        let folder = Folder::small();
        folder.write("mine/a.toml", spec);
        folder.run("generate --specs mine");
        assert_has(&folder.read("out/ptx/lib/user/a.ll"), &[wrapper]);
    }
}
