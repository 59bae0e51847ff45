//! The collectives as the OpenCL C specification words them: one work-item after another.

use clcgen::base::types::Scalar;
use half::f16;

/// One work-item's call: its value, its second argument, and whether it makes the call at all.
#[derive(Clone, Copy, Debug)]
pub struct Call {
    pub x: u64,
    pub b: u64,
    pub active: bool,
}

pub fn to_float(scalar: Scalar, bits: u64) -> f64 {
    match scalar {
        Scalar::F16 => f16::from_bits(bits as u16).to_f64(),
        Scalar::F32 => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits),
    }
}

pub fn from_float(scalar: Scalar, value: f64) -> u64 {
    match scalar {
        Scalar::F16 => f16::from_f64(value).to_bits().into(),
        Scalar::F32 => (value as f32).to_bits().into(),
        _ => value.to_bits(),
    }
}

/// `op` is the last word of a builtin's name.
pub fn combine(op: &str, scalar: Scalar, a: u64, b: u64) -> u64 {
    if scalar.is_float() {
        let a = to_float(scalar, a);
        let b = to_float(scalar, b);
        let value = match op {
            "add" => a + b,
            "sub" => a - b,
            "mul" => a * b,
            "min" => a.min(b),
            "max" => a.max(b),
            _ => panic!("no {op} of floats"),
        };
        return from_float(scalar, value);
    }
    let a = scalar.integer_value(a);
    let b = scalar.integer_value(b);
    let value = match op {
        "add" => a + b,
        "sub" => a - b,
        "mul" => a.wrapping_mul(b),
        "min" => a.min(b),
        "max" => a.max(b),
        "and" => a & b,
        "or" => a | b,
        "xor" => a ^ b,
        _ => panic!("no {op} of integers"),
    };
    value as u64 & scalar.mask()
}

fn identity(op: &str, scalar: Scalar) -> u64 {
    let (least, greatest, one) = match scalar.is_float() {
        true => (
            from_float(scalar, f64::NEG_INFINITY),
            from_float(scalar, f64::INFINITY),
            from_float(scalar, 1.0),
        ),
        false => (
            scalar.least() as u64 & scalar.mask(),
            scalar.greatest() as u64,
            1,
        ),
    };
    match op {
        "min" => greatest,
        "max" => least,
        "mul" => one,
        "and" => scalar.mask(),
        _ => 0,
    }
}

/// A reduction or scan among the active ones of these calls.
fn fold(name: &str, scalar: Scalar, calls: &[Call]) -> Vec<Option<u64>> {
    let op = name.rsplit('_').next().unwrap();
    let logical = name.contains("logical");
    let mut total = None;
    let step = |call: &Call| {
        let before = total;
        let x = if logical {
            (call.x != 0).into()
        } else {
            call.x
        };
        if call.active {
            total = Some(total.map_or(x, |total| combine(op, scalar, total, x)));
        }
        let first = if logical {
            (op == "and").into()
        } else {
            identity(op, scalar)
        };
        if name.contains("exclusive") {
            before.or(Some(first))
        } else {
            total
        }
    };
    let scan: Vec<_> = calls.iter().map(step).collect();
    if name.contains("reduce") {
        vec![total; calls.len()]
    } else {
        scan
    }
}

/// Each work-item's result in one work-group, or `None` where it is undefined.
pub fn results(name: &str, scalar: Scalar, group: &[Call]) -> Vec<Option<u64>> {
    let span = match name {
        _ if name.starts_with("work_group") => group.len(),
        _ if name.contains("clustered") => (group[0].b >> 32) as usize,
        _ => 32,
    };
    let team = |(number, calls): (usize, &[Call])| match name.contains("_reduce_")
        || name.contains("_scan_")
    {
        true => fold(name, scalar, calls),
        false => (0..calls.len())
            .map(|id| single(name, scalar, calls, id, number, group.len()))
            .collect(),
    };
    group.chunks(span).enumerate().flat_map(team).collect()
}

/// The result in work-item `id` of `calls`, which are subgroup or cluster `number` of a work-group of `items`.
fn single(
    name: &str,
    scalar: Scalar,
    calls: &[Call],
    id: usize,
    number: usize,
    items: usize,
) -> Option<u64> {
    let Call { x, b, .. } = calls[id];
    let largest = items.min(32);
    let own = id as i64;
    let index = i64::from(b as u32);
    let delta = i64::from(b as i32);
    let from = |id: i64| {
        calls
            .get(usize::try_from(id).ok()?)
            .filter(|call| call.active)
            .map(|call| call.x)
    };
    let active = || calls.iter().enumerate().filter(|(_, call)| call.active);
    let set = |holds: &dyn Fn(usize) -> bool| {
        Some((0..largest).filter(|&id| holds(id)).map(|id| 1 << id).sum())
    };
    let bits = || (0..largest as u64).filter(|bit| x >> bit & 1 == 1);
    let equal = |other: u64| {
        if scalar.is_float() {
            to_float(scalar, other) == to_float(scalar, x)
        } else {
            other == x
        }
    };
    let short = ["sub_group_", "work_group_", "non_uniform_"]
        .iter()
        .fold(name.to_owned(), |name, part| name.replace(part, ""));
    match short.as_str() {
        "get_local_id" => Some(id as u64),
        "get_id" => Some(number as u64),
        "get_size" => Some(calls.len() as u64),
        "get_max_size" => Some(largest as u64),
        "get_num_sub_groups" | "get_enqueued_num_sub_groups" => Some(items.div_ceil(32) as u64),
        "get_eq_mask" => set(&|other| other == id),
        "get_lt_mask" => set(&|other| other < id),
        "get_le_mask" => set(&|other| other <= id),
        "get_gt_mask" => set(&|other| other > id),
        "get_ge_mask" => set(&|other| other >= id),
        "all" => Some(active().all(|(_, call)| call.x != 0).into()),
        "any" => Some(active().any(|(_, call)| call.x != 0).into()),
        "all_equal" => Some(active().all(|(_, call)| equal(call.x)).into()),
        "elect" => Some((active().next()?.0 == id).into()),
        "ballot" => set(&|other| from(other as i64).is_some_and(|x| x != 0)),
        "inverse_ballot" => Some(x >> id & 1),
        "ballot_bit_extract" => (index < calls.len() as i64).then(|| x >> index & 1),
        "ballot_bit_count" => Some(bits().count() as u64),
        "ballot_inclusive_scan" => Some(bits().filter(|&bit| bit <= id as u64).count() as u64),
        "ballot_exclusive_scan" => Some(bits().filter(|&bit| bit < id as u64).count() as u64),
        "ballot_find_lsb" => bits().min(),
        "ballot_find_msb" => bits().max(),
        "broadcast" | "shuffle" => from(index),
        "broadcast_first" => Some(active().next()?.1.x),
        "shuffle_xor" => from(own ^ index),
        "shuffle_up" => from(own - index),
        "shuffle_down" => from(own + index),
        "rotate" => from((own + delta).rem_euclid(largest as i64)),
        "clustered_rotate" => from((own + delta).rem_euclid((b >> 32) as i64)),
        _ => panic!("{name} has no reference"),
    }
}
