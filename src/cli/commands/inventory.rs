//! `inventory`: a cluster's hosts, for stock Ansible.

use crate::apply::{Hosts, Limits, inventory};
use crate::cli::cluster::{Intent, Opened};
use crate::cli::options::{Access, Named};
use crate::cli::{Console, Result};
use crate::state::StateError;

#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  clouni inventory -c demo > demo.yml && ansible -i demo.yml web -m ping"
)]
pub struct Arguments {
    #[command(flatten)]
    named: Named,
    /// Print the JSON of an inventory script
    #[arg(long)]
    list: bool,
    #[command(flatten)]
    access: Access,
}

pub fn run(arguments: Arguments, console: &Console) -> Result {
    let mut opened = Opened::live(console, &arguments.named.cluster_name, Intent::Read)?;
    arguments.access.apply(&mut opened.state.cluster.settings);
    // It is for an Ansible on this machine, to which an executor is one more jump host.
    let mut settings = opened.settings().clone();
    let hops: Vec<_> = settings.executor.take().into_iter().chain(settings.jump).collect();
    settings.jump = (!hops.is_empty()).then(|| hops.join(","));
    (settings.ssh_password, settings.become_password) = (None, None);
    let hosts = Hosts::new(&opened.dir, &settings, Limits::default());
    let inventory =
        inventory(opened.world(), &hosts, None).map_err(StateError::io(&opened.dir.path))?;
    if arguments.list || console.json {
        console.print_json(&inventory.script_json())
    } else {
        console.print(inventory.yaml())
    }
}
