//! The check that a function gives what a reference gives, lane by lane, on seeded arguments.

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use fastrand::Rng;
use serde::{Deserialize, Serialize};

use super::guide::Guide;
use crate::base::text::joined;
use crate::base::types::Scalar;
use crate::device::Module;
use crate::harness::probe::Probe;
use crate::harness::rows::Row;
use crate::harness::values::{Tolerance, flushed, matches, sampler, show};

/// A domain may be a small part of all the arguments, so this many calls are drawn for each one that is kept.
const DRAWS_PER_CALL: usize = 32;
/// How many of a call's words a message shows.
const SHOWN_WORDS: usize = 48;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Agreement {
    pub reference: Probe,
    /// What the reference is, for a message.
    pub role: String,
    /// Tells for which of the reference's arguments the result is specified.
    pub domain: Option<Probe>,
    /// How many calls of the reference one call stands for.
    pub lanes: usize,
    /// Whether a lane of the returned value is -1 where the reference gives 1. Stored values are not negated.
    pub mask: bool,
    pub tolerances: BTreeMap<Scalar, Tolerance>,
    /// Whether subnormal floats count as zero.
    pub flush: bool,
    pub group: [u32; 3],
    pub groups: usize,
    /// It gives further calls.
    pub guide: Option<Guide>,
}

/// One lane of one call, for which the result is specified.
pub struct Sample<'a> {
    pub lane: usize,
    /// The reference's row of arguments, and its row of results.
    pub arguments: &'a [u64],
    pub expected: &'a [u64],
    /// What was found in place of each of those results.
    pub found: &'a [u64],
}

/// Changes each drawn value into one that may be passed.
pub type Adjust<'a> = &'a dyn Fn(Scalar, u64) -> u64;

/// The arguments of the reference for one call: a row for each lane.
type Call = Vec<Vec<u64>>;

/// Where a word of a wide row comes from.
#[derive(Clone, Copy, PartialEq)]
struct Source {
    lane: usize,
    /// In that lane's row.
    word: usize,
}

/// A field that does not widen belongs to the first lane.
fn sources(wide: &Row, narrow: &Row) -> Vec<Source> {
    let mut sources = Vec::new();
    let mut first = 0;
    for (wide, narrow) in wide.fields.iter().zip(&narrow.fields) {
        sources.extend((0..wide.count).map(|at| {
            if wide.count == narrow.count {
                Source {
                    lane: 0,
                    word: first + at,
                }
            } else {
                Source {
                    lane: at,
                    word: first,
                }
            }
        }));
        first += narrow.count;
    }
    sources
}

/// A flushing instruction gives zero for a subnormal that another would round up to the least normal float.
fn is_flushed_before_rounding(scalar: Scalar, found: u64, expected: u64) -> bool {
    let least = u64::from(f32::MIN_POSITIVE.to_bits());
    scalar == Scalar::F32 && found & !(1 << 31) == 0 && expected == found | least
}

impl Agreement {
    /// Gives how many lanes were compared.
    pub fn run(&self, probe: &Probe, modules: &[Module]) -> Result<usize> {
        let seen = |scalar, bits| {
            if self.flush {
                flushed(scalar, bits)
            } else {
                bits
            }
        };
        let results: Vec<_> = self
            .reference
            .outputs
            .scalars()
            .map(|scalar| (scalar, self.tolerance(scalar)))
            .collect();
        self.each_sample(probe, modules, &seen, |sample| {
            for (at, &(scalar, tolerance)) in results.iter().enumerate() {
                let [found, expected] =
                    [sample.found[at], sample.expected[at]].map(|bits| seen(scalar, bits));
                let is_right = matches(scalar, found, expected, tolerance)
                    || self.flush && is_flushed_before_rounding(scalar, found, expected);
                if !is_right {
                    bail!("{}", self.describe(sample, at));
                }
            }
            Ok(())
        })
    }

    pub fn tolerance(&self, scalar: Scalar) -> Option<Tolerance> {
        self.tolerances.get(&scalar).copied()
    }

    /// The mismatch in one word of a sample's results.
    pub fn describe(&self, sample: &Sample<'_>, at: usize) -> String {
        let arguments = self
            .reference
            .inputs
            .scalars()
            .zip(sample.arguments)
            .map(|(scalar, &bits)| show(scalar, bits));
        let more = if sample.arguments.len() > SHOWN_WORDS {
            ", ..."
        } else {
            ""
        };
        let lane = if self.lanes > 1 {
            format!("in lane {}, ", sample.lane)
        } else {
            String::new()
        };
        let word = if sample.found.len() > 1 {
            format!(" in result {at}")
        } else {
            String::new()
        };
        let scalar = self
            .reference
            .outputs
            .scalars()
            .nth(at)
            .unwrap_or(Scalar::U64);
        let found = show(scalar, sample.found[at]);
        let expected = show(scalar, sample.expected[at]);
        let arguments = joined(arguments.take(SHOWN_WORDS));
        format!(
            "{lane}the arguments ({arguments}{more}) gave {found}{word}, expected {expected} from {}",
            self.role
        )
    }

    /// Runs both sides, and hands over each lane that is in the domain. Gives how many those were.
    pub fn each_sample(
        &self,
        probe: &Probe,
        modules: &[Module],
        adjust: Adjust<'_>,
        mut judge: impl FnMut(&Sample<'_>) -> Result<()>,
    ) -> Result<usize> {
        let arguments = sources(&probe.inputs, &self.reference.inputs);
        let mut calls = self.calls_in_domain(&arguments, modules, adjust)?;
        calls.extend(self.guided_calls(&arguments, modules, adjust)?);
        let wide = calls
            .iter()
            .flat_map(|call| {
                arguments
                    .iter()
                    .map(|&Source { lane, word }| call[lane][word])
            })
            .collect();
        let all_found = self.launch(probe, modules, calls.len(), wide)?;
        let results = sources(&probe.outputs, &self.reference.outputs);
        let first_scalar = probe.outputs.scalars().next().unwrap_or(Scalar::U64);
        let height = self.reference.outputs.words();

        let mut count = 0;
        for lane in 0..self.lanes {
            let all_expected = self.launch_lane(&self.reference, modules, &calls, lane)?;
            let specified = self.specified(modules, &calls, lane)?;
            for (at, call) in calls.iter().enumerate().filter(|&(at, _)| specified[at]) {
                let mut expected = all_expected[at * height..][..height].to_vec();
                if self.mask {
                    expected[0] = expected[0].wrapping_neg() & first_scalar.mask();
                }
                let mut found = expected.clone();
                let own = results
                    .iter()
                    .zip(&all_found[at * results.len()..])
                    .filter(|(source, _)| source.lane == lane);
                own.for_each(|(source, &bits)| found[source.word] = bits);
                judge(&Sample {
                    lane,
                    arguments: &call[lane],
                    expected: &expected,
                    found: &found,
                })?;
                count += 1;
            }
        }
        Ok(count)
    }

    fn items(&self) -> usize {
        self.group.iter().product::<u32>() as usize
    }

    fn launch(
        &self,
        probe: &Probe,
        modules: &[Module],
        calls: usize,
        rows: Vec<u64>,
    ) -> Result<Vec<u64>> {
        probe.call_in_grid(
            &modules[probe.module],
            calls / self.items(),
            self.group,
            &rows,
        )
    }

    /// Each lane has a launch of its own, so that a work-item has the same place as in the wide launch.
    fn launch_lane(
        &self,
        probe: &Probe,
        modules: &[Module],
        calls: &[Call],
        lane: usize,
    ) -> Result<Vec<u64>> {
        self.launch(
            probe,
            modules,
            calls.len(),
            calls.iter().flat_map(|call| &call[lane]).copied().collect(),
        )
    }

    /// Whether this lane of each call is in the domain.
    fn specified(&self, modules: &[Module], calls: &[Call], lane: usize) -> Result<Vec<bool>> {
        let Some(domain) = &self.domain else {
            return Ok(vec![true; calls.len()]);
        };
        let results = self.launch_lane(domain, modules, calls, lane)?;
        Ok(results
            .iter()
            .step_by(domain.outputs.words())
            .map(|&holds| holds != 0)
            .collect())
    }

    /// Prefers the groups that have a lane in the domain.
    fn calls_in_domain(
        &self,
        sources: &[Source],
        modules: &[Module],
        adjust: Adjust<'_>,
    ) -> Result<Vec<Call>> {
        if self.domain.is_none() {
            return Ok(self.draw(sources, self.groups, adjust));
        }
        let drawn = self.draw(sources, self.groups * DRAWS_PER_CALL, adjust);
        let mut is_inside = vec![false; drawn.len()];
        for lane in 0..self.lanes {
            is_inside
                .iter_mut()
                .zip(self.specified(modules, &drawn, lane)?)
                .for_each(|(any, holds)| *any |= holds);
        }
        let groups = drawn
            .chunks(self.items())
            .zip(is_inside.chunks(self.items()));
        Ok(groups
            .filter(|(_, inside)| inside.contains(&true))
            .take(self.groups)
            .flat_map(|(calls, _)| calls)
            .cloned()
            .collect())
    }

    fn guided_calls(
        &self,
        sources: &[Source],
        modules: &[Module],
        adjust: Adjust<'_>,
    ) -> Result<Vec<Call>> {
        let inputs = &self.reference.inputs;
        let rows = self
            .guide
            .as_ref()
            .map_or(Ok(Vec::new()), |guide| guide.rows(inputs, modules))?;
        let call = |rows: &[Vec<u64>]| -> Call {
            let word = |lane: usize, (word, scalar)| {
                adjust(
                    scalar,
                    rows[if sources.contains(&Source { lane, word }) {
                        lane % rows.len()
                    } else {
                        0
                    }][word],
                )
            };
            (0..self.lanes)
                .map(|lane| {
                    inputs
                        .scalars()
                        .enumerate()
                        .map(|each| word(lane, each))
                        .collect()
                })
                .collect()
        };
        Ok(rows.chunks(self.lanes).map(call).collect())
    }

    /// An argument that does not widen is the same in all the lanes of a call, and a tried one in all of a group.
    fn draw(&self, sources: &[Source], groups: usize, adjust: Adjust<'_>) -> Vec<Call> {
        let fields: Vec<_> = self.reference.inputs.owners().collect();
        let samplers: Vec<_> = fields.iter().map(|field| sampler(field.scalar)).collect();
        let widens: Vec<_> = (0..fields.len())
            .map(|word| self.lanes > 1 && sources.contains(&Source { lane: 1, word }))
            .collect();
        let mut random = Rng::with_seed(self.lanes as u64);
        let mut calls = Vec::new();
        for _ in 0..groups {
            let tried: Vec<_> = fields
                .iter()
                .map(|field| random.choice(&field.tried).copied())
                .collect();
            let mut value = |word: usize| {
                tried[word]
                    .unwrap_or_else(|| adjust(fields[word].scalar, samplers[word](&mut random)))
            };
            for _ in 0..self.items() {
                let mut call =
                    vec![(0..fields.len()).map(&mut value).collect::<Vec<_>>(); self.lanes];
                for row in &mut call[1..] {
                    (0..fields.len())
                        .filter(|&word| widens[word])
                        .for_each(|word| row[word] = value(word));
                }
                calls.push(call);
            }
        }
        calls
    }
}
