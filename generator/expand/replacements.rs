//! Drops each standard builtin that a user's spec replaces.

use std::collections::{BTreeSet, HashMap};

use super::families::Family;
use super::instance::describe_axes;
use super::{Catalog, DeclarationId, Instance};
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::base::source::Origin;
use std::sync::Arc;

pub fn apply(
    catalog: &Catalog,
    mut families: Vec<Family>,
    errors: &mut Diagnostics,
) -> Vec<Family> {
    let mut unused = BTreeSet::new();
    let mut provided: HashMap<String, DeclarationId> = HashMap::new();
    for family in families
        .iter()
        .filter(|family| catalog.declarations[family.instance.declaration].replace)
    {
        let id = family.instance.declaration;
        unused.insert(id);
        provided.extend(
            family
                .overloads
                .iter()
                .map(|overload| (overload.identity(), id)),
        );
    }
    let mut replaced: HashMap<String, Arc<Instance>> = HashMap::new();
    families.retain(|family| {
        let standard = &catalog.declarations[family.instance.declaration];
        let first = family
            .overloads
            .first()
            .filter(|_| standard.origin != Origin::User && !provided.is_empty());
        let Some(&by) = first.and_then(|overload| provided.get(&overload.identity())) else {
            return true;
        };
        unused.remove(&by);
        replaced.insert(
            family.overloads[0].identity(),
            family.instance.clone().into(),
        );
        if let Some(missing) = family
            .overloads
            .iter()
            .find(|overload| !provided.contains_key(&overload.identity()))
        {
            let message = format!("this replacement lacks `{}`", missing.describe());
            let error = Diagnostic::at(catalog.declarations[by].span(), message)
                .related(standard.span(), "the standard builtin")
                .help("give it the same `vectors` and `broadcast`");
            errors.push(error.in_instance(describe_axes(standard, &family.instance.axes)));
        }
        false
    });
    for Family {
        instance,
        overloads,
        ..
    } in &mut families
    {
        let inherits = catalog.declarations[instance.declaration].inherits;
        instance.inherited = overloads
            .first()
            .filter(|_| inherits && !replaced.is_empty())
            .and_then(|first| replaced.get(&first.identity()))
            .cloned();
    }
    for id in unused {
        let error = Diagnostic::at(
            catalog.declarations[id].span(),
            "no standard builtin has this name and these parameters",
        );
        errors.push(
            error.help("remove `replace = true`, or match a signature that `clcgen show` prints"),
        );
    }
    families
}
