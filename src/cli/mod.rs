//! The command line: the commands, and what they share.

mod cluster;
mod commands;
mod compat;
mod console;
mod error;
mod launch;
mod options;
mod pipeline;
mod selection;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use self::commands::Command;
use self::console::Console;
use self::error::Error;

type Result<T = ()> = std::result::Result<T, Error>;

const FIRST_STEPS: &str = "Example:
  clouni init hello
  clouni deploy -t hello/template.yaml -c hello
  clouni delete -c hello";

/// Deploys TOSCA templates to OpenStack, AWS, Azure, GCP, Kubernetes and existing hosts, through Ansible.
#[derive(Parser)]
#[command(name = "clouni", version, after_help = format!("{FIRST_STEPS}\n\n{}", error::EXIT_STATUSES))]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    console: Console,
}

/// Every command and option.
pub fn command() -> clap::Command {
    Cli::command()
}

pub fn main() -> ExitCode {
    commands::answer_the_shell();
    let Cli { command, console } = Cli::parse();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let runtime = runtime.expect("the system can give a process an event loop");
    let result = tokio::task::LocalSet::new().block_on(&runtime, commands::run(command, &console));
    result.inspect_err(Console::say_error).map_or_else(|error| error.status(), |()| 0).into()
}
