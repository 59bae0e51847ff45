//! The check, in `clcgen test`, that some code of a builtin keeps its limit and its properties.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::inputs;
use super::judge::Rules;
use super::properties::{self, Extent, Runnable};
use super::search::{Results, Search};
use super::subject::{Columns, Subject};
use crate::check::guide::Guide;
use crate::device::Module;
use crate::harness::probe::Probe;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Limit {
    pub subject: Subject,
    /// How many calls a row of the probe makes at once.
    pub lanes: usize,
    /// Of the builtins that it agrees with.
    pub partners: Vec<Probe>,
    pub guide: Option<Guide>,
    pub flushes: bool,
}

struct Probed<'a> {
    limit: &'a Limit,
    probe: &'a Probe,
    modules: &'a [Module],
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
                .zip(&self.subject.is_argument)
                .filter(|(_, is_argument)| **is_argument);
            inputs
                .iter_mut()
                .zip(arguments)
                .for_each(|(column, (&bits, _))| column.push(bits));
        }
        let code = Probed {
            limit: self,
            probe,
            modules,
        };
        let search = Search::new(&self.subject, Rules::Strict, self.subject.limit);
        let count = search.consider(&inputs, &[Results::of(&code, &inputs)?]);
        search.worst().check_limit(&self.subject)?;
        Ok(count + properties::check(&self.subject, &[&code], Rules::Strict, Extent::QUICK)?)
    }
}

/// A column for each word of a call. Each field of a row has `lanes` calls' words, and the last row is filled up.
fn call(probe: &Probe, modules: &[Module], lanes: usize, words: &[&[u64]]) -> Result<Columns> {
    let calls = words[0].len();
    let mut rows = Vec::new();
    for first in (0..calls).step_by(lanes) {
        for column in words {
            rows.extend((first..first + lanes).map(|at| column[at % calls]));
        }
    }
    let found = probe.call(&modules[probe.module], [1; 3], &rows)?;
    let width = probe.outputs.words() / lanes;
    let column = |at| {
        let fields = found.chunks(lanes).skip(at).step_by(width);
        fields.flatten().copied().take(calls).collect()
    };
    Ok((0..width).map(column).collect())
}

impl Runnable for Probed<'_> {
    fn label(&self) -> &str {
        "this profile"
    }

    fn flushes(&self) -> bool {
        self.limit.flushes
    }

    fn run(&self, inputs: &Columns) -> Result<Columns> {
        let pointed_at = Subject::pointed_at(inputs);
        let words = self.limit.subject.words(inputs, &pointed_at);
        call(self.probe, self.modules, self.limit.lanes, &words)
    }

    fn run_partner(&self, partner: usize, inputs: &Columns) -> Result<Columns> {
        let words: Vec<_> = inputs.iter().map(Vec::as_slice).collect();
        call(&self.limit.partners[partner], self.modules, 1, &words)
    }
}
