//! What `clcgen compile` does around a recipe: it names the files, chooses their forms, and has ptxas check the code.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::{Form, Recipe, is_stream};
use crate::base::profile::Launch;
use crate::output::check_apart;
use crate::tools::Ptxas;

pub struct Job<'a> {
    recipe: Recipe<'a>,
    output: PathBuf,
    /// What no output may replace.
    inputs: Vec<PathBuf>,
    /// The one that the user named.
    ptxas: Option<&'a Path>,
}

/// A file to write, or `-` for standard output.
pub struct Output {
    pub path: PathBuf,
    pub contents: Vec<u8>,
}

impl<'a> Job<'a> {
    /// `inputs` are the files that it reads, and the first of them is its first source.
    pub fn new(
        mut recipe: Recipe<'a>,
        inputs: Vec<PathBuf>,
        output: Option<PathBuf>,
        ptxas: Option<&'a Path>,
    ) -> Result<Self> {
        let output =
            output.unwrap_or_else(|| match recipe.flags.stops_early || is_stream(&inputs[0]) {
                true => "-".into(),
                false => Path::new(inputs[0].file_name().unwrap_or_default()).with_extension("ptx"),
            });
        check_apart(&output, &inputs)?;
        recipe.flags.aim_rules_at(&output);
        Ok(Self {
            recipe,
            output,
            inputs,
            ptxas,
        })
    }

    /// The one command of clang that comes nearest.
    pub fn command(&self) -> Result<Command> {
        let mut clang = self.recipe.whole_command(&self.recipe.sources[0])?;
        clang
            .args(&self.inputs[..self.recipe.sources.len()])
            .arg("-o")
            .arg(&self.output);
        Ok(clang)
    }

    /// The files to write, in their order.
    pub fn run(&self) -> Result<Vec<Output>> {
        let flags = &self.recipe.flags;
        let extension = self.output.extension().unwrap_or_default();
        let form = match extension.to_str() {
            Some("bc") => Form::Bitcode,
            Some("ll") => Form::Ir,
            _ if flags.emits_llvm => Form::Ir,
            _ => Form::Ptx,
        };
        ensure!(
            form != Form::Ptx || flags.stops_early || self.recipe.profile.launch != Launch::Pocl,
            "PoCL cannot load PTX, since it compiles kernels itself; give it a library from `clcgen build`"
        );
        let (mut contents, inputs) = match flags.stops_early {
            true => self.recipe.preprocess()?,
            false => self
                .recipe
                .make(form)
                .map(|product| (product.bytes, product.inputs))?,
        };
        if form == Form::Ptx && !flags.stops_early {
            let is_cubin = extension == "cubin";
            let cubin = self.assemble(&String::from_utf8_lossy(&contents), is_cubin)?;
            contents = cubin.filter(|_| is_cubin).unwrap_or(contents);
        }
        let mut outputs = Vec::new();
        if flags.lists_dependencies && !flags.stops_early {
            let named = if is_stream(&self.output) {
                &self.inputs[0]
            } else {
                &self.output
            };
            let path = flags
                .dependency_file
                .clone()
                .unwrap_or_else(|| named.with_extension("d"));
            outputs.push(Output {
                path,
                contents: inputs.rules,
            });
        }
        outputs.push(Output {
            path: self.output.clone(),
            contents,
        });
        for output in &outputs {
            check_apart(&output.path, self.inputs.iter().chain(&inputs.headers))?;
        }
        Ok(outputs)
    }

    /// Only ptxas can judge inline PTX, and what fits in the GPU. Where none suits, and none is needed, a note says so.
    fn assemble(&self, ptx: &str, is_kept: bool) -> Result<Option<Vec<u8>>> {
        let flags = &self.recipe.flags;
        let is_real = is_kept || flags.is_verbose;
        let unsuited = match Ptxas::find(self.ptxas) {
            Err(error) => error,
            Ok(ptxas) => match ptxas.assemble_noisily(ptx, &flags.for_ptxas(is_real)) {
                Ok(done) => {
                    if flags.is_verbose {
                        eprint!("{}", done.warnings);
                    }
                    return Ok(Some(done.output));
                }
                Err(refusal) => match ptxas.check(self.recipe.profile) {
                    Err(error) => error,
                    Ok(()) => {
                        let source = self.recipe.sources[0].name();
                        let advice = "--ptxas names another, and -o FILE.ll shows the IR";
                        return Err(refusal)
                            .context(format!("ptxas refuses the PTX of {source}; {advice}"));
                    }
                },
            },
        };
        if is_kept || self.ptxas.is_some() {
            return Err(unsuited);
        }
        eprintln!("note: the PTX is unchecked: {unsuited:#}");
        Ok(None)
    }
}
