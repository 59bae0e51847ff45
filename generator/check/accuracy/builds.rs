//! Compiles a builtin in each way that can change its results, as a user's kernel would be, and loads the PTX.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, LazyLock};
use std::{fmt, fs};

use anyhow::{Context, Result};
use indexmap::IndexMap;
use rayon::prelude::*;
use regex::{Captures, Regex};

use super::format::Kind;
use super::subject::{Columns, Subject};
use crate::base::profile::Profile;
use crate::base::text::joined;
use crate::base::types::{Space, Type};
use crate::device::{Argument, Device, Module, Range};
use crate::expand::{InstanceId, Modes, Surface};
use crate::lower::Program;
use crate::passes::Library;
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
    /// Whether to do the worst that a promise of finite values allows: see [`with_nan_mistaken`].
    mistakes_nan: bool,
}

impl Way {
    fn new(profile: &Profile, flags: &[&'static str]) -> Self {
        Self {
            profile: profile.clone(),
            flags: flags.into(),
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
        let fused = |way: Self| {
            [
                way.clone(),
                Self {
                    flags: [&way.flags[..], &[FUSE]].concat(),
                    ..way
                },
            ]
        };
        profiles
            .iter()
            .map(|profile| Self::new(profile, &[]))
            .chain(flushing)
            .chain(half_flushing)
            .flat_map(fused)
            .collect()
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
        [Self::new(&profiles[0], &[RELAX])]
            .into_iter()
            .chain(mistaken)
            .collect()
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
    pub label: String,
    pub flushes: bool,
    /// Whether it is the default library in a kernel that keeps subnormals.
    pub is_tuned: bool,
    module: Arc<Module>,
    kernel: String,
    /// The bytes of each argument, and of each result.
    argument_sizes: Vec<usize>,
    result_sizes: Vec<usize>,
}

fn kernel_name(id: InstanceId) -> String {
    format!("sweep{id}")
}

/// One work-item makes all the calls. What a pointer points at starts as a value that no result is likely to be.
fn kernel(library: &Library<'_>, id: InstanceId) -> String {
    let instance = &library.catalog().instances[id];
    let callee = library.entry_signature(instance.overloads[0]);
    let mut buffers = vec!["uint count".to_owned()];
    buffers.extend(
        instance
            .arguments()
            .enumerate()
            .map(|(at, param)| format!("global {} *in{at}", param.ty.c_name())),
    );
    buffers.extend(
        instance
            .results()
            .enumerate()
            .map(|(at, ty)| format!("global {} *out{at}", ty.c_name())),
    );
    let mut inputs = 0..;
    let mut outputs = 0..;
    let returned = match instance.result {
        Type::Void => String::new(),
        _ => format!("out{}[i] = ", outputs.next().unwrap_or(0)),
    };
    let [mut variables, mut before, mut after] = [const { String::new() }; 3];
    let mut arguments = Vec::new();
    for param in &instance.params {
        let Some(pointer) = param.ty.as_pointer() else {
            arguments.extend(inputs.next().map(|at| format!("in{at}[i]")));
            continue;
        };
        let at = outputs.next().unwrap_or(0);
        let place = if pointer.space == Space::Global {
            format!("out{at}[i]")
        } else {
            format!("stored{at}")
        };
        if pointer.space != Space::Global {
            variables += &format!("{} {} {place}; ", pointer.space.name(), pointer.to.c_name());
        }
        before += &format!("{place} = 123; ");
        after += &format!("out{at}[i] = {place}; ");
        arguments.push(format!("&{place}"));
    }
    format!(
        "{} callee{id}({}) __asm__(\"{}\");
         kernel void {}({}) {{ {variables}
         #pragma unroll 1
         for (uint i = 0; i < count; i++) {{ {before}{returned}callee{id}({}); {after}}} }}\n",
        instance.result.c_name(),
        joined(instance.params.iter().map(|param| param.ty.c_name())),
        callee.symbol,
        kernel_name(id),
        joined(buffers),
        joined(arguments),
    )
}

/// The instructions of each function, without what differs between two builds that compute alike.
fn bodies(ptx: &str) -> HashMap<&str, String> {
    static FUNCTION: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?ms)^[^\n]*\.(?:entry|func)\s+(?:\([^)]*\)\s*)?(\w+)\([^;{]*^\{(.*?)^\}")
            .expect("it is valid")
    });
    static INCIDENTAL: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"//.*|BB\d+_|depot\d+|\.rn\b").expect("it is valid"));
    let functions = FUNCTION.captures_iter(ptx).map(|found| found.extract().1);
    functions
        .map(|[name, body]| (name, INCIDENTAL.replace_all(body, "").into_owned()))
        .collect()
}

/// A function's instructions, and those of all that it calls.
fn code(bodies: &HashMap<&str, String>, name: &str) -> String {
    static CALL: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"call(?:\.uni)?\s+(?:\(\w+\),\s*)?(\w+)").expect("it is valid")
    });
    let own = bodies.get(name).map_or("", String::as_str);
    CALL.captures_iter(own)
        .fold(own.to_owned(), |all, call| all + &code(bodies, &call[1]))
}

/// Where builds are made and run.
pub struct Workshop<'a> {
    pub program: &'a Program,
    pub surface: &'static dyn Surface,
    pub llvm: &'a Llvm,
    pub device: &'a Device,
}

impl Workshop<'_> {
    /// For each subject, a build for each way that gives it different code. They share modules, which load quicker.
    pub fn builds(
        &self,
        ways: &[Way],
        subjects: &IndexMap<InstanceId, Subject>,
    ) -> Result<HashMap<InstanceId, Vec<Build>>> {
        let folder = tempfile::tempdir()?;
        let mut profiles: Vec<_> = ways.iter().map(|way| &way.profile).collect();
        profiles.dedup();
        let build = |(at, profile): (usize, &&Profile)| {
            let library = Library::new(self.program, profile)?
                .on_surface(self.surface)
                .with_roots(subjects.keys().copied());
            let path = folder.path().join(format!("{at}.bc"));
            fs::write(&path, self.llvm.bitcode(&library)?)?;
            Ok((library, path))
        };
        let first_uses = profiles
            .iter()
            .enumerate()
            .filter(|(at, profile)| !profiles[..*at].contains(profile));
        let libraries = first_uses
            .collect::<Vec<_>>()
            .into_par_iter()
            .map(build)
            .collect::<Result<Vec<_>>>()?;
        let ptx = |way: &Way, keep: &dyn Fn(InstanceId) -> bool| -> Result<String> {
            let (library, path) = libraries
                .iter()
                .find(|(library, _)| library.profile == way.profile)
                .context("no library")?;
            let source: String = library
                .roots()
                .filter(|&id| keep(id))
                .map(|id| kernel(library, id))
                .collect();
            let mut clang = self.llvm.clang(&way.profile, "CL3.0", [path.as_path()])?;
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
        };

        let texts: Vec<_> = ways
            .par_iter()
            .map(|way| ptx(way, &|_| true))
            .collect::<Result<_>>()?;
        let mut seen = HashSet::new();
        let mut with_new_code = |ptx: &String| -> Vec<InstanceId> {
            let bodies = bodies(ptx);
            let present = subjects
                .keys()
                .copied()
                .filter(|&id| bodies.contains_key(kernel_name(id).as_str()));
            present
                .filter(|&id| seen.insert(code(&bodies, &kernel_name(id))))
                .collect()
        };
        let members: Vec<_> = texts.iter().map(&mut with_new_code).collect();
        let needed: Vec<_> = ways
            .iter()
            .zip(members)
            .filter(|(_, members)| !members.is_empty())
            .collect();
        let load = |(way, members): &(&Way, Vec<_>)| {
            Ok(Arc::new(
                self.device.load(&ptx(way, &|id| members.contains(&id))?)?,
            ))
        };
        let modules: Vec<_> = needed.par_iter().map(load).collect::<Result<_>>()?;

        let mut builds: HashMap<_, Vec<_>> = HashMap::new();
        for ((way, members), module) in needed.into_iter().zip(modules) {
            let flushes = way.profile.ftz || way.flags.contains(&FLUSH);
            for id in members {
                let sizes =
                    |kinds: &[Kind]| kinds.iter().map(|kind| kind.scalar().bytes()).collect();
                builds.entry(id).or_default().push(Build {
                    label: way.to_string(),
                    flushes,
                    is_tuned: !flushes && !way.profile.portable,
                    module: module.clone(),
                    kernel: kernel_name(id),
                    argument_sizes: sizes(&subjects[&id].arguments),
                    result_sizes: sizes(&subjects[&id].results),
                });
            }
        }
        Ok(builds)
    }
}

impl Build {
    fn launch(&self, calls: usize, inputs: &[Vec<u8>]) -> Result<Columns> {
        let mut outputs: Vec<_> = self
            .result_sizes
            .iter()
            .map(|size| vec![0xA5; size * calls])
            .collect();
        let count = (calls as u32).to_le_bytes();
        let mut arguments = vec![Argument::Value(&count)];
        arguments.extend(inputs.iter().map(|bytes| Argument::Input(bytes)));
        arguments.extend(outputs.iter_mut().map(|bytes| Argument::Buffer(bytes)));
        self.module
            .launch(&self.kernel, Range::plain([1; 3], [1; 3]), &mut arguments)
            .with_context(|| self.label.clone())?;
        Ok(outputs
            .iter()
            .zip(&self.result_sizes)
            .map(|(bytes, &size)| words(bytes, size))
            .collect())
    }

    pub fn run(&self, inputs: &Columns) -> Result<Columns> {
        let pack = |(column, &size): (&Vec<u64>, &usize)| {
            column
                .iter()
                .flat_map(|word| word.to_le_bytes().into_iter().take(size))
                .collect()
        };
        self.launch(
            inputs[0].len(),
            &inputs
                .iter()
                .zip(&self.argument_sizes)
                .map(pack)
                .collect::<Vec<_>>(),
        )
    }

    /// The same, more quickly, for a function of one 32-bit argument.
    pub fn run_words(&self, inputs: &[u32]) -> Result<Columns> {
        let bytes: Vec<_> = inputs.iter().map(|word| word.to_le_bytes()).collect();
        self.launch(inputs.len(), &[bytes.into_flattened()])
    }
}

fn words(bytes: &[u8], size: usize) -> Vec<u64> {
    match size {
        4 => bytes
            .as_chunks()
            .0
            .iter()
            .map(|&word| u32::from_le_bytes(word).into())
            .collect(),
        8 => bytes
            .as_chunks()
            .0
            .iter()
            .map(|&word| u64::from_le_bytes(word))
            .collect(),
        _ => bytes
            .chunks(size)
            .map(|word| {
                word.iter()
                    .rfold(0, |word, &byte| word << 8 | u64::from(byte))
            })
            .collect(),
    }
}
