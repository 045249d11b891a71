//! `forget`: drop something from state, and leave it running.

use std::collections::BTreeSet;
use std::time::Duration;

use crate::address::{InstanceAddr, ResourceAddr, Selector};
use crate::cli::cluster::{Intent, Opened};
use crate::cli::options::{Named, duration};
use crate::cli::pipeline::execute::record_run;
use crate::cli::{Console, Error, Result};
use crate::state::State;

#[derive(clap::Args)]
#[command(
    after_help = "What is hosted on the node is forgotten with it. Remove it from the template too, or the next
deploy will want to make it again.

Example:
  clouni forget -c demo db"
)]
pub struct Arguments {
    /// `web`, `web[2]`, or a resource as `plan` names it
    node: String,
    #[command(flatten)]
    named: Named,
    /// Wait this long for another run to end
    #[arg(long, value_name = "TIME", value_parser = duration, default_value = "0")]
    lock_timeout: Duration,
}

pub fn run(arguments: Arguments, console: &Console) -> Result {
    let mut opened = Opened::live(
        console,
        &arguments.named.cluster_name,
        Intent::Change { wait: arguments.lock_timeout },
    )?;
    let forgotten = forget(&mut opened.state, &arguments.node)?;
    record_run(console, &mut opened, "forget", forgotten.len())?;
    console.note(format_args!("Forgotten, and left running:\n  {}", forgotten.join("\n  ")));
    Ok(())
}

/// Returns a line for each record that it drops.
fn forget(state: &mut State, name: &str) -> Result<Vec<String>> {
    let State { cluster, deployment, records } = state;
    let selector = name.parse::<Selector>().ok();
    let is_meant = |address: &ResourceAddr| {
        let owns = |meant: &Selector| {
            meant.node == address.node && (meant.key.is_none() || meant.key == address.key)
        };
        address.to_string() == name || selector.as_ref().is_some_and(owns)
    };
    let is_on_it = |instance: &InstanceAddr| {
        let mut hosts = std::iter::successors(Some(&instance.node), |node| {
            deployment.nodes.get(*node)?.host.as_ref()
        });
        hosts.any(|node| {
            selector.as_ref().is_some_and(|meant| meant.matches(&node.instance(&instance.key)))
        })
    };
    let is_hosted = |it: &ResourceAddr| it.instance().is_some_and(|it| is_on_it(&it));
    let resources: Vec<_> =
        records.resources.keys().filter(|it| is_meant(it) || is_hosted(it)).cloned().collect();
    let instances: Vec<_> =
        records.instances.keys().filter(|instance| is_on_it(instance)).cloned().collect();
    if resources.is_empty() && instances.is_empty() {
        let known = records
            .instances
            .keys()
            .map(|i| i.node.as_str())
            .chain(records.resources.keys().map(|r| r.node.as_str()));
        return Err(Error::unknown("recorded node", name, known.collect::<BTreeSet<_>>()));
    }
    let mut forgotten = Vec::new();
    for (address, record) in
        resources.iter().filter_map(|address| records.resources.remove_entry(address))
    {
        forgotten.push(format!("{address} {}", record.id().unwrap_or_default()));
        cluster.released.insert(record.mark);
        cluster.dormant.insert(address.node);
    }
    for instance in instances {
        records.instances.remove(&instance);
        forgotten.push(instance.to_string());
        cluster.dormant.insert(instance.node);
    }
    Ok(forgotten)
}
