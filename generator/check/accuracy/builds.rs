//! Compiles a builtin in each way that can change its results, as a user's kernel would be, and loads the PTX.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::Path;
use std::sync::{Arc, LazyLock};
use std::{fmt, fs};

use anyhow::{Context, Result, anyhow};
use indexmap::IndexMap;
use rayon::prelude::*;
use regex::{Captures, Regex};

use super::caller::{Caller, Style};
use super::properties::Runnable;
use super::subject::{Columns, Subject};
use crate::base::profile::Profile;
use crate::device::{Device, Estimates, Module};
use crate::expand::{InstanceId, Modes, Surface};
use crate::lower::Program;
use crate::passes::Library;
use crate::ptx;
use crate::tools::Llvm;
use crate::tools::process::run_text;

const FUSE: &str = "-ffp-contract=fast";
const KEEP: &str = "-Xclang -fdenormal-fp-math-f32=ieee";
const RELAX: &str = "-cl-fast-relaxed-math -ffast-math";

/// Gives each comparison that LLVM wrote the opposite result for a NaN. Where values are promised to be finite, LLVM may
/// do that to any of them, so code that makes a NaN from finite arguments must not let LLVM compare it.
pub fn with_nan_mistaken(ptx: &str) -> String {
    static PART: LazyLock<Regex> = LazyLock::new(|| {
        let comparison = r"setp\.(eq|ne|lt|le|gt|ge|num|nan)(u?)(\.f(?:16|32|64)\s+([^,]+),[^;]+;)";
        Regex::new(&format!(
            r"(?s)// begin inline asm.*?// end inline asm|{comparison}"
        ))
        .expect("it is valid")
    });
    let mistaken = |found: &Captures<'_>| match found.get(1).map(|name| name.as_str()) {
        None => found[0].to_owned(),
        Some("num") => format!("mov.pred {}, 1;", &found[4]),
        Some("nan") => format!("mov.pred {}, 0;", &found[4]),
        Some(name) => format!(
            "setp.{name}{}{}",
            if found[2].is_empty() { "u" } else { "" },
            &found[3]
        ),
    };
    PART.replace_all(ptx, mistaken).into_owned()
}

/// Makes a kernel flush subnormals, which `-cl-denorms-are-zero` does not do on this target.
pub const FLUSH: &str = "-Xclang -fdenormal-fp-math-f32=preserve-sign";

/// One way to compile a kernel.
#[derive(Clone)]
pub struct Way {
    profile: Profile,
    /// They follow `-O2`.
    flags: Vec<&'static str>,
    style: Style,
    /// Whether to do the worst that a promise of finite values allows: see [`with_nan_mistaken`].
    mistakes_nan: bool,
}

impl Way {
    fn new(profile: &Profile, flags: &[&'static str]) -> Self {
        Self {
            profile: profile.clone(),
            flags: flags.into(),
            style: Style::Loading,
            mistakes_nan: false,
        }
    }

    /// Those whose worst error is recorded, for libraries that do not flush and then for those that do.
    pub fn strict(profiles: &[Profile], surface: &dyn Surface) -> Vec<Self> {
        // Triton asks for the flushing code, in kernels that do not flush.
        let half_flushing = profiles
            .iter()
            .filter(|profile| profile.ftz && surface.modes() == Modes::Asked)
            .map(|profile| Self::new(profile, &[KEEP]));
        let flushing = profiles.first().map(|first| Self::new(first, &[FLUSH]));
        // Its arithmetic is pinned in one way for tuned code and in another for portable code, whatever the GPU.
        let is_first_of_kind = |at: &usize| {
            profiles[..*at]
                .iter()
                .all(|other| other.portable != profiles[*at].portable)
        };
        let contracting = (0..profiles.len()).filter(is_first_of_kind).map(|at| Self {
            style: Style::Computing,
            ..Self::new(&profiles[at], &[FUSE])
        });
        let mut ways: Vec<_> = profiles
            .iter()
            .map(|profile| Self::new(profile, &[]))
            .collect();
        ways.extend(contracting.chain(flushing).chain(half_flushing));
        ways.sort_by_key(Self::flushes);
        ways
    }

    fn flushes(&self) -> bool {
        self.profile.ftz || self.flags.contains(&FLUSH)
    }

    /// Those that need only keep the limit, and only for finite values.
    pub fn relaxed(profiles: &[Profile]) -> Vec<Self> {
        let tuned = profiles.iter().filter(|profile| {
            profile.portable == profiles[0].portable && profile.ftz == profiles[0].ftz
        });
        let mistaken = tuned.map(|profile| Self {
            mistakes_nan: true,
            ..Self::new(profile, &[])
        });
        let relaxed = Self::new(&profiles[0], &[RELAX]);
        let computing = Self {
            style: Style::Computing,
            ..relaxed.clone()
        };
        [relaxed, computing].into_iter().chain(mistaken).collect()
    }
}

impl fmt::Display for Way {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Profile {
            llvm,
            portable,
            ftz,
            ..
        } = self.profile;
        write!(out, "LLVM {llvm}, {}", self.profile.architecture())?;
        let options = [
            portable.then_some("--portable"),
            ftz.then_some("--ftz"),
            (self.style == Style::Computing).then_some("in a caller that computes"),
            self.mistakes_nan.then_some("with NaN mistaken"),
        ];
        options
            .iter()
            .flatten()
            .chain(&self.flags)
            .try_for_each(|flag| write!(out, " {flag}"))
    }
}

pub struct Build {
    label: String,
    flushes: bool,
    /// Whether it is the default library in a kernel that keeps subnormals.
    pub is_tuned: bool,
    estimates: Estimates,
    module: Arc<Module>,
    caller: Caller,
    partners: Vec<Caller>,
}

/// A function's instructions and those of all that it calls, without the numbers that tell a module's functions apart.
fn code(module: &ptx::Module<'_>, name: &str) -> Vec<String> {
    static FUNCTION_NUMBER: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"BB\d+_|depot\d+").expect("it is valid"));
    let mut code = Vec::new();
    for instruction in module
        .reached_from(name)
        .iter()
        .flat_map(|function| function.instructions())
    {
        let text = format!(
            "{} {:?} {:?}",
            instruction.name(),
            instruction.guard,
            instruction.operands
        );
        code.push(FUNCTION_NUMBER.replace_all(&text, "").into_owned());
        if !module.target.has_square_root() && text.starts_with("sqrt.approx") {
            code.push("is composed".into());
        }
    }
    code
}

/// Where builds are made and run.
pub struct Workshop<'a> {
    pub program: &'a Program,
    pub surface: &'static dyn Surface,
    pub llvm: &'a Llvm,
    pub device: &'a Device,
    pub estimates: &'a [Estimates],
}

impl Workshop<'_> {
    /// For each subject, a build for each way that gives it different code. They share modules, which load quicker.
    pub fn builds(
        &self,
        ways: &[Way],
        subjects: &IndexMap<InstanceId, Subject>,
    ) -> Result<HashMap<InstanceId, Vec<Build>>> {
        let folder = tempfile::tempdir()?;
        let with_partners =
            |&id: &InstanceId| [&[id], &self.program.functions[id].kept.partners[..]].concat();
        let build = |(at, way): (usize, &Way)| {
            let library = Library::new(self.program, &way.profile)?
                .on_surface(self.surface)
                .with_roots(subjects.keys().flat_map(with_partners));
            let path = folder.path().join(format!("{at}.bc"));
            fs::write(&path, self.llvm.bitcode(&library)?)?;
            Ok((library, path))
        };
        let is_first_use = |&(at, way): &(usize, &Way)| {
            ways[..at].iter().all(|other| other.profile != way.profile)
        };
        let libraries = ways
            .par_iter()
            .enumerate()
            .filter(is_first_use)
            .map(build)
            .collect::<Result<Vec<_>>>()?;
        let library = |way: &Way| {
            let found = libraries
                .iter()
                .find(|(library, _)| library.profile == way.profile);
            found.context("no library")
        };
        let compile = |way: &Way, members: &[InstanceId]| {
            let (library, path) = library(way)?;
            let called: BTreeSet<_> = members.iter().flat_map(with_partners).collect();
            let sources = called
                .iter()
                .map(|&id| Caller::new(library, id, way.style).source);
            self.ptx(way, path, &sources.collect::<String>())
        };

        // Each subject that a way's library has, with its code there.
        let coded = |way: &Way| -> Result<Vec<(InstanceId, Vec<String>)>> {
            let (library, _) = library(way)?;
            let is_there = |id: &InstanceId| {
                with_partners(id)
                    .iter()
                    .all(|&each| library.implementation(each).is_some())
            };
            let present: Vec<_> = subjects.keys().copied().filter(is_there).collect();
            let text = compile(way, &present)?;
            let module = ptx::parse(&text).map_err(|flaw| anyhow!(flaw.describe(&text)))?;
            let code = |id| {
                with_partners(&id)
                    .into_iter()
                    .flat_map(|each| code(&module, &Caller::name(each)))
                    .collect()
            };
            Ok(present.into_iter().map(|id| (id, code(id))).collect())
        };
        let mut codes: Vec<_> = ways.par_iter().map(coded).collect::<Result<_>>()?;
        let mut seen = HashSet::new();
        for members in &mut codes {
            members.retain(|member| seen.insert(member.clone()));
        }

        let load = |(way, members): (&Way, Vec<(InstanceId, Vec<String>)>)| {
            let (library, _) = library(way)?;
            let ids: Vec<_> = members.iter().map(|&(id, _)| id).collect();
            let module = Arc::new(self.device.load(&compile(way, &ids)?)?);
            let flushes = way.flushes();
            let caller = |&id: &InstanceId| Caller::new(library, id, way.style);
            let mut builds = Vec::new();
            for (id, code) in members {
                let is_estimate =
                    |line: &String| line.contains(".approx") || line.contains(".full");
                let varies = way.style == Style::Loading && code.iter().any(is_estimate);
                for &estimates in self
                    .estimates
                    .iter()
                    .take(if varies { usize::MAX } else { 1 })
                {
                    let build = Build {
                        label: format!("{way}{}", rounding_note(estimates)),
                        flushes,
                        is_tuned: !flushes && !way.profile.portable,
                        estimates,
                        module: module.clone(),
                        caller: caller(&id),
                        partners: self.program.functions[id]
                            .kept
                            .partners
                            .iter()
                            .map(caller)
                            .collect(),
                    };
                    builds.push((id, build));
                }
            }
            Ok(builds)
        };
        let needed = ways
            .par_iter()
            .zip(codes)
            .filter(|(_, members)| !members.is_empty());
        let mut builds: HashMap<_, Vec<_>> = HashMap::new();
        for (id, build) in needed
            .map(load)
            .collect::<Result<Vec<_>>>()?
            .into_iter()
            .flatten()
        {
            builds.entry(id).or_default().push(build);
        }
        Ok(builds)
    }

    fn ptx(&self, way: &Way, library: &Path, source: &str) -> Result<String> {
        let mut clang = self.llvm.clang(&way.profile, "CL3.0", [library])?;
        clang
            .args(["-O2", "-fno-crash-diagnostics"])
            .args(way.flags.iter().flat_map(|flag| flag.split(' ')));
        let source = format!("#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n{source}");
        let ptx = run_text(
            clang.args(["-S", "-fverbose-asm", "-o", "-", "-"]),
            source.as_bytes(),
        )
        .with_context(|| format!("cannot compile with {way}"))?;
        Ok(if way.mistakes_nan {
            with_nan_mistaken(&ptx)
        } else {
            ptx
        })
    }
}

fn rounding_note(estimates: Estimates) -> &'static str {
    match estimates {
        Estimates::Recorded => "",
        Estimates::Down => " --estimates down",
        Estimates::Up => " --estimates up",
    }
}

impl Build {
    pub fn is_computing(&self) -> bool {
        self.caller.style == Style::Computing
    }

    fn call(&self, caller: &Caller, inputs: &Columns) -> Result<Columns> {
        caller
            .call(&self.module, self.estimates, inputs)
            .with_context(|| format!("with {}", self.label))
    }
}

impl Runnable for Build {
    fn label(&self) -> &str {
        &self.label
    }

    fn flushes(&self) -> bool {
        self.flushes
    }

    fn run(&self, inputs: &Columns) -> Result<Columns> {
        self.call(&self.caller, inputs)
    }

    fn run_partner(&self, partner: usize, inputs: &Columns) -> Result<Columns> {
        self.call(&self.partners[partner], inputs)
    }
}
