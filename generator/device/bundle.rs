//! Work for a GPU, prepared where the compilers are: modules of PTX, each with the tasks that run in it.
//!
//! A bundle is two files. `NAME.json` is its heading, and `NAME.xz` holds its parts.

use std::fs::{self, File};
use std::io::{BufReader, BufWriter};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use lzma_rust2::{XzOptions, XzReader, XzWriter};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Module;
use crate::output::write_file;

/// Higher ones take several times as long, for a tenth less.
const PRESET: u32 = 3;

/// Something to do with loaded modules. It is plain data, and so is what comes of it.
pub trait Task: Serialize + DeserializeOwned + Sync {
    type Outcome: Serialize + DeserializeOwned + Send;
    /// Names the files of a bundle, and tells a worker what it will be sent.
    const KIND: &'static str;

    /// What a line of results calls it.
    fn title(&self) -> String;
    fn run(&self, device: &super::Device, modules: &[Module]) -> Result<Self::Outcome>;
}

#[derive(Serialize, Deserialize)]
pub struct Part<T> {
    pub ptx: Vec<String>,
    pub tasks: Vec<T>,
}

#[derive(Serialize, Deserialize)]
struct Heading<H> {
    /// Of the clcgen that prepared it.
    version: String,
    about: H,
}

pub struct Bundle<H, T> {
    pub about: H,
    pub parts: Vec<Part<T>>,
}

/// Packs the bytes that `write` gives.
pub fn compressed(write: impl FnOnce(&mut dyn std::io::Write) -> Result<()>) -> Result<Vec<u8>> {
    let mut writer = BufWriter::new(XzWriter::new(Vec::new(), XzOptions::with_preset(PRESET))?);
    write(&mut writer)?;
    Ok(writer
        .into_inner()
        .map_err(|error| error.into_error())?
        .finish()?)
}

impl<H: Serialize + DeserializeOwned, T: Task> Bundle<H, T> {
    pub fn task_count(&self) -> usize {
        self.parts.iter().map(|part| part.tasks.len()).sum()
    }

    pub fn write(&self, folder: &Path) -> Result<()> {
        let path = folder.join(T::KIND);
        write_file(
            &path.with_extension("xz"),
            &compressed(|out| Ok(serde_json::to_writer(out, &self.parts)?))?,
        )?;
        let heading = Heading {
            version: env!("CARGO_PKG_VERSION").into(),
            about: &self.about,
        };
        write_file(&path.with_extension("json"), &serde_json::to_vec(&heading)?)
    }

    pub fn read(folder: &Path) -> Result<Self> {
        let [heading, parts] =
            ["json", "xz"].map(|extension| folder.join(T::KIND).with_extension(extension));
        let unreadable = |path: &Path| format!("cannot read {}", path.display());
        let again = || {
            format!(
                "{} was not prepared by this version, or is damaged; use --prepare again",
                folder.display()
            )
        };
        let bytes = fs::read(&heading).with_context(|| unreadable(&heading))?;
        let Heading { version, about } = serde_json::from_slice(&bytes).ok().with_context(again)?;
        ensure!(version == env!("CARGO_PKG_VERSION"), again());
        let file = File::open(&parts).with_context(|| unreadable(&parts))?;
        let text = BufReader::new(XzReader::new(BufReader::new(file), false));
        Ok(Self {
            about,
            parts: serde_json::from_reader(text).ok().with_context(again)?,
        })
    }
}
