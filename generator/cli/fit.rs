use std::path::PathBuf;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use clap::Args;
use rayon::prelude::*;
use wildmatch::WildMatch;

use super::edit;
use super::options::SpecOptions;
use super::print;
use crate::base::diagnostic::{Diagnostic, Diagnostics, nearest};
use crate::base::source::{Origin, Sources, Span};
use crate::eval::{Const, Table};
use crate::tools::progress;
use crate::tools::sollya::{Derived, Sollya};

/// The longest line that `--write` writes.
const WIDTH: usize = 120;
const PATIENCE: Duration = Duration::from_secs(2);

/// Derive the tables of the specs again with Sollya, and compare or rewrite them
#[derive(Args)]
#[command(after_help = "Example:\n  clcgen fit --specs my-specs --only 'MY_*' --write")]
pub struct Fit {
    /// Fit only these tables: names, or patterns with *
    #[arg(long, value_name = "TABLE", value_delimiter = ',')]
    only: Vec<String>,
    /// Put the derived values in the spec files
    #[arg(long)]
    write: bool,
    /// When one table's fit is given up
    #[arg(long, value_name = "SECONDS", default_value_t = 120, value_parser = clap::value_parser!(u64).range(1..1_000_000))]
    time_limit: u64,
    #[command(flatten)]
    specs: SpecOptions,
    /// The Sollya to run [default: search PATH]
    #[arg(
        long,
        value_name = "FILE",
        env = "CLCGEN_SOLLYA",
        help_heading = "Tools"
    )]
    sollya: Option<PathBuf>,
}

impl Fit {
    pub fn run(self) -> Result<()> {
        let catalog = self.specs.load()?.catalog;
        let tables = self.choose(
            catalog
                .definitions
                .tables
                .iter()
                .map(|table| &**table)
                .collect(),
        )?;
        let sollya = Sollya::find(self.sollya.as_deref())?;
        let results = self.derive(&sollya, &tables);

        let width = tables
            .iter()
            .map(|table| table.name.len())
            .max()
            .unwrap_or(0);
        let mut errors = Diagnostics::default();
        let mut edits = Vec::new();
        for (table, result) in results {
            let problem =
                |what: String| Diagnostic::at(table.span, format!("`{}` {what}", table.name));
            let Some(derived) = errors
                .keep(result.map_err(|error| problem(format!("cannot be derived: {error:#}"))))
            else {
                continue;
            };
            let on_disk = self.specs.standard_specs.is_some()
                || catalog.sources.file(table.span).origin == Origin::User;
            let values = written(table, &derived.values);
            let state = if *table.values == derived.values {
                "same"
            } else if self.write && on_disk {
                edits.push(Edit {
                    span: table.span,
                    values: toml_string(&values),
                });
                "written"
            } else {
                let remedy = if on_disk {
                    "--write"
                } else {
                    "--standard-specs DIR with --write"
                };
                let help = format!("the fit gives {}\n{remedy} stores these", values.join(", "));
                errors.push(problem("differs from its fit".into()).help(help));
                "differs"
            };
            let error = derived
                .log2_error
                .map(|log| format!("error 2^{log:.1}"))
                .unwrap_or_default();
            print(format!("{:width$}  {state:7}  {error}", table.name).trim_end())?;
        }
        for in_one_file in edits.chunk_by(|a, b| a.span.file == b.span.file) {
            rewrite(&catalog.sources, in_one_file)?;
        }
        if errors.is_empty() {
            Ok(())
        } else {
            Err(errors.report(catalog.sources).into())
        }
    }

    /// Where no bar can be drawn, a table that takes long says so.
    fn derive<'a>(
        &self,
        sollya: &Sollya,
        tables: &[&'a Table],
    ) -> Vec<(&'a Table, Result<Derived>)> {
        let bar = progress("fitting", tables.len());
        bar.enable_steady_tick(Duration::from_millis(500));
        let derive = |table: &'a Table| {
            bar.set_message(format!("fitting {}", table.name));
            let (_done, waiting) = mpsc::channel::<()>();
            let notice = format!(
                "still fitting {}, for up to {} s",
                table.name, self.time_limit
            );
            if bar.is_hidden() {
                thread::spawn(move || {
                    (waiting.recv_timeout(PATIENCE) == Err(RecvTimeoutError::Timeout))
                        .then(|| eprintln!("{notice}"))
                });
            }
            let derived = sollya.derive(
                table,
                table.fit.as_ref()?,
                Duration::from_secs(self.time_limit),
            );
            bar.inc(1);
            Some((table, derived))
        };
        let results = tables.par_iter().copied().filter_map(derive).collect();
        bar.finish_and_clear();
        results
    }

    /// The tables that have a fit and that `--only` keeps, in the order of the specs.
    fn choose<'a>(&self, mut tables: Vec<&'a Table>) -> Result<Vec<&'a Table>> {
        let patterns: Vec<_> = self
            .only
            .iter()
            .map(|pattern| WildMatch::new(pattern.trim()))
            .collect();
        for (text, pattern) in self.only.iter().zip(&patterns) {
            let mut named = tables
                .iter()
                .filter(|table| is_named(table, pattern))
                .peekable();
            if named.peek().is_none() {
                let meant = nearest(text, tables.iter().map(|table| table.name.as_str()));
                let hint = meant
                    .map(|name| format!("; did you mean `{name}`?"))
                    .unwrap_or_default();
                bail!("no table is named `{text}`{hint}");
            }
            ensure!(
                named.any(|table| table.fit.is_some()),
                "`{text}` has no `fit`"
            );
        }
        tables.retain(|table| {
            table.fit.is_some()
                && (patterns.is_empty() || patterns.iter().any(|pattern| is_named(table, pattern)))
        });
        tables.sort_by_key(|table| table.span);
        Ok(tables)
    }
}

fn is_named(table: &Table, pattern: &WildMatch) -> bool {
    pattern.matches(&table.name) || pattern.matches(&table.family)
}

/// Each value as a spec writes it.
fn written(table: &Table, values: &[u64]) -> Vec<String> {
    let digits = table.element.bits() as usize / 4;
    let one = |&bits: &u64| match table.element.is_integer() {
        true => format!("0x{bits:0digits$X}"),
        false => Const::number(table.element, bits).to_string(),
    };
    values.iter().map(one).collect()
}

/// On the line of its key if it fits there, and otherwise in even rows.
fn toml_string(values: &[String]) -> String {
    let line = format!("\"{}\"", values.join(", "));
    if "values = ".len() + line.len() <= WIDTH {
        return line;
    }
    let most = WIDTH
        / values
            .iter()
            .map(|value| value.len() + 2)
            .max()
            .unwrap_or(1);
    let each = values.len().div_ceil(values.len().div_ceil(most));
    let rows: Vec<String> = values.chunks(each).map(|row| row.join(", ")).collect();
    format!("'''\n{}\n'''", rows.join(",\n"))
}

/// The new text of a table's `values`.
struct Edit {
    span: Span,
    values: String,
}

/// Replaces the values of some tables of one file.
fn rewrite(sources: &Sources, edits: &[Edit]) -> Result<()> {
    let file = sources.file(edits[0].span);
    let mut text = file.text.clone();
    for Edit { span, values } in edits.iter().rev() {
        text.replace_range(span.range(), values);
    }
    edit::rewrite(file, &text)
}
