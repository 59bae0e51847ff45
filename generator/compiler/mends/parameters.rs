//! A kernel's `constant` and `local` pointers. CUDA has no way to pass either, and refuses a module that declares one.

use crate::base::profile::{Launch, Profile, Triple};
use crate::base::types::Space;
use crate::compiler::listing::{Listing, Typed, substitute};

/// The launch's dynamic shared memory. It has the alignment of the widest vector.
const REGION: &str = "@__clc_local_arguments";

/// Whether CUDA launches the kernels, and not an OpenCL runtime.
pub fn is_for_cuda(profile: &Profile) -> bool {
    profile.launch == Launch::Plain && profile.triple != Triple::Nvcl
}

fn points_into(param: &Typed, space: Space) -> bool {
    param.space() == Some(space as u32)
}

/// A pointer can lead to an argument or to a variable, so once a kernel takes one, all constant memory becomes global.
pub fn pass_constants_in_global_memory(listing: &mut Listing) {
    let kernels = listing
        .functions
        .iter_mut()
        .filter(|function| function.is_kernel());
    let constants = kernels
        .flat_map(|kernel| &mut kernel.params)
        .filter(|param| points_into(param, Space::Constant));
    let mut is_needed = false;
    for param in constants {
        // Nothing writes it, so its loads can take the read-only cache.
        if !param.words.iter().any(|word| word == "noalias") {
            param.words.insert(0, "noalias".into());
        }
        is_needed = true;
    }
    if is_needed {
        listing.substitute(|token| (token == "addrspace(4)").then(|| "addrspace(1)".into()));
    }
}

/// Each becomes a 64-bit offset into dynamic shared memory.
pub fn pass_local_memory_by_offset(listing: &mut Listing) {
    let mut is_needed = false;
    for kernel in listing
        .functions
        .iter_mut()
        .filter(|function| function.is_kernel())
    {
        let old_value = format!("{} @{},", kernel.pointer_type(), kernel.name);
        let mut instructions = Vec::new();
        for (at, param) in kernel
            .params
            .iter_mut()
            .enumerate()
            .filter(|(_, param)| points_into(param, Space::Local))
        {
            let name = param.words.pop().unwrap_or_default();
            let pointer = format!("%local.{at}.pointer");
            for line in &mut kernel.body {
                substitute(line, |token| (token == name).then(|| pointer.clone()));
            }
            instructions.extend([
                format!(
                    "  %local.{at}.bytes = getelementptr [0 x i8], [0 x i8] addrspace(3)* {REGION}, i64 0, i64 {name}"
                ),
                format!("  {pointer} = bitcast i8 addrspace(3)* %local.{at}.bytes to {}", param.ty),
            ]);
            *param = Typed {
                ty: "i64".into(),
                words: vec![name],
            };
        }
        if !instructions.is_empty() {
            kernel.prepend(instructions);
            // With typed pointers, metadata that names the kernel spells its type.
            let new_value = format!("{} @{},", kernel.pointer_type(), kernel.name);
            for line in listing
                .lines
                .iter_mut()
                .filter(|line| line.starts_with('!'))
            {
                *line = line.replace(&old_value, &new_value);
            }
            is_needed = true;
        }
    }
    listing.lines.extend(
        is_needed.then(|| format!("{REGION} = external addrspace(3) global [0 x i8], align 128")),
    );
}
