//! How a command starts Ansible: its runtime, its environment, and the session that it runs in.

mod controller;
mod environment;
mod gcloud;
mod session;
mod watchdog;

use std::path::Path;

pub use self::controller::{credentials as controller_credentials, is_named as names_controller};
use self::environment::environment;
pub use self::session::{await_runner, unless_stopped};
use super::{Console, Error, Result};
use crate::ansible::{Launch, Library, Mode};
use crate::assets::Assets;
use crate::provider::Provider;
use crate::runtime::{self, Extra, Runtime};
use crate::state::Settings;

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
    let environment = environment(provider, settings.cloud.as_deref(), project)?;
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
