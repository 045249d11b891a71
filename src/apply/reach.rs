//! Getting a play to a machine: what operations and modules' resources share.

use std::time::Duration;

use super::operation::Trouble;
use super::pass::Pass;
use super::session::{Play, Played};
use crate::address::InstanceAddr;
use crate::ansible::{Host, Playbook, Reach, Report, Sources, Target};
use crate::resource::Become;
use crate::ssh::{Patience, Route};
use crate::value::Map;

/// For this long after it is made, a server may still be booting.
const YOUTH: Duration = Duration::from_mins(15);

/// How a playbook that may use the project's files and the cluster's hosts is run.
pub(super) struct Staging {
    pub folder: std::path::PathBuf,
    pub sees_groups: bool,
    pub timeout: Duration,
    pub is_check: bool,
}

pub(super) fn host_name(machine: Option<&InstanceAddr>) -> String {
    machine.map_or_else(|| crate::ssh::LOCAL.into(), InstanceAddr::host_name)
}

impl Pass<'_> {
    /// `None` for a machine that is this one.
    pub fn route(&self, machine: &InstanceAddr) -> Result<Option<Box<Route>>, (Trouble, String)> {
        match self.world(|world| self.session.hosts.reach(world, machine, None)) {
            Ok(Some(Reach::Ssh(route))) => Ok(Some(route)),
            Ok(Some(Reach::Local(_))) => Ok(None),
            Ok(None) => Err((Trouble::HostGone, format!("`{machine}` is gone, or has no address"))),
            Err(error) => Err((Trouble::Unreachable, error.to_string())),
        }
    }

    /// With `awaits_boot`, a server that the cluster has just made gets time to start.
    pub fn patience(&self, machine: Option<&InstanceAddr>, awaits_boot: bool) -> Patience {
        let is_new = |machine: &InstanceAddr| {
            self.world(|world| {
                let server = world.machine(machine).and_then(|machine| machine.server.as_ref());
                let made = match server.and_then(|server| world.records.resources.get(server)) {
                    Some(server) => Some(server.created),
                    // A Compute's own `create` may have made it.
                    None => world
                        .records
                        .instances
                        .get(machine)
                        .filter(|r| !r.written.is_empty())
                        .map(|r| r.created),
                };
                made.is_some_and(|made| made + YOUTH > jiff::Timestamp::now())
            })
        };
        self.session.limits.patience(awaits_boot && machine.is_some_and(is_new))
    }

    /// With no `machine`, it is the orchestrator.
    pub fn target(
        &self,
        machine: Option<&InstanceAddr>,
        is_remote: bool,
        escalation: Option<&Become>,
        inputs: Map,
    ) -> Target {
        let name = host_name(machine);
        match machine {
            // Another user cannot run the Python in this one's home.
            _ if !is_remote && escalation.is_some_and(Become::is_unprivileged) => {
                let reach = Reach::Local(Some("auto_silent".into()));
                Target { name, host: Some(Host { reach, variables: Map::new() }), inputs }
            }
            Some(_) => Target { name, host: None, inputs },
            None => self.session.orchestrator(inputs),
        }
    }

    /// `playbook` is given the sources as Ansible sees them.
    pub async fn play(
        &self,
        Staging { folder, sees_groups, timeout, is_check }: Staging,
        playbook: impl FnOnce(&Sources) -> Playbook,
        on_task: impl Fn(String),
    ) -> Played {
        let prepared = async {
            let cluster = self.inventory(sees_groups)?;
            let sources = self.session.supply(self.deployment, &self.sources).await?;
            std::io::Result::Ok((cluster, sources))
        };
        let (cluster, sources) = match prepared.await {
            Ok(prepared) => prepared,
            Err(error) => {
                let report = Report::of_error(format!("cannot prepare its files: {error}"));
                return Played { report, ..Played::default() };
            }
        };
        let (playbook, sources, cluster) = (playbook(&sources), &sources, Some(&*cluster));
        let play = Play { playbook, folder, sources, cluster, timeout, is_check };
        self.session.play(play, on_task).await
    }
}
