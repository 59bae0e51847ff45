//! The one way in which a user's file is written: whole or not at all, and with the mode and owner that it had.

use std::fs::{self, File, Metadata};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::TempPath;

/// New contents, ready to take a file's place. Dropping it leaves no trace.
pub(super) struct Staged {
    contents: TempPath,
    place: PathBuf,
    /// If we may not give the new file the old one's owner, its contents go into the old one.
    can_rename: bool,
}

impl Staged {
    /// `folder` must be on the file system of `place`.
    pub fn new(folder: &Path, place: &Path, bytes: &[u8]) -> io::Result<Self> {
        let old = fs::metadata(place).ok();
        let mut builder = tempfile::Builder::new();
        builder.prefix(".clcgen");
        let mut staged = match old {
            Some(_) => builder.tempfile_in(folder)?,
            // Unlike a temporary file, which is private, this takes the usual permissions.
            None => builder.make_in(folder, |path| File::create_new(path))?,
        };
        staged.write_all(bytes)?;
        let can_rename = old
            .as_ref()
            .is_none_or(|old| take_owner(staged.as_file(), old).is_ok());
        if let Some(old) = old.filter(|_| can_rename) {
            staged.as_file().set_permissions(old.permissions())?;
        }
        Ok(Self {
            contents: staged.into_temp_path(),
            place: place.into(),
            can_rename,
        })
    }

    pub fn commit(self) -> io::Result<()> {
        match self.can_rename {
            true => Ok(self.contents.persist(&self.place)?),
            false => fs::write(&self.place, fs::read(&self.contents)?),
        }
    }
}

#[cfg(unix)]
fn take_owner(new: &File, old: &Metadata) -> io::Result<()> {
    use std::os::unix::fs::{MetadataExt, fchown};
    let own = new.metadata()?;
    let changed = |own: u32, old: u32| (own != old).then_some(old);
    fchown(
        new,
        changed(own.uid(), old.uid()),
        changed(own.gid(), old.gid()),
    )
}

#[cfg(not(unix))]
fn take_owner(_: &File, _: &Metadata) -> io::Result<()> {
    Ok(())
}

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
        Staged::new(folder, path, bytes)?.commit()
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// Refuses an output that is one of a command's inputs, by any name.
#[cfg(feature = "tools")]
pub fn check_apart(
    output: &Path,
    inputs: impl IntoIterator<Item = impl AsRef<Path>>,
) -> Result<()> {
    for input in inputs {
        let input = input.as_ref();
        let is_same = output.is_file() && same_file::is_same_file(output, input).unwrap_or(false);
        anyhow::ensure!(
            !is_same,
            "the output would overwrite {}; name another file",
            input.display()
        );
    }
    Ok(())
}
