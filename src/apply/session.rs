//! What all the steps of one command share: the runner, the limits, the secrets and the view.

use std::cell::{Cell, OnceCell, RefCell};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::gate::Gate;
use super::{Hosts, Stop, inventory};
use crate::ansible::{
    Folder, Host, Inventory, Job, Launch, Playbook, Reach, Report, Runner, RunnerError,
    SavedInventory, Sources, Target,
};
use crate::event::{Event, Failure};
use crate::plan::World;
use crate::resource::{Deployment, Machine};
use crate::ssh::{Patience, Site};
use crate::state::{Records, create_private_dir};
use crate::value::{Expr, Map, Secrets};

const BOOT_WAIT: Duration = Duration::from_mins(5);
const EXISTING_HOST_WAIT: Duration = Duration::from_secs(20);

#[derive(Clone, Copy, Debug, Default)]
pub struct Limits {
    pub jobs: usize,
    pub jobs_per_host: usize,
    /// How long a host may take to answer SSH, if the user says.
    pub ssh_wait: Option<Duration>,
    pub tolerance: Tolerance,
}

impl Limits {
    pub fn patience(&self, is_booting: bool) -> Patience {
        let usual = if is_booting { BOOT_WAIT } else { EXISTING_HOST_WAIT };
        Patience { wait: self.ssh_wait.unwrap_or(usual), is_booting }
    }
}

/// Which failed teardown operations a run goes on without.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tolerance {
    #[default]
    None,
    Unreachable,
    Any,
}

type View = Box<dyn Fn(&Event)>;
type Launcher = Box<dyn Fn(&Site) -> Result<Launch, RunnerError>>;

pub struct Session {
    pub stop: Stop,
    pub limits: Limits,
    pub hosts: Hosts,
    pub extra: crate::ansible::Extra,
    pub(super) gate: Gate,
    pub(super) secrets: RefCell<Secrets>,
    launcher: Launcher,
    runner: OnceCell<Result<Runner, RunnerError>>,
    counter: Cell<u32>,
    view: RefCell<View>,
}

/// How a playbook ended, and where it is.
#[derive(Default)]
pub(super) struct Played {
    pub report: Report,
    pub job: Option<Job>,
    pub was_stopped: bool,
}

/// A playbook with what it runs in.
pub(super) struct Play<'a> {
    pub playbook: Playbook,
    pub folder: PathBuf,
    pub sources: &'a Sources,
    pub cluster: Option<&'a SavedInventory>,
    pub timeout: Duration,
    pub is_check: bool,
}

impl Session {
    /// Nothing is started until a playbook has to run.
    pub fn new(stop: Stop, limits: Limits, hosts: Hosts, launcher: Launcher, view: View) -> Self {
        let (secrets, runner, counter) = Default::default();
        Self {
            stop,
            limits,
            hosts,
            extra: Default::default(),
            gate: Gate::new(limits.jobs),
            secrets,
            launcher,
            runner,
            counter,
            view: view.into(),
        }
    }

    pub fn runner(&self) -> Result<&Runner, RunnerError> {
        let start = || {
            let site = self.hosts.site().map_err(|e| RunnerError::Unavailable(e.to_string()))?;
            let runner = Runner::start((self.launcher)(site)?, site.scratch())?;
            if let Some((scratch, pid)) = self.hosts.scratch().ok().zip(runner.pid()) {
                scratch.outlast(pid);
            }
            Ok(runner)
        };
        self.runner.get_or_init(start).as_ref().map_err(Clone::clone)
    }

    pub async fn close(self) {
        if let Some(Ok(runner)) = self.runner.into_inner() {
            runner.close().await;
            // Ansible meets new hosts too, when a task is delegated.
            _ = self.hosts.keep_host_keys().await;
        }
    }

    pub(super) fn emit(&self, event: Event) {
        self.view.borrow()(&event);
    }

    pub fn show_with(&self, view: View) {
        *self.view.borrow_mut() = view;
    }

    pub fn warn(&self, message: &str) {
        self.emit(Event::Warning { message: self.mask(message) });
    }

    pub fn mask(&self, text: &str) -> String {
        self.secrets.borrow().mask(text)
    }

    pub fn is_secret_in(&self, text: &str) -> bool {
        self.secrets.borrow().are_in(text)
    }

    pub(super) fn mask_failure(&self, failure: &mut Failure) {
        let texts =
            [&mut failure.task, &mut failure.stderr, &mut failure.stdout].into_iter().flatten();
        texts.chain([&mut failure.message]).for_each(|text| *text = self.mask(text));
    }

    pub fn learn_secrets(&self, deployment: &Deployment, records: &Records) {
        let mut secrets = self.secrets.borrow_mut();
        let written =
            records.instances.values().flat_map(|record| record.written.values().flatten());
        deployment
            .inputs
            .values()
            .chain(written.map(|write| &write.value))
            .for_each(|v| secrets.learn(v));
        records
            .resources
            .values()
            .flat_map(|it| it.attributes.values())
            .for_each(|v| secrets.learn(v));
        for Machine { entry, .. } in deployment.machines() {
            entry.variables.values().chain(&entry.password).for_each(|value| secrets.learn(value));
        }
        let inputs = deployment
            .nodes
            .values()
            .flat_map(|node| node.all_operations())
            .flat_map(|op| op.inputs.values());
        for input in inputs {
            input.walk(&mut |part| {
                if let Expr::Literal(value) = part {
                    secrets.learn(value);
                }
            });
        }
    }

    /// A private folder on this machine that goes with the session.
    pub fn scratch(&self) -> std::io::Result<&Path> {
        Ok(self.hosts.scratch()?.path())
    }

    /// Writes the cluster's inventory, after `edit`, to a new file in `folder`.
    pub(super) fn save_inventory(
        &self,
        world: World,
        folder: &Path,
        edit: impl FnOnce(&mut Inventory),
    ) -> std::io::Result<SavedInventory> {
        let mut inventory = inventory(world, &self.hosts, self.python())?;
        edit(&mut inventory);
        inventory.secret_variables().for_each(|value| self.secrets.borrow_mut().learn(&value));
        create_private_dir(folder)?;
        inventory.save(folder.join(format!("{}.yml", self.unique())))
    }

    /// Gives an executor the deployment's files. Returns the sources as Ansible sees them.
    pub(super) async fn supply(
        &self,
        deployment: &Deployment,
        sources: &Sources,
    ) -> std::io::Result<Sources> {
        let Some(executor) = &self.hosts.site()?.executor else { return Ok(sources.clone()) };
        // The scan for files takes in whatever a variable names, a host's key included.
        let project = &deployment.project;
        let machines = deployment.machines();
        let keys =
            machines.flat_map(|machine| &machine.entry.key).map(|key| project.root.join(key));
        executor.withhold(keys.map(|key| sources.path(&key))).await;
        executor.push(project.files.keys().map(|file| sources.path(file))).await?;
        self.hosts.share_configs().await?;
        Ok(Sources { mirror: Some(executor.mirror.clone()), ..sources.clone() })
    }

    /// A number that this session has not given out before.
    pub(super) fn unique(&self) -> u32 {
        self.counter.replace(self.counter.get() + 1)
    }

    pub(super) fn python(&self) -> Option<PathBuf> {
        Some(self.runner().ok()?.launch.python())
    }

    pub(super) fn orchestrator(&self, inputs: Map) -> Target {
        let host = Host { reach: Reach::Local(self.python()), variables: Map::new() };
        Target { name: crate::ssh::LOCAL.into(), host: Some(host), inputs }
    }

    /// Whatever goes wrong on the way is reported as the playbook's own failure.
    pub(super) async fn play(&self, play: Play<'_>, on_task: impl Fn(String)) -> Played {
        let failed = |error: &dyn std::fmt::Display| Played {
            report: Report::of_error(error),
            ..Played::default()
        };
        let runner = match self.runner() {
            Ok(runner) => runner,
            Err(error) => return failed(&error),
        };
        let folder = Folder {
            path: play.folder,
            launch: &runner.launch,
            sources: play.sources,
            cluster: play.cluster,
        };
        let mut job = match folder.write(play.playbook) {
            Ok(job) => job,
            Err(error) => {
                return failed(&format!("cannot write `{}`: {error}", folder.path.display()));
            }
        };
        job.mask = self.secrets.borrow().texts();
        job.args.extend(play.is_check.then(|| "--check".into()));
        let (timed_out, was_stopped) = (Cell::new(false), Cell::new(false));
        let cancel = async {
            tokio::select! {
                () = self.stop.now() => was_stopped.set(true),
                () = tokio::time::sleep(play.timeout) => timed_out.set(true),
            }
        };
        let ran = runner.run(&job, |task| on_task(self.mask(&task)), cancel).await;
        let mut report = ran.unwrap_or_else(Report::of_error);
        if timed_out.get() && report.status != 0 {
            report.error =
                Some(format!("it was stopped at its timeout of {} s", play.timeout.as_secs()));
        }
        Played { was_stopped: was_stopped.get() && report.status != 0, report, job: Some(job) }
    }
}
