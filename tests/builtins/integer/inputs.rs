//! The arguments that the integer builtins are tried on.

use fastrand::Rng;

use super::reference::Int;
use crate::support::switches::is_exhaustive;

/// Every combination is tried when there are at most this many.
pub fn most_combinations() -> usize {
    if is_exhaustive() { 1 << 24 } else { 1 << 16 }
}

/// The values around which a carry, a sign or a count changes.
pub fn edges(ty: Int) -> Vec<i128> {
    let half = 1 << (ty.bits / 2);
    let top = 1 << (ty.bits - 1);
    let centres = [0, ty.bits.into(), half / 2, half, -half, top, top + half];
    centres
        .into_iter()
        .flat_map(|centre| [centre - 1, centre, centre + 1])
        .map(|value| ty.wrap(value))
        .collect()
}

/// An edge, any bits, or a number of any magnitude with any count of trailing zeros.
pub fn sample(ty: Int, random: &mut Rng) -> i128 {
    let bits = ty.wrap(random.i128(0..1 << 64));
    ty.wrap(match random.u8(0..5) {
        0 => random.choice(edges(ty)).unwrap(),
        1 => bits >> random.u32(0..ty.bits),
        2 => bits >> random.u32(0..ty.bits) << random.u32(0..ty.bits),
        _ => bits,
    })
}

fn product(choices: impl Iterator<Item = Vec<i128>>) -> Vec<Vec<i128>> {
    choices.fold(vec![Vec::new()], |starts, values| {
        starts
            .iter()
            .flat_map(|start| {
                values
                    .iter()
                    .map(move |&value| [&start[..], &[value]].concat())
            })
            .collect()
    })
}

/// Every tuple of these types where there are few, and otherwise every tuple of edges and some random ones. They come
/// shuffled, so that each lane of a vector has unrelated neighbours.
pub fn tuples(types: &[Int], random: &mut Rng) -> Vec<Vec<i128>> {
    let mut tuples = if types.iter().map(|ty| ty.bits).sum::<u32>() <= most_combinations().ilog2() {
        product(types.iter().map(|ty| (ty.min()..=ty.max()).collect()))
    } else {
        let count = if is_exhaustive() { 500_000 } else { 5_000 };
        let drawn = (0..count).map(|_| types.iter().map(|&ty| sample(ty, random)).collect());
        drawn
            .chain(product(types.iter().map(|&ty| edges(ty))))
            .collect()
    };
    random.shuffle(&mut tuples);
    tuples
}

/// Every offset and count of a field that fits in the type.
pub fn fields(ty: Int) -> Vec<Vec<i128>> {
    let bits = i128::from(ty.bits);
    (0..=bits)
        .flat_map(|offset| (0..=bits - offset).map(move |count| vec![offset, count]))
        .collect()
}
