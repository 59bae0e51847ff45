//! Checks a library with outside tools, and runs it.

pub mod agreement;
pub mod check;
pub mod code;
pub mod plan;
pub mod probe;
pub mod recording;
pub mod rows;
pub mod run;
pub mod sampling;
pub mod values;
pub mod verify;

use indicatif::{ProgressBar, ProgressStyle};

/// A bar on standard error, drawn only on a terminal.
pub fn progress(steps: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("{wide_bar} {pos}/{len}, {eta} left");
    ProgressBar::new(steps as u64).with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
}
