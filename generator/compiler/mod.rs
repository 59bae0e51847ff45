//! The one road to PTX. A [`Recipe`] takes its sources through clang's front end, links the library, and has clang
//! optimise the program and make its code. Between those steps, [`mends`] edit the IR.
//!
//! `docs/compiling.md` says what it promises.

mod back_end;
mod driver;
mod flags;
mod front_end;
pub mod kernels;
mod library;
mod link;
pub mod linked;
pub mod mends;

use std::path::PathBuf;

use anyhow::{Result, ensure};

pub use driver::{Job, Output};
pub use flags::{Flags, STANDARDS};
pub use front_end::{Inputs, is_stream};
pub use library::{Libraries, Origin};
pub use mends::is_for_cuda;

use crate::base::profile::Profile;
use crate::llvm::{Context, Module};
use crate::tools::Llvm;
use crate::{emit, ir};
use kernels::Kernel;
use mends::Stage;

pub struct Recipe<'a> {
    pub llvm: &'a Llvm,
    pub profile: &'a Profile,
    /// They make one program.
    pub sources: Vec<Source>,
    pub builtins: Builtins<'a>,
    pub flags: Flags,
    /// Without them, the result is what a user of clang alone gets.
    pub mends: bool,
}

pub enum Source {
    /// OpenCL, or LLVM IR by its extension, or `-` for standard input. Clang's messages go to the user.
    File(PathBuf),
    /// Clang's messages go into the error, if there is one.
    OpenCl(String),
    /// IR that the generator printed.
    Generated(String),
}

/// Where a program gets the builtins that it calls.
pub enum Builtins<'a> {
    /// From these files in their order, if its sources lack any.
    Bitcode(Vec<PathBuf>),
    /// From specs, which also give a header.
    Specs(&'a Libraries<'a>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Ptx,
    Bitcode,
    /// The same as text.
    Ir,
}

pub struct Product {
    pub bytes: Vec<u8>,
    /// An error where a front end does not describe their parameters.
    pub kernels: Result<Vec<Kernel>>,
    pub inputs: Inputs,
}

/// A program that lacks only the back end.
pub struct Optimised<'c> {
    pub module: Module<'c>,
    kernels: Result<Vec<Kernel>>,
    inputs: Inputs,
}

impl<'a> Recipe<'a> {
    /// At `-O2`, with the mends.
    pub fn new(
        llvm: &'a Llvm,
        profile: &'a Profile,
        sources: Vec<Source>,
        builtins: Builtins<'a>,
    ) -> Self {
        Self {
            llvm,
            profile,
            sources,
            builtins,
            flags: Flags::default(),
            mends: true,
        }
    }

    /// For a whole program that the generator made.
    pub fn generated(llvm: &'a Llvm, profile: &'a Profile, program: &ir::Module<'_>) -> Self {
        let source = Source::Generated(emit::module(program));
        Self::new(llvm, profile, vec![source], Builtins::Bitcode(Vec::new()))
    }

    /// Clang's options, with spaces between them.
    pub fn with_flags(self, flags: &str) -> Result<Self> {
        let flags = Flags::parse(flags.split_whitespace().map(Into::into))?;
        Ok(Self { flags, ..self })
    }

    /// OpenCL then goes through one command of stock clang, which links the builtins itself.
    pub fn clang_alone(self) -> Self {
        Self {
            mends: false,
            ..self
        }
    }

    pub fn ptx(&self) -> Result<String> {
        match &self.sources[..] {
            [source @ Source::OpenCl(_)] if !self.mends => self.in_one_command(source),
            _ => Ok(String::from_utf8(self.make(Form::Ptx)?.bytes)?),
        }
    }

    pub fn make(&self, form: Form) -> Result<Product> {
        self.finish(self.optimised(&Context::new(self.llvm)?)?, form)
    }

    pub fn optimised<'c>(&self, context: &'c Context) -> Result<Optimised<'c>> {
        let mut inputs = Inputs::default();
        let read = |source: &Source| {
            let module = self.parse(context, source, &mut inputs)?;
            self.mend(module, Stage::Source)?;
            Ok((source.name(), module))
        };
        let program = link::join(self.sources.iter().map(read).collect::<Result<_>>()?)?;
        let kernels = kernels::describe(program);
        let program = self.link_builtins(program)?;
        self.mend(program, Stage::Linked)?;
        self.limit_registers(program);
        let module = self.optimise(program)?;
        module.erase_unused();
        Ok(Optimised {
            module,
            kernels,
            inputs,
        })
    }

    /// Anything that stays undefined is an error.
    pub fn finish(&self, program: Optimised<'_>, form: Form) -> Result<Product> {
        let Optimised {
            module,
            kernels,
            inputs,
        } = program;
        let undefined = link::undefined(module, form);
        ensure!(
            undefined.is_empty(),
            "{} calls what neither its sources nor this library define:\n  {}",
            self.sources[0].name(),
            self.explain_absence(&undefined)?.join("\n  ")
        );
        self.mend(module, Stage::Optimised)?;
        if form != Form::Ptx && module.named_metadata(linked::LINKED).is_empty() {
            module.add_named_metadata(linked::LINKED, module.context().node(&[]));
        }
        let bytes = match form {
            Form::Ptx => {
                self.mend(module, Stage::Last)?;
                self.generate(module)?.into_bytes()
            }
            Form::Bitcode => module.bitcode(),
            Form::Ir => module.to_string().into_bytes(),
        };
        Ok(Product {
            bytes,
            kernels,
            inputs,
        })
    }

    fn mend(&self, module: Module<'_>, stage: Stage) -> Result<()> {
        match self.mends {
            true => mends::apply(module, stage, self.profile),
            false => Ok(()),
        }
    }
}

impl Source {
    fn name(&self) -> String {
        match self {
            Self::File(path) => path.display().to_string(),
            Self::OpenCl(_) | Self::Generated(_) => "the kernel".into(),
        }
    }
}
