//! Gives each builtin with `same_as` the fastest implementation that is within its limit.

use std::collections::HashMap;

use super::instance::SameAs;
use super::overrides::builtin_like;
use super::{Catalog, InstanceId};
use crate::base::diagnostic::{Checked, Diagnostic, Diagnostics};
use crate::base::types::Scalar;
use crate::spec::records::Accuracy;
use crate::syntax::ast::Template;

/// The worst error in a sample is only a lower bound, so it counts for this much more.
const SAMPLE_MARGIN: f64 = 1.15;

/// The tiers of each builtin, the fastest first.
type Tiers = HashMap<InstanceId, Vec<InstanceId>>;

pub fn choose(catalog: &mut Catalog, errors: &mut Diagnostics) {
    let mut tiers = Tiers::new();
    for id in catalog
        .instances
        .indices()
        .filter(|&id| catalog.declaration(id).is_tier)
    {
        let builtin = builtin_like(catalog, id, &catalog.instances[id].name);
        if let Some(builtin) =
            errors.keep(builtin.map_err(|error| error.in_instance(catalog.describe_axes(id))))
        {
            tiers.entry(builtin).or_default().push(id);
        }
    }
    for id in catalog.instances.indices() {
        if let Some(name) = catalog
            .declaration(id)
            .same_as()
            .filter(|_| catalog.instances[id].packs.is_none())
        {
            let same = same_as(catalog, id, name, &tiers)
                .map_err(|error| error.in_instance(catalog.describe_axes(id)));
            catalog.instances[id].same_as = errors.keep(same);
        }
    }
}

fn same_as(catalog: &Catalog, id: InstanceId, name: &Template, tiers: &Tiers) -> Checked<SameAs> {
    let text = catalog
        .environment(&catalog.instances[id])
        .interpolate(name)?;
    let builtin = builtin_like(catalog, id, &text)?;
    let limits = &catalog.declaration(id).accuracy;
    let meets_limits = |&tier: &InstanceId| {
        let instance = &catalog.instances[id];
        let is_used = |scalar: &Scalar| instance.result.element() == Some(*scalar);
        limits
            .iter()
            .filter(|(scalar, _)| is_used(scalar))
            .all(|(&scalar, limit)| {
                let error = catalog
                    .accuracy(tier, scalar)
                    .map_or(0.0, |stated| known_error(catalog, tier, scalar, stated));
                error <= limit.get_ref().ulp
            })
    };
    let slower = tiers.get(&builtin).into_iter().flatten().copied();
    let tier = [builtin].into_iter().chain(slower).find(meets_limits);
    // A user who changes a standard builtin need not serve the standard names that rest on it.
    let is_changed =
        catalog.source(builtin).is_users() || !catalog.instances[builtin].overrides.is_empty();
    if tier.is_none() && (catalog.source(id).is_users() || !is_changed) {
        let error = Diagnostic::at(
            name.span,
            format!("no tier of `{text}` is within this limit"),
        );
        return Err(error.help(format!(
            "write a more accurate `{text}` as a [[tier]], with its `accuracy`"
        )));
    }
    Ok(SameAs { builtin, tier })
}

/// The lesser of its limit and its record. A function of one float is swept whole, and any other is sampled.
fn known_error(catalog: &Catalog, id: InstanceId, scalar: Scalar, stated: &Accuracy) -> f64 {
    let instance = &catalog.instances[id];
    let numbers = instance
        .params
        .iter()
        .filter(|param| param.ty.as_pointer().is_none());
    let margin = if scalar.bits() <= 32 && numbers.count() == 1 {
        1.0
    } else {
        SAMPLE_MARGIN
    };
    let is_own =
        catalog.declaration(id).accuracy.contains_key(&scalar) && instance.overrides.is_empty();
    let measured = stated.measured.filter(|_| is_own);
    measured.map_or(stated.ulp, |measured| stated.ulp.min(measured * margin))
}
