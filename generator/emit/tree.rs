//! Lays a library out as libclc's folders, with one file in each layer for each spec.

use std::collections::BTreeMap;

use indexmap::IndexSet;
use rayon::prelude::*;

use super::{Dialect, Files, HEADER, Module, header};
use crate::expand::InstanceId;
use crate::passes::Library;
use crate::base::source::SourceFile;
use crate::base::types::joined;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Part {
    Implementations,
    Wrappers,
    Entries,
}

impl Part {
    fn folder(self) -> &'static str {
        match self {
            Self::Implementations => "generic/lib",
            Self::Wrappers => "ptx/lib",
            Self::Entries => "ptx-nvidiacl/lib",
        }
    }
}

pub fn tree(library: &Library<'_>) -> Files {
    let catalog = library.catalog();
    let mut contents: BTreeMap<(Part, String), Vec<InstanceId>> = BTreeMap::new();
    let mut place = |part, suffix: &str, id| {
        contents.entry((part, format!("{}{suffix}.ll", stem(catalog.source(id))))).or_default().push(id)
    };
    library.instances().into_iter().for_each(|id| place(Part::Implementations, "_impl", id));
    for id in library.wrapped() {
        if catalog.instances[id].packs.is_some() {
            place(Part::Wrappers, "_packed", id);
        } else {
            place(Part::Wrappers, "", id);
            place(Part::Entries, "_overloads", id);
        }
    }
    let print = |((part, path), ids): (&(Part, String), &Vec<_>)| {
        (format!("{}/{path}", part.folder()), file(library, *part, ids))
    };
    let mut files: Files = contents.par_iter().map(print).collect();
    for part in [Part::Implementations, Part::Wrappers, Part::Entries] {
        let sources = contents.keys().filter(|key| key.0 == part).map(|(_, path)| format!("{path}\n"));
        files.insert(format!("{}/SOURCES", part.folder()), sources.collect());
    }
    files.insert(HEADER.into(), header(library));
    files
}

/// The same library with all three layers in one module.
pub fn single_file(library: &Library<'_>) -> Files {
    let files =
        [("lib/clcgen.ll", super::single(library)), ("lib/SOURCES", "clcgen.ll\n".into()), (HEADER, header(library))];
    files.into_iter().map(|(path, text)| (path.into(), text)).collect()
}

fn file(library: &Library<'_>, part: Part, ids: &[InstanceId]) -> String {
    let catalog = library.catalog();
    let mut module = Module::new(library, Dialect::of(&library.profile));
    let mut documented = None;
    for &id in ids {
        let instance = &catalog.instances[id];
        let is_first = documented.replace(instance.declaration) != Some(instance.declaration);
        let doc = if is_first { catalog.declaration(id).doc.as_str() } else { "" };
        match part {
            Part::Implementations => {
                library.implementation_function(id).iter().for_each(|function| module.add(function, doc))
            }
            Part::Wrappers => module.add(&library.wrapper_function(id), ""),
            Part::Entries => {
                instance.overloads.clone().for_each(|overload| module.add(&library.entry_function(overload), ""))
            }
        }
    }
    let origin = joined(ids.iter().map(|&id| &catalog.source(id).relative).collect::<IndexSet<_>>());
    if part == Part::Wrappers { module.render_wrappers(&origin) } else { module.render(&origin) }
}

/// A spec's path without its extension, in characters that any build system takes. Specs that share one share a file.
fn stem(source: &SourceFile) -> String {
    let path = source.relative.rsplit_once('.').map_or(&*source.relative, |(path, _)| path);
    let plain = path.replace(|c: char| !c.is_ascii_alphanumeric() && !"/-".contains(c), "_");
    if plain.contains('/') { plain } else { format!("{}/{plain}", source.category()) }
}
