//! How each of a cluster's hosts is reached, and the connections that a run holds to them.

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use tokio::sync::{Mutex, Semaphore};

use super::Limits;
use crate::address::InstanceAddr;
use crate::ansible::{Host, Inventory, Reach};
use crate::event::Failure;
use crate::plan::World;
use crate::resource::Machine;
use crate::ssh::{self, Access, Cause, Login, Patience, Route, Scratch, Site, Unreachable};
use crate::state::{ClusterDir, SecretSource, Settings, create_private_dir, write_private};
use crate::value::{Map, Value};

pub struct Hosts {
    dir: ClusterDir,
    settings: Settings,
    limits: Limits,
    site: OnceCell<Result<Site, String>>,
    scratch: OnceCell<Arc<Scratch>>,
    /// Each route that was made, as making one may run `ssh`.
    routes: RefCell<BTreeMap<String, Route>>,
    lines: RefCell<BTreeMap<String, Rc<Mutex<Line>>>>,
    turns: RefCell<BTreeMap<Place, Rc<Semaphore>>>,
}

/// What tells one machine from another: the address and port of each hop, from the last.
pub(super) type Place = Vec<(String, Option<u16>)>;

#[derive(Default)]
enum Line {
    #[default]
    Untried,
    Opened,
    /// It is not tried again in this run.
    Failed(String),
}

impl Hosts {
    /// Nothing is written or connected until it is needed.
    pub fn new(dir: &ClusterDir, settings: &Settings, limits: Limits) -> Self {
        let (site, scratch, routes, lines, turns) = Default::default();
        let (dir, settings) = (dir.clone(), settings.clone());
        Self { dir, settings, limits, site, scratch, routes, lines, turns }
    }

    /// Where `ssh` and Ansible run. The first call connects to the executor, if there is one.
    pub fn site(&self) -> io::Result<&Site> {
        let open = || {
            let scratch = self.scratch()?.clone();
            let Some(login) = self.settings.executor.as_deref().and_then(Login::parse) else {
                return Site::here(scratch);
            };
            let login = Login { fallback_user: self.settings.ssh_user.clone(), ..login };
            let access = self.access_from_here()?;
            let route = access.route(login, None)?;
            let site = Site::on_executor(scratch, &route, self.limits.patience(false))
                .map_err(|error| io::Error::other(format!("the executor: {error}")))?;
            let executor = site.executor.as_ref().expect("it is on one");
            ssh::wait_for(async {
                executor.withhold(access.keys).await;
                executor.put(&access.known_hosts).await
            })?;
            Ok(site)
        };
        let site = self.site.get_or_init(|| open().map_err(|error| error.to_string()));
        site.as_ref().map_err(|error| io::Error::other(error.clone()))
    }

    pub(super) fn has_executor(&self) -> bool {
        self.settings.executor.is_some()
    }

    /// A private folder on this machine that goes with the run.
    pub(super) fn scratch(&self) -> io::Result<&Arc<Scratch>> {
        if self.scratch.get().is_none() {
            _ = self.scratch.set(Scratch::new()?.into());
        }
        Ok(self.scratch.get().expect("it was just set"))
    }

    fn access_from_here(&self) -> io::Result<Access> {
        let Self { dir, settings, .. } = self;
        let beside_public = settings.public_key_path.iter().map(|public| public.with_extension(""));
        let made = beside_public.chain([dir.ssh_key()]).filter(|key| key.exists());
        // Naming any key keeps `ssh` from trying the usual ones.
        let keys = settings.ssh_key.iter().cloned().chain(made).chain(ssh::usual_keys()).collect();
        // Planning a new cluster makes no folder for it.
        let dir = ClusterDir {
            path: if dir.path.exists() { dir.path.clone() } else { self.scratch()?.path().into() },
            name: dir.name.clone(),
        };
        create_private_dir(&dir.ssh_configs())?;
        if !dir.known_hosts().exists() {
            write_private(&dir.known_hosts(), "")?;
        }
        Ok(Access {
            configs: dir.ssh_configs(),
            known_hosts: dir.known_hosts(),
            keys,
            mirror: None,
        })
    }

    /// An executor logs in with its own keys.
    fn access(&self) -> io::Result<Access> {
        let here = self.access_from_here()?;
        if !self.has_executor() {
            return Ok(here);
        }
        let mirror = self.site()?.mirror().map(PathBuf::from);
        Ok(Access { configs: self.scratch()?.path().into(), keys: Vec::new(), mirror, ..here })
    }

    fn route(&self, login: Login, jump: Option<Route>) -> io::Result<Route> {
        let key = format!("{login:?} {:?}", jump.as_ref().map(|jump| &jump.name));
        if let Some(known) = self.routes.borrow().get(&key) {
            return Ok(Route { jump: jump.map(Box::new), ..known.clone() });
        }
        let route = self.access()?.route(login, jump)?;
        self.routes.borrow_mut().insert(key, route.clone());
        Ok(route)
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
        let login = Login {
            address: address.into(),
            user: found.user.clone().or_else(|| self.settings.ssh_user.clone()),
            fallback_user: None,
            port: found.port,
            server: found.server.as_ref().and_then(|_| world.identity(machine).text()),
            key: found.entry.key.clone(),
            options: found.entry.options.clone(),
        };
        let jump = self.jump(world, found, &login)?;
        let password = match &found.entry.password {
            Some(password) => Some(password.clone()),
            None => read(self.settings.ssh_password.as_ref())?,
        };
        Ok(Some(Reach::Ssh(Route { password, ..self.route(login, jump)? }.into())))
    }

    /// The host's own `jump`, else a proxy that its inventory names, else `--jump`.
    fn jump(&self, world: World, machine: &Machine, login: &Login) -> io::Result<Option<Route>> {
        if let Some(node) = &machine.jump {
            let first = world.deployment.instances_of(node).next();
            return match first.map(|first| self.reach(world, &first, None)).transpose()?.flatten() {
                Some(Reach::Ssh(route)) => Ok(Some(*route)),
                Some(Reach::Local(_)) => Ok(None),
                None => Err(io::Error::other(format!("its jump host `{node}` has no address"))),
            };
        }
        let is_proxy =
            |word: &String| word.starts_with("-J") || word.to_lowercase().contains("proxy");
        let hops = self.settings.jump.iter().filter(|_| !login.options.iter().any(is_proxy));
        let is_itself = |hop: &Login| {
            hop.address == login.address && hop.port.unwrap_or(22) == login.port.unwrap_or(22)
        };
        let hops = hops.flat_map(|hops| hops.split(',')).filter_map(Login::parse);
        hops.take_while(|hop| !is_itself(hop)).try_fold(None, |before, hop| {
            let hop = Login { fallback_user: login.user.clone(), key: login.key.clone(), ..hop };
            self.route(hop, before).map(Some)
        })
    }

    /// Connects through each hop, unless the connection is still open. Calls `on_wait` if it is not.
    pub async fn open(
        &self,
        route: &Route,
        patience: Patience,
        on_wait: &dyn Fn(),
    ) -> Result<(), String> {
        let line = self.lines.borrow_mut().entry(route.name.clone()).or_default().clone();
        let mut line = line.lock().await;
        let site = self.site().map_err(|error| error.to_string())?;
        let patience = match &*line {
            Line::Failed(why) => return Err(why.clone()),
            Line::Opened if site.is_connected(route).await => return Ok(()),
            // An operation may have rebooted it.
            Line::Opened => Patience { is_booting: false, ..self.limits.patience(true) },
            Line::Untried => patience,
        };
        on_wait();
        let connected = self.connect(site, route, patience).await;
        *line = connected.clone().map_or_else(Line::Failed, |()| Line::Opened);
        connected
    }

    async fn connect(&self, site: &Site, route: &Route, patience: Patience) -> Result<(), String> {
        if let Some(jump) = &route.jump {
            // Only a server that the cluster made can be booting along with the host behind it.
            let own =
                if jump.login.server.is_some() { patience } else { self.limits.patience(false) };
            Box::pin(self.open(jump, own, &|| ()))
                .await
                .map_err(|why| format!("its jump host: {why}"))?;
        }
        self.share_configs().await.map_err(|error| error.to_string())?;
        site.connect(route, patience).await.map_err(|error| error.to_string())?;
        self.keep_host_keys().await.map_err(|error| error.to_string())
    }

    /// Gives the executor the configuration of each route made so far.
    pub async fn share_configs(&self) -> io::Result<()> {
        let Some(executor) = &self.site()?.executor else { return Ok(()) };
        let scratch = self.scratch()?.path();
        let files: Vec<_> = self.routes.borrow().values().map(|r| scratch.join(&r.name)).collect();
        executor.put_once(files).await
    }

    /// The keys that an executor has pinned belong to the cluster's state, which is here.
    pub(super) async fn keep_host_keys(&self) -> io::Result<()> {
        let Some(executor) = self.site.get().and_then(|site| site.as_ref().ok()?.executor.as_ref())
        else {
            return Ok(());
        };
        let path = self.access_from_here()?.known_hosts;
        write_private(&path, executor.get(&path).await?)
    }

    /// The limit on operations at once on a route's machine, whoever logs in there.
    pub(super) fn turns(&self, route: &Route) -> (Place, Rc<Semaphore>) {
        let hops = std::iter::successors(Some(route), |hop| hop.jump.as_deref());
        let place: Place = hops.map(|hop| (hop.login.address.clone(), hop.login.port)).collect();
        let new = || Rc::new(Semaphore::new(self.limits.jobs_per_host));
        (place.clone(), self.turns.borrow_mut().entry(place).or_insert_with(new).clone())
    }

    fn variables(&self, world: World, machine: &InstanceAddr) -> io::Result<Map> {
        let address = |name: &str| {
            Some((
                name.into(),
                world.view(None).attribute_of(machine, name).ok()?.revealed().clone(),
            ))
        };
        let mut variables: Map =
            ["public_address", "private_address"].into_iter().filter_map(address).collect();
        let own = world.machine(machine).map_or_default(|found| found.entry.variables.clone());
        if !own.keys().any(|name| name.starts_with("ansible_become_pass")) {
            let password = read(self.settings.become_password.as_ref())?;
            variables.extend(password.map(|password| ("ansible_become_password".into(), password)));
        }
        variables.extend(own);
        Ok(variables)
    }
}

fn read(source: Option<&SecretSource>) -> io::Result<Option<Value>> {
    let read = |source: &SecretSource| {
        source.read("a password").map(|text| Value::from(text).into_secret())
    };
    source.map(read).transpose()
}

/// Says so, if a task failed because its host has no Python.
pub(super) fn explain(failure: &mut Failure, route: &Route) {
    let mut lines = failure.message.lines();
    let missing = lines.find_map(|line| Some(&line[line.find("The module interpreter")?..]));
    if let Some(detail) = missing.filter(|line| line.contains("was not found")) {
        let (route, detail) = (route.clone().into(), detail.into());
        failure.message = Unreachable { route, cause: Cause::NoPython, detail }.to_string();
        (failure.stdout, failure.stderr) = (None, None);
    }
}

/// Each Compute and each node on one is a group of the hosts that have an address now. They are in
/// the groups of the user's inventory too.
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
        let variables = hosts.variables(world, &machine)?;
        inventory.hosts.insert(machine.host_name(), Host { reach, variables });
        for group in world.machine(&machine).iter().flat_map(|found| &found.entry.groups) {
            inventory.add_to_group(group, [machine.host_name()]);
        }
        present.insert(machine);
    }
    let is_group = |base| deployment.is_machine(base) || deployment.keys(base).next().is_none();
    for (name, node) in deployment.nodes.iter().filter(|(_, node)| is_group(&node.base)) {
        let members =
            deployment.instances_of(&node.base).filter(|machine| present.contains(machine));
        let members: Vec<_> = members.map(|machine| machine.host_name()).collect();
        world
            .deployment
            .groups(name)
            .for_each(|group| inventory.add_to_group(group, members.clone()));
    }
    Ok(inventory)
}
