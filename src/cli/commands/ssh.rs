//! `ssh`: a shell on one of a cluster's hosts.

use std::io::IsTerminal;
use std::os::unix::process::CommandExt;
use std::process::Command;

use jiff::{SignedDuration, Timestamp};

use crate::address::{InstanceAddr, Selector};
use crate::ansible::Reach;
use crate::apply::{Hosts, Limits};
use crate::cli::cluster::{Intent, Opened};
use crate::cli::options::{Access, Named};
use crate::cli::selection::select;
use crate::cli::{Console, Error, Result};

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

/// A deploy does not wait for the sshd of a server that it has nothing to run on.
const BOOT: SignedDuration = SignedDuration::from_mins(2);

fn is_booting(opened: &Opened, instance: &InstanceAddr) -> bool {
    let server = opened.world().machine(instance).and_then(|machine| machine.server.as_ref());
    let record = server.and_then(|server| opened.state.records.resources.get(server));
    record.is_some_and(|record| Timestamp::now().duration_since(record.created) < BOOT)
}

pub async fn run(arguments: Arguments, console: &Console) -> Result {
    let mut opened = Opened::live(console, &arguments.named.cluster_name, Intent::Read)?;
    arguments.access.apply(&mut opened.state.cluster.settings);
    let instance = &select(&opened.state.deployment, &arguments.node)?[0];
    let wants_terminal = arguments.command.is_empty() && std::io::stdin().is_terminal();
    let hosts = Hosts::new(&opened.dir, opened.settings(), Limits::default());
    let failed = |error: std::io::Error| Error::Failed(error.to_string());
    let words: Vec<String> = match hosts.reach(opened.world(), instance, None).map_err(failed)? {
        None => {
            return Err(Error::Usage(format!("`{instance}` is on no host that has an address")));
        }
        Some(Reach::Ssh(route)) => {
            let mut destination = vec!["--".into(), route.login.address.clone()];
            if is_booting(&opened, instance) {
                destination.insert(0, format!("-oConnectionAttempts={}", BOOT.as_secs()));
            }
            [vec!["ssh".into()], route.arguments(), destination, arguments.command].concat()
        }
        // As `ssh` would, the shell gets the words as one line.
        Some(Reach::Local(_)) => {
            let line = (!arguments.command.is_empty()).then(|| arguments.command.join(" "));
            let start = ["sh", "-c", r#"exec "${SHELL:-sh}" "$@""#, "sh"].map(String::from);
            start.into_iter().chain(line.into_iter().flat_map(|line| ["-c".into(), line])).collect()
        }
    };
    if opened.settings().executor.is_none() {
        let error = Command::new(&words[0]).args(&words[1..]).exec();
        return Err(Error::Failed(format!("cannot run `{}`: {error}", words[0])));
    }
    // The executor has the key, so the shell is opened from there.
    hosts.share_configs().await.map_err(failed)?;
    let executor = hosts.site().map_err(failed)?.executor.as_ref().expect("the cluster has one");
    let terminal: &[_] = if wants_terminal { &["-t"] } else { &[] };
    let status = executor.command(terminal, &words).status().map_err(failed)?;
    drop(hosts);
    std::process::exit(status.code().unwrap_or(255))
}
