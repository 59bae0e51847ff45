//! Where results that are slow to make are kept between runs.

use std::env;
use std::path::PathBuf;

use anyhow::{Context, Result};

/// The path for a file in the user's cache. Its name must follow from all that decides its contents.
pub fn cached(name: &str) -> Result<PathBuf> {
    let named = env::var_os("XDG_CACHE_HOME")
        .map(PathBuf::from)
        .filter(|folder| folder.is_absolute());
    let folder = named
        .or_else(|| Some(env::home_dir()?.join(".cache")))
        .context("there is no cache folder; set XDG_CACHE_HOME")?;
    Ok(folder.join("clcgen").join(name))
}
