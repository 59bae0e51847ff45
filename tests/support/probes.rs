//! Calls entry points from the harness's kernels in OpenCL C.

use clcgen::device::Module;
use clcgen::expand::{Overload, OverloadId};
use clcgen::harness::caller::{Style, kernel};
use clcgen::harness::probe::Probe;
use clcgen::harness::sampling::Sampling;

use crate::support::compiler::{Compiler, PROGRAM};
use crate::support::library;

/// Entry points, compiled and loaded.
pub struct Functions {
    module: Module,
    probes: Vec<(OverloadId, Probe)>,
}

/// One entry point. A value is its bits in a word, and a row has a word for each lane.
pub struct Function<'a> {
    pub overload: &'static Overload,
    pub probe: &'a Probe,
    module: &'a Module,
}

impl Functions {
    /// Those of the builtins in `only` that `keep` accepts. Each pointer points at one value.
    pub fn load(compiler: &Compiler, only: &[&str], keep: impl Fn(&Overload) -> bool) -> Self {
        let library = library(&compiler.profile, only);
        assert!(library.left_out.is_empty(), "{:?}", library.notes());
        let ids: Vec<_> = library
            .overloads()
            .filter(|&id| keep(&PROGRAM.catalog.overloads[id]))
            .collect();
        assert!(!ids.is_empty(), "no overload of {only:?} was kept");
        let (probes, source): (Vec<_>, String) = ids
            .iter()
            .map(|&id| kernel(&library, id, Sampling::PLAIN, Style::Parallel))
            .unzip();
        Self {
            module: compiler.clone().calling(&ids).load(&source).unwrap(),
            probes: ids.into_iter().zip(probes).collect(),
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = Function<'_>> {
        self.probes.iter().map(|(id, probe)| Function {
            overload: &PROGRAM.catalog.overloads[*id],
            probe,
            module: &self.module,
        })
    }

    /// The one described as, say, `add_sat(char2, char2)`.
    pub fn get(&self, description: &str) -> Function<'_> {
        self.iter()
            .find(|function| function.overload.describe() == description)
            .unwrap_or_else(|| panic!("no {description}"))
    }
}

impl Function<'_> {
    /// Rows of arguments to rows of results.
    pub fn call(&self, rows: &[u64]) -> Vec<u64> {
        self.call_in_groups([1, 1, 1], rows)
    }

    /// The same, with a row for each work-item of some groups of this shape.
    pub fn call_in_groups(&self, shape: [u32; 3], rows: &[u64]) -> Vec<u64> {
        self.probe
            .call(self.module, shape, rows)
            .unwrap_or_else(|error| panic!("{}: {error:#}", self.overload.describe()))
    }
}
