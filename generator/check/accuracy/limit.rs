//! The check, in `clcgen test`, that an entry point keeps its limit.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::inputs;
use super::judge::Rules;
use super::search::{Results, Search};
use super::subject::{Columns, Subject};
use crate::check::guide::Guide;
use crate::check::probe::Probe;
use crate::device::Module;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Limit {
    pub subject: Subject,
    /// For each word of the probe's inputs, whether it is an argument, and not what a pointer points at.
    pub is_argument: Vec<bool>,
    pub guide: Option<Guide>,
    pub flushes: bool,
}

impl Limit {
    /// Gives how many calls were compared.
    pub fn run(&self, probe: &Probe, modules: &[Module]) -> Result<usize> {
        let mut inputs = inputs::edges(&self.subject);
        inputs
            .iter_mut()
            .zip(inputs::sample(&self.subject, 0))
            .for_each(|(column, more)| column.extend(more));
        for row in self
            .guide
            .as_ref()
            .map_or(Ok(Vec::new()), |guide| guide.rows(&probe.inputs, modules))?
        {
            let arguments = row
                .iter()
                .zip(&self.is_argument)
                .filter(|(_, is_argument)| **is_argument);
            inputs
                .iter_mut()
                .zip(arguments)
                .for_each(|(column, (&bits, _))| column.push(bits));
        }
        let mut rows = Vec::new();
        for at in 0..inputs[0].len() {
            let mut arguments = inputs.iter().map(|column| column[at]);
            rows.extend(self.is_argument.iter().map(|&is_argument| {
                is_argument
                    .then(|| arguments.next())
                    .flatten()
                    .unwrap_or(123)
            }));
        }
        let found = probe.call(&modules[probe.module], [1; 3], &rows)?;
        let width = self.subject.results.len();
        let outputs: Columns = (0..width)
            .map(|at| found.iter().skip(at).step_by(width).copied().collect())
            .collect();
        let search = Search::new(&self.subject, Rules::Strict, self.subject.limit);
        let count = search.consider(
            &inputs,
            &[Results {
                build: "this profile",
                flushes: self.flushes,
                outputs,
            }],
        );
        search.worst().check_limit(&self.subject).map(|()| count)
    }
}
