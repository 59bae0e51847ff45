//! Prints modules, and lays them out as files. Nothing here touches the disk.

mod dialect;
mod function;
mod module;
mod opcode;
mod record;
mod tree;
mod vendored;

use std::collections::BTreeMap;

pub use dialect::Dialect;
pub use module::module;
pub use record::{PROFILE_RECORD, record};
pub use tree::{header, single, single_file, tree};
pub use vendored::with_build_files;

/// Text by relative path, with `/` between the parts.
pub type Files = BTreeMap<String, String>;
