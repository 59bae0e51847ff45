//! Refuses two functions with one symbol, or two helpers with one signature.

use std::collections::{HashMap, HashSet};

use super::families::Family;
use super::instance::describe_axes;
use super::{Catalog, DeclarationId, INTERNAL, Instance, Overload};
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::base::source::Origin;

/// Reports and drops each family that repeats an earlier one.
pub fn keep_distinct(
    catalog: &Catalog,
    mut families: Vec<Family>,
    errors: &mut Diagnostics,
) -> Vec<Family> {
    let mut claimed = HashMap::with_capacity(
        families
            .iter()
            .map(|family| family.overloads.len().max(1))
            .sum(),
    );
    families.retain(
        |Family {
             instance,
             overloads,
             ..
         }| {
            let axes =
                || describe_axes(&catalog.declarations[instance.declaration], &instance.axes);
            let outcome = claim(catalog, instance, overloads, &mut claimed);
            errors
                .keep(outcome.map_err(|error| error.in_instance(axes())))
                .is_some()
        },
    );
    families
}

/// `claimed` has the declaration that holds each entry point's symbol and each helper's signature.
fn claim(
    catalog: &Catalog,
    instance: &Instance,
    overloads: &[Overload],
    claimed: &mut HashMap<String, DeclarationId>,
) -> Result<(), Diagnostic> {
    let declaration = &catalog.declarations[instance.declaration];
    if declaration.is_builtin && instance.name.starts_with(INTERNAL) {
        return Err(Diagnostic::at(
            declaration.span(),
            format!("names that start with `{INTERNAL}` are the generator's"),
        ));
    }
    let mut keys: Vec<String> = overloads
        .iter()
        .map(|overload| overload.symbol(""))
        .collect();
    if !declaration.is_builtin {
        keys.push(format!(
            "{} {}",
            declaration.origin == Origin::User,
            instance.describe()
        ));
    }
    let mut own = HashSet::new();
    for (at, key) in keys.iter().enumerate() {
        let Some(first) = claimed
            .get(key)
            .copied()
            .or((!own.insert(key)).then_some(instance.declaration))
        else {
            continue;
        };
        let what = overloads.get(at).map_or_else(
            || format!("the helper `{}`", instance.describe()),
            |overload| format!("`{}`, the symbol {key},", overload.describe()),
        );
        let error = Diagnostic::at(declaration.span(), format!("{what} is defined twice"));
        let other = &catalog.declarations[first];
        return Err(if first == instance.declaration {
            error.help("every axis must change the name or the parameters, and so must `vectors`")
        } else if other.origin != Origin::User && declaration.origin == Origin::User {
            error
                .related(other.span(), "the standard builtin")
                .help("rename yours, or set `replace = true` to use it instead")
        } else {
            error
                .related(other.span(), "first defined here")
                .help("rename or remove one of them")
        });
    }
    claimed.extend(keys.into_iter().map(|key| (key, instance.declaration)));
    Ok(())
}
