//! Writes one file.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};

/// Replaces one file in one step, so that a failed run leaves the old one.
pub fn write_file(path: &Path, bytes: &[u8]) -> Result<()> {
    let write = || -> io::Result<()> {
        // A link stays, and the file that it leads to is replaced. A device or a dangling link has nothing to lose.
        let path = &fs::canonicalize(path).unwrap_or_else(|_| path.into());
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

/// Refuses an output that is one of a command's inputs, by any name.
pub fn check_apart(
    output: &Path,
    inputs: impl IntoIterator<Item = impl AsRef<Path>>,
) -> Result<()> {
    for input in inputs {
        let input = input.as_ref();
        let is_same = output.is_file() && same_file::is_same_file(output, input).unwrap_or(false);
        ensure!(
            !is_same,
            "the output would overwrite {}; name another with -o",
            input.display()
        );
    }
    Ok(())
}
