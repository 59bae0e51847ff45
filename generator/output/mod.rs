//! Writes a tree, or compares one. A manifest in the tree lists the files that are ours to replace or delete.

#[cfg(feature = "cli")]
mod compare;
mod file;
mod manifest;
mod tree;

#[cfg(feature = "tools")]
pub use file::check_apart;
pub use file::write_file;
pub use manifest::{MANIFEST, Manifest, hash};
pub use tree::{Changes, Edits, Tree};
