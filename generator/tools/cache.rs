//! The one cache, for results that are slow to make. It never changes a result or stops a command: a file is checked
//! each time that it is used, and where the user's folder cannot serve, another does.

use std::env;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use anyhow::Result;
use etcetera::base_strategy::{BaseStrategy, Xdg};

use crate::output::{hash, write_file};

/// The path of a file, which is built if it is missing or is not what was written. Its name must follow from all that
/// decides its contents.
pub fn file(name: &str, build: impl FnOnce() -> Result<Vec<u8>>) -> Result<PathBuf> {
    let users = Xdg::new().ok().map(|base| base.cache_dir().join("clcgen"));
    let users = users.filter(|folder| can_be_included(folder));
    let mut known = users
        .iter()
        .cloned()
        .chain(std::iter::once_with(find_spare).flatten());
    if let Some(path) =
        known.find_map(|folder| Some(folder.join(name)).filter(|path| is_intact(path)))
    {
        return Ok(path);
    }
    let contents = build()?;
    let store = |folder: PathBuf| -> Result<PathBuf> {
        let path = folder.join(name);
        write_file(&path, &contents)?;
        write_file(&seal_of(&path), seal(&contents[..])?.as_bytes())?;
        Ok(path)
    };
    match users.map(store) {
        Some(Ok(path)) => Ok(path),
        _ => store(make_spare()?),
    }
}

/// Clang writes a path from its command line into an `#include`, as it stands.
fn can_be_included(folder: &Path) -> bool {
    folder
        .to_str()
        .is_some_and(|text| !text.contains(['"', '\n', '\r']))
}

fn temporary_folder() -> PathBuf {
    let named = std::path::absolute(env::temp_dir()).ok();
    named
        .filter(|folder| can_be_included(folder))
        .unwrap_or("/tmp".into())
}

/// Where this user's spare cache belongs, and that user.
fn spare() -> io::Result<(PathBuf, u32)> {
    let folder = temporary_folder();
    let user = tempfile::tempfile_in(&folder)?.metadata()?.uid();
    Ok((folder.join(format!("clcgen-cache-{user}")), user))
}

/// Code is loaded from a cache, so a folder that another user could fill is never one.
fn find_spare() -> Option<PathBuf> {
    let (folder, user) = spare().ok()?;
    let found = fs::symlink_metadata(&folder).ok()?;
    (found.is_dir() && found.uid() == user && found.mode() & 0o077 == 0).then_some(folder)
}

fn make_spare() -> io::Result<PathBuf> {
    // It may be there already.
    let _ = fs::DirBuilder::new().mode(0o700).create(spare()?.0);
    find_spare().map_or_else(|| Ok(tempfile::tempdir_in(temporary_folder())?.keep()), Ok)
}

fn seal_of(path: &Path) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(".seal");
    name.into()
}

/// A length and a checksum. A cryptographic hash of the device's tables would slow every run.
fn seal(mut contents: impl BufRead) -> io::Result<String> {
    let mut checksum = crc32fast::Hasher::new();
    let mut length = 0;
    while let block @ [_, ..] = contents.fill_buf()? {
        checksum.update(block);
        let count = block.len();
        length += count;
        contents.consume(count);
    }
    Ok(format!("{length} {:08x}\n", checksum.finalize()))
}

fn is_intact(path: &Path) -> bool {
    let matches = || -> io::Result<bool> {
        let contents = BufReader::with_capacity(1 << 17, File::open(path)?);
        Ok(fs::read_to_string(seal_of(path))? == seal(contents)?)
    };
    path.is_file() && matches().unwrap_or(false)
}

/// A short name for whatever decides a file's contents.
pub fn key(facts: impl std::fmt::Debug) -> String {
    hash(format!("{facts:?}").as_bytes())[..16].into()
}
