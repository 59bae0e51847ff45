use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use clap::Args;
use regex::Regex;

use super::options::Toolchain;
use super::options::{LibraryOptions, LlvmOptions};
use super::{Reported, print};
use crate::base::diagnostic::Diagnostics;
use crate::base::profile::Profile;
use crate::output::{hash, write_file};
use crate::spec::discover::discover;
use crate::surface::opencl::demangle;
use crate::tools::{Llvm, cached};
use crate::{emit, pipeline};

const BITCODE: &str = "library.bc";
const HEADER: &str = "clcgen.h";
/// The symbols that the specs define and the library does not, one a line.
const ABSENT: &str = "absent";

/// Compile OpenCL C to PTX with clang, the flags that it needs, and a cached library
#[derive(Args)]
#[command(after_help = "Example:\n  clcgen compile kernel.cl --sm 90 -o kernel.ptx -- -DWIDTH=64")]
pub struct Compile {
    #[command(flatten)]
    source: Source,
    /// The file to write, or - for standard output [default: the source's name, with .ptx]
    #[arg(long, short, value_name = "FILE.ptx", help_heading = None)]
    output: Option<PathBuf>,
    /// Print clang's command line, and do not run it
    #[arg(long, help_heading = None)]
    print_command: bool,
    /// More arguments for clang
    #[arg(last = true, value_name = "CLANG_ARGUMENTS", help_heading = None)]
    extra: Vec<OsString>,
}

/// A kernel's source, and what it is compiled with.
#[derive(Args)]
pub struct Source {
    /// The OpenCL C source
    pub kernel: PathBuf,
    /// The version of OpenCL C
    #[arg(long, value_name = "VERSION", default_value = "CL3.0", value_parser = ["CL1.2", "CL2.0", "CL3.0"])]
    std: String,
    #[command(flatten)]
    pub library: LibraryOptions,
    #[command(flatten)]
    pub llvm: LlvmOptions,
}

impl Compile {
    pub fn run(self) -> Result<()> {
        let Source {
            kernel,
            library,
            llvm,
            ..
        } = &self.source;
        let Toolchain { llvm, profile } = llvm.find(&library.profile)?;
        let output = self.output.unwrap_or_else(|| {
            Path::new(kernel.file_name().unwrap_or_default()).with_extension("ptx")
        });
        let is_source = output
            .canonicalize()
            .is_ok_and(|output| kernel.canonicalize().is_ok_and(|source| source == output));
        ensure!(
            !is_source,
            "the output would overwrite {}; name another with -o",
            kernel.display()
        );
        if self.print_command {
            let mut clang = self.source.clang(&llvm, &profile, &self.extra)?;
            let words: Vec<_> = [clang.arg("-o").arg(&output).get_program().to_owned()]
                .into_iter()
                .chain(clang.get_args().map(Into::into))
                .collect();
            let words: Vec<_> = words.iter().map(|word| word.to_string_lossy()).collect();
            return print(shlex::try_join(words.iter().map(|word| &**word))?);
        }
        let ptx = self.source.ptx(&llvm, &profile, &self.extra)?;
        let is_printed = output == Path::new("-");
        if is_printed {
            print(String::from_utf8_lossy(&ptx).trim_end())
        } else {
            write_file(&output, &ptx)
        }
    }
}

impl Source {
    /// The command, which lacks only its output.
    pub fn clang(&self, llvm: &Llvm, profile: &Profile, extra: &[OsString]) -> Result<Command> {
        let folder = self.library_folder(llvm, profile)?;
        let mut clang = llvm.clang(profile, &self.std, Some(folder.join(BITCODE).as_path()))?;
        clang
            .arg("-I")
            .arg(&folder)
            .args(["-include", HEADER, "-O2", "-S"])
            .args(extra)
            .arg(&self.kernel);
        Ok(clang)
    }

    /// Clang's own messages go straight to the user.
    pub fn ptx(&self, llvm: &Llvm, profile: &Profile, extra: &[OsString]) -> Result<Vec<u8>> {
        ensure!(
            self.kernel.exists(),
            "there is no file {}",
            self.kernel.display()
        );
        let mut clang = self.clang(llvm, profile, extra)?;
        let done = clang
            .args(["-o", "-"])
            .stdin(Stdio::inherit())
            .stderr(Stdio::inherit())
            .output();
        let done = done.context("cannot run clang")?;
        ensure!(done.status.success(), Reported);
        let ptx = String::from_utf8_lossy(&done.stdout);
        let absent = fs::read_to_string(self.library_folder(llvm, profile)?.join(ABSENT))?;
        let is_builtin =
            |symbol: &&str| symbol.starts_with("_Z") || absent.lines().any(|line| line == *symbol);
        let lacking: Vec<_> = undefined(&ptx)?
            .into_iter()
            .filter(is_builtin)
            .map(demangle)
            .collect();
        ensure!(
            lacking.is_empty(),
            "{} calls what this library does not have:\n  {}",
            self.kernel.display(),
            lacking.join("\n  ")
        );
        Ok(done.stdout)
    }

    /// The cached library, built now if this binary has not built it before.
    fn library_folder(&self, llvm: &Llvm, profile: &Profile) -> Result<PathBuf> {
        let options = &self.library;
        let mut errors = Diagnostics::default();
        let sources = discover(
            options.specs.standard_specs.as_deref(),
            &options.specs.specs,
            &mut errors,
        );
        let texts: Vec<_> = sources
            .0
            .iter()
            .map(|file| (&file.relative, hash(file.text.as_bytes())))
            .collect();
        let kernels: Vec<_> = options
            .used_by
            .iter()
            .map(|path| fs::read(path).map(|bytes| hash(&bytes)).ok())
            .collect();
        let binary = fs::metadata(env::current_exe()?)?;
        let key = format!(
            "{:?}",
            (
                binary.len(),
                binary.modified()?,
                llvm,
                profile,
                &options.only,
                kernels,
                texts
            )
        );
        let folder = cached(&format!("library-{}", &hash(key.as_bytes())[..16]))?;
        if !errors.is_empty()
            || [BITCODE, HEADER, ABSENT]
                .iter()
                .any(|name| !folder.join(name).is_file())
        {
            let program = pipeline::check(sources, errors)?;
            let library = options.select(&program, profile)?;
            let present: BTreeSet<_> = library.overloads().collect();
            let absent = program
                .catalog
                .overloads
                .iter_enumerated()
                .filter(|(id, _)| !present.contains(id));
            write_file(
                &folder.join(ABSENT),
                absent
                    .map(|(_, overload)| overload.symbol("") + "\n")
                    .collect::<String>()
                    .as_bytes(),
            )?;
            write_file(&folder.join(HEADER), emit::header(&library).as_bytes())?;
            write_file(&folder.join(BITCODE), &llvm.bitcode(&library)?)?;
        }
        Ok(folder)
    }
}

/// The functions that PTX declares and does not define. One triple does not mark them `.extern`.
fn undefined(ptx: &str) -> Result<BTreeSet<&str>> {
    let mut declared = BTreeSet::new();
    let mut defined = BTreeSet::new();
    for found in Regex::new(r"\.func\s+(?:\([^)]*\)\s*)?([\w$]+)\s*\([^)]*\)[^;{]*([;{])")?
        .captures_iter(ptx)
    {
        let (_, [name, end]) = found.extract();
        if end == ";" {
            &mut declared
        } else {
            &mut defined
        }
        .insert(name);
    }
    Ok(&declared - &defined)
}
