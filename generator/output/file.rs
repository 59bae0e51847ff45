//! Writes one file.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result};

/// Replaces one file in one step, so that a failed run leaves the old one.
pub fn write_file(path: &Path, bytes: &[u8]) -> Result<()> {
    let write = || -> io::Result<()> {
        if fs::symlink_metadata(path).is_ok_and(|found| !found.is_file()) {
            return fs::write(path, bytes);
        }
        let folder = path
            .parent()
            .filter(|folder| !folder.as_os_str().is_empty())
            .unwrap_or(Path::new("."));
        fs::create_dir_all(folder)?;
        // Unlike a private temporary file, this one takes the usual permissions.
        let mut staged = tempfile::Builder::new()
            .prefix(".clcgen")
            .make_in(folder, |path| File::create_new(path))?;
        staged.write_all(bytes)?;
        staged.persist(path).map(drop).map_err(|error| error.error)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}
