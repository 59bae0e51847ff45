//! NVIDIA's file as a black box: the same kernels run with each file, and any results that differ in kind are listed.

use clcgen::check::accuracy::format::Kind;
use clcgen::device::Module;
use indexmap::IndexMap;

use super::calls::{CALLEES, Callee};
use super::clients::{USUAL, clang_with};
use crate::performance::libdevice;
use crate::support::{DEVICE, assert_recorded};

/// What a result is, apart from its last bits. Rounding alone can take a value to zero or to infinity.
fn differ_in_kind(kind: Kind, ours: u64, theirs: u64) -> bool {
    let Kind::Float(format) = kind else {
        return ours != theirs;
    };
    let [ours, theirs] = [ours, theirs].map(|bits| format.decode(bits));
    let is_far = |end: f64, other: f64| {
        end == 0.0 && other.abs() >= format.min_normal()
            || end.is_infinite() && other.abs() < 0.999 * format.max()
    };
    match ours.is_nan() || theirs.is_nan() {
        true => ours.is_nan() != theirs.is_nan(),
        false => {
            ours.is_sign_negative() != theirs.is_sign_negative()
                || is_far(ours, theirs)
                || is_far(theirs, ours)
        }
    }
}

/// The rows of the table: for each way in which the results differ, the first such call.
fn differences(callee: &Callee, nvidias: &Module) -> String {
    let arguments = callee.arguments(4000);
    let [ours, theirs] = [&*USUAL, nvidias].map(|module| callee.run(module, &arguments));
    let Some(subject) = &callee.subject else {
        assert!(ours == theirs, "{} differs", callee.name());
        return String::new();
    };
    let mut rows = IndexMap::new();
    for (at, (ours, theirs)) in ours.iter().zip(&theirs).enumerate() {
        for ((&kind, &ours), &theirs) in subject.results.iter().zip(ours).zip(theirs) {
            if differ_in_kind(kind, ours, theirs) {
                let values = [ours, theirs].map(|bits| kind.decode(bits));
                let [ours, theirs] = values.map(|value| kind.show(value));
                let call = subject.show(&subject.call(&arguments, at));
                let way = values.map(|value| (value.is_nan(), value.is_infinite(), value == 0.0));
                rows.entry(way)
                    .or_insert(format!("{}({call})\t{ours}\t{theirs}\n", callee.name()));
            }
        }
    }
    rows.into_values().collect()
}

/// docs/libdevice.md explains each line, so a change here needs one there.
#[test]
#[ignore = "scripts/test-matrix runs it"]
fn results_differ_in_kind_only_where_that_is_recorded() {
    let ptx = clang_with(&libdevice());
    assert!(!ptx.contains("__clc"));
    let nvidias = DEVICE.load(&ptx).unwrap();
    let rows: String = CALLEES
        .iter()
        .map(|callee| differences(callee, &nvidias))
        .collect();
    let heading = "call\tours\tNVIDIA's";
    assert_recorded(
        "tests/libdevice/differences.tsv",
        &format!("{heading}\n{rows}"),
    );
}
