//! What expansion and the later phases ask of a surface. The surfaces themselves are in `crate::surface`.

use std::fmt;

use super::Overload;
use crate::base::profile::Profile;
use crate::base::types::Type;
use crate::spec::records::Effects;

/// One set of names by which callers reach the library.
pub trait Surface: fmt::Debug + Sync {
    /// As a spec's `surface` key gives it.
    fn name(&self) -> &'static str;

    /// Whether one file must serve every GPU and compiler, as libdevice does. It is then written for LLVM 7, and leaves
    /// the choice of variants to the compiler that links it.
    fn is_universal(&self) -> bool {
        false
    }

    /// Whether it is no library of its own, but has forms of the first surface's builtins for `--relaxed`.
    fn is_relaxed(&self) -> bool {
        false
    }

    /// Whether its callers' language keeps this name for itself.
    fn reserves(&self, _name: &str) -> bool {
        false
    }

    /// The type in which its callers pass a value.
    fn passed(&self, ty: &Type) -> Type;

    /// The symbol of an overload, whose name has any prefix in it.
    fn mangle(&self, name: &str, params: &[Type], variadic: bool) -> String;

    /// The folder of a tree that holds its entry points.
    fn folder(&self) -> &'static str;

    /// Where a tree has its header.
    fn header_path(&self) -> &'static str;

    /// A header that declares these overloads. Those of one family are together.
    fn header(&self, families: &[Vec<Prototype<'_>>], profile: &Profile) -> String;
}

/// What a header says of an overload.
pub struct Prototype<'a> {
    pub overload: &'a Overload,
    /// As the signature of the scalar form has it.
    pub declared_result: &'a Type,
    pub doc: &'a str,
    pub effects: Effects,
}
