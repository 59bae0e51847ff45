//! What an sm_90 GPU gave for each significand of the approximate instructions.
//!
//! A recording is an `.xz` file of little-endian 32-bit words, each the difference between two consecutive results.

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use lzma_rust2::XzReader;

use crate::output::hash;
use crate::tools::cache;

/// As in `machine.h`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Table {
    Rcp,
    Sqrt,
    Rsqrt,
    Ex2,
    Lg2,
    Rcp64,
    Rsqrt64,
}

impl Table {
    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    fn built_in(self) -> &'static [u8] {
        match self {
            Self::Rcp => include_bytes!("recorded/rcp.xz"),
            Self::Sqrt => include_bytes!("recorded/sqrt.xz"),
            Self::Rsqrt => include_bytes!("recorded/rsqrt.xz"),
            Self::Ex2 => include_bytes!("recorded/ex2.xz"),
            Self::Lg2 => include_bytes!("recorded/lg2.xz"),
            Self::Rcp64 => include_bytes!("recorded/rcp64.xz"),
            Self::Rsqrt64 => include_bytes!("recorded/rsqrt64.xz"),
        }
    }

    fn words(self) -> usize {
        match self {
            Self::Rcp64 => 1 << 20,
            Self::Rsqrt64 => 1 << 21,
            Self::Rcp | Self::Ex2 => 1 << 23,
            Self::Sqrt | Self::Rsqrt | Self::Lg2 => 1 << 24,
        }
    }

    /// A cached file of the results, which the driver maps. A recording in `recorded` replaces the built-in one.
    pub fn file(self, recorded: Option<&Path>) -> Result<PathBuf> {
        let own = recorded
            .map(|folder| folder.join(self.name()).with_extension("xz"))
            .filter(|path| path.exists());
        let about = || {
            format!(
                "cannot read the table {}",
                own.as_ref()
                    .map_or(self.name(), |path| path.display().to_string())
            )
        };
        let recording = own.as_ref().map(fs::read).transpose().with_context(about)?;
        let recording = recording.as_deref().unwrap_or(self.built_in());
        let name = format!("{}-{}.table", self.name(), &hash(recording)[..16]);
        cache::file(&name, || self.unpack(recording).with_context(about))
    }

    fn unpack(self, recording: &[u8]) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        let mut sum = 0u32;
        XzReader::new(recording, false)
            .take(4 * self.words() as u64 + 1)
            .read_to_end(&mut bytes)?;
        ensure!(
            bytes.len() == 4 * self.words(),
            "it does not hold {} words",
            self.words()
        );
        for word in bytes.as_chunks_mut().0 {
            sum = sum.wrapping_add(u32::from_le_bytes(*word));
            *word = sum.to_ne_bytes();
        }
        Ok(bytes)
    }
}
