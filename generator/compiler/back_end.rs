//! Optimises a linked module, writes it out, and refuses a result that is not whole.

use std::collections::BTreeSet;

use anyhow::{Result, bail};

use super::front_end::show_messages;
use super::listing::{globals, pattern};
use super::{Compiler, Listing};
use crate::base::profile::Launch;
use crate::tools::process::attempt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Ptx,
    Bitcode,
    /// The same as text.
    Ir,
}

/// The one function that the driver provides.
const FROM_THE_DRIVER: &str = "vprintf";

/// Before this LLVM, vectorising a kernel's scalar code leads into several faults of the back end.
const VECTORISES_SOUNDLY: u32 = 22;

/// What the back end says when it meets a known fault, and the way round.
const KNOWN_FAULTS: [[&str; 2]; 4] = [
    [
        "v2i16 = setcc",
        "compare vectors of halves with isless and its kin, or use --llvm 22",
    ],
    [
        "Cannot cast between two non-generic",
        "convert a generic pointer with to_global or to_local, and not with a cast",
    ],
    [
        "dynamic_stackalloc",
        "give each private array a constant size",
    ],
    ["= bitcast", "reinterpret the vector as an integer first"],
];

impl Compiler<'_> {
    pub fn generate(&self, listing: &Listing, form: Form) -> Result<Vec<u8>> {
        if form == Form::Ptx && self.profile.launch == Launch::Pocl {
            bail!(
                "PoCL cannot load PTX, since it compiles kernels itself; give it a library from `clcgen build`"
            );
        }
        let mut clang = self.llvm.clang_for(self.profile)?;
        clang.args([
            "-x",
            "ir",
            "-",
            "-o",
            "-",
            "-fno-crash-diagnostics",
            self.flags.level(),
        ]);
        clang.args(match form {
            Form::Ptx => &["-S"][..],
            Form::Bitcode => &["-c", "-emit-llvm"],
            Form::Ir => &["-S", "-emit-llvm"],
        });
        clang.args((self.llvm.version < VECTORISES_SOUNDLY).then_some("-fno-slp-vectorize"));
        clang
            .args(self.flags.debug_arguments())
            .args(&self.flags.back);
        clang.args(["-Wno-unused-command-line-argument", "-Wno-override-module"]);
        let done = attempt(&mut clang, listing.to_string().as_bytes())?;
        let said = String::from_utf8_lossy(&done.stderr);
        if !done.status.success() {
            bail!("{}", self.explain(&said));
        }
        show_messages(&said);
        if form != Form::Ptx {
            return Ok(done.stdout);
        }
        let [made, wanted] = [
            self.profile.clang_architecture(),
            self.profile.architecture(),
        ]
        .map(|sm| format!(".target {sm}"));
        Ok(String::from_utf8_lossy(&done.stdout)
            .replacen(&made, &wanted, 1)
            .into_bytes())
    }

    fn explain(&self, said: &str) -> String {
        let error = said
            .lines()
            .find_map(|line| Some(line.split_once("error: ")?.1));
        let error = error
            .filter(|error| !error.contains("command failed"))
            .unwrap_or("it crashed");
        let cause =
            pattern(r"^error in backend: |(0x[0-9a-f]{6,}|t\d+)[:,]? ?").replace_all(error, "");
        let within = pattern(r"In function: (\S+)|on function '@([^']+)'");
        let place = within
            .captures(said)
            .map(|found| format!(" in {}", found.extract::<1>().1[0]))
            .unwrap_or_default();
        let known = KNOWN_FAULTS.iter().find(|[sign, _]| cause.contains(sign));
        let remedy = known.map_or(
            "try another LLVM with --llvm, or another -O",
            |[_, remedy]| remedy,
        );
        let target = self.profile.architecture();
        format!(
            "LLVM {} cannot make code for {target}{place}: {:.200}\n  {remedy}",
            self.llvm.version,
            cause.trim_end()
        )
    }

    /// The functions and variables that a result still lacks. `listing` is what it was made from.
    pub fn undefined(
        &self,
        listing: &Listing,
        form: Form,
        result: &[u8],
    ) -> Result<BTreeSet<String>> {
        let mut names: BTreeSet<String> = match form {
            Form::Ptx => undefined_in_ptx(&String::from_utf8_lossy(result)),
            Form::Bitcode | Form::Ir => self.llvm.undefined(result)?.into_iter().collect(),
        };
        names.remove(FROM_THE_DRIVER);
        // Shared memory of no stated size is the launch's.
        let is_imported = |line: &&String| {
            line.contains(" = external ") && !line.contains(" addrspace(3) global [0 x ")
        };
        let variables = listing
            .lines
            .iter()
            .filter(|line| line.starts_with('@') && form == Form::Ptx)
            .filter(is_imported);
        let text = String::from_utf8_lossy(result);
        let is_used = |name: &&str| {
            text.split(|c: char| !c.is_alphanumeric() && c != '_')
                .filter(|word| word == name)
                .count()
                > 1
        };
        names.extend(
            variables
                .filter_map(|line| globals(line).next())
                .filter(is_used)
                .map(String::from),
        );
        Ok(names)
    }
}

/// The functions that PTX declares and does not define. One triple does not mark them `.extern`.
fn undefined_in_ptx(ptx: &str) -> BTreeSet<String> {
    let mut declared = BTreeSet::new();
    let mut defined = BTreeSet::new();
    for found in
        pattern(r"\.func\s+(?:\([^)]*\)\s*)?([\w$.]+)\s*\([^)]*\)[^;{]*([;{])").captures_iter(ptx)
    {
        let (_, [name, end]) = found.extract();
        if end == ";" {
            &mut declared
        } else {
            &mut defined
        }
        .insert(name.to_owned());
    }
    &declared - &defined
}
