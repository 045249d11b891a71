//! From a cluster's settings to its topology and software. Nothing here asks a cloud.

use std::cell::OnceCell;
use std::path::Path;

use super::template;
use super::vault::Vaults;
use crate::ansible::{Mode, check_needs, may_set_connections, read_roster, search_paths};
use crate::artifact::{Digest, Finder};
use crate::cli::cluster::{Intent, Opened};
use crate::cli::launch::{assets, launch, library};
use crate::cli::options::Definition;
use crate::cli::{Console, Error, Result};
use crate::diagnostic::Diagnostics;
use crate::provider;
use crate::resource::{Deployment, Roster};
use crate::state::Settings;
use crate::topology::{self, Inputs, Topology};
use crate::tosca::{Strictness, Template};
use crate::value::Value;

/// Also carries out, in the working copy of the state, the renames that the template declares.
pub fn compile(
    console: &Console,
    opened: &mut Opened,
    given: &Definition,
) -> Result<(Topology, Deployment)> {
    let provider = opened.provider()?;
    let settings = &mut opened.state.cluster.settings;
    let (template, mut diagnostics) =
        template::load_with_modules(&settings.template, Strictness::Lenient, |project, names| {
            Ok(library(console, settings, project)?.describe(names)?)
        })?;
    let Some(template) = template else {
        return Err(Error::Invalid(diagnostics));
    };
    fit_remembered_inputs(settings, given, &template);
    let inputs = inputs(console, settings, &template, &mut diagnostics)?;
    let Some(mut topology) = topology::build(&template, &inputs, &mut diagnostics) else {
        return Err(Error::Invalid(diagnostics));
    };

    for (old, new) in provider::renames(&topology, &mut diagnostics) {
        let known = |name| opened.state.deployment.nodes.contains_key(name);
        if known(&old) && !known(&new) {
            opened.state.rename(&old, &new);
        }
    }
    let evaluates_jinja = opened.settings().evaluates_jinja;
    provider::typed::prepare(&mut topology, provider, evaluates_jinja, &mut diagnostics);
    provider.add_defaults(&mut topology);
    provider.check(&topology, &mut diagnostics);
    provider::controller::check(&topology, &mut diagnostics);
    provider::controller::define_kinds(&mut opened.state, &topology);
    let (settings, stored) = (opened.settings(), &opened.state.deployment);
    let roster = roster(console, settings, provider, &topology, template.root())?;
    let mut deployment = with_finder(console, settings, template.root(), |finder| {
        provider::lower(&topology, provider, stored, &roster, finder, &mut diagnostics)
    })?;
    let ask = || launch(console, settings, template.root(), Mode::default());
    deployment.project.located =
        check_needs(&deployment, &stored.project.located, ask, &mut diagnostics)?;
    let definition =
        [&settings.template].into_iter().chain(&settings.input_files).filter(|path| path.is_file());
    deployment.project.definition =
        definition.filter_map(|path| Some((path.clone(), Digest::of_path(path).ok()?))).collect();
    let kinds =
        provider::modules::place(&topology, &template.modules, &mut deployment, &mut diagnostics);
    opened.state.records.kinds.extend(kinds);
    console.accept(diagnostics)?;
    Ok((topology, deployment))
}

fn fit_remembered_inputs(settings: &mut Settings, given: &Definition, template: &Template) {
    // An input that has left the template is an error only if it is given again.
    let is_kept = |name: &String| {
        template.declares_input(name)
            || given.input.iter().any(|(given, _)| given == name)
            || given.secret.iter().any(|(given, _)| given == name)
    };
    settings.inputs.retain(|name, _| is_kept(name));
    settings.secrets.retain(|name, _| is_kept(name));
    for (name, value) in &mut settings.inputs {
        if template.is_secret_input(name) {
            *value = std::mem::take(value).into_secret();
        }
    }
}

fn usage(error: std::io::Error) -> Error {
    Error::Usage(error.to_string())
}

/// Starts Ansible only if it may have something to say.
fn roster(
    console: &Console,
    settings: &Settings,
    provider: provider::Provider,
    topology: &Topology,
    project: &Path,
) -> Result<Roster> {
    for password in settings.ssh_password.iter().chain(&settings.become_password) {
        password.read("a password").map_err(usage)?;
    }
    let has_inventory = !settings.inventories.is_empty();
    let computes = provider.claimants(topology, has_inventory);
    if computes.is_empty() || !(has_inventory || may_set_connections(project)) {
        return Ok(Roster::default());
    }
    let what = if has_inventory { "the inventory" } else { "the project's variables" };
    read_roster(&launch(console, settings, project, Mode::default())?, settings, project, &computes)
        .map_err(|error| Error::Usage(format!("cannot read {what}: {error}")))
}

pub fn with_finder<T>(
    console: &Console,
    settings: &Settings,
    project: &Path,
    find: impl FnOnce(&mut Finder) -> T,
) -> Result<T> {
    let paths = OnceCell::new();
    let ask =
        || launch(console, settings, project, Mode::default()).map(|launch| search_paths(&launch));
    let installed = || paths.get_or_init(|| ask().unwrap_or_default()).clone();
    Ok(find(&mut Finder::new(project, assets()?.artifacts(), &installed)))
}

fn inputs(
    console: &Console,
    settings: &Settings,
    template: &Template,
    diagnostics: &mut Diagnostics,
) -> Result<Inputs> {
    let mut inputs = Inputs::default();
    for cluster in &settings.inputs_from {
        let outputs = Opened::live(console, cluster, Intent::Read)?.world().outputs();
        let offered = outputs.into_iter().filter(|(name, _)| template.declares_input(name));
        offered.for_each(|(name, value)| inputs.set_value(&name, value));
    }
    for path in &settings.input_files {
        let vaults = Vaults { console, settings, project: template.root() };
        vaults.add_inputs(path, &mut inputs, diagnostics)?;
    }
    for (name, value) in &settings.inputs {
        match value {
            Value::Secret(_) => inputs.set_secret(name, value.as_str().unwrap_or_default()),
            _ => inputs.set_text(name, value.as_str().unwrap_or_default()),
        }
    }
    for (name, source) in &settings.secrets {
        let text = source.read(&format!("the secret `{name}`")).map_err(usage)?;
        inputs.set_secret(name, &text);
    }
    Ok(inputs)
}
