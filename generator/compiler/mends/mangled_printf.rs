//! In OpenCL only `printf` is variadic, and it has no overloads. In C++, clang up to 20 mangles its name all the same.

use anyhow::Result;

use crate::llvm::Module;

pub fn mend(module: Module<'_>) -> Result<()> {
    for function in module.functions() {
        let name = function.name();
        let Some(plain) = unmangled(&name)
            .filter(|_| function.is_declaration() && function.signature().is_variadic())
        else {
            continue;
        };
        match module.global(plain) {
            Some(known) => function.replace(known.cast_constant(function.ty())),
            None => function.set_name(plain),
        }
    }
    Ok(())
}

/// The name in a symbol such as `_Z6printfPU3AS4Kcz`.
fn unmangled(symbol: &str) -> Option<&str> {
    let counted = symbol.strip_prefix("_Z")?;
    let (length, rest) = counted.split_at(counted.find(|each: char| !each.is_ascii_digit())?);
    rest.get(..length.parse().ok()?)
}
