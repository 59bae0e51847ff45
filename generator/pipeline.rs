//! The front end, on one page: spec files to a checked program.

use std::path::{Path, PathBuf};

use crate::base::diagnostic::{Diagnostics, SpecErrors};
use crate::expand::Catalog;
use crate::lower::{Program, lower};
use crate::base::source::Sources;
use crate::spec::discover::discover;

/// The standard specs, from `standard` or else from the binary, and those in each of the user's folders.
pub fn load(standard: Option<&Path>, folders: &[PathBuf]) -> Result<Program, SpecErrors> {
    let mut errors = Diagnostics::default();
    let sources = discover(standard, folders, &mut errors);
    check(sources, errors)
}

/// Checks specs that are already in memory. `errors` are those from reading them.
pub fn check(sources: Sources, mut errors: Diagnostics) -> Result<Program, SpecErrors> {
    let catalog = Catalog::new(sources, &mut errors);
    let program = lower(catalog, &mut errors);
    if errors.is_empty() { Ok(program) } else { Err(errors.report(program.catalog.sources)) }
}
