use std::io::{Write, stdout};
use std::path::{Path, PathBuf};

use anstream::eprintln;
use anyhow::{Context, Result};
use clap::Args;

use super::options::{PtxasOptions, Toolchain};
use super::print;
use super::source::{SourceOptions, finish};
use crate::base::profile::Profile;
use crate::compiler::{Compiler, Form, Libraries, is_stream};
use crate::output::{check_apart, write_file};

/// Compile OpenCL C to PTX, a cubin or bitcode, with the library linked
#[derive(Args)]
#[command(after_help = "Example:\n  clcgen compile kernel.cl --sm 90 -o kernel.ptx -DWIDTH=64")]
pub struct Compile {
    /// The sources of one program: OpenCL, .ll or .bc files, or - for standard input
    #[arg(required = true, value_name = "SOURCE")]
    sources: Vec<PathBuf>,
    /// The file to write: .ptx, .cubin, .bc or .ll, or - for standard output [default: the source's name, with .ptx]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Print the one clang command that comes nearest, and do not run it
    #[arg(long)]
    print_command: bool,
    #[command(flatten)]
    options: SourceOptions,
    #[command(flatten)]
    ptxas: PtxasOptions,
}

impl Compile {
    pub fn run(self) -> Result<()> {
        let flags = self.options.flags()?;
        let Toolchain { llvm, profile } = self.options.toolchain(&flags)?;
        let compiler = Compiler {
            llvm: &llvm,
            profile: &profile,
            flags: &flags,
        };
        let libraries = self.options.libraries(&profile)?;
        let output = self.output(flags.stops_early);
        check_apart(
            &output,
            self.sources
                .iter()
                .chain(&self.options.library.used_by)
                .chain(&self.options.prebuilt)
                .chain(&llvm.linked),
        )?;
        if self.print_command {
            return self.print_command(&compiler, &libraries, &output);
        } else if flags.stops_early {
            return write(&output, self.preprocess(&compiler, &libraries)?.as_bytes());
        }

        let extension = output.extension().unwrap_or_default();
        let form = match extension.to_str() {
            Some("bc") => Form::Bitcode,
            Some("ll") => Form::Ir,
            _ if flags.emits_llvm => Form::Ir,
            _ => Form::Ptx,
        };
        let parsed = compiler.parse(&self.sources, &libraries.header()?, &output)?;
        let mut result = finish(
            &compiler,
            &libraries,
            parsed.listing,
            form,
            &self.sources[0],
        )?;
        if form == Form::Ptx && extension == "cubin" {
            result = self
                .ptxas
                .find(&profile)?
                .assemble(&String::from_utf8_lossy(&result), &[])?;
        } else if form == Form::Ptx {
            self.check(&String::from_utf8_lossy(&result), &profile)?;
        }
        if flags.lists_dependencies {
            let named = if is_stream(&output) {
                &self.sources[0]
            } else {
                &output
            };
            let file = flags
                .dependency_file
                .clone()
                .unwrap_or_else(|| named.with_extension("d"));
            check_apart(&file, &self.sources)?;
            write(&file, parsed.dependencies.as_bytes())?;
        }
        write(&output, &result)
    }

    fn output(&self, stops_early: bool) -> PathBuf {
        let first = &self.sources[0];
        match &self.output {
            Some(output) => output.clone(),
            None if stops_early || is_stream(first) => "-".into(),
            None => Path::new(first.file_name().unwrap_or_default()).with_extension("ptx"),
        }
    }

    /// Only ptxas can judge inline PTX, and what fits in the GPU.
    fn check(&self, ptx: &str, profile: &Profile) -> Result<()> {
        match self.ptxas.find(profile) {
            Ok(ptxas) => ptxas.assemble(ptx, &["-O0"]).map(drop).with_context(|| {
                format!(
                    "ptxas refuses the PTX of {}; --ptxas names another, and -o FILE.ll shows the IR",
                    self.sources[0].display()
                )
            }),
            Err(error) if self.ptxas.ptxas.is_some() => Err(error),
            Err(error) => {
                eprintln!("note: the PTX is unchecked: {error:#}");
                Ok(())
            }
        }
    }

    fn preprocess(&self, compiler: &Compiler<'_>, libraries: &Libraries<'_>) -> Result<String> {
        let header = libraries.header()?;
        let each = |source: &PathBuf| {
            let mut clang = compiler.clang(Some(source), Some(&header), &[])?;
            clang.args(compiler.flags.all());
            compiler.run_front_end(clang, source)
        };
        self.sources.iter().map(each).collect()
    }

    fn print_command(
        &self,
        compiler: &Compiler<'_>,
        libraries: &Libraries<'_>,
        output: &Path,
    ) -> Result<()> {
        let bitcode = libraries.whole(compiler.llvm)?;
        let mut clang = compiler.clang(
            Some(&self.sources[0]),
            Some(&libraries.header()?),
            &[bitcode],
        )?;
        clang
            .arg("-S")
            .args(compiler.flags.all())
            .args(&self.sources)
            .arg("-o")
            .arg(output);
        let words: Vec<_> = [clang.get_program()]
            .into_iter()
            .chain(clang.get_args())
            .map(|word| word.to_string_lossy())
            .collect();
        print(shlex::try_join(words.iter().map(|word| &**word))?)
    }
}

fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    if is_stream(path) {
        super::tolerate_closed(stdout().write_all(bytes))
    } else {
        write_file(path, bytes)
    }
}
