//! Chooses, for one profile, which functions a library has and which implementation each uses.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::{Result, bail};
use wildmatch::WildMatch;

use crate::base::diagnostic::nearest;
use crate::expand::{Catalog, InstanceId, OverloadId};
use crate::lower::{Implementation, Kind, Program};
use crate::base::profile::Profile;

#[derive(Clone)]
pub struct Library<'a> {
    pub program: &'a Program,
    pub profile: Profile,
    /// For each instance, its implementation in this profile, if it has one.
    chosen: Arc<[Option<&'a Implementation>]>,
    /// The builtins that get wrappers and entry points, and any helpers that were asked for.
    roots: BTreeSet<InstanceId>,
    /// The builtins that were asked for, but that this profile cannot have.
    pub left_out: Vec<InstanceId>,
}

impl<'a> Library<'a> {
    /// Every builtin that the profile can have.
    pub fn new(program: &'a Program, profile: &Profile) -> Result<Self> {
        Self::choosing(program, profile, &|_| true)
    }

    /// The same, passing over the implementations that are not `usable`.
    pub fn choosing(program: &'a Program, profile: &Profile, usable: &dyn Fn(&Implementation) -> bool) -> Result<Self> {
        profile.check()?;
        let catalog = &program.catalog;
        let mut chosen = vec![None; program.functions.len()];
        for &id in &program.order {
            let any_kind = !profile.portable || catalog.declaration(id).device_only.is_some();
            let applies = |each: &&Implementation| {
                each.when.contains(profile)
                    && (any_kind || each.kind == Kind::Generic)
                    && usable(each)
                    && each.body.calls().all(|callee| chosen[callee].is_some())
            };
            if catalog.instances[id].requires.as_ref().is_none_or(|profiles| profiles.contains(profile)) {
                chosen[id] = program.functions[id].implementations.iter().find(applies);
            }
        }
        let none = Self {
            program,
            profile: profile.clone(),
            chosen: chosen.into(),
            roots: BTreeSet::new(),
            left_out: Vec::new(),
        };
        Ok(none.with_roots(catalog.overloads.iter().map(|overload| overload.instance)))
    }

    pub fn catalog(&self) -> &'a Catalog {
        &self.program.catalog
    }

    /// The library of just these functions, and the implementations that they call.
    pub fn with_roots(&self, roots: impl IntoIterator<Item = InstanceId>) -> Self {
        let (roots, left_out): (BTreeSet<_>, BTreeSet<_>) =
            roots.into_iter().partition(|&id| self.chosen[id].is_some());
        Self {
            roots,
            left_out: left_out.into_iter().collect(),
            profile: self.profile.clone(),
            chosen: self.chosen.clone(),
            ..*self
        }
    }

    /// Keeps the builtins that match: by OpenCL name, by a pattern with `*`, or by category. None keeps all.
    pub fn only(&self, patterns: &[impl AsRef<str>]) -> Result<Self> {
        if patterns.is_empty() {
            return Ok(self.clone());
        }
        let found: Result<Vec<_>> =
            patterns.iter().map(|pattern| matching(self.catalog(), pattern.as_ref().trim())).collect();
        Ok(self.with_roots(found?.into_iter().flatten()))
    }

    /// Keeps the builtins that define any of these symbols. It also gives the symbols that no spec defines.
    pub fn defining<'s>(&self, symbols: &'s BTreeSet<String>) -> (Self, BTreeSet<&'s String>) {
        let mut unknown: BTreeSet<_> = symbols.iter().collect();
        let wanted = self.catalog().overloads.iter().filter(|each| unknown.remove(&each.symbol(&self.profile.prefix)));
        (self.with_roots(wanted.map(|overload| overload.instance)), unknown)
    }

    /// Its roots, and what was left out.
    pub fn asked_for(&self) -> impl Iterator<Item = InstanceId> {
        self.roots().chain(self.left_out.iter().copied())
    }

    pub fn implementation(&self, id: InstanceId) -> Option<&'a Implementation> {
        self.chosen[id]
    }

    pub fn roots(&self) -> impl Iterator<Item = InstanceId> {
        self.roots.iter().copied()
    }

    /// The packed forms that a builtin has in this profile.
    pub fn packed(&self, id: InstanceId) -> impl Iterator<Item = InstanceId> {
        self.catalog().instances[id].packed.iter().copied().filter(|&form| self.chosen[form].is_some())
    }

    /// The one of those that has this many lanes.
    pub fn packed_form(&self, id: InstanceId, lanes: u8) -> Option<InstanceId> {
        self.packed(id).find(|&form| self.catalog().instances[form].packs == Some((id, lanes)))
    }

    /// Its entry points.
    pub fn overloads(&self) -> impl Iterator<Item = OverloadId> {
        self.roots().flat_map(|id| self.catalog().instances[id].overloads.clone())
    }

    /// Every instance that it implements.
    pub fn instances(&self) -> BTreeSet<InstanceId> {
        let mut pending: Vec<_> = self.roots().flat_map(|id| self.packed(id).chain([id])).collect();
        let mut reached = BTreeSet::new();
        while let Some(id) = pending.pop() {
            if reached.insert(id) {
                pending.extend(self.chosen[id].iter().flat_map(|implementation| implementation.body.calls()));
            }
        }
        reached
    }

    /// One library for each spec file, with the name that messages give the file.
    pub fn by_file(&self) -> Vec<(&'a str, Self)> {
        let (catalog, roots): (_, Vec<_>) = (self.catalog(), self.roots().collect());
        let file = |id: &InstanceId| catalog.declaration(*id).span().file;
        let part = |ids: &[InstanceId]| (catalog.source(ids[0]).shown.as_str(), self.with_roots(ids.iter().copied()));
        roots.chunk_by(|a, b| file(a) == file(b)).map(part).collect()
    }

    /// A line for each builtin that the profile leaves out.
    pub fn notes(&self) -> BTreeSet<String> {
        let catalog = self.catalog();
        let note = |&id: &InstanceId| {
            let declaration = catalog.declaration(id);
            let condition = declaration.requires.as_ref().map(|condition| condition.expr.span);
            let written = condition.and_then(|span| catalog.source(id).text.get(span.range()));
            let reason =
                written.map_or("calls a function that this profile lacks".into(), |text| format!("requires {text}"));
            format!(
                "{} is left out: it {reason} ({})",
                catalog.instances[id].name,
                catalog.sources.place(declaration.span())
            )
        };
        self.left_out.iter().map(note).collect()
    }
}

/// A builtin's name hides a category of the same name.
fn matching(catalog: &Catalog, pattern: &str) -> Result<Vec<InstanceId>> {
    let wildcard = WildMatch::new(pattern);
    let all = || catalog.overloads.iter();
    let mut found: Vec<_> =
        all().filter(|overload| wildcard.matches(&overload.name)).map(|overload| overload.instance).collect();
    if found.is_empty() {
        found.extend(all().map(|overload| overload.instance).filter(|&id| catalog.source(id).category() == pattern));
    }
    if found.is_empty() {
        let known = all().flat_map(|overload| [overload.name.as_str(), catalog.source(overload.instance).category()]);
        let hint = nearest(pattern, known)
            .map_or("`clcgen list` shows them all".into(), |name| format!("did you mean `{name}`?"));
        bail!("no builtin or category is called `{pattern}`; {hint}");
    }
    Ok(found)
}
