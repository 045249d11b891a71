//! How each of a cluster's hosts is reached, and the connections that a run holds to them.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::PathBuf;
use std::rc::Rc;

use tokio::sync::{OnceCell, Semaphore, SemaphorePermit};

use super::Session;
use crate::address::InstanceAddr;
use crate::ansible::{Host, Inventory, Reach};
use crate::artifact::Digest;
use crate::plan::World;
use crate::ssh::{self, Access, Login, Patience};
use crate::state::{ClusterDir, Settings, create_private_dir, write_private};
use crate::value::Value;

pub struct Hosts {
    access: Access,
    user: Option<String>,
    configs: PathBuf,
    lines: RefCell<BTreeMap<Login, Rc<Line>>>,
}

/// The connection to one host, or why there is none. It is tried once in a run.
pub(super) struct Line {
    session: OnceCell<Result<openssh::Session, String>>,
    turns: Semaphore,
}

impl Hosts {
    pub fn new(dir: &ClusterDir, settings: &Settings) -> Self {
        let beside_public = settings.public_key_path.iter().map(|public| public.with_extension(""));
        let made = beside_public.chain([dir.ssh_key()]).filter(|key| key.exists());
        let mut keys: Vec<_> = settings.ssh_key.iter().cloned().chain(made).collect();
        // Naming any key keeps `ssh` from trying the usual ones.
        keys.extend(ssh::usual_keys());
        let access = Access { known_hosts: dir.known_hosts(), keys, jump: settings.jump.clone() };
        Self {
            access,
            user: settings.ssh_user.clone(),
            configs: dir.ssh_configs(),
            lines: RefCell::default(),
        }
    }

    /// `None` for a machine that has no address now. Modules on this machine run under `python`.
    pub fn reach(
        &self,
        world: World,
        machine: &InstanceAddr,
        python: Option<PathBuf>,
    ) -> io::Result<Option<Reach>> {
        let Some((found, address)) = world.machine(machine).zip(world.address(machine)) else {
            return Ok(None);
        };
        // An operation or a cloud may have reported anything.
        let Some(address) = address.as_str().filter(|address| ssh::is_address(address)) else {
            return Err(io::Error::other(format!(
                "the address of `{machine}`, {address}, is not a host name or an IP address"
            )));
        };
        if address == ssh::LOCAL {
            return Ok(Some(Reach::Local(python)));
        }
        let server = found.server.as_ref().and_then(|_| world.identity(machine).text());
        let user = found.user.clone().or_else(|| self.user.clone());
        let login = Login { address: address.into(), user, port: found.port, server };
        let text = login.config(&self.access);
        let config = self.configs.join(Digest::of(&text).to_string());
        if !config.exists() {
            create_private_dir(&self.configs)?;
            write_private(&config, text)?;
        }
        if !self.access.known_hosts.exists() {
            write_private(&self.access.known_hosts, "")?;
        }
        Ok(Some(Reach::Ssh { login, config }))
    }

    pub(super) fn line(&self, login: &Login, session: &Session) -> Rc<Line> {
        let new = || {
            Rc::new(Line {
                session: OnceCell::new(),
                turns: Semaphore::new(session.limits.jobs_per_host),
            })
        };
        self.lines.borrow_mut().entry(login.clone()).or_insert_with(new).clone()
    }

    /// All at once: dropped one by one, each would wait for an `ssh` of its own.
    pub async fn close(&self) {
        let lines = self.lines.take().into_values().filter_map(Rc::into_inner);
        let sessions = lines.filter_map(|line| line.session.into_inner()?.ok());
        futures_util::future::join_all(sessions.map(openssh::Session::close)).await;
    }
}

impl Line {
    pub fn is_settled(&self) -> bool {
        self.session.initialized()
    }

    /// Returns the connection's socket.
    pub async fn open(
        &self,
        login: &Login,
        config: &std::path::Path,
        session: &Session,
        patience: Patience,
    ) -> Result<PathBuf, String> {
        let connect = async || {
            let sockets = session.scratch().map_err(|error| error.to_string())?;
            ssh::connect(login, config, sockets, patience).await.map_err(|error| error.to_string())
        };
        let opened = self.session.get_or_init(connect).await;
        opened.as_ref().map(|opened| opened.control_socket().into()).map_err(Clone::clone)
    }

    pub async fn turn(&self) -> SemaphorePermit<'_> {
        self.turns.acquire().await.expect("it is never closed")
    }
}

/// Each Compute and each node on one is a group of the hosts that have an address now.
pub fn inventory(world: World, hosts: &Hosts, python: Option<PathBuf>) -> io::Result<Inventory> {
    let deployment = world.deployment;
    let mut inventory = Inventory::default();
    let mut present = BTreeSet::new();
    for machine in deployment.instances().filter(|instance| deployment.is_machine(&instance.node)) {
        // One host's bad address fails that host's own steps, not everyone's.
        let reach = hosts.reach(world, &machine, python.clone());
        let Some(reach) =
            reach.or_else(|e| if e.kind() == io::ErrorKind::Other { Ok(None) } else { Err(e) })?
        else {
            continue;
        };
        let address =
            |name: &str| Some((name.into(), world.view(None).attribute_of(&machine, name).ok()?));
        let variables = ["public_address", "private_address"].into_iter().filter_map(address);
        let variables = variables
            .map(|(name, value): (String, Value)| (name, value.revealed().clone()))
            .collect();
        inventory.hosts.insert(machine.host_name(), Host { reach, variables });
        present.insert(machine);
    }
    for (name, node) in
        deployment.nodes.iter().filter(|(_, node)| deployment.is_machine(&node.base))
    {
        let members =
            deployment.instances_of(&node.base).filter(|machine| present.contains(machine));
        let members: Vec<_> = members.map(|machine| machine.host_name()).collect();
        world.groups(name).for_each(|group| inventory.add_to_group(group, members.clone()));
    }
    Ok(inventory)
}
