//! Runs an outside tool.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Output, Stdio};
use std::thread;

use anyhow::{Context, Result, ensure};
use std::fs::{self, File};
use std::time::Duration;
use wait_timeout::ChildExt;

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

/// What a tool wrote and said, or None if it had to be stopped. Files stand in for pipes, which its children could hold open.
pub fn run_within(
    command: &mut Command,
    input: &[u8],
    limit: Duration,
) -> Result<Option<Finished>> {
    let folder = tempfile::tempdir()?;
    let [given, written, said] = ["given", "written", "said"].map(|name| folder.path().join(name));
    fs::write(&given, input)?;
    let spawned = command
        .stdin(File::open(given)?)
        .stdout(File::create(&written)?)
        .stderr(File::create(&said)?)
        .spawn();
    let mut child =
        spawned.with_context(|| format!("cannot run {}", command.get_program().display()))?;
    let Some(status) = child.wait_timeout(limit)? else {
        child.kill()?;
        child.wait()?;
        return Ok(None);
    };
    finished(
        command,
        Output {
            status,
            stdout: fs::read(written)?,
            stderr: fs::read(said)?,
        },
    )
    .map(Some)
}

/// Gives the tool's warnings as well as its output.
pub fn run_noisily(command: &mut Command, input: &[u8]) -> Result<Finished> {
    let output = attempt(command, input)?;
    finished(command, output)
}

fn finished(command: &Command, output: Output) -> Result<Finished> {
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
