//! A name in PTX is ASCII letters, digits, `_` and `$`. LLVM respells only some others, and not in debug information.

use anyhow::{Result, ensure};

use crate::llvm::Module;

pub fn mend(module: Module<'_>) -> Result<()> {
    for global in module
        .globals()
        .into_iter()
        .filter(|each| !each.is_intrinsic())
    {
        let name = global.name();
        let spelled = spelled_for_ptx(&name);
        if spelled != name {
            ensure!(
                global.is_local() || module.global(&spelled).is_none(),
                "PTX must spell {name} as {spelled}, which is taken; rename one"
            );
            let numbered = (1..).map(|number| format!("{spelled}_{number}"));
            let free = [spelled.clone()]
                .into_iter()
                .chain(numbered)
                .find(|each| module.global(each).is_none());
            global.set_name(&free.unwrap_or_default());
        }
    }
    Ok(())
}

/// A dot becomes `_$_`, as LLVM has it, and any other byte that cannot stand becomes `_$` and its two hex digits.
pub fn spelled_for_ptx(name: &str) -> String {
    // These are PTX's own. LLVM puts brackets round a name that starts with a dollar.
    let is_first_bad = ["_", "WARP_SZ"].contains(&name)
        || name.starts_with(|first: char| first == '$' || first.is_ascii_digit());
    let spell = |(at, byte): (usize, u8)| match byte {
        b'.' => "_$_".into(),
        b'0'..=b'9' | b'A'..=b'Z' | b'a'..=b'z' | b'_' | b'$' if at > 0 || !is_first_bad => {
            char::from(byte).into()
        }
        _ => format!("_${byte:02X}"),
    };
    name.bytes().enumerate().map(spell).collect()
}
