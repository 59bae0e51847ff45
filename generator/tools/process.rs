//! Runs an outside tool.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Output, Stdio};
use std::thread;

use anyhow::{Context, Result, ensure};

/// How many lines of a failed tool's message are shown.
const SHOWN_LINES: usize = 24;

/// Feeds a tool its input, and gives its output. A failure carries what the tool said.
pub fn run(command: &mut Command, input: &[u8]) -> Result<Vec<u8>> {
    Ok(run_noisily(command, input)?.output)
}

/// The same, with its output as text.
pub fn run_text(command: &mut Command, input: &[u8]) -> Result<String> {
    Ok(String::from_utf8_lossy(&run(command, input)?).into_owned())
}

pub struct Finished {
    pub output: Vec<u8>,
    pub warnings: String,
}

/// Feeds a tool its input, and leaves it to the caller to judge how it ended.
pub fn attempt(command: &mut Command, input: &[u8]) -> Result<Output> {
    let program = Path::new(command.get_program()).to_owned();
    let spawned = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn();
    let mut child = spawned.with_context(|| format!("cannot run {}", program.display()))?;
    let stdin = child.stdin.take();
    let output = thread::scope(|scope| {
        // A tool that fails early closes the pipe, and its own message is the better one.
        scope.spawn(|| stdin.map(|mut stdin| stdin.write_all(input)));
        child.wait_with_output()
    })?;
    Ok(output)
}

/// Gives the tool's warnings as well as its output.
pub fn run_noisily(command: &mut Command, input: &[u8]) -> Result<Finished> {
    let output = attempt(command, input)?;
    let program = Path::new(command.get_program());
    let said = String::from_utf8_lossy(&output.stderr).into_owned();
    let name = program.file_name().unwrap_or_default().display();
    let lines = || {
        said.lines()
            .take_while(|line| !line.starts_with("PLEASE submit"))
            .take(SHOWN_LINES)
            .collect::<Vec<_>>()
    };
    ensure!(
        output.status.success(),
        "{name} failed ({}):\n{}",
        output.status,
        lines().join("\n")
    );
    Ok(Finished {
        output: output.stdout,
        warnings: said,
    })
}
