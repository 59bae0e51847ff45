//! Makes the sources and the library one whole program.

use std::collections::HashSet;

use anyhow::{Result, ensure};

use crate::compiler::listing::{Listing, globals};

/// C lets the compiler drop a plain `inline` function, and expects another file to define it. OpenCL programs do not.
pub fn keep_inline_definitions(listing: &mut Listing) {
    let is_droppable = |word: &String| word == "available_externally";
    for function in listing
        .functions
        .iter_mut()
        .filter(|function| function.prefix.iter().any(is_droppable))
    {
        function.set_linkage("linkonce_odr");
    }
}

/// As in an OpenCL program, what no kernel reaches is dropped. A module with no kernel exports its own functions.
pub fn hide_all_but_kernels(listing: &mut Listing) {
    let has_kernels = listing.kernels().next().is_some();
    for function in listing
        .functions
        .iter_mut()
        .filter(|function| !function.is_kernel())
    {
        let is_from_source = function
            .attributes
            .iter()
            .any(|word| word.starts_with("\"target-cpu\""));
        if has_kernels || !is_from_source {
            function.set_linkage("internal");
        }
    }
}

/// Gives the library's functions the float modes of the sources, so that inlining one does not turn a mode off.
pub fn share_float_modes(listing: &mut Listing) {
    let key = |word: &str| word.split('=').next().unwrap_or_default().to_owned();
    let first = listing
        .functions
        .first()
        .map(|function| function.attributes.clone())
        .unwrap_or_default();
    for mode in first.iter().filter(|word| key(word).contains("-fp-math")) {
        for function in &mut listing.functions {
            if !function
                .attributes
                .iter()
                .any(|word| key(word) == key(mode))
            {
                let start = function
                    .attributes
                    .iter()
                    .take_while(|word| word.ends_with("unnamed_addr"))
                    .count();
                function.attributes.insert(start, mode.clone());
            }
        }
    }
}

/// Clang puts a dot in the name of a kernel's own variable, and older LLVMs leave that in the debug information.
pub fn respell_variables(listing: &mut Listing) {
    let described = listing
        .lines
        .iter()
        .filter(|line| line.starts_with('@') && line.contains(" !dbg "));
    let dotted: HashSet<_> = described
        .filter_map(|line| globals(line).next())
        .filter(|name| name.contains('.'))
        .map(String::from)
        .collect();
    if !dotted.is_empty() {
        listing.substitute(|token| {
            dotted
                .contains(token.strip_prefix('@')?)
                .then(|| token.replace('.', "_$_"))
        });
    }
}

pub fn refuse_constructors(listing: &Listing) -> Result<()> {
    let is_list = |line: &String| {
        line.starts_with("@llvm.global_ctors") || line.starts_with("@llvm.global_dtors")
    };
    ensure!(
        !listing.lines.iter().any(is_list),
        "a program-scope object has a constructor or destructor, which nothing on this target would run; \
         make it constexpr, or construct it in a kernel"
    );
    Ok(())
}
