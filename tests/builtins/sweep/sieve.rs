//! Sifts all 2^32 floats for the few that are worth judging. An exhaustive sweep spends its time here.

use crate::builds::Build;
use crate::format::Format;
use crate::inputs::{BATCH, Columns};
use crate::references::{Output, Point};
use crate::subject::{Kind, Subject};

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

/// A slower test, which sees fractions of an ulp.
fn errs_less(got: u32, want: f64, ulps: f64) -> bool {
    let got = f32::from_bits(got);
    got.is_normal()
        && (want as f32).is_normal()
        && (f64::from(got) - want).abs() < ulps * Format::F32.ulp(want)
}

/// The bits of one correctly rounded result, for each input.
fn rounded(output: &Output, kind: Kind, inputs: &[u32], point: impl Fn(u32) -> Point) -> Vec<u32> {
    let inputs = inputs.iter().copied();
    match (output.float, kind) {
        (Some(float), _) => inputs.map(|x| float(f32::from_bits(x)).to_bits()).collect(),
        (None, Kind::Float) => inputs
            .map(|x| ((output.value)(point(x)) as f32).to_bits())
            .collect(),
        (None, Kind::Integer) => inputs
            .map(|x| ((output.value)(point(x)) as i32).cast_unsigned())
            .collect(),
    }
}

/// The inputs of one batch at which some build might err by more than `so_far`, or by more than half an ulp.
/// Results are prescribed only at inputs that are edge cases too, so those need no care here.
pub fn suspects(subject: &Subject, builds: &[&Build], batch: u64, so_far: f64) -> Columns {
    let inputs: Vec<u32> = (0..BATCH as u32)
        .map(|at| (batch * BATCH) as u32 + at)
        .collect();
    let point = |x: u32| {
        Point::new(
            [subject.arguments[0].decode(Format::F32, x.into()), 1.0, 1.0],
            Format::F32,
        )
    };
    if !inputs.iter().any(|&x| (subject.reference.domain)(point(x))) {
        return vec![Vec::new()];
    }
    let steps = (so_far - 0.5) as u32;
    let results: Vec<_> = builds
        .iter()
        .map(|build| build.run_words(&inputs))
        .collect();
    let mut suspects = Vec::new();
    for (at, (output, &kind)) in subject
        .reference
        .outputs
        .iter()
        .zip(&subject.results)
        .enumerate()
    {
        let rounded = rounded(output, kind, &inputs, point);
        let mut cleared = vec![true; inputs.len()];
        for columns in &results {
            let each = cleared.iter_mut().zip(&columns[at]).zip(&rounded);
            match kind {
                Kind::Float => each
                    .for_each(|((cleared, &got), &want)| *cleared &= is_within(got, want, steps)),
                Kind::Integer => each.for_each(|((cleared, got), want)| *cleared &= got == want),
            }
        }
        if cleared.iter().fold(true, |all, &one| all & one) {
            continue;
        }
        let is_harmless = |call: usize| {
            let want = (output.value)(point(inputs[call]));
            kind == Kind::Float
                && results
                    .iter()
                    .all(|columns| errs_less(columns[at][call], want, so_far))
        };
        let remaining = (0..inputs.len()).filter(|&call| !cleared[call] && !is_harmless(call));
        suspects.extend(remaining.map(|call| u64::from(inputs[call])));
    }
    vec![suspects]
}
