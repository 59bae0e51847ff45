//! Drops each standard builtin that a user's spec replaces, or that gives way to it.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::families::Family;
use super::instance::describe_axes;
use super::{Catalog, DeclarationId, Instance, Overload};
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::base::source::Origin;
use std::sync::Arc;

/// A spec that was written before a standard builtin came may have its symbol, and must go on working.
fn give_way(catalog: &Catalog, families: &mut Vec<Family>) {
    let declaration = |family: &Family| &catalog.declarations[family.instance.declaration];
    let users: HashSet<String> = families
        .iter()
        .filter(|family| declaration(family).origin == Origin::User && !declaration(family).replace)
        .flat_map(|family| family.overloads.iter().map(Overload::identity))
        .collect();
    let is_taken = |overload: &Overload| users.contains(&overload.identity());
    families
        .retain(|family| !declaration(family).gives_way || !family.overloads.iter().any(is_taken));
}

pub fn apply(
    catalog: &Catalog,
    mut families: Vec<Family>,
    errors: &mut Diagnostics,
) -> Vec<Family> {
    give_way(catalog, &mut families);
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
