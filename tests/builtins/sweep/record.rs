//! Keeps the measured errors: in each spec, and in the table that docs/accuracy.md makes of those.

use std::fmt::Write;
use std::fs;

use anyhow::{Context, Result, ensure};
use clcgen::expand::Catalog;
use clcgen::spec::records::SpecFile;

use crate::format::Format;
use crate::measure::Worst;
use crate::subject::Subject;

const PAGE: &str = "docs/accuracy.md";
const START: &str =
    "<!-- From here on, `cargo test --test sweep -- --table` writes this page. -->\n";

/// An error as it is recorded: rounded up to two places.
pub fn figure(error: f64) -> f64 {
    (error * 100.0).ceil() / 100.0
}

/// Rewrites `measured` and `worst`. It reads the file afresh, since a sweep is long enough for it to have changed.
pub fn write_spec(catalog: &Catalog, subject: &Subject, worst: &Worst) -> Result<()> {
    let source = catalog.source(subject.instance);
    let signature =
        source.text[catalog.declaration(subject.instance).span().range()].trim_matches(['"', '\'']);
    let mut text = fs::read_to_string(&source.shown)?;
    let file: SpecFile = toml::from_str(&text)?;
    let same = file
        .builtin
        .iter()
        .map(|entry| entry.get_ref())
        .filter(|entry| entry.signature.get_ref() == signature);
    let entry = same
        .filter_map(|entry| entry.accuracy.get(subject.format.scalar().name()))
        .next();
    let entry = entry.with_context(|| format!("{} no longer has its accuracy", source.shown))?;
    ensure!(
        text[entry.span()].starts_with('{'),
        "write its accuracy as an inline table"
    );
    let mut fields = format!("ulp = {}", entry.get_ref().ulp);
    if let Some(absolute) = entry.get_ref().absolute {
        write!(fields, ", absolute = {absolute:e}")?;
    }
    write!(fields, ", measured = {}", figure(worst.error))?;
    if worst.error > 0.0 {
        write!(fields, ", worst = \"{}\"", subject.show(&worst.arguments))?;
    }
    text.replace_range(entry.span(), &format!("{{ {fields} }}"));
    Ok(fs::write(&source.shown, text)?)
}

/// The page as it is, and as the specs would have it.
fn pages(subjects: &[Subject]) -> Result<(String, String)> {
    let old = fs::read_to_string(PAGE).with_context(|| format!("cannot read {PAGE}"))?;
    let (prose, _) = old
        .split_once(START)
        .with_context(|| format!("{PAGE} lacks the line {START}"))?;
    let new = format!("{prose}{START}{}", tables(subjects));
    Ok((old, new))
}

pub fn write_page(subjects: &[Subject]) -> Result<()> {
    Ok(fs::write(PAGE, pages(subjects)?.1)?)
}

pub fn check_page(subjects: &[Subject]) -> Result<()> {
    let (old, new) = pages(subjects)?;
    ensure!(
        old == new,
        "{PAGE} differs from the specs; run `cargo test --test sweep -- --table`"
    );
    Ok(())
}

fn tables(subjects: &[Subject]) -> String {
    let mut exact = Vec::new();
    let mut full = String::new();
    let mut quick = String::new();
    for family in subjects.chunk_by(|a, b| a.reference.name == b.reference.name) {
        let name = format!("`{}`", family[0].reference.name);
        if family.iter().all(|subject| subject.limit() == 0.0) {
            exact.push(name);
        } else if let [only] = family {
            let required = Some(only.opencl_limit()).filter(|limit| limit.is_finite());
            let required = required.map_or("none".into(), |limit| limit.to_string());
            quick += &format!(
                "| {name} | {} | {} | {required} |\n",
                measured(only),
                limit(only)
            );
        } else {
            let cell = |format| {
                family
                    .iter()
                    .find(|subject| subject.format == format)
                    .map_or(String::new(), cell)
            };
            full += &format!("| {name} | {} |\n", Format::ALL.map(cell).join(" | "));
        }
    }
    let exact = exact
        .chunks(10)
        .map(|names| names.join(", "))
        .collect::<Vec<_>>()
        .join(",\n");
    format!(
        "\n## Exact or correctly rounded\n\n{exact}.\n\n\
         ## Approximate\n\nEach cell is the worst error in ulp, and then the limit that the sweep enforces.\n\n\
         | Builtin | half | float | double |\n|---|---|---|---|\n{full}\n\
         ## `half_` and `native_`\n\n\
         | Builtin | Worst error in ulp | Limit enforced | OpenCL's limit |\n|---|---|---|---|\n{quick}"
    )
}

fn cell(subject: &Subject) -> String {
    if subject.limit() == 0.0 {
        "correctly rounded".into()
    } else {
        format!("{} / {}", measured(subject), limit(subject))
    }
}

/// These run instructions that the device only models, so their errors there say nothing of a GPU.
const MODELLED: [&str; 3] = ["native_sin", "native_cos", "native_tan"];

fn measured(subject: &Subject) -> String {
    if MODELLED.contains(&&*subject.reference.name) {
        return "needs a GPU".into();
    }
    subject
        .measured()
        .map_or("not recorded".into(), |error| format!("{error:.2}"))
}

fn limit(subject: &Subject) -> String {
    match subject.absolute() {
        0.0 => subject.limit().to_string(),
        absolute => format!("{}, or {absolute:e} absolute", subject.limit()),
    }
}
