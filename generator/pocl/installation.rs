//! An installation of PoCL, and the files of it that give way to ours.
//!
//! Ours are in a folder of their own. Each file that they replace is renamed where it is, and a link takes its place,
//! so a run that is cut short loses nothing, and either command can follow it. A file is told to be ours by what it is
//! and never by where the prefix lies, since a prefix may be moved, or copied with its links or without.

use std::fs::{self, File};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use regex::bytes::Regex;

use crate::base::text::joined;
use crate::output::write_file;

/// The versions that the tests run. Others link and name builtins in other ways: 6.0 crashes with our library.
const SUPPORTED: [&str; 1] = ["7.1"];

/// What a file of PoCL's ends in while it is replaced. `pocl.h` has it too.
const SET_ASIDE: &str = ".without-clcgen";

/// Our folder in `share/pocl`, and our files by their names in it.
const FOLDER: &str = "clcgen";
pub const LIBRARY: &str = "library.bc";
pub const LIBRARY_FOR_NEW_PTX: &str = "library-ptx64.bc";
pub const LIBDEVICE: &str = "nvvm/libdevice/libdevice.10.bc";
pub const HEADER: &str = "renames.h";
pub const LOADER: &str = "loader.so";
pub const ICD: &str = "loader.icd";
const OURS: [&str; 6] = [LIBRARY, LIBRARY_FOR_NEW_PTX, LIBDEVICE, HEADER, LOADER, ICD];

/// One library serves all programs, so those with -cl-fast-relaxed-math call some builtins by other names.
pub const RELAXED_PREFIX: &str = "__relaxed_";

/// A path at which PoCL looks for a file.
struct Place {
    path: PathBuf,
    /// The file of ours that goes there.
    ours: &'static str,
    /// What that file has in it, and PoCL's has not.
    mark: &'static str,
}

impl Place {
    fn aside(&self) -> PathBuf {
        let mut name = self.path.clone().into_os_string();
        name.push(SET_ASIDE);
        name.into()
    }

    /// Whether `path` has a file of PoCL's, and not one of ours or nothing.
    fn is_theirs(&self, path: &Path) -> io::Result<bool> {
        let is_in_our_folder = |target: PathBuf| {
            target
                .parent()
                .is_some_and(|folder| folder.ends_with(FOLDER))
        };
        if fs::read_link(path).is_ok_and(is_in_our_folder) || !path.try_exists()? {
            return Ok(false);
        }
        Ok(!fs::read(path)?
            .windows(self.mark.len())
            .any(|part| part == self.mark.as_bytes()))
    }

    /// Where PoCL's file is now. After an upgrade there are two, and the one in its place is the newer.
    fn theirs(&self) -> Result<PathBuf> {
        let shown = self.path.display();
        for path in [self.path.clone(), self.aside()] {
            if self
                .is_theirs(&path)
                .with_context(|| format!("cannot read {}", path.display()))?
            {
                return Ok(path);
            }
        }
        anyhow::bail!(
            "cannot read PoCL's {shown}: it is neither there nor set aside; install PoCL again"
        )
    }

    fn read_theirs(&self) -> Result<Vec<u8>> {
        Ok(fs::read(self.theirs()?)?)
    }
}

pub struct Installation {
    prefix: PathBuf,
    /// It has our files, and stands for a CUDA toolkit.
    pub(super) folder: PathBuf,
    /// The builtin library for each range of GPUs.
    libraries: Vec<Place>,
    /// It comes before and after clang's header in every program.
    header: Place,
    /// It names the shared library that OpenCL loads.
    icd: Place,
    /// Held against other runs.
    _lock: File,
}

impl Installation {
    pub fn find(prefix: &Path) -> Result<Self> {
        let shown = prefix.display();
        let lacking =
            || format!("{shown} has no share/pocl; name the prefix that PoCL is installed in");
        let prefix = prefix.canonicalize().with_context(lacking)?;
        let data = prefix.join("share/pocl");
        let lock = File::open(&data).with_context(lacking)?;
        lock.lock()
            .with_context(|| format!("cannot lock {}", data.display()))?;
        let mut names = Vec::new();
        for entry in fs::read_dir(&data).with_context(lacking)? {
            let name = entry?.file_name().to_string_lossy().into_owned();
            let name = name.trim_end_matches(SET_ASIDE);
            if name.starts_with("kernel-nvptx64") && name.ends_with(".bc") {
                names.push(name.to_owned());
            }
        }
        names.sort();
        names.dedup();
        ensure!(
            !names.is_empty(),
            "the PoCL in {shown} has no CUDA device; conda-forge's pocl-cuda has one"
        );
        let place = |path, ours, mark| Place { path, ours, mark };
        let library = |name: String| {
            let ours = if name.ends_with("-ptx64.bc") {
                LIBRARY_FOR_NEW_PTX
            } else {
                LIBRARY
            };
            place(data.join(name), ours, RELAXED_PREFIX)
        };
        Ok(Self {
            folder: data.join(FOLDER),
            libraries: names.into_iter().map(library).collect(),
            header: place(
                data.join("include/_builtin_renames.h"),
                HEADER,
                "CLCGEN_LOADED",
            ),
            icd: place(
                prefix.join("etc/OpenCL/vendors/pocl.icd"),
                ICD,
                "clcgen/loader.so",
            ),
            prefix,
            _lock: lock,
        })
    }

    /// While only some are replaced, the header refuses to build programs. So it goes first, and comes back last.
    fn places(&self) -> impl DoubleEndedIterator<Item = &Place> {
        [&self.header]
            .into_iter()
            .chain(&self.libraries)
            .chain([&self.icd])
    }

    /// That of the clang which compiled its library. An upgrade may leave older ones set aside.
    pub fn llvm_version(&self) -> Result<u32> {
        let mut libraries = self.libraries.iter();
        let present = libraries.find(|library| library.path.symlink_metadata().is_ok());
        let bitcode = present.unwrap_or(&self.libraries[0]).read_theirs()?;
        let digits = first_group(r"clang version (\d\d)\.", &bitcode)?;
        Ok(digits
            .context("PoCL's library does not name its LLVM; give --llvm")?
            .parse()?)
    }

    /// The shared library that is PoCL. In a copy of a prefix, `pocl.icd` still names the original's.
    pub(super) fn runtime(&self) -> Result<PathBuf> {
        let icd = self.icd.read_theirs()?;
        let named = Path::new(std::ffi::OsStr::from_bytes(icd.trim_ascii()));
        let parts: Vec<_> = named.iter().filter(|part| *part != "/").collect();
        let endings = (0..parts.len()).map(|skipped| PathBuf::from_iter(&parts[skipped..]));
        let bare = ["lib", "lib64"]
            .map(|folder| Path::new(folder).join(named.file_name().unwrap_or_default()));
        let mut within = endings.chain(bare).map(|ending| self.prefix.join(ending));
        within.find(|path| path.is_file()).with_context(|| {
            format!(
                "{} names {}, and this prefix has no such library",
                self.icd.path.display(),
                named.display()
            )
        })
    }

    /// Refuses a version of PoCL that is not known to work.
    pub fn check_supported(&self) -> Result<()> {
        let runtime = self.runtime()?;
        let bytes =
            fs::read(&runtime).with_context(|| format!("cannot read {}", runtime.display()))?;
        let version = first_group(
            r"OpenCL \d\.\d (?i:pocl) (\d+\.\d+(?:-[[:alnum:]]+)?)",
            &bytes,
        )?;
        let version = version.as_deref().unwrap_or("of an unknown version");
        ensure!(
            SUPPORTED.contains(&version),
            "{} has PoCL {version}, and only {} is supported; nothing was changed",
            self.prefix.display(),
            joined(SUPPORTED)
        );
        Ok(())
    }

    /// Each place, with where PoCL's file for it is. No command changes anything unless all are found.
    fn survey(&self) -> Result<Vec<(&Place, PathBuf)>> {
        self.places()
            .map(|place| Ok((place, place.theirs()?)))
            .collect()
    }

    /// `files` has the contents of each of ours.
    pub fn install(&self, files: &[(&str, Vec<u8>)]) -> Result<()> {
        let places = self.survey()?;
        for (name, contents) in files {
            let path = self.folder.join(name);
            // In a copy that is made of links, it is the original's.
            if path.is_symlink() {
                fs::remove_file(&path)?;
            }
            write_file(&path, contents)?;
        }
        for (place, theirs) in places {
            let replace = || -> io::Result<()> {
                let ours = self.folder.canonicalize()?.join(place.ours);
                let beside = place.path.parent().unwrap_or(&self.prefix).canonicalize()?;
                if theirs == place.path {
                    fs::rename(theirs, place.aside())?;
                } else if place.path.symlink_metadata().is_ok() {
                    fs::remove_file(&place.path)?;
                }
                symlink(
                    pathdiff::diff_paths(&ours, beside).unwrap_or(ours),
                    &place.path,
                )
            };
            replace().with_context(|| format!("cannot replace {}", place.path.display()))?;
        }
        Ok(())
    }

    /// Gives the files of PoCL's that stay set aside, since others have come in their places.
    pub fn remove(&self) -> Result<Vec<PathBuf>> {
        let mut left = Vec::new();
        for (place, theirs) in self.survey()?.into_iter().rev() {
            if theirs != place.path {
                fs::rename(theirs, &place.path)
                    .with_context(|| format!("cannot restore {}", place.path.display()))?;
            } else if place.aside().exists() {
                left.push(place.aside());
            }
        }
        for path in OURS.map(|name| self.folder.join(name)) {
            if path.symlink_metadata().is_ok() {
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

fn first_group(pattern: &str, bytes: &[u8]) -> Result<Option<String>> {
    let found = Regex::new(pattern)?.captures(bytes);
    Ok(found.map(|found| String::from_utf8_lossy(&found[1]).into_owned()))
}
