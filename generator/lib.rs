//! Generates a libclc-style OpenCL builtin library for NVIDIA PTX from TOML specs.
//!
//! The API is what a build script needs: load the specs, choose a profile, and generate.
//!
//! ```no_run
//! let specs = clcgen::Specs::load(["my-specs"])?;
//! let mut profile = clcgen::Profile::default();
//! profile.sm = 90;
//! specs.generate(&profile)?.write("target/libclc")?;
//! # Ok::<(), clcgen::Error>(())
//! ```

mod api;

pub use api::{Error, Generated, Specs};
pub use internals::profile::{Launch, Profile, Triple};

/// For the binary and the project's own tests. Nothing here is part of the API, and any of it may change.
///
/// Each module imports only those above it.
#[doc(hidden)]
#[path = "."]
pub mod internals {
    pub mod float;
    pub mod limits;
    pub mod mangle;
    pub mod profile;
    pub mod source;
    pub mod types;

    pub mod diagnostic;

    pub mod spec;

    pub mod syntax;

    pub mod eval;

    pub mod expand;

    pub mod ir;

    pub mod lower;

    pub mod library;
    pub mod pipeline;

    pub mod abi;

    pub mod emit;

    pub mod output;
    pub mod toolchain;

    pub mod device;

    pub mod bench;
    pub mod harness;

    pub mod cli;
}

use internals::*;
