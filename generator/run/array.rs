//! Numbers of one type, and the files that they come from.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::{npy, number, text};
use crate::base::types::Scalar;

/// The most bytes in one buffer, or in its file.
pub const LARGEST: usize = 1 << 30;

pub struct Array {
    pub scalar: Scalar,
    /// Little-endian, with no gaps.
    pub bytes: Vec<u8>,
    /// That of its file, if the file had one.
    pub shape: Option<Vec<usize>>,
}

impl Array {
    pub fn empty(scalar: Scalar) -> Self {
        Self {
            scalar,
            bytes: Vec::new(),
            shape: None,
        }
    }

    pub fn push(&mut self, bits: u64) -> Result<()> {
        ensure!(self.bytes.len() < LARGEST, "the buffer is over 1 GiB");
        number::store(bits, self.scalar, &mut self.bytes);
        Ok(())
    }
}

/// What a value on the command line stands for.
pub enum Contents {
    Numbers(Array),
    /// As the device's memory is to hold them.
    Bytes(Vec<u8>),
}

#[derive(Clone, Copy)]
enum Format {
    Text,
    Npy,
    Bytes,
}

/// The path in `@FILE`, and any format before the `@`.
pub fn file_in(value: &str) -> Option<(&str, &Path)> {
    value
        .split_once('@')
        .map(|(format, path)| (format, Path::new(path)))
}

/// Reads a list or a file. `scalar` is None for a buffer of structs, whose numbers are its bytes.
pub fn read(value: &str, scalar: Option<Scalar>) -> Result<Contents> {
    let Some((named, path)) = file_in(value) else {
        return text::list(value, scalar.unwrap_or(Scalar::U8)).map(Contents::Numbers);
    };
    let from_file = || {
        let mut bytes = Vec::new();
        let file = File::open(path)?;
        let is_small = file.metadata()?.len() <= LARGEST as u64;
        let limit = if is_small { LARGEST as u64 + 1 } else { 0 };
        file.take(limit).read_to_end(&mut bytes)?;
        ensure!(is_small && bytes.len() <= LARGEST, "it is over 1 GiB");
        ensure!(!bytes.is_empty(), "it is empty");
        Ok(match format(named, path, &bytes, scalar)? {
            Format::Text => Contents::Numbers(text::table(&bytes, scalar.unwrap_or(Scalar::U8))?),
            Format::Npy => npy::read(&bytes, scalar)?,
            Format::Bytes => Contents::Bytes(bytes),
        })
    };
    from_file().with_context(|| format!("cannot read {}", path.display()))
}

/// The one that was named, or else that of the file's ending. The contents never choose; they can only raise a doubt.
fn format(named: &str, path: &Path, bytes: &[u8], scalar: Option<Scalar>) -> Result<Format> {
    let ending = path.extension().unwrap_or_default().to_ascii_lowercase();
    let takes_characters = scalar.is_none_or(|scalar| scalar.bytes() == 1);
    Ok(match (named, ending.to_str().unwrap_or_default()) {
        ("text", _) | ("", "csv" | "tsv") => Format::Text,
        ("", "txt") if !takes_characters => Format::Text,
        ("npy", _) | ("", "npy") => Format::Npy,
        ("bytes", _) | ("", "bin" | "raw") => Format::Bytes,
        ("", ending) => {
            let shown = path.display();
            ensure!(
                !["txt", "npz", "xlsx", "ods", "gz"].contains(&ending)
                    && !bytes.starts_with(npy::MAGIC)
                    && !may_be_text(bytes),
                "its name does not say how; write text@{shown} for numbers in text, npy@{shown} for one NumPy array, or bytes@{shown}"
            );
            Format::Bytes
        }
        _ => anyhow::bail!("`{named}` is no format; write text@FILE, npy@FILE or bytes@FILE"),
    })
}

/// Whether a file has no control characters but spaces, and little that is not UTF-8.
fn may_be_text(bytes: &[u8]) -> bool {
    let start = encoding_rs::UTF_8.decode(&bytes[..bytes.len().min(4096)]).0;
    let odd = start.matches(char::REPLACEMENT_CHARACTER).count();
    10 * odd <= start.len() && !start.contains(|c: char| c.is_control() && !c.is_whitespace())
}
