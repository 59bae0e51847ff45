//! Variadic calls, on the LLVMs that misalign their arguments or cannot compile their callees.
//!
//! A variadic builtin `f` has a companion `__packed_f`, which takes a pointer to the arguments.

use std::collections::{BTreeSet, HashMap};

use crate::base::text::joined;
use crate::compiler::listing::{Listing, Typed, list, pattern, split};

pub const FIRST_ALIGNED: u32 = 19;

/// Only a builtin can be variadic, and none is overloaded. In C++, clang up to 20 mangles their names all the same.
pub fn unmangle(listing: &mut Listing) {
    let declaration = pattern(r"^declare .*(@_Z(\d+)(\w+))\(.*\.\.\.\)");
    let renaming = |line: &String| {
        let (_, [mangled, length, rest]) = declaration.captures(line)?.extract();
        Some((
            mangled.to_owned(),
            format!("@{}", rest.get(..length.parse().ok()?)?),
        ))
    };
    let names: HashMap<String, String> = listing.lines.iter().filter_map(renaming).collect();
    if !names.is_empty() {
        listing.substitute(|token| names.get(token).cloned());
    }
}

pub fn pack_arguments(listing: &mut Listing) {
    let declared = listing.declared();
    let call = pattern(r"^(.*\bcall (?:.* )?(\S+)) \((.*), \.\.\.\) @(\w+)\((.*)");
    let mut declarations = BTreeSet::new();
    for function in &mut listing.functions {
        let mut frames = Vec::new();
        for line in function
            .body
            .iter_mut()
            .filter(|line| line.contains("...)"))
        {
            let Some((_, [start, result, fixed, name, rest])) =
                call.captures(line).map(|found| found.extract())
            else {
                continue;
            };
            let Some((arguments, after)) = list(rest).filter(|_| declared.contains(name)) else {
                continue;
            };
            let (named, further) = arguments.split_at(split(fixed, ',').len());
            let frame = format!("%packed.{}", frames.len());
            let ty = format!(
                "{{ {} }}",
                joined(further.iter().map(|argument| &argument.ty))
            );
            frames.push(format!("  {frame} = alloca {ty}"));
            if !declared.contains(&format!("__packed_{name}")) {
                declarations.insert(format!("declare {result} @__packed_{name}({fixed}, i8*)"));
            }
            let stores: String = further
                .iter()
                .enumerate()
                .map(|(at, argument)| store(&frame, &ty, at, argument))
                .collect();
            *line = format!(
                "{stores}  {frame}.bytes = bitcast {ty}* {frame} to i8*\n{start} @__packed_{name}({}, i8* {frame}.bytes){after}",
                joined(named)
            );
        }
        function.prepend(frames);
    }
    // An unused declaration would still bring its definition from the library.
    let used: BTreeSet<String> = listing
        .functions
        .iter()
        .flat_map(|function| function.uses())
        .map(String::from)
        .collect();
    let is_unused = |line: &str| {
        crate::compiler::listing::globals(line)
            .next()
            .is_some_and(|name| !used.contains(name))
    };
    listing
        .lines
        .retain(|line| !(line.starts_with("declare ") && line.contains("...)") && is_unused(line)));
    listing.lines.extend(declarations);
}

fn store(frame: &str, ty: &str, at: usize, argument: &Typed) -> String {
    let value: Vec<_> = argument
        .words
        .iter()
        .map(String::as_str)
        .filter(|word| *word != "noundef")
        .collect();
    let field = &argument.ty;
    let address = format!("{frame}.{at}");
    // LLVM reads the typed syntax of any type but an opaque pointer.
    let pointer = if field.starts_with("ptr") {
        "ptr".into()
    } else {
        format!("{field}*")
    };
    format!(
        "  {address} = getelementptr {ty}, {ty}* {frame}, i32 0, i32 {at}\n  store {field} {}, {pointer} {address}\n",
        value.join(" ")
    )
}
