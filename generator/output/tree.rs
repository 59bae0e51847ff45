//! Writes a tree, or compares one. A manifest in the tree lists the files that are ours to replace or delete.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Component, Path};

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use similar::TextDiff;
use walkdir::WalkDir;

use crate::emit::Files;
use crate::base::types::joined;

pub const MANIFEST: &str = "clcgen-manifest.json";
/// The newest manifest format that this version reads.
const FORMAT: u32 = 1;
/// New files wait here until all are written.
const STAGE: &str = ".clcgen-stage";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Manifest {
    format: u32,
    /// Of the clcgen that wrote the tree.
    version: String,
    /// What a vendored tree was made with.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub options: Option<serde_json::Value>,
    /// The SHA-256 of each file.
    files: BTreeMap<String, String>,
    /// The files that an unfinished run was about to put in place.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pending: BTreeMap<String, String>,
}

/// What is to be in a folder.
pub struct Tree {
    pub files: Files,
    pub options: Option<serde_json::Value>,
}

/// What to do with a file of ours that has changed since it was written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Edits {
    Refuse,
    Overwrite,
}

#[derive(Debug, Default)]
pub struct Changes {
    pub added: Vec<String>,
    pub changed: Vec<String>,
    pub removed: Vec<String>,
}

pub fn hash(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Replaces one file in one step, so that a failed run leaves the old one.
pub fn write_file(path: &Path, bytes: &[u8]) -> Result<()> {
    let write = || -> io::Result<()> {
        if fs::symlink_metadata(path).is_ok_and(|found| !found.is_file()) {
            return fs::write(path, bytes);
        }
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        fs::create_dir_all(folder)?;
        // Unlike a private temporary file, this one takes the usual permissions.
        let mut staged = tempfile::Builder::new().prefix(".clcgen").make_in(folder, |path| File::create_new(path))?;
        staged.write_all(bytes)?;
        staged.persist(path).map(drop).map_err(|error| error.error)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

fn read(path: &Path) -> Result<Option<Vec<u8>>> {
    match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound && !path.is_symlink() => Ok(None),
        other => other.map(Some).with_context(|| format!("cannot read {}", path.display())),
    }
}

impl Manifest {
    /// An empty one, where the folder has none.
    pub fn read(folder: &Path) -> Result<Self> {
        let path = folder.join(MANIFEST);
        let Some(bytes) = read(&path)? else { return Ok(Self::default()) };
        let damaged = || format!("{} is damaged; restore it, or use an empty folder", path.display());
        let value: serde_json::Value = serde_json::from_slice(&bytes).with_context(damaged)?;
        let is_newer = value["format"].as_u64().is_some_and(|format| format > FORMAT.into());
        ensure!(!is_newer, "{} is from a newer clcgen ({}); upgrade this one", path.display(), value["version"]);
        let manifest: Self = serde_json::from_value(value).with_context(damaged)?;
        let is_inside = |name: &&String| Path::new(name).components().all(|part| matches!(part, Component::Normal(_)));
        if let Some(name) = manifest.names().find(|name| !is_inside(name)) {
            bail!("{} lists {name}, which is outside its folder", path.display());
        }
        Ok(manifest)
    }

    fn names(&self) -> impl Iterator<Item = &String> {
        self.files.keys().chain(self.pending.keys())
    }

    fn text(&self) -> Result<String> {
        Ok(serde_json::to_string_pretty(self)? + "\n")
    }
}

impl Tree {
    fn manifest(&self) -> Manifest {
        let files = self.files.iter().map(|(name, text)| (name.clone(), hash(text.as_bytes()))).collect();
        Manifest {
            format: FORMAT,
            version: env!("CARGO_PKG_VERSION").into(),
            options: self.options.clone(),
            files,
            pending: BTreeMap::new(),
        }
    }

    /// Makes the folder hold this tree. Files that it did not write are never touched.
    pub fn write(&self, folder: &Path, edits: Edits) -> Result<Changes> {
        let cannot = || format!("cannot write to {}", folder.display());
        fs::create_dir_all(folder).with_context(cannot)?;
        let lock = File::open(folder).with_context(cannot)?;
        lock.lock().with_context(cannot)?;
        let (old, new) = (Manifest::read(folder)?, self.manifest());
        ensure!(
            old.options.is_none() || new.options.is_some(),
            "{} is a vendored tree; update it with `clcgen vendor`",
            folder.display()
        );
        let (changes, found) = self.plan(folder, &old, edits)?;

        let stage = folder.join(STAGE);
        let result = self.apply(
            folder,
            &stage,
            &changes,
            &Manifest { files: found, pending: new.files.clone(), ..new.clone() },
            &new,
        );
        let _ = fs::remove_dir_all(&stage);
        result.with_context(cannot)?;
        Ok(changes)
    }

    /// What must change, and the hashes of our files as they are now.
    fn plan(&self, folder: &Path, old: &Manifest, edits: Edits) -> Result<(Changes, BTreeMap<String, String>)> {
        let (mut changes, mut found, mut foreign, mut edited) =
            (Changes::default(), BTreeMap::new(), Vec::new(), Vec::new());
        for name in self.files.keys().chain(old.names()).collect::<BTreeSet<_>>() {
            let wanted = self.files.get(name).map(String::as_bytes);
            let present = read(&folder.join(name))?;
            if present.as_deref() == wanted {
                continue;
            }
            let Some(present) = present.map(|bytes| hash(&bytes)) else {
                changes.added.push(name.clone());
                continue;
            };
            let ours: Vec<_> = [&old.files, &old.pending].into_iter().filter_map(|hashes| hashes.get(name)).collect();
            if ours.is_empty() {
                foreign.push(name);
            } else if !ours.contains(&&present) && edits == Edits::Refuse {
                edited.push(name);
            }
            if wanted.is_some() { &mut changes.changed } else { &mut changes.removed }.push(name.clone());
            found.insert(name.clone(), present);
        }
        let shown = folder.display();
        ensure!(
            foreign.is_empty(),
            "{shown} has files in the way that clcgen did not write: {}; move them, or use another folder",
            joined(foreign)
        );
        ensure!(
            edited.is_empty(),
            "{shown} has files that were edited by hand: {}; keep the changes elsewhere, then use --force",
            joined(edited)
        );
        Ok((changes, found))
    }

    /// While files move, `during` claims both the old and the new ones, so the next run can finish the job.
    fn apply(&self, folder: &Path, stage: &Path, changes: &Changes, during: &Manifest, after: &Manifest) -> Result<()> {
        let moving: Vec<_> = changes.added.iter().chain(&changes.changed).collect();
        fs::create_dir_all(stage)?;
        for (at, name) in moving.iter().enumerate() {
            fs::write(stage.join(at.to_string()), &self.files[*name])?;
        }
        let publish = |manifest: &Manifest| -> Result<()> {
            fs::write(stage.join(MANIFEST), manifest.text()?)?;
            Ok(fs::rename(stage.join(MANIFEST), folder.join(MANIFEST))?)
        };
        publish(during)?;
        for (at, name) in moving.iter().enumerate() {
            let path = folder.join(name);
            fs::create_dir_all(path.parent().unwrap_or(folder))?;
            fs::rename(stage.join(at.to_string()), path)?;
        }
        for name in &changes.removed {
            let path = folder.join(name);
            fs::remove_file(&path)?;
            // This stops at the first folder that still holds something.
            let _ = path.ancestors().skip(1).take_while(|parent| *parent != folder).try_for_each(fs::remove_dir);
        }
        publish(after)
    }

    /// Fails unless the folder holds this tree and nothing else.
    pub fn check(&self, folder: &Path) -> Result<()> {
        let lock =
            File::open(folder).with_context(|| format!("{} is missing; run `clcgen generate`", folder.display()))?;
        lock.lock_shared()?;
        let (manifest, name) = (self.manifest().text()?, MANIFEST.to_owned());
        let (mut problems, mut difference) = (Vec::new(), None);
        for (name, wanted) in self.files.iter().chain([(&name, &manifest)]) {
            match read(&folder.join(name))? {
                None => problems.push(format!("missing: {name}")),
                Some(present) if present != wanted.as_bytes() => {
                    problems.push(format!("stale: {name}"));
                    difference
                        .get_or_insert_with(|| first_difference(name, &String::from_utf8_lossy(&present), wanted));
                }
                Some(_) => {}
            }
        }
        for entry in WalkDir::new(folder).min_depth(1).sort_by_file_name() {
            let entry = entry?;
            let name = entry.path().strip_prefix(folder)?.to_string_lossy().replace('\\', "/");
            if !entry.file_type().is_dir() && name != MANIFEST && !self.files.contains_key(&name) {
                problems.push(format!("stray: {name}"));
            }
        }
        let more = problems.len().checked_sub(21).map(|count| format!("and {} more", count + 1));
        let lines: Vec<_> = problems.into_iter().take(20).chain(more).chain(difference).collect();
        ensure!(lines.is_empty(), "{} is not what `clcgen generate` writes\n{}", folder.display(), lines.join("\n"));
        Ok(())
    }
}

fn first_difference(name: &str, present: &str, wanted: &str) -> String {
    let diff = TextDiff::configure().timeout(std::time::Duration::from_secs(1)).diff_lines(present, wanted);
    let hunk =
        diff.unified_diff().context_radius(2).iter_hunks().next().map(|hunk| hunk.to_string()).unwrap_or_default();
    format!("--- {name} (on disk)\n+++ {name} (generated)\n{}", hunk.lines().take(30).collect::<Vec<_>>().join("\n"))
}

impl std::fmt::Display for Changes {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{} added, {} changed, {} removed", self.added.len(), self.changed.len(), self.removed.len())
    }
}
