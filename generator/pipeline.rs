//! The front end, on one page: spec files to a checked program.

use std::path::{Path, PathBuf};

use crate::base::diagnostic::{Diagnostics, SpecErrors};
use crate::base::source::{Origin, Sources};
use crate::expand::{Catalog, InstanceId, expand};
use crate::lower::{Program, lower};
use crate::spec::discover::discover;
use crate::surface;
use crate::syntax::declaration::{Declaration, Role};

/// The standard specs, from `standard` or else from the binary, and those in each of the user's folders.
pub fn load(standard: Option<&Path>, folders: &[PathBuf]) -> Result<Program, SpecErrors> {
    load_part(standard, folders, everything)
}

/// The same, lowering only what is `wanted` and what could be wrong.
pub fn load_part(
    standard: Option<&Path>,
    folders: &[PathBuf],
    wanted: impl FnOnce(&Catalog) -> Vec<InstanceId>,
) -> Result<Program, SpecErrors> {
    let mut errors = Diagnostics::default();
    let sources = discover(standard, folders, &mut errors);
    let catalog = expand(sources, &surface::ALL, &mut errors);
    let mut ids = if standard.is_some() {
        everything(&catalog)
    } else {
        untested(&catalog)
    };
    ids.extend(wanted(&catalog));
    ids.sort_unstable();
    ids.dedup();
    finish(catalog, &ids, errors)
}

/// Checks specs that are already in memory. `errors` are those from reading them.
pub fn check(sources: Sources, mut errors: Diagnostics) -> Result<Program, SpecErrors> {
    let catalog = expand(sources, &surface::ALL, &mut errors);
    let ids = everything(&catalog);
    finish(catalog, &ids, errors)
}

fn finish(
    catalog: Catalog,
    ids: &[InstanceId],
    mut errors: Diagnostics,
) -> Result<Program, SpecErrors> {
    let program = lower(catalog, ids, &mut errors);
    if !errors.is_empty() {
        return Err(errors.report(program.catalog.sources));
    }
    Ok(Program {
        warnings: errors.warnings(&program.catalog.sources),
        ..program
    })
}

fn everything(catalog: &Catalog) -> Vec<InstanceId> {
    catalog.instances.indices().collect()
}

/// The embedded specs are known to be sound, unless a user's builtin changes what one of their calls means.
fn untested(catalog: &Catalog) -> Vec<InstanceId> {
    let is_users = |id: &InstanceId| catalog.declaration(*id).origin == Origin::User;
    let changes_a_call = |declaration: &Declaration| {
        declaration.is_replacement() || matches!(declaration.role, Role::Override)
    };
    if catalog.declarations.iter().any(changes_a_call) {
        return everything(catalog);
    }
    catalog.instances.indices().filter(is_users).collect()
}
