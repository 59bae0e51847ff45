//! Finds the doubles between which a function changes sign.

use std::cmp::Ordering;

use super::interval::Interval;

/// How far from a guess the first two trials are, as a part of it.
const GUESS_REACH: f64 = 1e-6;
/// Secants get this many turns before every other one becomes a bisection, which bounds the whole.
const TRUSTED_TURNS: u32 = 24;

pub enum Root {
    /// The function has one sign at both ends, or no value there.
    None,
    /// Its sign at an end cannot be told.
    Unknown,
    At(f64),
    Between([f64; 2]),
}

#[derive(Clone, Copy)]
struct Trial {
    at: f64,
    value: Interval,
}

/// Doubles in order, as consecutive integers.
fn rank(value: f64) -> i128 {
    let size = i128::from(value.abs().to_bits());
    if value < 0.0 { -size } else { size }
}

fn ranked(rank: i128) -> f64 {
    f64::from_bits(rank.unsigned_abs() as u64).copysign(rank as f64)
}

pub fn bracket(function: &mut dyn FnMut(f64) -> Interval, ends: [f64; 2], guess: f64) -> Root {
    let mut trial = |at| Trial {
        at,
        value: function(at),
    };
    let [mut low, mut high] = [ends[0].min(ends[1]), ends[0].max(ends[1])].map(&mut trial);
    let rising = match [low.value.sign(), high.value.sign()] {
        _ if low.value.is_nan() || high.value.is_nan() => return Root::None,
        [Some(Ordering::Equal), _] => return Root::At(low.at),
        [_, Some(Ordering::Equal)] => return Root::At(high.at),
        [Some(first), Some(last)] if first == last => return Root::None,
        [Some(_), Some(last)] => last,
        _ => return Root::Unknown,
    };
    let mut recent = [low, high];
    for turn in 0.. {
        let gap = rank(high.at) - rank(low.at);
        if gap <= 1 {
            break;
        }
        let [a, b] = recent.map(|trial| trial.value.middle());
        let proposed = match turn {
            0 => guess * (1.0 - GUESS_REACH),
            1 => guess * (1.0 + GUESS_REACH),
            _ if gap < 1 << f64::MANTISSA_DIGITS && (turn < TRUSTED_TURNS || turn % 2 == 0) => {
                recent[1].at - (recent[1].at - recent[0].at) * (b / (b - a))
            }
            _ => f64::NAN,
        };
        let is_inside = (low.at..=high.at).contains(&proposed);
        let next = if is_inside {
            rank(proposed).clamp(rank(low.at) + 1, rank(high.at) - 1)
        } else {
            rank(low.at) + gap / 2
        };
        let next = trial(ranked(next));
        match next.value.sign() {
            Some(Ordering::Equal) => return Root::At(next.at),
            Some(sign) if sign == rising => high = next,
            Some(_) => low = next,
            None => {
                // The zero is about here, so step away on each side until the sign is plain.
                let mut edge = |end: f64, sign: Ordering| {
                    let whole = rank(end) - rank(next.at);
                    let steps = (1..)
                        .map(|power| whole.signum() << (2 * power))
                        .take_while(|step| step.abs() < whole.abs());
                    steps
                        .map(|step| ranked(rank(next.at) + step))
                        .find(|&at| trial(at).value.sign() == Some(sign))
                        .unwrap_or(end)
                };
                return Root::Between([edge(low.at, rising.reverse()), edge(high.at, rising)]);
            }
        }
        recent = [recent[1], next];
    }
    Root::Between([low.at, high.at])
}
