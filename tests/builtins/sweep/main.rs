//! The accuracy sweep: runs each math builtin on the simulated device and compares it with a reference. See docs/accuracy.md.

mod builds;
#[path = "../../support/compiler.rs"]
mod compiler;
mod format;
mod inputs;
mod judge;
mod measure;
mod quad;
mod record;
mod references;
mod sieve;
mod subject;
#[path = "../../support/switches.rs"]
mod switches;

use std::process::ExitCode;

use anyhow::{Result, bail, ensure};
use clap::Parser;
use wildmatch::WildMatch;

use builds::Build;
use compiler::PROGRAM;
use format::Format;
use judge::Rules;
use measure::{Depth, QUICK_SAMPLE, Worst, measure};
use record::figure;
use subject::Subject;
use switches::{is_exhaustive, is_recording};

/// Measure the error of the math builtins in specs/
#[derive(Parser)]
struct Options {
    /// Sweep only these builtins: names, or patterns with *
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    only: Vec<String>,
    /// Sweep only these types
    #[arg(long = "type", value_name = "TYPE", value_delimiter = ',')]
    formats: Vec<Format>,
    /// The size of the seeded sample
    #[arg(long, value_name = "CALLS", default_value_t = QUICK_SAMPLE)]
    #[arg(conflicts_with_all = ["exhaustive", "every_build", "record"])]
    sample: u64,
    /// Try all 2^32 inputs of a function of one float, and a sample of ten million elsewhere
    #[arg(long)]
    exhaustive: bool,
    /// Sweep exhaustively, and give all the floats to the portable and flushing builds too
    #[arg(long)]
    every_build: bool,
    /// Sweep exhaustively, and write `measured` and `worst` into the specs
    #[arg(long)]
    record: bool,
    /// Sweep nothing, and write the tables of docs/accuracy.md from the specs
    #[arg(long, exclusive = true)]
    table: bool,
    /// What `cargo test FILTER` gives every test binary. The sweep runs if one is part of the word "sweep".
    #[arg(hide = true)]
    filters: Vec<String>,
    #[arg(long, hide = true)]
    skip: Vec<String>,
    /// The standard test harness's options, which mean nothing here.
    #[arg(long, short, hide = true, aliases = ["nocapture", "no-capture", "include-ignored", "show-output", "exact"])]
    quiet: bool,
    #[arg(long, hide = true)]
    test_threads: Option<usize>,
}

impl Options {
    fn depth(&self) -> Depth {
        match (
            self.every_build,
            self.exhaustive || self.record || is_exhaustive(),
        ) {
            (true, _) => Depth::EveryBuild,
            (_, true) => Depth::Exhaustive,
            _ => Depth::Sample(self.sample),
        }
    }

    fn wants(&self, subject: &Subject) -> bool {
        (self.only.is_empty() || self.only.iter().any(|pattern| is_named(subject, pattern)))
            && (self.formats.is_empty() || self.formats.contains(&subject.format))
    }
}

fn is_named(subject: &Subject, pattern: &str) -> bool {
    WildMatch::new(pattern).matches(&subject.reference.name)
}

fn main() -> ExitCode {
    match run(&Options::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run(options: &Options) -> Result<()> {
    let matches = |filters: &[String]| filters.iter().any(|filter| "sweep".contains(filter));
    if matches(&options.skip) || !(options.filters.is_empty() || matches(&options.filters)) {
        println!("the sweep is filtered out; --only NAME chooses builtins");
        return Ok(());
    }
    let references = references::all();
    let subjects = subject::all(&PROGRAM.catalog, &references)?;
    if options.table {
        return record::write_page(&subjects);
    }
    for pattern in &options.only {
        ensure!(
            subjects.iter().any(|subject| is_named(subject, pattern)),
            "no math builtin is called `{pattern}`"
        );
    }
    judge::check_known_cases(&references)?;
    // Names that share a record are swept together, since it holds the worst of them.
    let wanted = |subject: &&Subject| {
        subjects
            .iter()
            .any(|other| other.shares_record_with(subject) && options.wants(other))
    };
    let mut chosen: Vec<&Subject> = subjects.iter().filter(wanted).collect();
    ensure!(!chosen.is_empty(), "none of those builtins has that type");
    chosen.sort_by_key(|subject| (subject.declaration, subject.format));
    let strict = builds::all(&builds::strict(), &chosen)?;
    let relaxed = builds::all(&builds::relaxed(), &chosen)?;
    let built = chosen.into_iter().zip(strict).zip(relaxed);
    let built: Vec<_> = built
        .map(|((subject, strict), relaxed)| Built {
            subject,
            strict,
            relaxed,
        })
        .collect();

    let mut failures = Vec::new();
    for sharing in built.chunk_by(|a, b| a.subject.shares_record_with(b.subject)) {
        let first = sharing[0].subject;
        let outcome = sweep_all(options, sharing).and_then(|worst| match first.accuracy {
            Some(_) if options.record => record::write_spec(&PROGRAM.catalog, first, &worst),
            _ => check_record(first, &worst),
        });
        if let Err(error) = outcome {
            println!("FAILED {}: {error:#}", first.title());
            failures.push(first.title());
        }
    }
    ensure!(failures.is_empty(), "these failed: {}", failures.join(", "));
    if options.only.is_empty() && options.formats.is_empty() && !options.record {
        for name in references.iter().map(|reference| &reference.name) {
            ensure!(
                subjects.iter().any(|subject| is_named(subject, name)),
                "the specs lack `{name}`"
            );
        }
        if is_recording() {
            record::write_page(&subjects)
        } else {
            record::check_page(&subjects)
        }?;
    }
    Ok(())
}

struct Built<'a> {
    subject: &'a Subject,
    strict: Vec<Build>,
    relaxed: Vec<Build>,
}

fn sweep_all(options: &Options, subjects: &[Built<'_>]) -> Result<Worst> {
    let mut overall = Worst::default();
    for Built {
        subject,
        strict,
        relaxed,
    } in subjects
    {
        subject.check_claim()?;
        let (worst, calls) = measure(subject, strict, options.depth(), Rules::Strict);
        let title = subject.title();
        let at = subject.show(&worst.arguments);
        let place = if worst.error > 0.0 {
            format!("  at {at} ({})", worst.build)
        } else {
            String::new()
        };
        let error = figure(worst.error);
        let limit = subject.limit();
        println!(
            "{title:22} {error:7.2} of {limit:<4} {calls:>10} calls, {} builds{place}",
            strict.len()
        );
        check_limit(subject, &worst)?;
        check_limit(
            subject,
            &measure(subject, relaxed, options.depth().sampled(), Rules::Relaxed).0,
        )?;
        if worst.error > overall.error {
            overall = worst;
        }
    }
    Ok(overall)
}

fn check_limit(subject: &Subject, worst: &Worst) -> Result<()> {
    let show = |values: &[f64]| {
        subject
            .results
            .iter()
            .zip(values)
            .map(|(kind, &value)| kind.show(value))
            .collect::<Vec<_>>()
            .join(", ")
    };
    let name = &subject.reference.name;
    let at = subject.show(&worst.arguments);
    let results = show(&worst.results);
    let expected = show(&worst.expected);
    let build = &worst.build;
    ensure!(
        worst.error <= subject.limit(),
        "{name}({at}) gave {results} with {build}, and the reference {expected}"
    );
    Ok(())
}

/// Every sweep tries the recorded worst case, so it must find the recorded error: no more and no less.
fn check_record(subject: &Subject, worst: &Worst) -> Result<()> {
    match subject.measured() {
        Some(recorded) if recorded != figure(worst.error) => {
            bail!(
                "its spec records {recorded} ulp, which is out of date; run the sweep with --record"
            )
        }
        None if subject.limit() > 0.0 => {
            bail!("its spec records no error; run the sweep with --record")
        }
        _ => Ok(()),
    }
}
