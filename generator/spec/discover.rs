//! Finds spec files, embedded or on disk, and reads their text.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use include_dir::{Dir, DirEntry, include_dir};
use walkdir::WalkDir;

use crate::base::diagnostic::{Checked, Diagnostic, Diagnostics};
use crate::base::limits;
use crate::base::source::{Origin, SourceFile, Sources};

static EMBEDDED: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/specs");

/// The standard specs, from `standard` or else from the binary, and then those in each of the user's folders.
pub fn discover(standard: Option<&Path>, folders: &[PathBuf], errors: &mut Diagnostics) -> Sources {
    let mut files = Vec::new();
    let mut seen = HashSet::new();
    match standard {
        Some(folder) => files = walk(folder, Origin::Standard, &mut seen, errors),
        None => embedded(&EMBEDDED, &mut files),
    }
    for file in files.iter_mut().filter(|file| file.category() == "prelude") {
        file.origin = Origin::Prelude;
    }
    files.sort_by(|a, b| (a.origin, &a.relative).cmp(&(b.origin, &b.relative)));
    for folder in folders {
        files.extend(walk(folder, Origin::User, &mut seen, errors));
    }
    Sources(files)
}

fn embedded(folder: &Dir<'_>, files: &mut Vec<SourceFile>) {
    for entry in folder
        .entries()
        .iter()
        .filter(|entry| !is_litter(entry.path()))
    {
        match entry {
            DirEntry::Dir(inner) => embedded(inner, files),
            DirEntry::File(file) if is_spec(file.path()) => {
                let relative = with_slashes(file.path());
                let text = String::from_utf8_lossy(file.contents());
                files.push(SourceFile::new(
                    format!("specs/{relative}"),
                    relative,
                    Origin::Standard,
                    &text,
                ));
            }
            DirEntry::File(_) => {}
        }
    }
}

/// `seen` keeps a file that two folders or links lead to from being read twice.
fn walk(
    folder: &Path,
    origin: Origin,
    seen: &mut HashSet<PathBuf>,
    errors: &mut Diagnostics,
) -> Vec<SourceFile> {
    let mut files = Vec::new();
    let mut found = false;
    let mut entries = WalkDir::new(folder)
        .follow_links(true)
        .sort_by_file_name()
        .into_iter();
    while let Some(entry) = entries.next() {
        match entry {
            Ok(entry) if entry.depth() > 0 && is_litter(entry.path()) => {
                if entry.file_type().is_dir() {
                    entries.skip_current_dir();
                }
            }
            Ok(entry) if entry.file_type().is_file() && is_spec(entry.path()) => {
                let path = entry.path();
                found = true;
                let below = path.strip_prefix(folder).ok().filter(|_| entry.depth() > 0);
                let relative = with_slashes(below.unwrap_or(Path::new(entry.file_name())));
                if seen.insert(path.canonicalize().unwrap_or_else(|_| path.into())) {
                    let text = errors.keep(read_text(path));
                    files.extend(text.map(|text| {
                        SourceFile::new(path.display().to_string(), relative, origin, &text)
                    }));
                }
            }
            Ok(_) => {}
            // Emacs marks an open file with a dangling link.
            Err(error) if error.depth() > 0 && error.path().is_some_and(is_litter) => {}
            Err(error) => {
                found = true;
                let cause = error
                    .io_error()
                    .map_or_else(|| error.to_string(), ToString::to_string);
                let path = error.path().unwrap_or(folder).display();
                errors.push(Diagnostic::unplaced(format!(
                    "cannot read specs from {path}: {cause}"
                )));
            }
        }
    }
    if !found {
        let error = Diagnostic::unplaced(format!("{} holds no specs", folder.display()));
        errors.push(
            error.help("a spec is a file whose name ends in .toml; `clcgen new NAME` writes one"),
        );
    }
    files
}

fn read_text(path: &Path) -> Checked<String> {
    let fail = |cause: String| Diagnostic::unplaced(format!("{}: {cause}", path.display()));
    let size = fs::metadata(path)
        .map_err(|error| fail(error.to_string()))?
        .len();
    if size > limits::FILE_BYTES {
        let cause = format!(
            "it has {size} bytes, and the limit for a spec is {} MiB",
            limits::FILE_BYTES >> 20
        );
        return Err(fail(cause).help("split it into several files"));
    }
    let bytes = fs::read(path).map_err(|error| fail(error.to_string()))?;
    String::from_utf8(bytes).map_err(|error| {
        let before = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        let line = 1 + before.iter().filter(|&&byte| byte == b'\n').count();
        fail(format!("line {line} is not UTF-8"))
            .help("save the file as UTF-8, and not as UTF-16 or in a code page")
    })
}

fn is_spec(path: &Path) -> bool {
    path.extension()
        .is_some_and(|extension| extension.eq_ignore_ascii_case("toml"))
}

/// Hidden files, and the lock and autosave files of editors.
fn is_litter(path: &Path) -> bool {
    path.file_name()
        .map(|name| name.to_string_lossy())
        .is_some_and(|name| name.starts_with(['.', '#', '~']))
}

fn with_slashes(path: &Path) -> String {
    path.iter()
        .map(|part| part.to_string_lossy())
        .collect::<Vec<_>>()
        .join("/")
}
