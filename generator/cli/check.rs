use std::mem::ManuallyDrop;
use std::thread::sleep;
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::Args;

use super::options::SpecOptions;
use super::{print, report};
use crate::base::diagnostic::Diagnostics;
use crate::lower::Worst;
use crate::spec::discover::discover;

/// Specs are small, so reading them again is the surest way to see every kind of save.
const PAUSE: Duration = Duration::from_millis(250);

/// Look for mistakes in specs; this writes nothing, and needs no outside tool
#[derive(Args)]
#[command(after_help = "Example:\n  clcgen check --specs my-specs --watch")]
pub struct Check {
    /// Check again whenever a spec changes, until interrupted
    #[arg(long)]
    watch: bool,
    #[command(flatten)]
    specs: SpecOptions,
}

impl Check {
    pub fn run(self) -> Result<()> {
        if !self.watch {
            return self.check();
        }
        ensure!(
            !self.specs.specs.is_empty() || self.specs.standard_specs.is_some(),
            "name a folder to watch, with --specs DIR"
        );
        let mut checked = None;
        loop {
            let mut unreadable = Diagnostics::default();
            let sources = discover(
                self.specs.standard_specs.as_deref(),
                &self.specs.specs,
                &mut unreadable,
            );
            let texts: Vec<_> = sources
                .0
                .into_iter()
                .map(|file| [file.shown, file.text])
                .collect();
            let present = Some((texts, unreadable.is_empty()));
            if present != checked {
                checked = present;
                self.check().unwrap_or_else(|error| report(&error));
                print("waiting for a change")?;
            }
            sleep(PAUSE);
        }
    }

    fn check(&self) -> Result<()> {
        let program = ManuallyDrop::into_inner(self.specs.load_part(|_| Vec::new())?);
        ensure!(
            program
                .functions
                .iter()
                .all(|function| function.worst != Worst::Unreadable),
            "a `worst` is not its function's arguments"
        );
        let catalog = &program.catalog;
        let is_asked = |id| self.specs.specs.is_empty() || catalog.source(id).is_users();
        let count = catalog
            .overloads
            .iter()
            .filter(|overload| is_asked(overload.instance) && !overload.is_withdrawn())
            .count();
        print(format_args!("no errors; the specs give {count} overloads"))
    }
}
