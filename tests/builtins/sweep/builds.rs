//! Compiles a builtin in each way that can change its results, and runs the PTX on the simulated device.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, LazyLock};

use anyhow::Result;
use clcgen::base::text::joined;
use clcgen::base::types::Type;
use clcgen::device::{Argument, Module, Range};
use rayon::prelude::*;
use regex::Regex;

use crate::compiler::{Compiler, FLUSH, PROGRAM, portable, tuned};
use crate::inputs::Columns;
use crate::subject::Subject;

const FUSE: &str = "-ffp-contract=fast";

/// The builds whose worst error is recorded. Those that flush come last.
pub fn strict() -> Vec<Compiler> {
    let mut ftz = tuned(90);
    ftz.ftz = true;
    let usual = [tuned(90), tuned(50), portable(), ftz].map(Compiler::new);
    let all = usual
        .into_iter()
        .chain([Compiler::new(tuned(90)).with(FLUSH)]);
    all.flat_map(|compiler| [compiler.clone(), compiler.with(FUSE)])
        .collect()
}

/// The builds that need only keep the limit, and only for finite values. Older LLVMs apply these flags to the library.
pub fn relaxed() -> Vec<Compiler> {
    let flagged = [
        (14, 80, "-cl-fast-relaxed-math"),
        (19, 90, "-ffast-math"),
        (22, 90, "-ffast-math"),
    ];
    let flagged = flagged.map(|(llvm, sm, flag)| Compiler::new(tuned(sm)).on_llvm(llvm).with(flag));
    let mistaken = [50, 90].map(|sm| Compiler {
        mistakes_nan: true,
        ..Compiler::new(tuned(sm))
    });
    flagged.into_iter().chain(mistaken).collect()
}

pub struct Build {
    pub label: String,
    pub flushes: bool,
    /// Whether it is the default library in a kernel that keeps subnormals.
    pub tuned: bool,
    module: Arc<Module>,
    kernel: String,
    /// The bytes of each argument, and of each result.
    argument_sizes: Vec<usize>,
    result_sizes: Vec<usize>,
}

/// The types of the arguments, and of the results.
fn types(subject: &Subject) -> (Vec<&'static Type>, Vec<&'static Type>) {
    let instance = &PROGRAM.catalog.instances[subject.instance];
    let params = || instance.params.iter().map(|param| &param.ty);
    let stored = params()
        .filter_map(Type::as_pointer)
        .map(|pointer| &pointer.to);
    (
        params().filter(|ty| ty.as_pointer().is_none()).collect(),
        [&instance.result].into_iter().chain(stored).collect(),
    )
}

fn kernel_name(subject: &Subject) -> String {
    format!("sweep{}", subject.instance)
}

/// One work-item makes all the calls. What a pointer points at starts as a value that no result is likely to be.
fn kernel(subject: &Subject) -> String {
    let (arguments, results) = types(subject);
    let buffers = |name: &str, types: &[&Type]| {
        joined(
            types
                .iter()
                .enumerate()
                .map(|(at, ty)| format!("global {} *{name}{at}", ty.c_name())),
        )
    };
    let passed = joined((0..arguments.len()).map(|at| format!("in{at}[i]")));
    let name = &subject.reference.name;
    let body = match results.get(1) {
        Some(ty) => format!(
            "{} stored = 1234; out0[i] = {name}({passed}, &stored); out1[i] = stored;",
            ty.c_name()
        ),
        None => format!("out0[i] = {name}({passed});"),
    };
    format!(
        "kernel void {}(uint count, {}, {}) {{\n#pragma unroll 1\nfor (uint i = 0; i < count; i++) {{ {body} }} }}\n",
        kernel_name(subject),
        buffers("in", &arguments),
        buffers("out", &results)
    )
}

/// The instructions of each function, without what differs between two builds that compute alike.
fn bodies(ptx: &str) -> HashMap<&str, String> {
    static FUNCTION: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?ms)^[^\n]*\.(?:entry|func)\s+(?:\([^)]*\)\s*)?(\w+)\([^;{]*^\{(.*?)^\}")
            .unwrap()
    });
    static INCIDENTAL: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"//.*|BB\d+_|depot\d+|\.rn\b").unwrap());
    let functions = FUNCTION.captures_iter(ptx).map(|found| found.extract().1);
    functions
        .map(|[name, body]| (name, INCIDENTAL.replace_all(body, "").into_owned()))
        .collect()
}

/// A function's instructions, and those of all that it calls.
fn code(bodies: &HashMap<&str, String>, name: &str) -> String {
    static CALL: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"call(?:\.uni)?\s+(?:\(\w+\),\s*)?(\w+)").unwrap());
    CALL.captures_iter(&bodies[name])
        .fold(bodies[name].clone(), |all, call| {
            all + &code(bodies, &call[1])
        })
}

/// For each subject, a build for each compiler that gives it different code. They share modules, which load quicker.
pub fn all(compilers: &[Compiler], subjects: &[&Subject]) -> Result<Vec<Vec<Build>>> {
    let source = |members: &[usize]| {
        members
            .iter()
            .map(|&at| kernel(subjects[at]))
            .collect::<String>()
    };
    let everyone: Vec<usize> = (0..subjects.len()).collect();
    let texts: Vec<_> = compilers
        .par_iter()
        .map(|compiler| compiler.ptx(&source(&everyone)))
        .collect::<Result<_>>()?;
    let mut seen = HashSet::new();
    let mut with_new_code = |ptx: &String| {
        let bodies = bodies(ptx);
        everyone
            .iter()
            .copied()
            .filter(|&at| seen.insert(code(&bodies, &kernel_name(subjects[at]))))
            .collect()
    };
    let members: Vec<Vec<usize>> = texts.iter().map(&mut with_new_code).collect();
    let load = |(compiler, members): (&Compiler, &Vec<usize>)| {
        compiler.load(&source(members)).map(Arc::new)
    };
    let modules: Vec<_> = compilers
        .par_iter()
        .zip(&members)
        .map(load)
        .collect::<Result<_>>()?;

    let mut builds: Vec<Vec<Build>> = subjects.iter().map(|_| Vec::new()).collect();
    for ((compiler, members), module) in compilers.iter().zip(members).zip(modules) {
        let flushes = compiler.profile.ftz || compiler.flags.contains(&FLUSH);
        for at in members {
            let (arguments, results) = types(subjects[at]);
            builds[at].push(Build {
                label: compiler.to_string(),
                flushes,
                tuned: !flushes && !compiler.profile.portable,
                module: module.clone(),
                kernel: kernel_name(subjects[at]),
                argument_sizes: arguments.into_iter().map(Type::size).collect(),
                result_sizes: results.into_iter().map(Type::size).collect(),
            });
        }
    }
    Ok(builds)
}

impl Build {
    fn launch(&self, calls: usize, inputs: &[Vec<u8>]) -> Vec<Vec<u8>> {
        let mut outputs: Vec<_> = self
            .result_sizes
            .iter()
            .map(|size| vec![0xA5; size * calls])
            .collect();
        let count = (calls as u32).to_le_bytes();
        let mut arguments = vec![Argument::Value(&count)];
        arguments.extend(inputs.iter().map(|bytes| Argument::Input(bytes)));
        arguments.extend(outputs.iter_mut().map(|bytes| Argument::Buffer(bytes)));
        let outcome =
            self.module
                .launch(&self.kernel, Range::plain([1; 3], [1; 3]), &mut arguments);
        outcome.unwrap_or_else(|error| panic!("{}: {error:#}", self.label));
        outputs
    }

    pub fn run(&self, inputs: &Columns) -> Columns {
        let pack = |(column, &size): (&Vec<u64>, &usize)| {
            column
                .iter()
                .flat_map(|word| word.to_le_bytes().into_iter().take(size))
                .collect()
        };
        let outputs = self.launch(
            inputs[0].len(),
            &inputs
                .iter()
                .zip(&self.argument_sizes)
                .map(pack)
                .collect::<Vec<_>>(),
        );
        let word = |bytes: &[u8]| {
            bytes
                .iter()
                .rfold(0, |word, &byte| word << 8 | u64::from(byte))
        };
        outputs
            .iter()
            .zip(&self.result_sizes)
            .map(|(bytes, &size)| bytes.chunks(size).map(word).collect())
            .collect()
    }

    /// The same, more quickly, for a function whose argument and results are all 32-bit.
    pub fn run_words(&self, inputs: &[u32]) -> Vec<Vec<u32>> {
        let bytes = inputs
            .iter()
            .map(|word| word.to_le_bytes())
            .collect::<Vec<_>>()
            .into_flattened();
        let words = |bytes: &Vec<u8>| {
            bytes
                .as_chunks()
                .0
                .iter()
                .map(|&word| u32::from_le_bytes(word))
                .collect()
        };
        self.launch(inputs.len(), &[bytes])
            .iter()
            .map(words)
            .collect()
    }
}
