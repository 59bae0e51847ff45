//! A small compiler driver: clang's front end, the library, mends of the kernel's IR, and clang's back end.
//!
//! `docs/compiling.md` says what it promises. The IR that it edits is clang's, in the form that LLVM prints.

mod back_end;
mod flags;
mod front_end;
pub mod kernels;
mod library;
pub mod linked;
mod listing;
mod mends;

use std::path::PathBuf;

use anyhow::{Context, Result};

pub use back_end::Form;
pub use flags::{Flags, STANDARDS};
pub use front_end::is_stream;
pub use library::{Libraries, Origin};
pub use listing::Listing;
pub use mends::is_for_cuda;

use crate::base::profile::Profile;
use crate::tools::Llvm;
use crate::tools::process::run_text;

pub struct Compiler<'a> {
    pub llvm: &'a Llvm,
    pub profile: &'a Profile,
    pub flags: &'a Flags,
}

/// Sources that have been through the front end, as one module.
pub struct Parsed {
    pub listing: Listing,
    /// Rules for make, if the flags ask for them.
    pub dependencies: String,
}

impl Compiler<'_> {
    /// Adds what the module calls from the library, and mends it for the back end.
    pub fn link(&self, mut listing: Listing, libraries: &Libraries<'_>) -> Result<Listing> {
        mends::before_linking(&mut listing, self.profile);
        let mut linker = self.llvm.tool("llvm-link")?;
        linker
            .args(["-S", "--only-needed", "--suppress-warnings", "-"])
            .args(libraries.defining(&listing.declared())?)
            .args(&self.llvm.linked);
        let text = run_text(&mut linker, listing.to_string().as_bytes())
            .context("cannot link the library")?;
        let mut listing = Listing::parse(&text);
        mends::after_linking(&mut listing, self.profile)?;
        Ok(listing)
    }

    /// The PTX of a source that calls into these bitcode files, with no check of what it leaves undefined.
    pub fn with_bitcode(&self, source: &str, libraries: &[PathBuf]) -> Result<String> {
        let mut clang = self.front_end(self.clang(None, None, libraries)?);
        let mut listing = Listing::parse(&run_text(clang.arg("-"), source.as_bytes())?);
        mends::after_linking(&mut listing, self.profile)?;
        Ok(String::from_utf8(self.generate(&listing, Form::Ptx)?)?)
    }
}
