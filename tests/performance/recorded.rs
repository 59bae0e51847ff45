//! The instruction counts in `tests/performance/recorded`. With CLCGEN_RECORD=1 these tests write them, and what is made of them.

use std::collections::HashSet;
use std::fs;
use std::path::PathBuf;
use std::sync::LazyLock;

use clcgen::base::types::{Scalar, Type};
use clcgen::bench::{Bench, Case, Cases, Contender, Measurement, Row, cases, geometric_mean};
use indexmap::IndexMap;

use super::{LIBCLC, SM, TOOLS, libdevice, tables};
use crate::support::switches::is_recording;
use crate::support::{assert_recorded, library, repository, tuned};

const ADVICE: &str =
    "if that is meant, run `CLCGEN_RECORD=1 cargo test --test suite performance::recorded`";

/// How much worse than its record a group's mean may become, and its worst case.
const MEAN_SLACK: f64 = 1.01;
const WORST_SLACK: f64 = 1.05;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Count {
    pub length: f64,
    pub executed: Option<f64>,
}

/// By signature.
pub type Counts = IndexMap<String, Count>;

#[derive(Clone)]
pub struct Records {
    pub ours: Counts,
    pub libclc: Counts,
    pub libdevice: Counts,
}

/// Every builtin in its first form, and in its scalar and one-register forms. Of the forms that differ only in the
/// address space of their memory, the global one. The long builtins that synchronise keep two types, to save time.
fn watched(all: Cases) -> impl Iterator<Item = Case> {
    let spaceless = |case: &Case| {
        case.signature
            .replace("global ", "")
            .replace("local ", "")
            .replace("constant ", "")
    };
    let is_global = |case: &Case| case.signature.contains("global ");
    let global: HashSet<_> = all
        .iter()
        .filter(|case| is_global(case))
        .map(spaceless)
        .collect();
    let mut names = HashSet::new();
    all.into_iter().filter(move |case| {
        let types = || {
            case.params.iter().map(|param| {
                param
                    .ty
                    .as_pointer()
                    .map_or(&param.ty, |pointer| &pointer.to)
            })
        };
        let is_wanted = match case.category.as_str() {
            "atomic" | "async_copy" | "sub_group" | "work_group" => {
                matches!(
                    types().next().and_then(Type::scalar),
                    Some(Scalar::U64 | Scalar::F32)
                )
            }
            "geometric" => true,
            _ => types()
                .chain([&case.result])
                .all(|ty| ty.lanes() == 1 || ty.size() <= 4),
        };
        let is_usual = case.can_be_timed() || is_global(case) || !global.contains(&spaceless(case));
        is_usual && (names.insert(case.name.clone()) || is_wanted)
    })
}

/// The cases that `keep` accepts, measured in our library or else in a peer.
fn measure(peer: Option<PathBuf>, keep: impl Fn(&Case) -> bool) -> Vec<Row> {
    let library = library(&tuned(SM), &[]);
    let cases: Cases = watched(cases(&library, &[]).unwrap())
        .filter(keep)
        .collect();
    let peers = peer
        .map(|file| Contender::peer(&TOOLS, &file, &[]).unwrap())
        .into_iter()
        .collect();
    let report = Bench {
        tools: &TOOLS,
        keep_sass: false,
    }
    .run(&library, &cases, peers)
    .unwrap()
    .about;
    report.notes().for_each(|note| println!("{note}"));
    report.rows
}

fn counts(rows: &[Row]) -> Counts {
    let hundredths = |count: f64| (count * 100.0).round() / 100.0;
    let count = |result: &Measurement| Count {
        length: result.length,
        executed: result.executed.map(hundredths),
    };
    rows.iter()
        .filter_map(|row| Some((row.signature.clone(), count(row.results.last()?.as_ref()?))))
        .collect()
}

static MEASURED: LazyLock<Vec<Row>> = LazyLock::new(|| measure(None, |_| true));

/// A file's counts, measured and written first if that was asked for.
fn record(name: &str, measure: impl Fn() -> Counts) -> Counts {
    let path = repository(&format!("tests/performance/recorded/{name}.tsv"));
    let heading = format!(
        "SASS instructions a call for sm_{SM}, with {}\tlength\texecuted",
        TOOLS.describe().unwrap()
    );
    if is_recording() {
        let line = |(signature, count): (String, Count)| {
            format!(
                "{signature}\t{}\t{}\n",
                count.length,
                count.executed.map_or("-".into(), |count| count.to_string())
            )
        };
        fs::write(
            &path,
            format!(
                "{heading}\n{}",
                measure().into_iter().map(line).collect::<String>()
            ),
        )
        .unwrap();
    }
    let text = fs::read_to_string(&path).unwrap();
    assert_eq!(
        text.lines().next(),
        Some(heading.as_str()),
        "{} was recorded with other tools",
        path.display()
    );
    let row = |line: &str| {
        let [signature, length, executed] = line.split('\t').collect::<Vec<_>>()[..] else {
            panic!("bad line {line}")
        };
        (
            signature.into(),
            Count {
                length: length.parse().unwrap(),
                executed: executed.parse().ok(),
            },
        )
    };
    text.lines().skip(1).map(row).collect()
}

/// Of our own counts, only those that the page compares with a peer's are kept.
static RECORDS: LazyLock<Records> = LazyLock::new(|| {
    let libclc = record("libclc", || {
        counts(&measure(Some(LIBCLC.into()), |case| {
            tables::is_compared_with_libclc(&case.signature)
        }))
    });
    let libdevice = record("libdevice", || {
        let is_single_or_double =
            |case: &Case| case.signature.contains("(float") || case.signature.contains("(double");
        let is_compared = |case: &Case| {
            case.category == "math" && case.can_be_timed() && is_single_or_double(case)
        };
        counts(&measure(Some(libdevice()), is_compared))
    });
    let ours = record("clcgen", || {
        let mut ours = counts(&MEASURED);
        ours.retain(|signature, _| {
            libclc.contains_key(signature) || libdevice.contains_key(signature)
        });
        ours
    });
    Records {
        ours,
        libclc,
        libdevice,
    }
});

/// What a group of builtins costs: instructions a call, or their ratio to a peer's.
#[derive(Clone, Copy, Debug)]
struct Cost {
    mean: f64,
    worst: f64,
}

impl Cost {
    fn of(each: &[f64]) -> Self {
        Self {
            mean: geometric_mean(each),
            worst: each.iter().copied().fold(0.0, f64::max),
        }
    }

    fn is_within(self, recorded: Self) -> bool {
        self.mean <= recorded.mean * MEAN_SLACK && self.worst <= recorded.worst * WORST_SLACK
    }
}

#[test]
fn a_group_may_drift_only_a_little() {
    let passes = |each: &[f64]| Cost::of(each).is_within(Cost::of(&[10.0, 40.0]));
    assert!(passes(&[10.0, 40.0]) && passes(&[9.0, 41.0]));
    assert!(!passes(&[11.0, 40.0]) && !passes(&[5.0, 43.0]));
}

#[test]
fn no_category_gets_slower_in_its_mean_or_its_worst_case() {
    const PATH: &str = "tests/performance/recorded/categories.tsv";
    let mut lengths: IndexMap<&str, Vec<f64>> = IndexMap::new();
    for row in &*MEASURED {
        let ours = row.results[0].as_ref().unwrap();
        // One more, so that a builtin that takes no instruction has a place in the mean.
        lengths
            .entry(&row.category)
            .or_default()
            .push(1.0 + ours.executed.unwrap_or(ours.length));
    }
    let found: IndexMap<_, _> = lengths
        .iter()
        .map(|(&category, each)| (category, Cost::of(each)))
        .collect();
    if is_recording() {
        let lines = found
            .iter()
            .map(|(category, cost)| format!("{category}\t{:.3}\t{:.2}\n", cost.mean, cost.worst));
        assert_recorded(
            PATH,
            &format!(
                "One more than the SASS instructions a call\tmean\tworst\n{}",
                String::from_iter(lines)
            ),
        );
    }
    let text = fs::read_to_string(repository(PATH)).unwrap();
    let rows: Vec<Vec<_>> = text
        .lines()
        .skip(1)
        .map(|line| line.split('\t').collect())
        .collect();
    assert!(
        rows.iter().map(|row| &row[0]).eq(found.keys()),
        "the categories have changed; {ADVICE}"
    );
    for row in rows {
        let recorded = Cost {
            mean: row[1].parse().unwrap(),
            worst: row[2].parse().unwrap(),
        };
        assert!(
            found[row[0]].is_within(recorded),
            "{}: {recorded:?} became {:?}; {ADVICE}",
            row[0],
            found[row[0]]
        );
    }
}

#[test]
fn the_documented_figures_are_the_recorded_ones() {
    let page = fs::read_to_string(repository("docs/performance.md")).unwrap();
    for (file, text) in [
        ("md", tables::fill(&page, &RECORDS)),
        ("svg", tables::chart(&RECORDS)),
    ] {
        let path = repository(&format!("docs/performance.{file}"));
        if is_recording() {
            fs::write(&path, &text).unwrap();
        }
        assert!(
            fs::read_to_string(&path).unwrap() == text,
            "{} is out of date; {ADVICE}",
            path.display()
        );
    }
}

#[test]
fn each_compared_group_meets_its_target_and_keeps_its_documented_figures() {
    let found = Records {
        ours: counts(&MEASURED),
        ..RECORDS.clone()
    };
    let cost = |group: &tables::Group| {
        Cost::of(&Vec::from_iter(
            group.pairs.iter().map(|pair| 1.0 / pair.ratio()),
        ))
    };
    for (group, documented) in tables::groups(&found).iter().zip(tables::groups(&RECORDS)) {
        assert!(
            cost(group).is_within(cost(&documented)),
            "{}: {:?}; {ADVICE}",
            group.title,
            cost(group)
        );
        assert_eq!(group.pairs.len(), group.cases, "{}", group.title);
        assert!(
            group.mean() >= group.target,
            "{}: {}",
            group.title,
            group.mean()
        );
        for pair in &group.pairs {
            let holds = if group.peer == "libdevice" {
                pair.ratio() >= 0.9
            } else {
                pair.ours <= pair.theirs + 1.0
            };
            assert!(holds, "{pair:?}");
        }
    }
}
