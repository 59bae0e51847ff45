//! Writes a tree, or compares one. A manifest in the tree lists the files that are ours to replace or delete.

#[cfg(feature = "cli")]
mod compare;
#[cfg(feature = "tools")]
mod file;
mod manifest;
mod tree;

#[cfg(feature = "tools")]
pub use file::{check_apart, write_file};
pub use manifest::{MANIFEST, Manifest, hash};
pub use tree::{Changes, Edits, Tree};
