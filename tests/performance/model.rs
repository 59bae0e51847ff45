//! The model of cycles, against the peers' timings on an H100.

use super::groups;
use super::recorded::RECORDS;

/// Its 132 multiprocessors have four schedulers each, for warps of 32, and run at 1.98 GHz.
const BILLIONS_OF_LANE_CYCLES: f64 = 132.0 * 4.0 * 32.0 * 1.98;

/// The cycles a call that a recorded timing comes to.
pub fn timed_cycles(name: &str, ty: &str, library: &str) -> Option<f64> {
    let key = format!("{name}\t{ty}\t{library}\t");
    let mut lines = include_str!("recorded/h100.tsv").lines();
    let rate: f64 = lines
        .find_map(|line| line.strip_prefix(&key))?
        .parse()
        .unwrap();
    Some(BILLIONS_OF_LANE_CYCLES / rate)
}

#[test]
fn it_agrees_with_the_recorded_timings() {
    let mut errors = Vec::new();
    for group in groups::all(&RECORDS) {
        for pair in &group.pairs {
            let timed = timed_cycles(&pair.name, &pair.ty, group.peer);
            errors.extend(timed.map(|timed| (pair.theirs.cycles[0].unwrap() / timed).ln().abs()));
        }
    }
    errors.sort_by(f64::total_cmp);
    assert_eq!(errors.len(), 170);
    let (median, ninth_decile) = (errors[85], errors[153]);
    println!("median {median:.3}, nine in ten within {ninth_decile:.3}");
    assert!(
        median < 0.04 && ninth_decile < 0.15,
        "{median}, {ninth_decile}"
    );
}
