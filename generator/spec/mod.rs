//! Files to spanned TOML records.

pub mod discover;
mod read;
pub mod records;
mod shape;
mod values;

pub use read::{Reading, apparent_names, read};
