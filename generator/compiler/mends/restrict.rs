//! `restrict` where work-items synchronise.
//!
//! LLVM takes a `restrict` pointer's memory to be touched by nothing else while the function runs, so it moves accesses
//! across barriers and fences. In OpenCL the other work-items use that same pointer.

use std::collections::HashSet;

use crate::compiler::listing::{Listing, pattern};

const MEETING: &str = r#"@llvm\.nvvm\.(bar|membar|fence)|^\s*fence |\basm\b.*"[^"]*(bar\.|barrier|fence|\.acq|\.release)"#;

/// Memory behind a kernel's `const restrict` pointer is written by no one, so that keeps its promise.
pub fn drop_where_work_items_meet(listing: &mut Listing) {
    let meeting = pattern(MEETING);
    let mut meet: HashSet<&str> = HashSet::new();
    let direct = listing
        .functions
        .iter()
        .filter(|function| function.body.iter().any(|line| meeting.is_match(line)));
    let mut found: Vec<&str> = direct.map(|function| function.name.as_str()).collect();
    let uses: Vec<HashSet<&str>> = listing
        .functions
        .iter()
        .map(|function| function.uses().collect())
        .collect();
    while let Some(name) = found.pop() {
        if meet.insert(name) {
            let callers = listing
                .functions
                .iter()
                .zip(&uses)
                .filter(|(_, uses)| uses.contains(name));
            found.extend(callers.map(|(caller, _)| caller.name.as_str()));
        }
    }

    let mut dropped = Vec::new();
    for (at, function) in listing
        .functions
        .iter()
        .enumerate()
        .filter(|(_, function)| meet.contains(function.name.as_str()))
    {
        let qualifiers = listing
            .attached(function, "kernel_arg_type_qual")
            .unwrap_or_default();
        let is_written = |param: &usize| {
            !qualifiers
                .get(*param)
                .is_some_and(|words| words.contains("const"))
        };
        dropped.extend(
            (0..function.params.len())
                .filter(is_written)
                .map(|param| [at, param]),
        );
    }
    for [function, param] in dropped {
        listing.functions[function].params[param]
            .words
            .retain(|word| word != "noalias");
    }
}
