//! Every instance and overload of a set of specs, with no two claiming one symbol.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use regex::Regex;

use super::instance::{combinations, describe_axes, environment};
use super::overloads::overloads;
use super::profiles::Conditions;
use super::symbols::{INTERNAL, Symbols};
use super::variants::Chooser;
use super::{Instance, InstanceId, Overload, OverloadId};
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::eval::{Definitions, Environment, Scoped};
use crate::base::limits;
use crate::base::source::{Origin, SourceFile, Sources};
use crate::spec;
use crate::syntax::ast::Part;
use crate::syntax::declaration::{Declaration, Reader, Variant};

#[derive(Debug, Default)]
pub struct Catalog {
    pub sources: Sources,
    pub definitions: Definitions,
    pub declarations: Vec<Declaration>,
    pub instances: Vec<Instance>,
    pub overloads: Vec<Overload>,
    pub builtins_by_name: HashMap<String, Vec<InstanceId>>,
    pub helpers_by_name: Scoped<Vec<InstanceId>>,
    pub overloads_by_name: HashMap<String, Vec<OverloadId>>,
}

/// An instance with all that comes with it, before it has a place in the catalog.
struct Family {
    instance: Instance,
    packed: Vec<(u8, Instance)>,
    overloads: Vec<Overload>,
}

impl Catalog {
    pub fn new(sources: Sources, errors: &mut Diagnostics) -> Self {
        let mut catalog = Self { sources, ..Self::default() };
        catalog.declare(errors);
        let families = catalog.instantiate(errors);
        let families = catalog.apply_replacements(families, errors);
        catalog.register(families, errors);
        catalog
    }

    pub fn declaration(&self, instance: InstanceId) -> &Declaration {
        &self.declarations[self.instances[instance].declaration]
    }

    pub fn source(&self, instance: InstanceId) -> &SourceFile {
        self.sources.file(self.declaration(instance).span())
    }

    /// The variants that an instance's choices refer to.
    pub fn variants(&self, instance: InstanceId) -> &[Variant] {
        let declaration = self.declaration(instance);
        if self.instances[instance].packs.is_some() { &declaration.packed } else { &declaration.variants }
    }

    pub fn environment(&self, instance: InstanceId) -> Environment<'_> {
        environment(self.declaration(instance), &self.instances[instance].axes, &self.definitions)
    }

    pub fn describe_axes(&self, instance: InstanceId) -> String {
        describe_axes(self.declaration(instance), &self.instances[instance].axes)
    }

    /// The form of a builtin with this many lanes in every parameter that widens.
    pub fn form(&self, instance: InstanceId, lanes: u8) -> Option<OverloadId> {
        self.instances[instance].overloads.clone().find(|&id| self.overloads[id].lanes == lanes)
    }

    fn declare(&mut self, errors: &mut Diagnostics) {
        /// What a file that cannot be read seems to define.
        static DEFINED: LazyLock<Option<Regex>> =
            LazyLock::new(|| Regex::new(r"(?m)signature\W+(\w+)|^\s*(\w+)\s*=|(?:tables|types)\.(\w+)").ok());
        for (file, source) in (0..).zip(&self.sources.0) {
            let (spec, mut whole) = spec::read(file, &source.text, errors);
            let reader = Reader { file, source };
            self.definitions.add(&spec, &reader, errors);
            for (entry, is_builtin) in
                spec.builtin.iter().map(|f| (f, true)).chain(spec.helper.iter().map(|f| (f, false)))
            {
                let declaration = reader.declaration(entry, is_builtin, errors);
                whole &= declaration.is_some();
                self.declarations.extend(declaration);
            }
            for found in DEFINED.iter().filter(|_| !whole).flat_map(|pattern| pattern.captures_iter(&source.text)) {
                self.definitions.lost.extend(found.iter().skip(1).flatten().map(|name| name.as_str().to_owned()));
            }
        }
    }

    fn instantiate(&mut self, errors: &mut Diagnostics) -> Vec<Family> {
        let (mut families, mut conditions, mut lost) = (Vec::new(), Conditions::default(), Vec::new());
        for (index, declaration) in self.declarations.iter().enumerate() {
            let all = errors.keep(combinations(declaration, &self.definitions)).unwrap_or_default();
            if families.len() + all.len() > limits::INSTANCES {
                let message = format!("with this one, the specs have more than {} instances", limits::INSTANCES);
                errors.push(Diagnostic::at(declaration.span(), message));
                return Vec::new();
            }
            let mut chooser = Chooser::new(declaration, &mut conditions);
            let before = families.len();
            for values in &all {
                let axes = environment(declaration, values, &self.definitions);
                let family = Instance::new(index, declaration, &axes).and_then(|mut instance| {
                    let packed = chooser.choose(&mut instance, &axes)?;
                    Ok(Family { overloads: overloads(&instance, declaration, &axes)?, instance, packed })
                });
                families
                    .extend(errors.keep(family.map_err(|error| error.in_instance(describe_axes(declaration, values)))));
            }
            if !all.is_empty() && families.len() - before == all.len() {
                chooser.finish(errors);
            } else if let Some(Part::Text(name)) = declaration.signature.name.parts.first() {
                lost.push(name.clone());
            }
        }
        self.definitions.lost.extend(lost);
        families
    }

    /// Drops each standard builtin that a user's spec replaces.
    fn apply_replacements(&self, mut families: Vec<Family>, errors: &mut Diagnostics) -> Vec<Family> {
        let declaration = |family: &Family| &self.declarations[family.instance.declaration];
        let replaces = |family: &&Family| declaration(family).replace;
        let mut unused: HashMap<usize, &Declaration> =
            families.iter().filter(replaces).map(|family| (family.instance.declaration, declaration(family))).collect();
        let provided: HashMap<String, usize> = (families.iter().filter(replaces))
            .flat_map(|family| {
                family.overloads.iter().map(|overload| (overload.symbol(""), family.instance.declaration))
            })
            .collect();
        families.retain(|family| {
            let standard = declaration(family);
            let first = family.overloads.first().filter(|_| standard.origin != Origin::User && !provided.is_empty());
            let Some(by) = first.and_then(|overload| provided.get(&overload.symbol(""))) else { return true };
            unused.remove(by);
            if let Some(missing) = family.overloads.iter().find(|overload| !provided.contains_key(&overload.symbol("")))
            {
                let error = Diagnostic::at(
                    self.declarations[*by].span(),
                    format!("this replacement lacks `{}`", missing.describe()),
                );
                let error = error
                    .related(standard.span(), "the standard builtin")
                    .help("give it the same `vectors` and `broadcast`");
                errors.push(error.in_instance(describe_axes(standard, &family.instance.axes)));
            }
            false
        });
        for declaration in unused.values() {
            let error = Diagnostic::at(declaration.span(), "no standard builtin has this name and these parameters");
            errors.push(error.help("remove `replace = true`, or match a signature that `clcgen show` prints"));
        }
        families
    }

    fn register(&mut self, families: Vec<Family>, errors: &mut Diagnostics) {
        let (mut symbols, mut claimed) = (Symbols::default(), HashMap::new());
        for Family { mut instance, packed, overloads } in families {
            let id = self.instances.len();
            let declaration = &self.declarations[instance.declaration];
            if let Err(error) = self.claim(&instance, &overloads, &mut claimed) {
                errors.push(error.in_instance(describe_axes(declaration, &instance.axes)));
                continue;
            }
            match declaration.is_builtin {
                true => self.builtins_by_name.entry(instance.name.clone()).or_default().push(id),
                false => self.helpers_by_name.entry(&instance.name, declaration.origin, declaration.span()).push(id),
            }
            instance.overloads = self.overloads.len()..self.overloads.len() + overloads.len();
            for mut overload in overloads {
                overload.instance = id;
                self.overloads_by_name.entry(overload.name.clone()).or_default().push(self.overloads.len());
                self.overloads.push(overload);
            }
            instance.packed = (id + 1..=id + packed.len()).collect();
            let packed = packed.into_iter().map(|(lanes, form)| Instance { packs: Some((id, lanes)), ..form });
            for mut instance in [instance].into_iter().chain(packed) {
                symbols.assign(&mut instance, declaration, &self.sources);
                self.instances.push(instance);
            }
        }
    }

    /// `claimed` has the declaration that holds each OpenCL symbol and each helper's signature.
    fn claim(
        &self,
        instance: &Instance,
        overloads: &[Overload],
        claimed: &mut HashMap<String, usize>,
    ) -> Result<(), Diagnostic> {
        let declaration = &self.declarations[instance.declaration];
        if declaration.is_builtin && instance.name.starts_with(INTERNAL) {
            return Err(Diagnostic::at(
                declaration.span(),
                format!("names that start with `{INTERNAL}` are the generator's"),
            ));
        }
        let mut keys: Vec<String> = overloads.iter().map(|overload| overload.symbol("")).collect();
        if !declaration.is_builtin {
            keys.push(format!("{} {}", declaration.origin == Origin::User, instance.describe()));
        }
        let mut own = HashSet::new();
        for (at, key) in keys.iter().enumerate() {
            let Some(first) = claimed.get(key).copied().or((!own.insert(key)).then_some(instance.declaration)) else {
                continue;
            };
            let what = overloads.get(at).map_or_else(
                || format!("the helper `{}`", instance.describe()),
                |overload| format!("`{}`, the symbol {key},", overload.describe()),
            );
            let error = Diagnostic::at(declaration.span(), format!("{what} is defined twice"));
            let other = &self.declarations[first];
            return Err(if first == instance.declaration {
                error.help("every axis must change the name or the parameters, and so must `vectors`")
            } else if other.origin != Origin::User && declaration.origin == Origin::User {
                error
                    .related(other.span(), "the standard builtin")
                    .help("rename yours, or set `replace = true` to use it instead")
            } else {
                error.related(other.span(), "first defined here").help("rename or remove one of them")
            });
        }
        claimed.extend(keys.into_iter().map(|key| (key, instance.declaration)));
        Ok(())
    }
}
