//! Generator mode and `provider_tool`: the two ways to write a deployment down and run nothing.

use std::path::Path;

use indexmap::IndexMap;

use super::manifests;
use super::options::Legacy;
use super::sketch::{KEY_VARIABLE, Lookups, Sketch};
use crate::ansible::{Standalone, template_text};
use crate::cli::launch::assets;
use crate::cli::pipeline::Purpose;
use crate::cli::pipeline::prepare::{Compiled, Wanted};
use crate::cli::pipeline::template;
use crate::cli::{Console, Error, Result};
use crate::diagnostic::Diagnostics;
use crate::plan::Graph;
use crate::provider::{Context, Provider, Stage, StandIns};
use crate::resource::{Deletion, Deployment, Kinds, Listings};
use crate::state::Settings;
use crate::tosca::Strictness;
use crate::value::Value;

const NOT_FOR_AZURE: &str = "a deployment to `azure` cannot be written as a playbook or as a \
    provider template\nSee it with `clouni plan`, and make it with `clouni deploy`.";

/// Writes the playbook or the manifests that the options ask for, if any. Returns whether that is
/// all there is to do.
pub async fn playbook(
    console: &Console,
    wanted: &Wanted,
    legacy: &Legacy,
    purpose: Purpose,
) -> Result<bool> {
    if legacy.configuration_tool.as_deref() == Some("kubernetes") {
        let Sketch { compiled, .. } =
            Sketch::new(console, wanted, legacy, Lookups::Deferred).await?;
        let delivered = manifests::deliver(console, &compiled, legacy, purpose);
        compiled.session.close().await;
        return delivered.map(|()| true);
    }
    if !legacy.debug && legacy.output_file.is_none() {
        return Ok(false);
    }
    let lookups = match purpose {
        Purpose::Deploy => Lookups::AskCloud,
        Purpose::Delete => Lookups::Deferred,
    };
    let sketch = Sketch::new(console, wanted, legacy, lookups).await?;
    legacy.deliver(console, &playbook_text(console, sketch, purpose).await?)?;
    let goes_on = !legacy.debug && wanted.access.executor.given().is_some();
    if let Some(path) = legacy.output_file.as_ref().filter(|_| !goes_on) {
        console.note(format_args!(
            "Nothing was run. `ansible-playbook {}` runs the playbook.",
            path.display()
        ));
    }
    Ok(!goes_on)
}

async fn playbook_text(console: &Console, sketch: Sketch, purpose: Purpose) -> Result<String> {
    let Sketch { compiled, stand_ins, public_key, .. } = sketch;
    let Compiled { opened, session, wanted: mut deployment, .. } = compiled;
    let extra = session.extra.clone();
    session.close().await;
    refuse_own_connections(&deployment, opened.settings())?;
    let searches = stand_ins.map_or_default(|stand_ins| stand_ins.defer(&mut deployment));
    let mut asked = IndexMap::new();
    let sends_key = deployment
        .resources()
        .flat_map(|it| it.properties.values())
        .any(|it| *it == public_key.clone().into());
    if matches!(public_key, Value::Jinja(_)) && sends_key {
        asked.insert(
            KEY_VARIABLE.into(),
            "the file of the public key that new servers accept".into(),
        );
    }
    if purpose == Purpose::Delete {
        warn_of_unguarded(console, &deployment, &opened.state.records.kinds);
    }
    let kinds = opened.provider()?.stock_kinds(&mut deployment, &opened.state.records.kinds);
    let standalone = Standalone {
        cluster: &opened.dir.name,
        settings: opened.settings(),
        deployment: &deployment,
        graph: &Graph::new(&deployment)?,
        kinds: &kinds,
        extra: &extra,
        bundled: &assets()?.artifacts(),
    };
    let text = match purpose {
        Purpose::Deploy => standalone.deploy(&searches, asked),
        Purpose::Delete => standalone.delete(),
    };
    text.map_err(|unfit| Error::Usage(unfit.to_string()))
}

/// The check that comes before such a delete is a module that only clouni has.
fn warn_of_unguarded(console: &Console, deployment: &Deployment, kinds: &Kinds) {
    let doomed = deployment.nodes.iter().filter(|(_, node)| node.deletion == Deletion::Delete);
    for (name, node) in doomed {
        if node.resources.iter().any(|resource| kinds[&resource.kind].before_delete.is_some()) {
            console.warn(format_args!(
                "the playbook deletes `{name}` with all that it holds, even what others have put there"
            ));
        }
    }
}

pub async fn provider_template(console: &Console, wanted: &Wanted, legacy: &Legacy) -> Result {
    let output = legacy.output_file.as_ref().and_then(|path| std::path::absolute(path).ok());
    let folder = output.and_then(|path| path.parent()?.canonicalize().ok());
    let written = sketched_template(console, wanted, legacy, folder.as_deref()).await?;
    legacy.deliver(console, &template_text(&written))
}

async fn sketched_template(
    console: &Console,
    wanted: &Wanted,
    legacy: &Legacy,
    folder: Option<&Path>,
) -> Result<Value> {
    wanted.definition.provider.map_or(Ok(()), refuse_untyped)?;
    let Sketch { compiled, listings, stand_ins, public_key } =
        Sketch::new(console, wanted, legacy, Lookups::AskCloud).await?;
    let written =
        compiled.provider_template(console, &listings, public_key, stand_ins.as_ref(), folder);
    compiled.session.close().await;
    written
}

/// For a command that has deployed nothing: a dry run, or a delete that was given its template.
pub async fn send_sketch(console: &Console, wanted: &Wanted, legacy: &Legacy) -> Result {
    let Some(database) = legacy.database() else { return Ok(()) };
    if wanted.definition.template_file.is_none() {
        console.note("note: with no `--template-file`, nothing is sent to the database.");
        return Ok(());
    }
    let template = sketched_template(console, wanted, legacy, None).await;
    database.send(console, &wanted.named.cluster_name, template)
}

impl Compiled {
    /// Its resources have no types of their own, and are listed by a module that only clouni has.
    pub fn refuse_azure(&self) -> Result {
        match self.opened.provider()? {
            Provider::Azure => Err(Error::Usage(NOT_FOR_AZURE.into())),
            _ => Ok(()),
        }
    }

    /// `folder` is where the result is saved, if that is known.
    pub fn provider_template(
        &self,
        console: &Console,
        listings: &Listings,
        public_key: Value,
        stand_ins: Option<&StandIns>,
        folder: Option<&Path>,
    ) -> Result<Value> {
        self.refuse_modules()?;
        refuse_untyped(self.opened.provider()?)?;
        let (template, diagnostics) =
            template::load(&self.opened.settings().template, Strictness::Lenient)?;
        let stage = Stage {
            template: &template.ok_or(Error::Invalid(diagnostics))?,
            topology: &self.topology,
            deployment: &self.wanted,
            context: &Context { state: &self.opened.state, listings, public_key },
            stand_ins,
            folder,
        };
        let mut diagnostics = Diagnostics::default();
        let written = stage.write(&mut diagnostics);
        console.accept(diagnostics)?;
        Ok(written.unwrap_or_default())
    }
}

fn refuse_untyped(provider: Provider) -> Result {
    if provider != Provider::Gcp {
        return Ok(());
    }
    Err(Error::Usage(format!(
        "`{provider}` has no types of its own to write a provider template in\nSee what it would make with `clouni plan`."
    )))
}

/// A playbook that ignored these would reach other hosts, or none.
fn refuse_own_connections(deployment: &Deployment, settings: &Settings) -> Result {
    let instances = || deployment.nodes.values().flat_map(|node| &node.instances);
    let uses = [
        ("`--inventory`", instances().any(|instance| instance.key.is_host())),
        ("`jump`", deployment.machines().any(|machine| machine.jump.is_some())),
        ("a password", settings.ssh_password.is_some() || settings.become_password.is_some()),
    ];
    uses.into_iter().find(|(_, is_used)| *is_used).map_or(Ok(()), |(what, _)| {
        Err(Error::Usage(format!(
            "a generated playbook cannot reach hosts by {what}\nDeploy with clouni itself."
        )))
    })
}
