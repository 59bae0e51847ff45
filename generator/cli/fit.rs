use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use clap::Args;

use super::options::SpecOptions;
use super::print;
use crate::base::diagnostic::Diagnostics;
use crate::edit::fit::{Fitted, Fitting, State, choose};
use crate::tools::sollya::Sollya;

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
        let tables = choose(&catalog, &self.only)?;
        let fitting = Fitting {
            sollya: &Sollya::find(self.sollya.as_deref())?,
            time_limit: Duration::from_secs(self.time_limit),
            writes: self.write,
            has_standard_folder: self.specs.standard_specs.is_some(),
        };
        let mut errors = Diagnostics::default();
        let width = tables
            .iter()
            .map(|table| table.name.len())
            .max()
            .unwrap_or(0);
        for Fitted {
            table,
            state,
            log2_error,
        } in fitting.run(&catalog.sources, &tables, &mut errors)?
        {
            let state = match state {
                State::Same => "same",
                State::Written => "written",
                State::Differs => "differs",
            };
            let error = log2_error
                .map(|log| format!("error 2^{log:.1}"))
                .unwrap_or_default();
            print(format!("{:width$}  {state:7}  {error}", table.name).trim_end())?;
        }
        match errors.is_empty() {
            true => Ok(()),
            false => Err(errors.report(catalog.sources).into()),
        }
    }
}
