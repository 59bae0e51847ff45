//! PTX lets an initial value name only what is declared before it, and the back end declares no variable ahead of its
//! definition. So such a declaration is written as assembly, and the value names a stand-in that is printed alike.

use std::collections::HashSet;

use anyhow::{Result, ensure};

use crate::base::types::Space;
use crate::llvm::{Address, Linkage, Module, Value, ValueKind};

/// LLVM leaves it out when it prints a name.
const UNPRINTED: char = '\u{1}';

pub fn mend(module: Module<'_>) -> Result<()> {
    let mut seen = HashSet::new();
    module
        .variables()
        .into_iter()
        .try_for_each(|variable| visit(variable, &mut Vec::new(), &mut seen))
}

/// Breaks each reference back to a variable on the path. A value that has addresses is bytes and addresses by now.
fn visit<'c>(
    variable: Value<'c>,
    path: &mut Vec<Value<'c>>,
    seen: &mut HashSet<Value<'c>>,
) -> Result<()> {
    let module = variable.module();
    let value = variable
        .initializer()
        .filter(|value| value.ty().is_packed() && !value.is_zero() && !value.is_undefined());
    let Some(value) = value.filter(|_| seen.insert(variable)) else {
        return Ok(());
    };
    path.push(variable);
    let mut fields = value.operands();
    for field in &mut fields {
        match field.address(module.layout()) {
            Some(address) if path.contains(&address.symbol) => {
                *field = Address {
                    symbol: stand_in(address.symbol)?,
                    ..address
                }
                .constant()
            }
            Some(address) if address.symbol.kind() == ValueKind::VARIABLE => {
                visit(address.symbol, path, seen)?
            }
            _ => {}
        }
    }
    path.pop();
    if fields != value.operands() {
        variable.set_initializer(module.context().packed_constant(&fields));
    }
    Ok(())
}

fn stand_in(variable: Value<'_>) -> Result<Value<'_>> {
    let (module, ty, name) = (variable.module(), variable.value_type(), variable.name());
    if let Some(known) = module.global(&format!("{UNPRINTED}{name}")) {
        return Ok(known);
    }
    let layout = module.layout();
    let is_aligned =
        |at: u32| ty.part(at).space().is_none() || layout.offset(ty, at).is_multiple_of(8);
    ensure!(
        (0..ty.part_count()).all(is_aligned),
        "{name} points to itself through a packed struct, which PTX cannot declare; align the pointer"
    );
    let is_constant = variable.ty().points_into(Space::Constant);
    let space = if is_constant {
        Space::Constant
    } else {
        Space::Global
    };
    ensure!(
        variable.ty().points_into(space),
        "{name} points to itself, so it must be in global or constant memory"
    );
    let (directive, alignment) = (
        if is_constant { "const" } else { "global" },
        variable.alignment(),
    );
    module.add_assembly(&format!(
        ".extern .{directive} .align {alignment} .u64 {name}[{}];",
        layout.size(ty) / 8
    ));
    // Only an exported variable can answer such a declaration.
    variable.set_linkage(Linkage::EXTERNAL);
    let stand_in = module.add_variable(ty, &format!("{UNPRINTED}{name}"), space as u32);
    // The back end declares nothing that is in this section.
    stand_in.set_section(c"llvm.metadata");
    Ok(stand_in)
}
