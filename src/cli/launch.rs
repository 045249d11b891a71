//! Setting up the session in which a command runs Ansible.

use std::path::Path;

use super::cluster::Opened;
use super::options::{Approval, Running};
use super::{Console, Error, Result};
use crate::ansible::{Launch, Library, Mode, RunnerError};
use crate::apply::{Hosts, Limits, Session, Stop, Tolerance};
use crate::assets::Assets;
use crate::provider::Provider;
use crate::runtime::{self, Extra, Runtime};
use crate::ssh::Site;
use crate::state::Settings;
use crate::view;

pub fn assets() -> Result<Assets> {
    let folder = runtime::data_dir()?;
    Assets::unpack(&folder)
        .map_err(|error| Error::Failed(format!("cannot write to `{}`: {error}", folder.display())))
}

/// Installs the runtime and the provider's SDK where they are missing. `project` is the template's folder.
pub fn launch(
    console: &Console,
    settings: &Settings,
    project: &Path,
    mode: Mode,
) -> Result<Launch> {
    let progress = |text: &str| console.note(text);
    let runtime = Runtime::ensure(&progress)?;
    if let Some(extra) = Extra::for_provider(&settings.provider) {
        runtime.ensure_extra(extra, &progress)?;
    }
    let provider =
        settings.provider.parse::<Provider>().ok().filter(|provider| provider.is_cloud());
    let mut environment = Vec::new();
    let config = project.join("ansible.cfg");
    if std::env::var_os("ANSIBLE_CONFIG").is_none() && config.is_absolute() && config.is_file() {
        environment.push(("ANSIBLE_CONFIG".into(), config.display().to_string()));
    }
    let defaults = [
        // A node such as `my-server` is a group, and Ansible would warn of its `-` in every log.
        ("ANSIBLE_TRANSFORM_INVALID_GROUP_CHARS", "ignore"),
        // Or a module's arguments go into a file, on any host that is not of clouni's inventory.
        ("ANSIBLE_PIPELINING", "true"),
    ];
    let unset = defaults.into_iter().filter(|(name, _)| std::env::var_os(name).is_none());
    environment.extend(unset.map(|(name, value)| (name.into(), value.into())));
    let variable = provider.and_then(Provider::cloud_variable).map(String::from);
    environment.extend(variable.zip(settings.cloud.clone()));
    // The AWS modules refuse a profile together with keys, and `--cloud` has chosen the profile.
    let is_ambient =
        settings.cloud.is_none() || settings.cloud == std::env::var("AWS_PROFILE").ok();
    if provider == Some(Provider::Amazon) && !is_ambient {
        let keys = ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"];
        environment.extend(keys.map(|name| (name.into(), String::new())));
    }
    if provider == Some(Provider::Gcp) {
        environment.extend(super::gcloud::environment(settings.cloud.as_deref())?);
    }
    // Ansible runs in other folders than the caller's.
    for name in [
        "ANSIBLE_CONFIG",
        "OS_CLIENT_CONFIG_FILE",
        "OS_CACERT",
        "AWS_CONFIG_FILE",
        "AWS_SHARED_CREDENTIALS_FILE",
        "AWS_CA_BUNDLE",
        "AZURE_FEDERATED_TOKEN_FILE",
        "AZURE_X509_CERTIFICATE_PATH",
        "GOOGLE_APPLICATION_CREDENTIALS",
        "GCP_SERVICE_ACCOUNT_FILE",
        "CLOUDSDK_CONFIG",
        "K8S_AUTH_KUBECONFIG",
    ] {
        let relative = std::env::var(name).ok().filter(|path| Path::new(path).is_relative());
        let absolute = relative.and_then(|path| Path::new(&path).canonicalize().ok());
        environment.extend(absolute.map(|path| (name.into(), path.display().to_string())));
    }
    if let Some(files) = std::env::var_os("KUBECONFIG") {
        let files = std::env::split_paths(&files).flat_map(std::path::absolute);
        let files = std::env::join_paths(files).unwrap_or_default();
        // In a pod, `kubernetes.core` would prefer the pod's own cluster to `KUBECONFIG`.
        let is_overridden = std::env::var_os("K8S_AUTH_KUBECONFIG").is_some() || files.is_empty();
        let is_pinned = provider == Some(Provider::Kubernetes) && !is_overridden;
        let names = ["KUBECONFIG"].into_iter().chain(is_pinned.then_some("K8S_AUTH_KUBECONFIG"));
        environment.extend(names.map(|name| (name.into(), files.to_string_lossy().into())));
    }
    let verbosity =
        (console.verbose > 1).then(|| format!("-{}", "v".repeat(console.verbose.into())));
    let options = settings.vault_arguments.iter().cloned().chain(verbosity).collect();
    let preload = provider.map(|provider| provider.name().into());
    Ok(Launch {
        runtime,
        assets: assets()?,
        mode,
        environment,
        credentials: Vec::new(),
        options,
        preload,
        hold: None,
        remote: None,
    })
}

/// The modules that the project in this folder can call.
pub fn library(console: &Console, settings: &Settings, project: &Path) -> Result<Library> {
    let launch = launch(console, settings, project, Mode::default())?;
    Ok(Library::new(launch, project, &runtime::data_dir()?))
}

impl Running {
    pub fn stop(&self) -> Stop {
        self.timeout.into_iter().for_each(super::watchdog::start);
        Stop::with_timeout(self.timeout)
    }

    /// How long to wait for the cluster's lock.
    pub fn wait(&self) -> std::time::Duration {
        self.timeout.map_or(self.lock_timeout, |timeout| timeout.min(self.lock_timeout))
    }

    pub fn session(
        &self,
        console: &Console,
        opened: &Opened,
        project: &Path,
        stop: &Stop,
        approval: &Approval,
    ) -> Session {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let limits = Limits {
            // Steps mostly wait, for hosts and clouds; memory is what bounds them.
            jobs: self.jobs.map_or((4 * cores).clamp(8, 32), usize::from),
            jobs_per_host: self.jobs_per_host.map_or(1, usize::from),
            ssh_wait: self.ssh_timeout,
            tolerance: match approval {
                Approval { force: true, .. } => Tolerance::Any,
                Approval { skip_unreachable: true, .. } => Tolerance::Unreachable,
                _ => Tolerance::None,
            },
        };
        let view = view::reader(console.background_style());
        let hold = opened.lock.as_ref().map(|_| opened.dir.runner_lock());
        let (console, settings, project, mode) =
            (console.clone(), opened.settings().clone(), project.to_owned(), self.runner);
        let uses_controller = crate::provider::controller::is_used(&opened.state);
        let launcher = move |site: &Site| {
            let unavailable = |error: Error| RunnerError::Unavailable(error.to_string());
            let here = launch(&console, &settings, &project, mode).map_err(unavailable)?;
            let mut here = Launch { hold: hold.clone(), ..here };
            if uses_controller {
                let added = here.runtime.ensure_extra(Extra::controller(), &|it| console.note(it));
                added.map_err(|error| unavailable(error.into()))?;
            }
            let Some(executor) = &site.executor else {
                // An executor's variables go on a command line, so it is given none of these. Their
                // lack is reported by the commands that ask the Controller.
                let access = uses_controller.then(super::controller::environment);
                here.credentials.extend(access.into_iter().flatten().flatten());
                // A step that is run by hand must not fall back on the modules' default host.
                here.environment.extend(here.credentials.first().cloned());
                return Ok(here);
            };
            here.moved_to(executor, &|progress| console.note(progress)).map_err(|error| {
                RunnerError::Unavailable(format!("the executor {}: {error}", executor.name))
            })
        };
        let hosts = Hosts::new(&opened.dir, opened.settings(), limits);
        Session::new(stop.clone(), limits, hosts, Box::new(launcher), view)
    }
}

/// Fails if the session was stopped, which is then the cause of whatever else went wrong.
pub fn unless_stopped<T>(session: &Session, result: Result<T>) -> Result<T> {
    match (session.stop.cause(), &result) {
        (_, Err(Error::State(_))) | (None, _) => result,
        (Some(cause), _) => Err(Error::Stopped(cause)),
    }
}
