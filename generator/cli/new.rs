use std::path::PathBuf;

use anyhow::Result;
use clap::Args;

use super::print;
use crate::edit;

/// Write a working spec for a new builtin, to edit
#[derive(Args)]
#[command(
    after_help = "Example:\n  clcgen new midpoint && clcgen test --specs my-specs --only midpoint"
)]
pub struct New {
    /// The builtin's name in OpenCL C
    name: String,
    /// The folder of your specs
    #[arg(long, value_name = "DIR", default_value = "my-specs")]
    specs: PathBuf,
}

impl New {
    pub fn run(self) -> Result<()> {
        let Self { name, specs } = &self;
        let path = edit::create(name, specs)?;
        let folder = shlex::try_quote(&specs.to_string_lossy())?.into_owned();
        print(format_args!("wrote {}; next:", path.display()))?;
        print(format_args!(
            "  clcgen test --specs {folder} --only {name}\n  clcgen show {name} --specs {folder} --ptx"
        ))
    }
}
