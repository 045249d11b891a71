//! Runs a helper program to its end, and keeps what it said if it fails.

use std::io;
use std::path::Path;
use std::process::{Command, ExitStatus};

/// Enough for pip's verdict, without the log of its retries.
const LINES_SHOWN: usize = 12;

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("`{program}` did not start: {cause}")]
    NotStarted { program: String, cause: io::Error },
    #[error("`{program}` ended with {status}{last_lines}")]
    Ended { program: String, status: ExitStatus, last_lines: String },
}

/// Isolated, so that neither `PYTHONPATH` nor the working directory passes for installed packages.
pub fn python(executable: &Path) -> Command {
    let mut python = Command::new(executable);
    python.arg("-I");
    python
}

/// Returns the standard output.
pub fn run(command: &mut Command) -> Result<Vec<u8>, Failure> {
    let program = command.get_program().to_string_lossy().into_owned();
    let output = match command.output() {
        Ok(output) if output.status.success() => return Ok(output.stdout),
        Ok(output) => output,
        Err(cause) => return Err(Failure::NotStarted { program, cause }),
    };
    let said = String::from_utf8_lossy_owned([output.stdout, output.stderr].concat());
    let lines: Vec<_> = said.lines().map(|line| format!("\n  {line}")).collect();
    let last_lines = lines[lines.len().saturating_sub(LINES_SHOWN)..].concat();
    Err(Failure::Ended { program, status: output.status, last_lines })
}
