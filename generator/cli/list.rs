use anyhow::Result;
use clap::Args;
use indexmap::IndexMap;
use serde::Serialize;

use super::options::LibraryOptions;
use super::print;
use crate::passes::Library;
use crate::base::types::Type;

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

fn builtins<'a>(library: &Library<'a>) -> Vec<Builtin<'a>> {
    let catalog = library.catalog();
    let mut builtins = IndexMap::new();
    for overload in library.overloads().map(|id| &catalog.overloads[id]) {
        let (name, source) = (overload.name.as_str(), catalog.source(overload.instance));
        let (category, doc) = (source.category(), catalog.declaration(overload.instance).doc.trim());
        let builtin =
            builtins.entry((category, name)).or_insert(Builtin { name, category, doc, overloads: Vec::new() });
        builtin.overloads.push(Overload {
            symbol: overload.symbol(&library.profile.prefix),
            result: overload.result.c_name(),
            params: overload.params.iter().map(Type::c_name).chain(overload.variadic.then(|| "...".into())).collect(),
            spec: source.shown.clone(),
        });
    }
    builtins.sort_keys();
    builtins.into_values().collect()
}

impl List {
    pub fn run(self) -> Result<()> {
        let profile = self.library.profile.profile()?;
        let program = self.library.specs.load()?;
        let builtins = builtins(&self.library.select(&program, &profile)?);
        if self.json {
            return print(serde_json::to_string_pretty(&builtins)?);
        }
        let width = |of: fn(&Builtin<'_>) -> usize| builtins.iter().map(of).max().unwrap_or(0);
        let (first, second) = (width(|each| each.category.len()), width(|each| each.name.len()));
        builtins.iter().try_for_each(|Builtin { name, category, doc, overloads }| {
            let line = format!(
                "{category:first$}  {name:second$}  {:3}  {}",
                overloads.len(),
                doc.lines().next().unwrap_or_default()
            );
            print(line.trim_end())
        })
    }
}
