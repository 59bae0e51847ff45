//! An installation of PoCL, and the files of it that give way to ours.
//!
//! Ours are in a folder of their own. Each file that they replace is renamed where it is, and a link takes its place,
//! so a run that is cut short loses nothing, and either command can follow it.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result, ensure};
use regex::bytes::Regex;

use crate::output::write_file;

/// What a file of PoCL's is called while it is replaced.
const SET_ASIDE: &str = "without-clcgen";

/// Our files, by their names in our folder.
pub const LIBRARY: &str = "library.bc";
pub const LIBDEVICE: &str = "nvvm/libdevice/libdevice.10.bc";
pub const HEADER: &str = "renames.h";
pub const LOADER: &str = "loader.so";
pub const ICD: &str = "loader.icd";
const OURS: [&str; 5] = [LIBRARY, LIBDEVICE, HEADER, LOADER, ICD];

pub struct Installation {
    /// It has our files, and stands for a CUDA toolkit.
    pub folder: PathBuf,
    /// The builtin library for each range of GPUs.
    libraries: Vec<PathBuf>,
    /// It comes before and after clang's header in every program.
    header: PathBuf,
    /// It names the shared library that OpenCL loads.
    icd: PathBuf,
}

fn set_aside(place: &Path) -> PathBuf {
    let mut name = place.as_os_str().to_owned();
    name.push(format!(".{SET_ASIDE}"));
    name.into()
}

impl Installation {
    pub fn find(prefix: &Path) -> Result<Self> {
        let shown = prefix.display();
        let lacking =
            || format!("{shown} has no share/pocl; name the prefix that PoCL is installed in");
        let prefix = prefix.canonicalize().with_context(lacking)?;
        let data = prefix.join("share/pocl");
        let mut libraries = Vec::new();
        for entry in fs::read_dir(&data).with_context(lacking)? {
            let name = entry?.file_name().to_string_lossy().into_owned();
            let name = name.trim_end_matches(&format!(".{SET_ASIDE}"));
            if name.starts_with("kernel-nvptx64") && name.ends_with(".bc") {
                libraries.push(data.join(name));
            }
        }
        libraries.sort();
        libraries.dedup();
        ensure!(
            !libraries.is_empty(),
            "the PoCL in {shown} has no CUDA device; conda-forge's pocl-cuda has one"
        );
        Ok(Self {
            folder: data.join("clcgen"),
            libraries,
            header: data.join("include/_builtin_renames.h"),
            icd: prefix.join("etc/OpenCL/vendors/pocl.icd"),
        })
    }

    /// Each place of PoCL's, and the file of ours that it leads to.
    fn links(&self) -> impl Iterator<Item = (&Path, PathBuf)> {
        let libraries = self.libraries.iter().map(|place| (place, LIBRARY));
        libraries
            .chain([(&self.header, HEADER), (&self.icd, ICD)])
            .map(|(place, name)| (place.as_path(), self.folder.join(name)))
    }

    fn is_ours(&self, place: &Path) -> bool {
        fs::read_link(place).is_ok_and(|target| target.starts_with(&self.folder))
    }

    /// Whether PoCL's file is in its place, as it is again after an upgrade.
    fn is_theirs(&self, place: &Path) -> bool {
        place.exists() && !self.is_ours(place)
    }

    fn read_theirs(&self, place: &Path) -> Result<Vec<u8>> {
        let path = match self.is_theirs(place) {
            true => place.into(),
            false => set_aside(place),
        };
        fs::read(path).with_context(|| format!("cannot read PoCL's {}", place.display()))
    }

    /// That of the clang which compiled its library.
    pub fn llvm_version(&self) -> Result<u32> {
        let bitcode = self.read_theirs(&self.libraries[0])?;
        let found = Regex::new(r"clang version (\d\d)\.")?.captures(&bitcode);
        let digits = found.context("PoCL's library does not name its LLVM; give --llvm")?;
        Ok(String::from_utf8_lossy(&digits[1]).parse()?)
    }

    /// The shared library that is PoCL.
    pub fn runtime(&self) -> Result<String> {
        Ok(String::from_utf8(self.read_theirs(&self.icd)?)?
            .trim()
            .into())
    }

    /// Where PoCL's header is once ours is installed.
    pub fn their_header(&self) -> PathBuf {
        set_aside(&self.header)
    }

    /// `files` has the contents of each of ours.
    pub fn install(&self, files: &[(&str, Vec<u8>)]) -> Result<()> {
        self.read_theirs(&self.header)?;
        for (name, contents) in files {
            write_file(&self.folder.join(name), contents)?;
        }
        for (place, ours) in self.links().filter(|(place, _)| !self.is_ours(place)) {
            let replace = || -> io::Result<()> {
                if self.is_theirs(place) {
                    fs::rename(place, set_aside(place))?;
                }
                symlink(ours, place)
            };
            replace().with_context(|| format!("cannot replace {}", place.display()))?;
        }
        Ok(())
    }

    /// Gives the files of PoCL's that stay set aside, since others have come in their places.
    pub fn remove(&self) -> Result<Vec<PathBuf>> {
        let mut left = Vec::new();
        for (place, _) in self.links().filter(|(place, _)| set_aside(place).exists()) {
            if self.is_theirs(place) {
                left.push(set_aside(place));
            } else {
                fs::rename(set_aside(place), place)
                    .with_context(|| format!("cannot restore {}", place.display()))?;
            }
        }
        for path in OURS.map(|name| self.folder.join(name)) {
            if path.exists() {
                fs::remove_file(&path)
                    .with_context(|| format!("cannot remove {}", path.display()))?;
            }
            // A folder stays while it holds anything.
            let folders = path.ancestors().skip(1);
            for folder in folders.take_while(|folder| folder.starts_with(&self.folder)) {
                let _ = fs::remove_dir(folder);
            }
        }
        Ok(left)
    }
}
