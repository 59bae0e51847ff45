//! Kernels as functions: their bodies, their callers and their sizes.

use std::collections::HashSet;

use crate::compiler::listing::{Definition, Listing, is_kernel_convention, pattern, substitute};

/// From clang 21, a kernel is a stub that calls a function with this in its name.
const BODY: &str = "__clang_ocl_kern_imp_";

/// Clang marks that function `noinline`, as it does the kernel, which loses `restrict` and costs a call.
/// Clang 21 also makes it a kernel, and the optimiser then empties the stub.
pub fn inline_bodies(listing: &mut Listing) {
    for function in listing
        .functions
        .iter_mut()
        .filter(|function| function.name.contains(BODY))
    {
        function.prefix.retain(|word| !is_kernel_convention(word));
        function
            .attributes
            .retain(|word| word != "noinline" && word != "optnone");
        function.attributes.insert(0, "alwaysinline".into());
    }
}

/// PTX cannot call an entry, so such calls go to a plain function with the same body.
pub fn copy_called_kernels(listing: &mut Listing) {
    let used: HashSet<&str> = listing
        .functions
        .iter()
        .flat_map(Definition::uses)
        .collect();
    let called: Vec<_> = listing
        .kernels()
        .filter(|kernel| used.contains(kernel.name.as_str()))
        .cloned()
        .collect();
    let names: HashSet<String> = called
        .iter()
        .map(|kernel| format!("@{}", kernel.name))
        .collect();
    listing.functions.extend(called.into_iter().map(plain_copy));
    for line in listing
        .functions
        .iter_mut()
        .flat_map(|function| &mut function.body)
    {
        if line.contains("_kernel ") && line.split(['(', ' ']).any(|word| names.contains(word)) {
            *line = line
                .replacen(" spir_kernel ", " ", 1)
                .replacen(" ptx_kernel ", " ", 1);
            substitute(line, |token| {
                names
                    .contains(token)
                    .then(|| format!("@{BODY}{}", &token[1..]))
            });
        }
    }
}

/// Debug information belongs to one function, so the copy has none.
fn plain_copy(mut function: Definition) -> Definition {
    function.name.insert_str(0, BODY);
    function.prefix.retain(|word| !is_kernel_convention(word));
    function.attributes.retain(|word| word != "noinline");
    function.attachments = pattern(r"!dbg !\d+")
        .replace(&function.attachments, "")
        .into_owned();
    function
        .body
        .retain(|line| !line.trim_start().starts_with("#dbg_") && !line.contains("@llvm.dbg."));
    let located = pattern(r", !(dbg|llvm\.loop|DIAssignID) !\d+");
    function
        .body
        .iter_mut()
        .for_each(|line| *line = located.replace_all(line, "").into_owned());
    function
}

/// Without `.reqntid`, ptxas may give a kernel more registers than its required group can have.
pub fn require_group_sizes(listing: &mut Listing) {
    let mut annotations = Vec::new();
    for kernel in listing.kernels() {
        for (axis, size) in ["x", "y", "z"].iter().zip(
            listing
                .attached(kernel, "reqd_work_group_size")
                .unwrap_or_default(),
        ) {
            annotations.push(format!(
                "{} @{}, !\"reqntid{axis}\", i32 {size}",
                kernel.pointer_type(),
                kernel.name
            ));
        }
    }
    annotations
        .iter()
        .for_each(|items| listing.annotate("nvvm.annotations", items));
}

/// To save size, earlier LLVMs leave copies and fills to a C library, which this target lacks.
pub const FIRST_TO_SAVE_SIZE: u32 = 15;

pub fn ignore_size(listing: &mut Listing) {
    for function in &mut listing.functions {
        function
            .attributes
            .retain(|word| word != "optsize" && word != "minsize");
    }
}
