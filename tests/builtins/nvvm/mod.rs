//! The NVVM families: their values, their instructions, and the toolchains that they must work on.

mod folds;
mod linking;
mod matrix;
mod operation;
mod reference;
mod values;

use std::collections::HashMap;
use std::sync::LazyLock;

use clcgen::base::profile::Profile;
use clcgen::tools::Llvm;

use crate::support::{llvms, tuned};

static LLVMS: LazyLock<Vec<Llvm>> = LazyLock::new(llvms);

fn profile(llvm: u32, sm: u32, ftz: bool) -> Profile {
    let mut profile = tuned(sm);
    (profile.llvm, profile.ftz) = (llvm, ftz);
    profile
}

/// The text of each function in a module, by the builtin's name within its symbol. `opening` comes before each one.
fn functions<'a>(module: &'a str, opening: &str) -> HashMap<&'a str, &'a str> {
    let named = |text: &'a str| {
        let mangled = text.lines().next()?.split_once("_Z")?.1;
        let (length, rest) = mangled.split_at(mangled.find(|c: char| !c.is_ascii_digit())?);
        Some((&rest[..length.parse().ok()?], text.split("\n}").next()?))
    };
    module.split(opening).skip(1).filter_map(named).collect()
}

/// The opcodes in a PTX function, apart from those that only move data.
fn opcodes(function: &str) -> Vec<String> {
    let statements = function
        .lines()
        .map(str::trim)
        .filter(|line| line.ends_with(';'));
    let words = statements.filter_map(|line| line.split([' ', '\t', ';']).next());
    let computes = |word: &&str| {
        !["", "ld", "st", "mov", "cvta", "ret"].contains(&word.split('.').next().unwrap())
    };
    // LLVM writes these two modifiers in the other order, which ptxas takes as well.
    words
        .filter(computes)
        .map(|word| word.replace(".NaN.ftz", ".ftz.NaN"))
        .collect()
}
