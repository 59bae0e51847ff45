use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use clap::Args;
use serde::Serialize;

use super::options::{LibraryOptions, note_lacking};
use super::print;
use crate::base::types::Type;
use crate::expand::{self, Catalog, InstanceId};
use crate::passes::{Library, in_doubt};

/// List the builtins
#[derive(Args)]
#[command(after_help = "Example:\n  clcgen list --only 'atomic_*' --json")]
pub struct List {
    /// Print JSON, with every overload and its symbol
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    library: LibraryOptions,
}

#[derive(Serialize)]
struct Builtin<'a> {
    name: &'a str,
    category: &'a str,
    doc: &'a str,
    overloads: Vec<Overload>,
}

#[derive(Serialize)]
struct Overload {
    symbol: String,
    result: String,
    params: Vec<String>,
    spec: String,
}

/// Overloads by their category and name.
type Grouped<'a> = BTreeMap<[&'a str; 2], Vec<&'a expand::Overload>>;

fn grouped<'a>(catalog: &'a Catalog, ids: &BTreeSet<InstanceId>) -> Grouped<'a> {
    let mut groups = Grouped::new();
    for overload in ids
        .iter()
        .flat_map(|&id| &catalog.instances[id].overloads)
        .map(|&id| &catalog.overloads[id])
    {
        groups
            .entry([catalog.source(overload.instance).category(), &overload.name])
            .or_default()
            .push(overload);
    }
    groups
}

fn json(catalog: &Catalog, groups: &Grouped<'_>, prefix: &str) -> Result<String> {
    let described = |overload: &&expand::Overload| Overload {
        symbol: overload.symbol(prefix),
        result: overload.result.c_name(),
        params: overload
            .params
            .iter()
            .map(Type::c_name)
            .chain(overload.variadic.then(|| "...".into()))
            .collect(),
        spec: catalog.source(overload.instance).shown.clone(),
    };
    let builtins = groups.iter().map(|([category, name], overloads)| Builtin {
        name,
        category,
        doc: &catalog.declaration(overloads[0].instance).doc,
        overloads: overloads.iter().map(described).collect(),
    });
    Ok(serde_json::to_string_pretty(&builtins.collect::<Vec<_>>())?)
}

fn table(catalog: &Catalog, groups: &Grouped<'_>) -> Vec<String> {
    let [first, second] = [0, 1].map(|column| {
        groups
            .keys()
            .map(|key| key[column].len())
            .max()
            .unwrap_or(0)
    });
    let lines = groups.iter().map(|([category, name], overloads)| {
        let doc = catalog
            .declaration(overloads[0].instance)
            .doc
            .lines()
            .next()
            .unwrap_or_default();
        format!(
            "{category:first$}  {name:second$}  {:3}  {doc}",
            overloads.len()
        )
        .trim_end()
        .into()
    });
    lines.collect()
}

impl List {
    pub fn run(self) -> Result<()> {
        let profile = self.library.profile.profile()?;
        let subset = self.library.subset()?;
        let asked_for =
            |catalog: &Catalog| subset.builtins(catalog, self.library.surface.get(), &profile);
        let mut doubted = Vec::new();
        let program = self.library.specs.load_part(|catalog| {
            doubted.extend(&asked_for(catalog).unwrap_or_default() & &in_doubt(catalog, &profile));
            doubted.clone()
        })?;
        let mut listed = asked_for(&program.catalog)?;
        let settled = Library::new(&program, &profile)?
            .on_surface(self.library.surface.get())
            .with_roots(doubted);
        note_lacking(&settled, &subset);
        for id in &settled.left_out {
            listed.remove(id);
        }
        let groups = grouped(&program.catalog, &listed);
        match self.json {
            true => print(json(&program.catalog, &groups, &profile.prefix)?),
            false => table(&program.catalog, &groups)
                .into_iter()
                .try_for_each(print),
        }
    }
}
