//! The groups of builtins that are compared with a peer, and the measures by which they are.

use std::sync::LazyLock;

use clcgen::bench::geometric_mean;
use regex::Regex;

use super::model::timed_cycles;
use super::recorded::{Count, Counts, OTHER_GPUS, Records};

/// The integer builtins that take more than one obvious instruction.
const INTEGERS: &str = r"^(add_sat|sub_sat|mad_sat|hadd|abs_diff|mul_hi|rotate|clz)\(";
const SATURATING: &str = r"^convert_u?(char|short|int|long)_sat(_rt.)?\((float|double)\)";
const DIRECTED: &str = r"^convert_(float|double)_rt[zpn]\(";
const MATH: &str = r"(?x) ^(
    a?(sin|cos|tan)h? | (sin|cos)pi | atan2 | exp(2|10|m1)? | log(2|10|1p|b)? | pow | r?sqrt | cbrt | hypot
    | erfc? | [lt]gamma | fmod | remainder | round | nextafter )\(";

pub fn is_compared_with_libclc(signature: &str) -> bool {
    static ANY: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(&[INTEGERS, SATURATING, DIRECTED].join("|")).unwrap());
    ANY.is_match(signature)
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Measure {
    Executed,
    /// By its position in `Count::cycles`, or in `Count::elsewhere`.
    Cycles(usize),
    Elsewhere(usize),
}

impl Measure {
    pub const CYCLES: [Self; 4] = [
        Self::Cycles(0),
        Self::Cycles(1),
        Self::Cycles(2),
        Self::Cycles(3),
    ];
    pub const COUNTS: [Self; 3] = [Self::Executed, Self::Elsewhere(0), Self::Elsewhere(1)];
    pub const ALL: [Self; 7] = {
        let ([a, b, c, d], [e, f, g]) = (Self::CYCLES, Self::COUNTS);
        [a, b, c, d, e, f, g]
    };

    pub fn title(self) -> String {
        match self {
            Self::Executed => "sm_90".into(),
            Self::Cycles(at) => ["Loop", "Once", "Wide loop", "Wide once"][at].into(),
            Self::Elsewhere(at) => format!("sm_{}", OTHER_GPUS[at]),
        }
    }

    pub fn of(self, count: &Count) -> Option<f64> {
        match self {
            Self::Executed => count.executed,
            Self::Cycles(at) => count.cycles[at],
            Self::Elsewhere(at) => count.elsewhere[at],
        }
    }
}

/// One case, in our library and in a peer.
#[derive(Clone, Debug)]
pub struct Pair {
    pub name: String,
    /// Of the first parameter.
    pub ty: String,
    pub ours: Count,
    pub theirs: Count,
}

impl Pair {
    pub fn ratio(&self, measure: Measure) -> Option<f64> {
        Some(measure.of(&self.theirs)? / measure.of(&self.ours)?)
    }
}

pub struct Group {
    pub title: &'static str,
    pub peer: &'static str,
    pub cases: usize,
    /// The least that its mean may be, in executed instructions.
    pub least: f64,
    pub pairs: Vec<Pair>,
}

pub fn mean(pairs: &[Pair], measure: Measure) -> Option<f64> {
    let ratios: Vec<_> = pairs
        .iter()
        .filter_map(|pair| pair.ratio(measure))
        .collect();
    (!ratios.is_empty()).then(|| geometric_mean(&ratios))
}

fn pairs(records: &Records, peer: &Counts, keep: impl Fn(&str) -> bool) -> Vec<Pair> {
    let pair = |signature: &String| {
        let mut words = signature.split(['(', ',', ')']).map(String::from);
        Pair {
            name: words.next().unwrap(),
            ty: words.next().unwrap(),
            ours: records.ours[signature],
            theirs: peer[signature],
        }
    };
    let mut pairs: Vec<_> = peer
        .keys()
        .filter(|signature| keep(signature))
        .map(pair)
        .collect();
    pairs.sort_by(|a, b| a.name.cmp(&b.name));
    pairs
}

pub fn all(records: &Records) -> [Group; 6] {
    let group = |title, peer, cases, least, keep: &dyn Fn(&str) -> bool| Group {
        title,
        peer,
        cases,
        least,
        pairs: pairs(
            records,
            if peer == "libclc" {
                &records.libclc
            } else {
                &records.libdevice
            },
            keep,
        ),
    };
    let [integers, saturating, directed, math] =
        [INTEGERS, SATURATING, DIRECTED, MATH].map(|pattern| Regex::new(pattern).unwrap());
    [
        group("Math on float", "libdevice", 37, 1.15, &|each| {
            math.is_match(each) && each.contains("(float")
        }),
        group("Math on double", "libdevice", 37, 1.15, &|each| {
            math.is_match(each) && each.contains("(double")
        }),
        group("Other math", "libdevice", 32, 1.0, &|each| {
            !math.is_match(each)
        }),
        group("Integers", "libclc", 96, 1.3, &|each| {
            integers.is_match(each)
        }),
        group("Saturating conversions", "libclc", 80, 1.0, &|each| {
            saturating.is_match(each)
        }),
        group("Directed conversions", "libclc", 60, 1.5, &|each| {
            directed.is_match(each)
        }),
    ]
}

/// The integers against the better of libclc's estimate and the time of NVIDIA's OpenCL compiler, which has only the loop.
pub fn against_the_best(integers: &Group) -> Group {
    let best = |pair: &Pair| {
        let timed = timed_cycles(&pair.name, &pair.ty, "nvidia-opencl");
        let cycles = timed.zip(pair.theirs.cycles[0]).map(|(a, b)| a.min(b));
        let theirs = Count {
            executed: None,
            cycles: [cycles, None, None, None],
            elsewhere: [None; 2],
        };
        Pair {
            theirs,
            ..pair.clone()
        }
    };
    Group {
        peer: "the better of libclc and NVIDIA's OpenCL",
        pairs: integers.pairs.iter().map(best).collect(),
        ..*integers
    }
}
