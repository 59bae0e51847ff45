//! Round arguments, at which people know what a function should give: whole numbers, halves and steps of 0.001.

use fastrand::Rng;

use super::inputs::{self, signed};
use super::subject::{Call, Subject};
use crate::base::float::power_of_two;

/// The greatest whole result that must be exact.
pub const GREATEST_EXACT: f64 = (1 << 20) as f64;

const DRAWN_CALLS: usize = 1 << 14;
const STEPS_IN_ONE: i32 = 1000;
/// At how many values the other arguments are held while one steps.
const LINES: i32 = 8;

/// From 1 to the greatest exact result, with every order of magnitude as likely.
fn whole(rng: &mut Rng) -> f64 {
    GREATEST_EXACT.powf(rng.f64()).round()
}

fn small_half(rng: &mut Rng) -> f64 {
    let most = [4, 8, 48][rng.usize(..3)];
    f64::from(rng.i32(-most..=most)) / 2.0
}

/// Coordinates whose length is whole: (|u|^2 - t^2, 2 t u) has the length |u|^2 + t^2.
fn on_a_whole_sphere(rng: &mut Rng, count: usize) -> Vec<f64> {
    let scale = whole(rng).sqrt().round() / 2.0;
    let mut root = || whole(rng).powf(0.4).round();
    let t = root();
    let u: Vec<_> = (1..count).map(|_| root()).collect();
    let first = u.iter().map(|u| u * u).sum::<f64>() - t * t;
    let coordinates = u.iter().map(|u| 2.0 * t * u).chain([first]);
    coordinates.map(|each| signed(rng, each * scale)).collect()
}

fn drawn(rng: &mut Rng, count: usize) -> Vec<f64> {
    let degree = rng.i32(1..=20);
    let base = whole(rng).powf(rng.f64()).round();
    let mut call: Vec<_> = (0..count).map(|_| small_half(rng)).collect();
    match rng.u8(..8) {
        0 | 1 => call[0] = base,
        2 => call[0] = signed(rng, base + 0.5),
        3 => call[0] = whole(rng).powi(rng.i32(2..=3)),
        // A power, and the degree of the root that undoes it.
        4 => {
            call.fill(degree.into());
            call[0] = signed(rng, base).powi(degree);
        }
        5 => call = on_a_whole_sphere(rng, count),
        _ => {}
    }
    call
}

/// Calls whose arguments are whole numbers or halves. Many of them have whole results, for the usual functions.
pub fn round_calls(subject: &Subject) -> Vec<Call> {
    let rng = &mut Rng::with_seed(0);
    let count = subject.arguments.len();
    let halves = (-4096..=4096).map(|twice| f64::from(twice) / 2.0);
    let powers = [2.0, 10.0].map(|base: f64| (0..1024).map(move |n| base.powi(n)));
    let mut calls: Vec<_> = halves
        .chain(powers.into_iter().flatten())
        .filter(|_| count == 1)
        .map(|x| subject.nearest_call(&[x]))
        .collect();
    // A greater power was rounded, and has a root that a double cannot tell from a whole one.
    let is_exact = |call: &Vec<f64>| call[0].abs() < power_of_two(f64::MANTISSA_DIGITS as i32);
    let drawn = (0..DRAWN_CALLS).map(|_| drawn(rng, count)).filter(is_exact);
    calls.extend(drawn.map(|call| subject.nearest_call(&call)));
    calls.retain(|call| call.iter().all(|argument| argument.is_finite()));
    calls.sort_by_key(|call| call.map(f64::to_bits));
    calls.dedup();
    calls
}

/// Lines along which one argument rises from `-reach` to `reach`, in steps of 0.001. Several share that length.
pub fn grid(subject: &Subject, argument: usize, reach: i32) -> Vec<Vec<Call>> {
    let rng = &mut Rng::with_seed(0);
    let lines = if subject.arguments.len() > 1 {
        LINES
    } else {
        1
    };
    let steps = reach * STEPS_IN_ONE / lines;
    let line = |number| {
        let held = |&range| match number % 2 {
            0 => inputs::typical(rng, range),
            _ => small_half(rng),
        };
        let mut call: Vec<_> = subject.typical.iter().map(held).collect();
        let at = |step| {
            call[argument] = f64::from(step) / f64::from(STEPS_IN_ONE);
            subject.nearest_call(&call)
        };
        let mut line: Vec<_> = (-steps..=steps).map(at).collect();
        line.dedup();
        line
    };
    (0..lines).map(line).collect()
}
