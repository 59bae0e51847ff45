//! The tables of `docs/performance.md`, made from the recorded counts.

use std::sync::LazyLock;

use clcgen::bench::geometric_mean;
use indexmap::IndexMap;
use regex::{Captures, Regex};

use super::chart::{self, Panel};
use super::recorded::{Counts, Records};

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

/// One case's instructions a call, in our library and in a peer.
#[derive(Clone, Debug)]
pub struct Pair {
    name: String,
    /// Of the first parameter.
    ty: String,
    pub ours: f64,
    pub theirs: f64,
}

impl Pair {
    pub fn ratio(&self) -> f64 {
        self.theirs / self.ours
    }
}

pub struct Group {
    pub title: &'static str,
    pub peer: &'static str,
    pub cases: usize,
    /// The geometric mean that the project aims for.
    pub target: f64,
    pub pairs: Vec<Pair>,
}

impl Group {
    pub fn mean(&self) -> f64 {
        mean(&self.pairs)
    }
}

fn mean(pairs: &[Pair]) -> f64 {
    geometric_mean(&pairs.iter().map(Pair::ratio).collect::<Vec<_>>())
}

fn pairs(records: &Records, peer: &Counts, pattern: &str, matching: bool) -> Vec<Pair> {
    let pattern = Regex::new(pattern).unwrap();
    let pair = |signature: &String| {
        let mut words = signature.split(['(', ',', ')']).map(String::from);
        let [ours, theirs] =
            [&records.ours, peer].map(|counts| counts[signature].executed.expect(signature));
        Pair {
            name: words.next().unwrap(),
            ty: words.next().unwrap(),
            ours,
            theirs,
        }
    };
    let mut pairs: Vec<_> = peer
        .keys()
        .filter(|signature| pattern.is_match(signature) == matching)
        .map(pair)
        .collect();
    pairs.sort_by(|a, b| a.name.cmp(&b.name));
    pairs
}

pub fn groups(records: &Records) -> [Group; 4] {
    let group = |title, peer, pattern, cases, target| {
        let counts = if peer == "libclc" {
            &records.libclc
        } else {
            &records.libdevice
        };
        Group {
            title,
            peer,
            cases,
            target,
            pairs: pairs(records, counts, pattern, true),
        }
    };
    [
        group("Integers", "libclc", INTEGERS, 96, 1.3),
        group(
            "Saturating conversions from float and double",
            "libclc",
            SATURATING,
            80,
            1.8,
        ),
        group(
            "Conversions to float and double with directed rounding",
            "libclc",
            DIRECTED,
            60,
            1.5,
        ),
        group("Math on float and double", "libdevice", MATH, 74, 1.15),
    ]
}

fn by(pairs: &[Pair], key: impl Fn(&Pair) -> String) -> IndexMap<String, Vec<Pair>> {
    let mut parts: IndexMap<_, Vec<_>> = IndexMap::new();
    pairs
        .iter()
        .for_each(|pair| parts.entry(key(pair)).or_default().push(pair.clone()));
    parts
}

fn table(heading: Vec<String>, rows: impl Iterator<Item = Vec<String>>) -> String {
    let rule = (0..heading.len())
        .map(|at| if at == 0 { "---" } else { "--:" }.into())
        .collect();
    [heading, rule]
        .into_iter()
        .chain(rows)
        .map(|cells| format!("| {} |\n", cells.join(" | ")))
        .collect()
}

/// Each cell is ours, then the peer's.
fn grid(pairs: &[Pair], row: impl Fn(&Pair) -> String, column: impl Fn(&Pair) -> String) -> String {
    let columns = by(pairs, &column);
    let line = |(title, pairs): (String, Vec<Pair>)| {
        let cell = |heading: &String| {
            let pair = pairs.iter().find(|pair| column(pair) == *heading);
            pair.map_or(String::new(), |pair| {
                format!("{} / {}", pair.ours, pair.theirs)
            })
        };
        [title]
            .into_iter()
            .chain(columns.keys().map(cell))
            .chain([format!("{:.2}", mean(&pairs))])
            .collect()
    };
    let heading = [String::new()]
        .into_iter()
        .chain(columns.keys().cloned())
        .chain(["Ratio".into()]);
    table(heading.collect(), by(pairs, row).into_iter().map(line))
}

fn math(pairs: &[Pair]) -> String {
    let line = |(name, pairs): (String, Vec<Pair>)| {
        let cells = ["float", "double"].map(|ty| pairs.iter().find(|pair| pair.ty == ty).unwrap());
        let cells = cells
            .into_iter()
            .flat_map(|pair| [pair.ours, pair.theirs, pair.ratio()]);
        [format!("`{name}`")]
            .into_iter()
            .chain(cells.map(|figure| format!("{figure:.2}")))
            .collect()
    };
    let heading = [
        "",
        "float",
        "libdevice",
        "Ratio",
        "double",
        "libdevice",
        "Ratio",
    ];
    table(
        heading.map(String::from).into(),
        by(pairs, |pair| pair.name.clone()).into_iter().map(line),
    )
}

fn summary(groups: &[Group], others: &[Pair]) -> String {
    let line = |title: &str, peer: &str, pairs: &[Pair]| {
        let worst = pairs
            .iter()
            .min_by(|a, b| a.ratio().total_cmp(&b.ratio()))
            .unwrap();
        let worst = format!("{:.2}, `{}({})`", worst.ratio(), worst.name, worst.ty);
        vec![
            title.into(),
            peer.into(),
            pairs.len().to_string(),
            format!("**{:.2}**", mean(pairs)),
            worst,
        ]
    };
    let halves = by(&groups[3].pairs, |pair| format!("&emsp;{} alone", pair.ty));
    let rows = groups
        .iter()
        .map(|group| line(group.title, group.peer, &group.pairs));
    let rows = rows.chain(
        halves
            .iter()
            .map(|(title, pairs)| line(title, "libdevice", pairs)),
    );
    let rows = rows.chain([line(
        "The other math that libdevice has",
        "libdevice",
        others,
    )]);
    table(
        ["Builtins", "Against", "Cases", "Ratio", "Worst"]
            .map(String::from)
            .into(),
        rows,
    )
}

/// The page, with the text between each `<!-- table: NAME -->` and `<!-- end -->` made again.
pub fn fill(page: &str, records: &Records) -> String {
    let groups = groups(records);
    let others = pairs(records, &records.libdevice, MATH, false);
    let name = |pair: &Pair| format!("`{}`", pair.name);
    let ty = |pair: &Pair| pair.ty.clone();
    let stem = |pair: &Pair| pair.name.split("_rt").next().unwrap().to_owned();
    let conversion = |pair: &Pair| format!("`{}({})`", stem(pair), pair.ty);
    let mode = |pair: &Pair| {
        pair.name
            .split_once("_rt")
            .map_or("no suffix".into(), |(_, mode)| format!("`_rt{mode}`"))
    };
    let replace = |found: &Captures<'_>| {
        let text = match &found[1] {
            "summary" => summary(&groups, &others),
            "integers" => grid(&groups[0].pairs, ty, name),
            "saturating" => grid(&groups[1].pairs, conversion, mode),
            "directed" => grid(&groups[2].pairs, conversion, mode),
            "math" => math(&groups[3].pairs),
            "other math" => math(&others),
            unknown => panic!("there is no table called {unknown}"),
        };
        format!("<!-- table: {} -->\n\n{text}\n<!-- end -->", &found[1])
    };
    Regex::new(r"(?s)<!-- table: (.*?) -->.*?<!-- end -->")
        .unwrap()
        .replace_all(page, replace)
        .into_owned()
}

pub fn chart(records: &Records) -> String {
    let [integers, saturating, directed, math] = groups(records);
    let panel = |title: &str, pairs: &[Pair], key: &dyn Fn(&Pair) -> String| {
        let mut bars: Vec<_> = by(pairs, key)
            .into_iter()
            .map(|(label, pairs)| (label, mean(&pairs)))
            .collect();
        bars.sort_by(|a, b| b.1.total_cmp(&a.1));
        Panel {
            title: format!("{title}: {:.2}", mean(pairs)),
            bars,
        }
    };
    let name = |pair: &Pair| pair.name.clone();
    let source = |pair: &Pair| format!("from {}", pair.ty);
    let by_type = by(&math.pairs, |pair| pair.ty.clone());
    let of_type = |ty: &str| {
        vec![panel(
            &format!("Math on {ty}, against libdevice"),
            &by_type[ty],
            &name,
        )]
    };
    let against_libclc = vec![
        panel("Integers by name, against libclc", &integers.pairs, &name),
        panel(
            "Integers by type, against libclc",
            &integers.pairs,
            &|pair| pair.ty.clone(),
        ),
        panel(
            "Saturating conversions, against libclc",
            &saturating.pairs,
            &source,
        ),
        panel(
            "Directed conversions, against libclc",
            &directed.pairs,
            &source,
        ),
    ];
    let title =
        "How many times fewer SASS instructions a call executes on sm_90 (counts, not timings)";
    chart::draw(
        title,
        &[of_type("float"), of_type("double"), against_libclc],
    )
}
