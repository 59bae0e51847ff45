//! Files to spanned TOML records.

pub mod discover;
mod read;
pub mod records;
mod shape;

pub use read::{Reading, apparent_names, read};
