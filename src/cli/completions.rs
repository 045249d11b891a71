//! `completions`: a shell's completion script, or the manual pages.

use std::path::PathBuf;

use clap::CommandFactory;
use clap_complete::Shell;

use super::{Cli, Console, Error, Result};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  clouni completions bash > ~/.local/share/bash-completion/completions/clouni
  clouni completions --man ~/.local/share/man/man1")]
pub struct Arguments {
    #[arg(required_unless_present = "man")]
    shell: Option<Shell>,
    /// Write a manual page for each command into this folder instead
    #[arg(long, value_name = "FOLDER", conflicts_with = "shell")]
    man: Option<PathBuf>,
}

pub fn run(arguments: Arguments, console: &Console) -> Result {
    if let Some(folder) = arguments.man {
        let written = std::fs::create_dir_all(&folder)
            .and_then(|()| clap_mangen::generate_to(Cli::command(), &folder));
        return written.map_err(|error| {
            Error::Failed(format!("cannot write to `{}`: {error}", folder.display()))
        });
    }
    let mut script = Vec::new();
    arguments.shell.into_iter().for_each(|shell| {
        clap_complete::generate(shell, &mut Cli::command(), "clouni", &mut script)
    });
    console.print(String::from_utf8_lossy(&script))
}
