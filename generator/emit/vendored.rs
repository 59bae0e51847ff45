//! What a tree needs in order to stand alone in another project.

use askama::Template;

use super::{DEFERRED_INLINE, Files, rendered};
use crate::expand::INTERNAL;
use crate::base::profile::{Profile, spelling};

#[derive(Template)]
#[template(path = "CMakeLists.txt", escape = "none")]
struct Lists<'a> {
    triple: String,
    llvm: u32,
    folders: Vec<&'a str>,
}

#[derive(Template)]
#[template(path = "link.cmake", escape = "none")]
struct Link {
    internal: &'static str,
    deferred: String,
}

/// Adds the licence, and a CMake project that builds the bitcode.
pub fn with_build_files(mut files: Files, profile: &Profile) -> Files {
    let folders = files.keys().filter_map(|path| path.strip_suffix("/SOURCES")).collect();
    let lists = rendered(&Lists { triple: spelling(&profile.triple), llvm: profile.llvm, folders });
    let link = rendered(&Link { internal: INTERNAL, deferred: DEFERRED_INLINE.replace('"', "\\\"") });
    let licence = include_str!("../../LICENSE").into();
    files.extend([("CMakeLists.txt".into(), lists), ("link.cmake".into(), link), ("LICENSE".into(), licence)]);
    files
}
