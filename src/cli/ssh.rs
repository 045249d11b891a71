//! `ssh`: a shell on one of a cluster's hosts.

use std::os::unix::process::CommandExt;
use std::process::Command;

use super::cluster::{Intent, Opened, select};
use super::options::{Access, Named};
use super::{Console, Error, Result};
use crate::address::Selector;
use crate::ansible::Reach;
use crate::apply::Hosts;

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  clouni ssh -c demo web\n  clouni ssh -c demo 'web[2]' -- uptime"
)]
pub struct Arguments {
    /// A Compute or a node on one: `web` for its first instance, or `web[2]`
    node: Selector,
    /// Run this instead of a shell
    #[arg(last = true)]
    command: Vec<String>,
    #[command(flatten)]
    named: Named,
    #[command(flatten)]
    access: Access,
}

pub fn run(arguments: Arguments, console: &Console) -> Result {
    let mut opened = Opened::live(console, &arguments.named.cluster_name, Intent::Read)?;
    arguments.access.apply(&mut opened.state.cluster.settings);
    let instance = &select(&opened.state.deployment, &arguments.node)?[0];
    let reach = Hosts::new(&opened.dir, opened.settings()).reach(opened.world(), instance, None);
    let mut command = match reach.map_err(|error| Error::Failed(error.to_string()))? {
        None => {
            return Err(Error::Usage(format!("`{instance}` is on no host that has an address")));
        }
        Some(Reach::Ssh { login, config }) => {
            let mut ssh = Command::new("ssh");
            ssh.arg("-F").arg(config).arg("--").arg(login.address).args(&arguments.command);
            ssh
        }
        // As `ssh` would, the shell gets the words as one line.
        Some(Reach::Local(_)) => {
            let mut shell = Command::new(std::env::var_os("SHELL").unwrap_or_else(|| "sh".into()));
            if !arguments.command.is_empty() {
                shell.arg("-c").arg(arguments.command.join(" "));
            }
            shell
        }
    };
    let error = command.exec();
    Err(Error::Failed(format!("cannot run `{}`: {error}", command.get_program().display())))
}
