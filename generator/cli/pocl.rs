use std::collections::BTreeSet;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use askama::Template;
use clap::{Args, Subcommand};

use super::options::{LlvmOptions, SpecOptions, Target, parse_sm, require_linked};
use super::print;
use crate::base::profile::{Launch, Profile};
use crate::base::text::{c_string, rendered};
use crate::expand::{InstanceId, Overload};
use crate::output::hash;
use crate::passes::Library;
use crate::tools::Llvm;
use crate::tools::clang::{EXTENSIONS, LATER_EXTENSIONS};
use crate::tools::pocl::{HEADER, ICD, Installation, LIBDEVICE, LIBRARY, LOADER};
use crate::tools::process::run;
use crate::{emit, surface};

/// PoCL writes PTX 6.3 or older for earlier GPUs, which suits only the library for the oldest.
const FIRST_TUNED_SM: u32 = 80;

/// One library serves all programs, so those with -cl-fast-relaxed-math call some builtins by other names.
const RELAXED_PREFIX: &str = "__relaxed_";

/// C promises no more arguments to a call.
const MOST_ARGUMENTS: usize = 127;

/// Make PoCL's CUDA device use this library and its libdevice, or undo that
#[derive(Args)]
#[command(after_help = "Examples:
  clcgen pocl install $CONDA_PREFIX --sm 90
  clcgen pocl remove $CONDA_PREFIX")]
pub struct Pocl {
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    Install(Install),
    /// Put PoCL's own files back
    #[command(after_help = "Example:\n  clcgen pocl remove $CONDA_PREFIX")]
    Remove {
        /// The folder that has PoCL's share/pocl
        prefix: PathBuf,
    },
}

/// Build the libraries for a PoCL, and put them in the place of its own, which are kept
#[derive(Args)]
#[command(after_help = "Example:\n  clcgen pocl install $CONDA_PREFIX --sm 90")]
struct Install {
    /// The folder that has PoCL's share/pocl
    prefix: PathBuf,
    /// The oldest GPU that it must serve, from 80 [default: every GPU]
    #[arg(long, value_parser = parse_sm)]
    sm: Option<Target>,
    /// The major version of PoCL's LLVM [default: the one that its library names]
    #[arg(long = "llvm", value_name = "VERSION")]
    version: Option<u32>,
    #[command(flatten)]
    specs: SpecOptions,
    #[command(flatten)]
    llvm: LlvmOptions,
}

#[derive(Template)]
#[template(path = "pocl.h", escape = "none")]
struct Header<'a> {
    their_header: String,
    /// Of both libraries.
    hash: String,
    extensions: &'static str,
    later_extensions: &'static str,
    declarations: String,
    /// Each has one named parameter.
    variadics: Vec<&'a Overload>,
    most_arguments: usize,
    relaxed_prefix: &'static str,
    relaxed_names: BTreeSet<&'a str>,
}

#[derive(Template)]
#[template(path = "pocl.c", escape = "none")]
struct Loader {
    /// As a C string.
    folder: String,
    architecture: Option<String>,
}

impl Pocl {
    pub fn run(self) -> Result<()> {
        let prefix = match self.action {
            Action::Install(install) => return install.run(),
            Action::Remove { prefix } => prefix,
        };
        for path in Installation::find(&prefix)?.remove()? {
            eprintln!(
                "note: {} is left, since a newer file has its place",
                path.display()
            );
        }
        print(format_args!(
            "the PoCL in {} uses its own library",
            prefix.display()
        ))
    }
}

/// Every overload of each name that has a relaxed form, under the prefix.
fn relaxed_forms<'a>(library: &Library<'a>) -> Result<Library<'a>> {
    let profile = Profile {
        relaxed: true,
        prefix: RELAXED_PREFIX.into(),
        ..library.profile.clone()
    };
    let whole = Library::new(library.program, &profile)?;
    let catalog = whole.catalog();
    let name = |id: InstanceId| catalog.instances[id].name.as_str();
    let names: BTreeSet<_> = whole
        .roots()
        .filter(|&id| catalog.declaration(id).is_relaxed())
        .map(name)
        .collect();
    Ok(whole.with_roots(whole.roots().filter(|&id| names.contains(name(id)))))
}

impl Install {
    fn run(self) -> Result<()> {
        let pocl = Installation::find(&self.prefix)?;
        let version = self.version.map_or_else(|| pocl.llvm_version(), Ok)?;
        let profile = self.profile(version)?;
        let mut llvm = Llvm::find(Some(version), self.llvm.llvm_dir.as_deref())
            .with_context(|| format!("PoCL's library must come from LLVM {version}"))?;
        llvm.linked.clone_from(&self.llvm.link);
        let loader = self.loader(&pocl, &profile, &llvm)?;

        let program = self.specs.load()?;
        let library = Library::new(&program, &profile)?;
        require_linked(&library, &llvm)?;
        let relaxed = relaxed_forms(&library)?;
        let relaxed_file = tempfile::NamedTempFile::new()?;
        let alone = Llvm::find(Some(version), Some(llvm.folder()))?;
        fs::write(&relaxed_file, alone.bitcode(&relaxed)?)?;
        let mut with_relaxed = llvm.clone();
        with_relaxed.linked.push(relaxed_file.path().into());
        let bitcode = with_relaxed.bitcode(&library)?;
        // PoCL turns LLVM's exact operations into calls of it. It also tells it to flush, so it is not left the choice.
        let exact = Profile {
            correctly_rounded: true,
            ..profile.clone()
        };
        let names = surface::named("libdevice").expect("it is a surface");
        let libdevice = llvm.bitcode(&Library::new(&program, &exact)?.on_surface(names))?;

        let overloads = library.overloads().map(|id| &program.catalog.overloads[id]);
        let header = rendered(&Header {
            their_header: pocl.their_header().display().to_string(),
            hash: hash(&[&bitcode[..], &libdevice].concat()),
            extensions: EXTENSIONS,
            later_extensions: LATER_EXTENSIONS,
            declarations: emit::header(&library),
            variadics: overloads
                .filter(|overload| overload.variadic && overload.params.len() == 1)
                .collect(),
            most_arguments: MOST_ARGUMENTS,
            relaxed_prefix: RELAXED_PREFIX,
            relaxed_names: relaxed
                .overloads()
                .map(|id| program.catalog.overloads[id].name.as_str())
                .collect(),
        });
        let icd = [pocl.folder.join(LOADER).as_os_str().as_bytes(), b"\n"].concat();
        pocl.install(&[
            (LIBRARY, bitcode),
            (LIBDEVICE, libdevice),
            (HEADER, header.into_bytes()),
            (LOADER, loader),
            (ICD, icd),
        ])?;
        print(format_args!(
            "the PoCL in {} uses clcgen's library, for {} and later",
            self.prefix.display(),
            profile.architecture()
        ))
    }

    fn profile(&self, llvm: u32) -> Result<Profile> {
        let mut profile = Profile {
            llvm,
            launch: Launch::Pocl,
            ..Profile::default()
        };
        if let Some(Target { sm, suffix }) = self.sm {
            ensure!(
                sm >= FIRST_TUNED_SM && suffix.is_none(),
                "PoCL can be tuned only for a plain GPU from sm_{FIRST_TUNED_SM}; leave out --sm, which serves every GPU"
            );
            profile.sm = sm;
        }
        profile.check()?;
        Ok(profile)
    }

    /// A shared library that depends on PoCL's, and so offers all that it does.
    fn loader(&self, pocl: &Installation, profile: &Profile, llvm: &Llvm) -> Result<Vec<u8>> {
        let source = rendered(&Loader {
            folder: c_string(pocl.folder.as_os_str().as_bytes()),
            architecture: self.sm.map(|_| profile.architecture()),
        });
        let runtime = PathBuf::from(pocl.runtime()?);
        let folder = tempfile::tempdir()?;
        let output = folder.path().join(LOADER);
        let mut compiler = llvm.tool("clang")?;
        compiler.args(["-shared", "-fPIC", "-x", "c", "-", "-x", "none"]);
        compiler.arg("-Wl,--no-as-needed").arg(&runtime);
        compiler.args(["-Xlinker", "-rpath", "-Xlinker"]);
        compiler.args(runtime.parent()).arg("-o").arg(&output);
        run(&mut compiler, source.as_bytes())
            .with_context(|| format!("cannot link with {}", runtime.display()))?;
        Ok(fs::read(output)?)
    }
}
