//! Where results that are slow to make are kept between runs.

use std::path::PathBuf;
use std::{env, fs};

use anyhow::{Context, Result};

use crate::output::{hash, write_file};

/// The path for a file in the user's cache. Its name must follow from all that decides its contents.
pub fn path(name: &str) -> Result<PathBuf> {
    let named = env::var_os("XDG_CACHE_HOME")
        .map(PathBuf::from)
        .filter(|folder| folder.is_absolute());
    let folder = named.or_else(|| Some(env::home_dir()?.join(".cache")));
    Ok(folder
        .context("there is no cache folder; set XDG_CACHE_HOME")?
        .join("clcgen")
        .join(name))
}

/// The path of that file, which is built if it is missing or is not what was written.
pub fn file(name: &str, build: impl FnOnce() -> Result<Vec<u8>>) -> Result<PathBuf> {
    let file = path(name)?;
    let seal = path(&format!("{name}.sha256"))?;
    let found = fs::read(&file).ok().zip(fs::read(&seal).ok());
    if found.is_none_or(|(contents, seal)| hash(&contents).as_bytes() != seal) {
        let contents = build()?;
        write_file(&file, &contents)?;
        write_file(&seal, hash(&contents).as_bytes())?;
    }
    Ok(file)
}

/// A short name for whatever decides a file's contents.
pub fn key(facts: impl std::fmt::Debug) -> String {
    hash(format!("{facts:?}").as_bytes())[..16].into()
}
