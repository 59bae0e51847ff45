//! What a tree needs in order to stand alone in another project.

use askama::Template;

use super::{Files, record};
use crate::base::profile::UNIVERSAL_LLVMS;
use crate::base::text::rendered;
use crate::ir::Function;
use crate::passes::Library;

#[derive(Template)]
#[template(path = "CMakeLists.txt", escape = "none")]
struct Lists<'a> {
    /// The bitcode's name, without its extension.
    stem: &'a str,
    /// What tells its target and its install folder from another tree's.
    variety: String,
    header: &'a str,
    llvm: u32,
    /// Whether another LLVM can build it too, for fewer clients.
    takes_any_llvm: bool,
    folders: Vec<&'a str>,
}

/// Adds the licence, and a CMake project that builds the bitcode.
pub fn with_build_files(mut files: Files, library: &Library<'_>) -> Files {
    let profile = &library.profile;
    let folders = files
        .keys()
        .filter_map(|path| path.strip_suffix("/SOURCES"))
        .collect();
    let usual = Lists {
        stem: profile.triple.name(),
        variety: profile.clang_architecture(),
        header: library.surface.header_path(),
        llvm: profile.llvm,
        takes_any_llvm: library.serves_every_client(),
        folders,
    };
    let lists = rendered(&match usual.takes_any_llvm {
        true => Lists {
            stem: "libdevice.10",
            variety: library.surface.name().into(),
            llvm: *UNIVERSAL_LLVMS.end(),
            ..usual
        },
        false => usual,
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
        ("profile.ll", record(library)),
        ("LICENSE", include_str!("../../LICENSE").into()),
    ];
    files.extend(added.map(|(path, text)| (path.into(), text)));
    files
}
