//! A kernel's images, samplers and pointers. CUDA has no way to pass a `constant` or `local` one, and refuses a module that declares one.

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
        mark_unaliased(param);
        is_needed = true;
    }
    if is_needed {
        listing.substitute(|token| (token == "addrspace(4)").then(|| "addrspace(1)".into()));
    }
}

/// Each becomes a 64-bit offset into dynamic shared memory.
pub fn pass_local_memory_by_offset(listing: &mut Listing) {
    let is_local = |param: &Typed, _: &str| points_into(param, Space::Local);
    let is_needed = pass_as_integers(listing, is_local, |pointer, ty, offset| {
        format!(
            "  {pointer}.bytes = getelementptr [0 x i8], [0 x i8] addrspace(3)* {REGION}, i64 0, i64 {offset}\n  \
             {pointer} = bitcast i8 addrspace(3)* {pointer}.bytes to {ty}"
        )
    });
    listing.lines.extend(
        is_needed.then(|| format!("{REGION} = external addrspace(3) global [0 x i8], align 128")),
    );
}

/// A sampler is its flags, which no driver may take for an address.
pub fn pass_samplers_by_value(listing: &mut Listing) {
    pass_as_integers(
        listing,
        |_, base_type| base_type == "sampler_t",
        |pointer, ty, flags| format!("  {pointer} = inttoptr i64 {flags} to {ty}"),
    );
}

/// Nothing may write a `read_only` image while the kernel runs, so its header is read once, and all of it through the
/// read-only cache.
pub fn mark_read_only_images(listing: &mut Listing) {
    for (at, accesses) in described(listing, "kernel_arg_access_qual") {
        let params = listing.functions[at].params.iter_mut().zip(accesses);
        params
            .filter(|(_, access)| access == "read_only")
            .for_each(|(param, _)| mark_unaliased(param));
    }
}

fn mark_unaliased(param: &mut Typed) {
    if !param.words.iter().any(|word| word == "noalias") {
        param.words.insert(0, "noalias".into());
    }
}

/// Where each kernel is among the functions, and what its metadata of this name says of each parameter.
fn described(listing: &Listing, key: &str) -> Vec<(usize, Vec<String>)> {
    let functions = listing.functions.iter().enumerate();
    functions
        .filter(|(_, function)| function.is_kernel())
        .map(|(at, kernel)| {
            let words = listing.attached(kernel, key).unwrap_or_default();
            (at, words.into_iter().map(String::from).collect())
        })
        .collect()
}

/// Makes an `i64` of each pointer parameter that `is_chosen` accepts with its type in the source, and tells whether
/// there was one. `rebuild` defines a pointer of a name and a type from that integer.
fn pass_as_integers(
    listing: &mut Listing,
    is_chosen: impl Fn(&Typed, &str) -> bool,
    rebuild: impl Fn(&str, &str, &str) -> String,
) -> bool {
    let mut any = false;
    for (at, base_types) in described(listing, "kernel_arg_base_type") {
        let kernel = &mut listing.functions[at];
        let old_value = format!("{} @{},", kernel.pointer_type(), kernel.name);
        let mut instructions = Vec::new();
        for (at, param) in kernel.params.iter_mut().enumerate() {
            if !is_chosen(param, base_types.get(at).map_or("", String::as_str)) {
                continue;
            }
            let name = param.words.pop().unwrap_or_default();
            let pointer = format!("%passed.{at}");
            for line in &mut kernel.body {
                substitute(line, |token| (token == name).then(|| pointer.clone()));
            }
            instructions.push(rebuild(&pointer, &param.ty, &name));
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
            any = true;
        }
    }
    any
}
