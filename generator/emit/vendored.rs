//! What a tree needs in order to stand alone in another project.

use askama::Template;

use super::{Files, profile_record};
use crate::base::text::rendered;
use crate::ir::Function;
use crate::passes::Library;

#[derive(Template)]
#[template(path = "CMakeLists.txt", escape = "none")]
struct Lists<'a> {
    triple: &'a str,
    architecture: String,
    llvm: u32,
    folders: Vec<&'a str>,
}

/// Adds the licence, and a CMake project that builds the bitcode.
pub fn with_build_files(mut files: Files, library: &Library<'_>) -> Files {
    let profile = &library.profile;
    let folders = files
        .keys()
        .filter_map(|path| path.strip_suffix("/SOURCES"))
        .collect();
    let lists = rendered(&Lists {
        triple: profile.triple.name(),
        architecture: profile.clang_architecture(),
        llvm: profile.llvm,
        folders,
    });
    let entries: Vec<_> = library
        .overloads()
        .map(|id| library.entry_function(id))
        .collect();
    let line = |entry: &Function<'_>| format!("{}\n", entry.signature.symbol);
    let added = [
        ("CMakeLists.txt", lists),
        (
            "link.cmake",
            include_str!("../../templates/link.cmake").into(),
        ),
        ("entry-points.txt", entries.iter().map(line).collect()),
        (
            "basic-entry-points.txt",
            entries
                .iter()
                .filter(|entry| !entry.is_composed())
                .map(line)
                .collect(),
        ),
        ("profile.ll", profile_record(profile)),
        ("LICENSE", include_str!("../../LICENSE").into()),
    ];
    files.extend(added.map(|(path, text)| (path.into(), text)));
    files
}
