use std::path::PathBuf;

use anyhow::Result;
use clap::Args;

use super::options::Toolchain;
use super::options::{LibraryOptions, LlvmOptions};
use crate::compiler::linked;
use crate::output::{check_apart, write_file};

/// Build one bitcode library, for clang's -mlink-builtin-bitcode
#[derive(Args)]
#[command(after_help = "Example:\n  clcgen build --sm 90 --output nvptx64--nvidiacl.bc")]
pub struct Build {
    /// The file to write
    #[arg(long, short, value_name = "FILE.bc")]
    output: PathBuf,
    #[command(flatten)]
    library: LibraryOptions,
    #[command(flatten)]
    llvm: LlvmOptions,
}

impl Build {
    pub fn run(self) -> Result<()> {
        let Toolchain { llvm, profile } = self.llvm.find(&self.library.profile)?;
        let program = self.library.specs.load()?;
        let specs = program
            .catalog
            .sources
            .0
            .iter()
            .map(|file| PathBuf::from(&file.shown));
        check_apart(
            &self.output,
            specs
                .chain(self.library.used_by.clone())
                .chain(self.llvm.link),
        )?;
        let library = self.library.select(&program, &profile)?;
        for symbol in linked::undefined(&library, &llvm)? {
            eprintln!("note: {symbol} is only declared, and no --link FILE defines it");
        }
        write_file(&self.output, &llvm.bitcode(&library)?)
    }
}
