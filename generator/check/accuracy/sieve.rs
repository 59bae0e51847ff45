//! Sifts all 2^32 floats for the few that are worth judging. An exhaustive sweep spends its time here.

use anyhow::Result;

use super::builds::Build;
use super::format::{Format, Kind};
use super::inputs::BATCH;
use super::interval::on_floats;
use super::judge::{Judge, rounded};
use super::search::Search;
use super::subject::{Call, Columns};

const INFINITY: u32 = f32::INFINITY.to_bits();

/// Whether a result is so near the correctly rounded one that it errs by at most `steps` and a half.
/// It has no branches, so that loops over it are vectorised.
#[inline]
fn is_within(got: u32, rounded: u32, steps: u32) -> bool {
    let size = got & !(1 << 31);
    let rounded_size = rounded & !(1 << 31);
    let ordinary =
        (size.wrapping_sub(1) < INFINITY - 1) & (rounded_size.wrapping_sub(1) < INFINITY - 1);
    // Above a power of two that the true value is below, a step is two ulp.
    let doubled = (got > rounded) & ((got ^ rounded.wrapping_sub(1)) >> 23 != 0);
    let near = ordinary & (got.abs_diff(rounded) <= steps >> u32::from(doubled));
    (got == rounded) | near | ((size > INFINITY) & (rounded_size > INFINITY))
}

/// The inputs of one batch at which some build might err by more than the worst so far, or by more than half an ulp.
/// It takes no care where a result must be exact, since the edge cases and the sample try those inputs.
pub fn suspects(search: &Search<'_>, builds: &[&Build], batch: u64) -> Result<Columns> {
    let subject = search.subject;
    let mut judge = Judge::new(subject, search.rules);
    let argument = subject.arguments[0];
    let call = |bits: u32| -> Call {
        std::array::from_fn(|at| {
            if at == 0 {
                argument.decode(bits.into())
            } else {
                1.0
            }
        })
    };
    let inputs: Vec<u32> = (0..BATCH as u32)
        .map(|at| (batch * BATCH) as u32 + at)
        .collect();
    if !inputs.iter().any(|&x| judge.is_within(&call(x))) {
        return Ok(vec![Vec::new()]);
    } else if subject
        .results
        .iter()
        .any(|kind| kind.scalar().bits() != 32)
    {
        return Ok(vec![inputs.into_iter().map(u64::from).collect()]);
    }
    let so_far = search.so_far();
    let steps = (so_far - 0.5) as u32;
    let results = builds
        .iter()
        .map(|build| build.run_words(&inputs))
        .collect::<Result<Vec<_>>>()?;
    let mut suspects = Vec::new();
    for (at, (formula, &kind)) in subject
        .reference
        .results
        .iter()
        .zip(&subject.results)
        .enumerate()
    {
        let mut cleared = vec![false; inputs.len()];
        if let Some(function) =
            on_floats(formula).filter(|_| [argument, kind] == [Kind::Float(Format::F32); 2])
        {
            let rounded: Vec<_> = inputs
                .iter()
                .map(|&x| function(f32::from_bits(x)).to_bits())
                .collect();
            cleared.fill(true);
            for columns in &results {
                let each = cleared.iter_mut().zip(&columns[at]).zip(&rounded);
                each.for_each(|((cleared, &found), &wanted)| {
                    *cleared &= is_within(found, wanted, steps)
                });
            }
            if cleared.iter().fold(true, |all, &one| all & one) {
                continue;
            }
        }
        for (place, &x) in inputs
            .iter()
            .enumerate()
            .filter(|&(place, _)| !cleared[place])
        {
            let call = call(x);
            let value = judge.enclose(formula, &call);
            let wanted = rounded(kind, &value);
            let mut found = results.iter().map(|columns| u64::from(columns[at][place]));
            if !found.all(|bits| {
                wanted == Some(bits) || judge.is_clear(&call, kind, &value, bits, so_far)
            }) {
                suspects.push(x.into());
            }
        }
    }
    Ok(vec![suspects])
}
