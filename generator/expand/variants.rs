//! Which variants each instance can use, and in which profiles.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::profiles::{Conditions, Grid};
use super::{Instance, ProfileSet, Slot};
use crate::base::diagnostic::{Checked, Diagnostic, Diagnostics};
use crate::eval::Environment;
use crate::syntax::declaration::{Declaration, Definition, Variant};
use crate::base::types::WIDTHS;

/// Works through the instances of one declaration, and notes which variants are ever chosen.
pub struct Chooser<'a> {
    declaration: &'a Declaration,
    conditions: &'a mut Conditions,
    grid: Arc<Grid>,
    /// For the variants and then the packed ones: whether its condition ever holds, and whether it is ever the first.
    seen: Vec<(bool, bool)>,
}

/// Whether a definition is ordinary LLVM IR, which any target can run.
pub fn is_generic(definition: &Definition, axes: &Environment<'_>) -> Checked<bool> {
    Ok(match definition {
        Definition::Body(_) => true,
        Definition::Intrinsic(name, _) => !axes.interpolate(name)?.starts_with("llvm.nvvm."),
        _ => false,
    })
}

impl<'a> Chooser<'a> {
    pub fn new(declaration: &'a Declaration, conditions: &'a mut Conditions) -> Self {
        let variants = declaration.variants.iter().chain(&declaration.packed);
        let grid =
            conditions.grid(variants.clone().filter_map(|variant| variant.when.as_ref()).chain(&declaration.requires));
        Self { declaration, conditions, grid, seen: vec![(false, false); variants.count()] }
    }

    /// Fills in the instance's choices, and gives its packed forms with their lane counts.
    pub fn choose(&mut self, instance: &mut Instance, axes: &Environment<'_>) -> Checked<Vec<(u8, Instance)>> {
        let declaration = self.declaration;
        if let Some(last) = declaration.variants.last()
            && declaration.device_only.is_none()
            && !is_generic(&last.definition, axes)?
        {
            return Err(Diagnostic::at(last.span, "this definition is not portable").help(
                "make it a variant, beside a `body` that says what it computes; or set `device_only = true` if plain arithmetic cannot say that",
            ));
        }
        let requires =
            declaration.requires.as_ref().map(|condition| self.conditions.evaluate(Some(condition), &self.grid, axes));
        instance.requires = requires.transpose()?;
        instance.choices = self.possible(&declaration.variants, axes)?;
        self.note(&declaration.variants, 0, &instance.choices, axes)?;

        let mut by_lanes: BTreeMap<u8, Vec<_>> = BTreeMap::new();
        for choice in self.possible(&declaration.packed, axes)? {
            let Some(lanes) = &declaration.packed[choice.0].lanes else { continue };
            let count = axes.evaluate(lanes)?.integer().and_then(|count| u8::try_from(count).ok());
            let count = count.filter(|count| WIDTHS.contains(count));
            let count =
                count.ok_or_else(|| Diagnostic::at(lanes.span, "a packed variant has 2, 3, 4, 8 or 16 lanes"))?;
            by_lanes.entry(count).or_default().push(choice);
        }
        let mut packed = Vec::new();
        for (lanes, choices) in by_lanes.into_iter().filter(|_| declaration.vectors.is_some()) {
            self.note(&declaration.packed, declaration.variants.len(), &choices, axes)?;
            let (params, result) = instance.widened(declaration, lanes);
            let slots = params.iter().map(|param| Slot::Value(param.ty.clone())).collect();
            packed.push((lanes, Instance { params, result, slots, choices, ..instance.clone() }));
        }
        Ok(packed)
    }

    fn possible(&mut self, variants: &[Variant], axes: &Environment<'_>) -> Checked<Vec<(usize, ProfileSet)>> {
        let mut choices = Vec::new();
        for (at, variant) in variants.iter().enumerate() {
            let profiles = self.conditions.evaluate(variant.when.as_ref(), &self.grid, axes)?;
            if profiles.holds.contains(&true) {
                choices.push((at, profiles));
            }
        }
        Ok(choices)
    }

    fn note(
        &mut self,
        variants: &[Variant],
        first: usize,
        choices: &[(usize, ProfileSet)],
        axes: &Environment<'_>,
    ) -> Checked<()> {
        let mut taken = vec![false; choices.first().map_or(0, |choice| choice.1.holds.len())];
        for (at, profiles) in choices {
            let is_portable = self.declaration.device_only.is_some() || is_generic(&variants[*at].definition, axes)?;
            let seen = &mut self.seen[first + at];
            seen.0 = true;
            for ((taken, holds), portable) in taken.iter_mut().zip(profiles.holds.iter()).zip(self.grid.portable()) {
                if *holds && !*taken && (is_portable || !portable) {
                    (*taken, seen.1) = (true, true);
                }
            }
        }
        Ok(())
    }

    /// Reports each variant that no instance chose in any profile.
    pub fn finish(self, errors: &mut Diagnostics) {
        let Declaration { variants, packed, vectors, .. } = self.declaration;
        let all = variants.iter().chain(packed.iter().filter(|_| vectors.is_some()));
        for (at, (variant, (holds, chosen))) in all.zip(self.seen).enumerate() {
            if !chosen && at + 1 != variants.len() {
                let span = variant.when.as_ref().map_or(variant.span, |when| when.expr.span);
                errors.push(Diagnostic::at(span, "this variant can never be chosen").help(match holds {
                    true => "an earlier variant applies wherever this one does, and the first that applies is used",
                    false => "its condition is false for every value of the axes, in every profile",
                }));
            }
        }
    }
}
