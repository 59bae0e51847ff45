use std::path::PathBuf;

use anyhow::Result;
use clap::Args;

use super::options::Toolchain;
use super::options::{LibraryOptions, LlvmOptions};
use crate::base::profile::UNIVERSAL_LLVMS;
use crate::compiler::linked;
use crate::expand::Dialect;
use crate::output::{check_apart, write_file};
use crate::tools::Llvm;

/// Build one bitcode library, for clang's -mlink-builtin-bitcode or in libdevice's place
#[derive(Args)]
#[command(after_help = "Examples:
  clcgen build --sm 90 --output nvptx64--nvidiacl.bc
  clcgen build --surface libdevice --output libdevice.10.bc")]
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
        let Toolchain { llvm, profile } = match self.library.surface.get().dialect() {
            Dialect::Llvm7 => self.oldest_toolchain()?,
            Dialect::Llvm14 => self.llvm.find(&self.library.profile)?,
        };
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
        let library = self.library.ship(&program, &profile)?;
        for symbol in linked::undefined(&library, &llvm)? {
            eprintln!("note: {symbol} is only declared, and no --link FILE defines it");
        }
        write_file(&self.output, &llvm.bitcode(&library)?)?;
        if library.serves_every_client() && llvm.version > *UNIVERSAL_LLVMS.end() {
            let version = llvm.version;
            eprintln!(
                "warning: this is LLVM {version} bitcode. Clang, Triton and other clients with LLVM {version} or later can link it.\n  \
                 libNVVM, and so Numba, cannot below compute_100: it aborts, or drops code without a word.\n  \
                 To serve them too, name an LLVM 7 or 8 with --llvm-dir; conda-forge has llvm-tools=8.0.1."
            );
        }
        Ok(())
    }

    fn oldest_toolchain(&self) -> Result<Toolchain> {
        let mut llvm = match (self.library.profile.llvm, self.llvm.llvm_dir.as_deref()) {
            (None, None) => Llvm::oldest()?,
            (version, folder) => Llvm::find(version, folder)?,
        };
        llvm.linked.clone_from(&self.llvm.link);
        Ok(Toolchain {
            llvm,
            profile: self.library.profile.profile()?,
        })
    }
}
