//! The instruction counts in `tests/performance/recorded`. With CLCGEN_RECORD=1 these tests write them, and what is made of them.

use std::collections::HashSet;
use std::fs;
use std::path::PathBuf;
use std::sync::LazyLock;

use clcgen::bench::{Bench, Case, Contender, Measurement, cases};
use clcgen::base::types::{Scalar, Type};
use indexmap::IndexMap;

use super::{LIBCLC, SM, TOOLS, libdevice, tables};
use crate::support::{library, repository, tuned};
use crate::support::switches::is_recording;

const ADVICE: &str = "if that is meant, run `CLCGEN_RECORD=1 cargo test --test suite performance::recorded`";

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Count {
    pub length: f64,
    pub executed: Option<f64>,
}

/// By signature.
pub type Counts = IndexMap<String, Count>;

pub struct Records {
    pub ours: Counts,
    pub libclc: Counts,
    pub libdevice: Counts,
}

/// Every builtin in its first form, and in its scalar and one-register forms. Of the forms that differ only in the
/// address space of their memory, the global one. The long builtins that synchronise keep two types, to save time.
fn watched(all: Vec<Case>) -> impl Iterator<Item = Case> {
    let spaceless = |case: &Case| case.signature.replace("global ", "").replace("local ", "").replace("constant ", "");
    let is_global = |case: &Case| case.signature.contains("global ");
    let global: HashSet<_> = all.iter().filter(|case| is_global(case)).map(spaceless).collect();
    let mut names = HashSet::new();
    all.into_iter().filter(move |case| {
        let types = || case.params.iter().map(|param| param.ty.as_pointer().map_or(&param.ty, |pointer| &pointer.to));
        let is_wanted = match case.category.as_str() {
            "atomic" | "async_copy" | "sub_group" | "work_group" => {
                matches!(types().next().and_then(Type::scalar), Some(Scalar::U64 | Scalar::F32))
            }
            "geometric" => true,
            _ => types().chain([&case.result]).all(|ty| ty.lanes() == 1 || ty.size() <= 4),
        };
        let is_usual = case.can_be_timed() || is_global(case) || !global.contains(&spaceless(case));
        is_usual && (names.insert(case.name.clone()) || is_wanted)
    })
}

/// The counts of one library, in the cases that `keep` accepts.
fn measure(peer: Option<PathBuf>, keep: impl Fn(&Case) -> bool) -> Counts {
    let library = library(&tuned(SM), &[]);
    let cases: Vec<_> = watched(cases(&library, &[]).unwrap()).filter(keep).collect();
    let peers = peer.map(|file| Contender::peer(&TOOLS, &file, &[]).unwrap()).into_iter().collect();
    let report = Bench { tools: &TOOLS, keep_sass: false }.run(&library, &cases, peers).unwrap().about;
    report.notes().for_each(|note| println!("{note}"));
    let hundredths = |count: f64| (count * 100.0).round() / 100.0;
    let count = |result: Measurement| Count { length: result.length, executed: result.executed.map(hundredths) };
    report.rows.into_iter().filter_map(|mut row| Some((row.signature, count(row.results.pop()??)))).collect()
}

/// A file's counts, measured and written first if that was asked for.
fn record(name: &str, measure: impl Fn() -> Counts) -> Counts {
    let path = repository(&format!("tests/performance/recorded/{name}.tsv"));
    let heading = format!("SASS instructions a call for sm_{SM}, with {}\tlength\texecuted", TOOLS.describe().unwrap());
    if is_recording() {
        let line = |(signature, count): (String, Count)| {
            format!("{signature}\t{}\t{}\n", count.length, count.executed.map_or("-".into(), |count| count.to_string()))
        };
        fs::write(&path, format!("{heading}\n{}", measure().into_iter().map(line).collect::<String>())).unwrap();
    }
    let text = fs::read_to_string(&path).unwrap();
    assert_eq!(text.lines().next(), Some(heading.as_str()), "{} was recorded with other tools", path.display());
    let row = |line: &str| {
        let [signature, length, executed] = line.split('\t').collect::<Vec<_>>()[..] else { panic!("bad line {line}") };
        (signature.into(), Count { length: length.parse().unwrap(), executed: executed.parse().ok() })
    };
    text.lines().skip(1).map(row).collect()
}

static RECORDS: LazyLock<Records> = LazyLock::new(|| Records {
    ours: record("clcgen", || measure(None, |_| true)),
    libclc: record("libclc", || measure(Some(LIBCLC.into()), |case| tables::is_compared_with_libclc(&case.signature))),
    libdevice: record("libdevice", || {
        let is_single_or_double = |case: &Case| case.signature.contains("(float") || case.signature.contains("(double");
        measure(Some(libdevice()), |case| case.category == "math" && case.can_be_timed() && is_single_or_double(case))
    }),
});

/// A line for each builtin that is longer than its record, or that only one side has.
fn regressions(recorded: &Counts, found: &Counts) -> Vec<String> {
    let gone = recorded.keys().filter(|signature| !found.contains_key(*signature));
    let worse = found.iter().filter_map(|(signature, now)| {
        let Some(then) = recorded.get(signature) else { return Some(format!("{signature} has no record")) };
        let executed = |count: &Count| count.executed.unwrap_or(f64::INFINITY);
        (now.length > then.length || executed(now) > executed(then))
            .then(|| format!("{signature}: {then:?} became {now:?}"))
    });
    worse.chain(gone.map(|signature| format!("{signature} is recorded, but gone"))).collect()
}

#[test]
fn no_builtin_gets_longer() {
    let recorded = &RECORDS.ours;
    if !is_recording() {
        let lines = regressions(recorded, &measure(None, |_| true));
        assert!(lines.is_empty(), "{}\n{ADVICE}", lines.join("\n"));
    }
}

#[test]
fn only_a_shorter_builtin_passes_unrecorded() {
    let counts = |name: &str, length, executed| Counts::from([(name.into(), Count { length, executed })]);
    let faults = |found| regressions(&counts("f(int)", 10.0, Some(8.0)), &found).len();
    assert_eq!(faults(counts("f(int)", 10.0, Some(8.0))) + faults(counts("f(int)", 9.0, Some(7.0))), 0);
    assert_eq!(faults(counts("f(int)", 10.25, Some(8.0))), 1);
    assert_eq!(faults(counts("f(int)", 9.0, Some(8.01))), 1);
    assert_eq!(faults(counts("f(int)", 10.0, None)), 1);
    assert_eq!(faults(counts("g(int)", 10.0, Some(8.0))), 2);
}

#[test]
fn the_documented_figures_are_the_recorded_ones() {
    let page = fs::read_to_string(repository("docs/performance.md")).unwrap();
    for (file, text) in [("md", tables::fill(&page, &RECORDS)), ("svg", tables::chart(&RECORDS))] {
        let path = repository(&format!("docs/performance.{file}"));
        if is_recording() {
            fs::write(&path, &text).unwrap();
        }
        assert!(fs::read_to_string(&path).unwrap() == text, "{} is out of date; {ADVICE}", path.display());
    }
}

#[test]
fn the_recorded_counts_meet_the_targets() {
    for group in tables::groups(&RECORDS) {
        assert_eq!(group.pairs.len(), group.cases, "{}", group.title);
        assert!(group.mean() >= group.target, "{}: {}", group.title, group.mean());
        for pair in &group.pairs {
            let holds = if group.peer == "libdevice" { pair.ratio() >= 0.9 } else { pair.ours <= pair.theirs + 1.0 };
            assert!(holds, "{pair:?}");
        }
    }
}
