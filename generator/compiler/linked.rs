//! Compares the files that a user links with what a library declares. LLVM would link a definition of another type or
//! calling convention without a word, and then delete the calls.

use anyhow::{Context, Result, ensure};

use super::listing::{Definition, Listing, split};
use crate::base::text::joined;
use crate::emit::Dialect;
use crate::passes::Library;
use crate::tools::Llvm;
use crate::tools::process::run_text;

/// A type as this LLVM prints it, apart from what a pointer points at.
fn shape(ty: &str) -> String {
    let is_pointer = ty.starts_with("ptr") || ty.ends_with('*');
    let space = ty
        .find("addrspace(")
        .map_or("", |at| ty[at..].trim_end_matches('*'));
    if is_pointer {
        format!("ptr {space}").trim_end().into()
    } else {
        ty.into()
    }
}

fn described(result: &str, params: impl Iterator<Item = String>) -> String {
    format!(
        "{} ({})",
        shape(result),
        joined(params.map(|ty| shape(&ty)))
    )
}

fn type_of(function: &Definition) -> String {
    let prefix = function.prefix.join(" ");
    let words = split(&prefix, ' ');
    let start = words
        .iter()
        .rposition(|word| !word.starts_with("addrspace("))
        .unwrap_or(0);
    described(
        &words[start..].join(" "),
        function.params.iter().map(|param| param.ty.clone()),
    )
}

/// The symbols that the library declares and no linked file defines.
pub fn undefined(library: &Library<'_>, llvm: &Llvm) -> Result<Vec<String>> {
    let mut functions = Vec::new();
    for path in &llvm.linked {
        let text = run_text(llvm.tool("llvm-link")?.arg("-S").arg(path), &[]);
        let text = text.with_context(|| {
            format!(
                "cannot read {} as LLVM IR; `clcgen compile -o FILE.bc` makes that of OpenCL C",
                path.display()
            )
        })?;
        functions.extend(
            Listing::parse(&text)
                .functions
                .into_iter()
                .map(|function| (path.display(), function)),
        );
    }
    let dialect = Dialect {
        is_for_llvm_7: false,
        bfloat: library.profile.has_bfloat(),
    };
    let mut undefined = Vec::new();
    for declared in library
        .declared()
        .into_iter()
        .map(|id| library.implementation_signature(id))
    {
        let symbol = declared.symbol;
        let is_it = |function: &Definition| {
            function.name == symbol
                && !function
                    .prefix
                    .iter()
                    .any(|word| word == "internal" || word == "private")
        };
        let Some((path, defined)) = functions.iter().find(|(_, function)| is_it(function)) else {
            undefined.push(symbol);
            continue;
        };
        let wanted = described(
            &dialect.ty(&declared.result),
            declared.params.iter().map(|param| dialect.ty(&param.ty)),
        );
        ensure!(
            type_of(defined) == wanted,
            "{path} defines {symbol} as {}, and its spec declares {wanted}",
            type_of(defined)
        );
        let is_convention = |word: &&String| {
            word.starts_with("ptx_") || word.starts_with("spir_") || word.contains("cc")
        };
        let convention = defined.prefix.iter().find(is_convention);
        ensure!(
            convention.is_none(),
            "{path} defines {symbol} as {}, and its wrapper makes a plain call",
            joined(convention)
        );
    }
    Ok(undefined)
}
