//! Measures builtins, ours and another library's, in the same kernels. `docs/performance.md` has the method.

mod case;
mod compile;
mod count;
pub mod kernel;
mod peer;
mod report;
pub mod sass;
mod timing;

use anyhow::{Context, Result, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use rayon::prelude::*;

pub use case::{Case, cases};
pub use compile::Tools;
pub use peer::Contender;
pub use report::{Measurement, Report, Row, geometric_mean};
pub use timing::Timing;

use crate::device::bundle::{Bundle, Part, Task};
use crate::device::workers::Workers;
use crate::passes::Library;
use compile::Compiled;
use kernel::Callee;

/// Kernels to a module. Starting the tools costs as much as fifty kernels do.
const BATCH: usize = 256;

/// The counts, and the kernels that a GPU can time.
pub type Prepared = Bundle<Report, Timing>;

pub struct Bench<'a> {
    pub tools: &'a Tools,
    /// Whether to keep each kernel's machine code.
    pub keep_sass: bool,
}

impl Bench<'_> {
    /// Counts the cases in the library, and in each peer that has them.
    pub fn run(&self, library: &Library<'_>, cases: &[Case], peers: Vec<Contender>) -> Result<Prepared> {
        ensure!(!cases.is_empty(), "none of these builtins can be measured");
        let needed = library.with_roots(cases.iter().map(|case| case.instance));
        let folder = tempfile::tempdir()?;
        let mut contenders = vec![Contender::own(&self.tools.llvm, &needed, folder.path())?];
        contenders.extend(peers);

        let calls = |contender: &Contender| -> Vec<(usize, Callee)> {
            cases.iter().enumerate().filter_map(|(at, case)| Some((at, contender.callee(case)?))).collect()
        };
        let calls: Vec<_> = contenders.iter().map(calls).collect();
        let batches: Vec<_> = calls
            .iter()
            .enumerate()
            .flat_map(|(who, calls)| calls.chunks(BATCH).map(move |batch| (who, batch)))
            .collect();
        let progress = ProgressBar::new(calls.iter().map(|calls| calls.len() as u64).sum());
        progress.set_style(ProgressStyle::with_template("measuring {wide_bar} {pos}/{len}")?);

        let mut rows: Vec<_> = cases.iter().map(|case| Row::new(case, contenders.len())).collect();
        let count = |&(who, batch): &(usize, &[(usize, Callee)])| {
            let modules = self.tools.compile(&library.profile, &contenders[who].files, cases, batch)?;
            let counted: Vec<_> = modules.into_iter().map(|module| (who, self.count(cases, module))).collect();
            progress.inc(batch.len() as u64);
            Ok(counted)
        };
        let counted: Result<Vec<_>> = batches.par_iter().map(count).collect();
        progress.finish_and_clear();

        let mut parts = Vec::new();
        for (who, (ptx, results)) in counted?.into_iter().flatten() {
            let mut tasks = Vec::new();
            for (at, result) in results {
                let about = || format!("cannot measure {} in {}", cases[at].signature, contenders[who].name);
                match result.with_context(about) {
                    Ok(measurement) => {
                        rows[at].results[who] = Some(measurement);
                        tasks.extend(
                            cases[at].can_be_timed().then(|| Timing::new(at, &cases[at], who, &contenders[who].name)),
                        );
                    }
                    Err(error) if who == 0 => return Err(error),
                    Err(error) => rows[at].notes.push(format!("{error:#}")),
                }
            }
            parts.extend(ptx.map(|ptx| Part { ptx: vec![ptx], tasks }));
        }
        let names = contenders.into_iter().map(|contender| contender.name).collect();
        Ok(Bundle { about: Report::new(library.profile.sm, self.tools.describe()?, None, names, rows), parts })
    }

    /// Gives the module's PTX, and each of its cases' counts.
    fn count(&self, cases: &[Case], module: Compiled) -> (Option<String>, Vec<(usize, Result<Measurement>)>) {
        match module {
            Compiled::Failed(at, error) => (None, vec![(at, Err(error))]),
            Compiled::Module { members, ptx, listing } => {
                let count = |at| (at, count::count(&listing, &kernel::name(at), &cases[at], self.keep_sass));
                (Some(ptx), members.into_iter().map(count).collect())
            }
        }
    }
}

/// The report with timings in it, and whether each of our own cases got one. One that fails becomes a note.
pub fn time(prepared: Prepared, gpu: &str, workers: &Workers) -> Result<(Report, bool)> {
    let progress = ProgressBar::new(prepared.task_count() as u64);
    progress.set_style(ProgressStyle::with_template("timing {wide_bar} {pos}/{len}")?);
    let outcomes = workers.run(&prepared.parts, &progress);
    progress.finish_and_clear();
    let Report { sm, tools, libraries, mut rows, .. } = prepared.about;
    let mut is_complete = true;
    for (timing, outcome) in prepared.parts.iter().flat_map(|part| &part.tasks).zip(outcomes?) {
        let row = rows.get_mut(timing.row).context("the timings are not of this report")?;
        match outcome {
            Ok(rate) => row
                .results
                .get_mut(timing.library)
                .into_iter()
                .flatten()
                .for_each(|each| each.calls_per_second = Some(rate)),
            Err(error) => {
                row.notes.push(format!("cannot measure {}: {error}", timing.title()));
                is_complete &= timing.library > 0;
            }
        }
    }
    Ok((Report::new(sm, tools, Some(gpu.into()), libraries, rows), is_complete))
}
