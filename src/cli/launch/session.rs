//! The session in which a command runs its playbooks.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::{controller, launch, watchdog};
use crate::ansible::{Launch, Mode, RunnerError};
use crate::apply::{Hosts, Limits, Session, Stop, Tolerance};
use crate::cli::cluster::Opened;
use crate::cli::options::{Approval, Running};
use crate::cli::{Console, Error, Result};
use crate::runtime::Extra;
use crate::ssh::Site;
use crate::state::Settings;
use crate::{provider, view};

impl Running {
    pub fn stop(&self) -> Stop {
        self.timeout.into_iter().for_each(watchdog::start);
        Stop::with_timeout(self.timeout)
    }

    /// How long to wait for the cluster's lock.
    pub fn wait(&self) -> Duration {
        self.timeout.map_or(self.lock_timeout, |timeout| timeout.min(self.lock_timeout))
    }

    /// For a command that works from state alone, and has no teardown to run.
    pub fn stored_session(&self, console: &Console, opened: &Opened, stop: &Stop) -> Session {
        let project = &opened.state.deployment.project.root;
        self.session(console, opened, project, stop, &Approval::default())
    }

    pub fn session(
        &self,
        console: &Console,
        opened: &Opened,
        project: &Path,
        stop: &Stop,
        approval: &Approval,
    ) -> Session {
        let limits = self.limits(approval);
        let launcher = Launcher {
            console: console.clone(),
            settings: opened.settings().clone(),
            project: project.into(),
            mode: self.runner,
            hold: opened.lock.as_ref().map(|_| opened.dir.runner_lock()),
            uses_controller: provider::controller::is_used(&opened.state),
        };
        let launch = move |site: &Site| {
            launcher.launch_at(site).map_err(|error| RunnerError::Unavailable(error.to_string()))
        };
        let hosts = Hosts::new(&opened.dir, opened.settings(), limits);
        let view = view::reader(console.background_style());
        Session::new(stop.clone(), limits, hosts, Box::new(launch), view)
    }

    fn limits(&self, approval: &Approval) -> Limits {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        Limits {
            // Steps mostly wait, for hosts and clouds; memory is what bounds them.
            jobs: self.jobs.map_or((4 * cores).clamp(8, 32), usize::from),
            jobs_per_host: self.jobs_per_host.map_or(1, usize::from),
            ssh_wait: self.ssh_timeout,
            tolerance: match approval {
                Approval { force: true, .. } => Tolerance::Any,
                Approval { skip_unreachable: true, .. } => Tolerance::Unreachable,
                _ => Tolerance::None,
            },
        }
    }
}

/// What a session needs to start Ansible, which it does only once a playbook has to run.
struct Launcher {
    console: Console,
    settings: Settings,
    project: PathBuf,
    mode: Mode,
    hold: Option<PathBuf>,
    uses_controller: bool,
}

impl Launcher {
    fn launch_at(&self, site: &Site) -> Result<Launch> {
        let progress = |text: &str| self.console.note(text);
        let mut here = launch(&self.console, &self.settings, &self.project, self.mode)?;
        here.hold.clone_from(&self.hold);
        if self.uses_controller {
            here.runtime.ensure_extra(Extra::controller(), &progress)?;
        }
        // An executor's variables go on a command line, so it is given no credentials.
        if let Some(executor) = &site.executor {
            let failed = |error| Error::Failed(format!("the executor {}: {error}", executor.name));
            return here.moved_to(executor, &progress).map_err(failed);
        }
        if self.uses_controller {
            // Their lack is reported by the commands that ask the Controller.
            here.credentials = controller::credentials().unwrap_or_default();
            // A step that is run by hand must not fall back on the modules' default host.
            here.environment.extend(here.credentials.first().cloned());
        }
        Ok(here)
    }
}

/// Starts Ansible, and shows what the runner has to say of itself.
pub async fn await_runner(session: &Session) -> Result {
    if let Some(note) = session.runner()?.ready().await? {
        session.warn(&note);
    }
    Ok(())
}

/// Fails if the session was stopped, which is then the cause of whatever else went wrong.
pub fn unless_stopped<T>(session: &Session, result: Result<T>) -> Result<T> {
    match (session.stop.cause(), &result) {
        (_, Err(Error::State(_))) | (None, _) => result,
        (Some(cause), _) => Err(Error::Stopped(cause)),
    }
}
