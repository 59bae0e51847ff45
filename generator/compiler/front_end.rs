//! Takes sources through clang's front end, and joins them.

use std::fs;
use std::io::{IsTerminal, stderr};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};

use super::{Compiler, Listing, Parsed, mends};
use crate::tools::process::run_text;

/// Whether a path stands for standard input or output.
pub fn is_stream(path: &Path) -> bool {
    path == Path::new("-")
}

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    extensions
        .iter()
        .any(|extension| path.extension().is_some_and(|own| own == *extension))
}

/// Shows what clang said, up to any crash dump, and tells whether there was one.
pub(super) fn show_messages(said: &str) -> bool {
    let is_dump = |line: &&str| line.starts_with("PLEASE submit") || line.starts_with("Stack dump");
    said.lines()
        .take_while(|line| !is_dump(line))
        .for_each(|line| eprintln!("{line}"));
    said.lines().any(|line| is_dump(&line))
}

impl Compiler<'_> {
    /// Clang for a source's language, with no step chosen. `header` is included first.
    pub fn clang(
        &self,
        source: Option<&Path>,
        header: Option<&Path>,
        libraries: &[PathBuf],
    ) -> Result<Command> {
        let usual = if source.is_some_and(|path| has_extension(path, &["clcpp"])) {
            "CLC++2021"
        } else {
            "CL3.0"
        };
        let standard = self.flags.standard.unwrap_or(usual);
        let mut clang = self.llvm.clang(
            self.profile,
            standard,
            libraries.iter().map(PathBuf::as_path),
        )?;
        if let Some((folder, header)) = header.and_then(Path::parent).zip(header) {
            clang.arg("-I").arg(folder).arg("-include").arg(header);
        }
        Ok(clang)
    }

    /// Clang, set to print the IR of a source as its front end makes it.
    pub(super) fn front_end(&self, mut clang: Command) -> Command {
        // At -O0 it would leave out the bodies of `inline` functions.
        match self.flags.level() {
            "-O0" => clang.args(["-O1", "-U__OPTIMIZE__"]),
            level => clang.arg(level),
        };
        clang.args([
            "-S",
            "-emit-llvm",
            "-Xclang",
            "-disable-llvm-passes",
            "-cl-kernel-arg-info",
            "-o",
            "-",
        ]);
        clang
            .arg("-fno-crash-diagnostics")
            .args(self.flags.debug_arguments())
            .args(&self.flags.front);
        clang
    }

    /// Each source is OpenCL, or LLVM IR by its extension. `target` is the output that rules for make name.
    pub fn parse(&self, sources: &[PathBuf], header: &Path, target: &Path) -> Result<Parsed> {
        let folder = tempfile::tempdir()?;
        let rules = folder.path().join("rules.d");
        let mut dependencies = String::new();
        let mut listings = Vec::new();
        for source in sources {
            ensure!(
                is_stream(source) || source.exists(),
                "there is no file {}",
                source.display()
            );
            if has_extension(source, &["ll", "bc"]) {
                let text = run_text(self.llvm.tool("llvm-link")?.arg("-S").arg(source), &[]);
                listings.push(Listing::parse(
                    &text.with_context(|| format!("cannot read {}", source.display()))?,
                ));
                continue;
            }
            let mut clang = self.front_end(self.clang(Some(source), Some(header), &[])?);
            if self.flags.lists_dependencies {
                // With -MP, make goes on when the cache has been emptied.
                clang.args(["-MP", "-MF"]).arg(&rules);
                clang.args(
                    [Path::new("-MQ"), target]
                        .iter()
                        .filter(|_| !self.flags.names_target),
                );
            }
            let mut listing = Listing::parse(&self.run_front_end(clang, source)?);
            mends::keep_inline_definitions(&mut listing);
            listings.push(listing);
            dependencies.extend(fs::read_to_string(&rules));
        }
        Ok(Parsed {
            listing: self.join(listings, folder.path())?,
            dependencies,
        })
    }

    /// Clang's own messages go to the user.
    pub fn run_front_end(&self, mut clang: Command, source: &Path) -> Result<String> {
        clang
            .args(stderr().is_terminal().then_some("-fcolor-diagnostics"))
            .arg(source);
        let done = clang
            .stdin(Stdio::inherit())
            .output()
            .context("cannot run clang")?;
        let has_crashed =
            show_messages(&String::from_utf8_lossy(&done.stderr)) || done.status.code().is_none();
        let source = source.display();
        match done.status.success() {
            true => Ok(String::from_utf8_lossy(&done.stdout).into_owned()),
            false if has_crashed => bail!(
                "clang {} crashed on {source}; try another with --llvm",
                self.llvm.version
            ),
            false => bail!("{source} does not compile"),
        }
    }

    fn join(&self, mut listings: Vec<Listing>, folder: &Path) -> Result<Listing> {
        if listings.len() == 1 {
            return Ok(listings.remove(0));
        }
        let mut linker = self.llvm.tool("llvm-link")?;
        for (at, listing) in listings.iter().enumerate() {
            let path = folder.join(format!("{at}.ll"));
            fs::write(&path, listing.to_string())?;
            linker.arg(path);
        }
        let text = run_text(linker.args(["-S", "--suppress-warnings"]), &[])
            .context("the sources do not link together")?;
        Ok(Listing::parse(&text))
    }
}
