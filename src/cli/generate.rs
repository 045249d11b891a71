//! Generator mode and `provider_tool`: the two ways to write a deployment down and run nothing.

use std::path::Path;

use indexmap::IndexMap;

use super::launch::assets;
use super::legacy::Legacy;
use super::options::Approval;
use super::prepare::{Compiled, Wanted};
use super::survey::{self, Extent};
use super::{Console, Error, Result, manifests, validate};
use crate::ansible::{Standalone, template_text};
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::plan::Graph;
use crate::provider::{Context, Provider, Stage, StandIns, modules};
use crate::resource::Listings;
use crate::tosca::Strictness;
use crate::value::Value;

const KEY_VARIABLE: &str = "public_key_path";
const NOT_FOR_AZURE: &str = "a deployment to `azure` cannot be written as a playbook or as a \
    provider template\nSee it with `clouni plan`, and make it with `clouni deploy`.";

/// A deployment as it would be for a new cluster.
struct Sketch {
    compiled: Compiled,
    listings: Listings,
    stand_ins: Option<StandIns>,
    public_key: Value,
}

impl Sketch {
    async fn new(
        console: &Console,
        wanted: &Wanted,
        legacy: &Legacy,
        asks_cloud: bool,
    ) -> Result<Self> {
        let mut compiled = wanted.compile(console, false, &Approval::default())?;
        compiled.refuse_azure()?;
        compiled.refuse_modules()?;
        let state = &mut compiled.opened.state;
        (state.records, state.deployment) = Default::default();
        state.cluster = crate::state::Cluster::new(state.cluster.settings.clone());
        compiled.session.extra = legacy.extra(&compiled.wanted)?;
        match Self::place(console, &mut compiled, asks_cloud).await {
            Ok((listings, stand_ins, public_key)) => {
                Ok(Self { compiled, listings, stand_ins, public_key })
            }
            Err(error) => {
                compiled.session.close().await;
                Err(error)
            }
        }
    }

    async fn place(
        console: &Console,
        compiled: &mut Compiled,
        asks_cloud: bool,
    ) -> Result<(Listings, Option<StandIns>, Value)> {
        survey::catalog(&mut compiled.opened)?;
        compiled.render().await?;
        let provider = compiled.opened.provider()?;
        // Nothing stands in for a GCP project, so that is always asked.
        let asks_cloud = asks_cloud || provider == Provider::Gcp;
        let has_access = compiled.opened.settings().cloud.is_some()
            || provider == Provider::Gcp
            || provider.is_in_environment()
            || (provider == Provider::Amazon
                && std::env::home_dir().is_some_and(|home| home.join(".aws/credentials").exists()));
        if provider.makes_servers() && asks_cloud && !has_access {
            console.note(format_args!(
                "note: there are no credentials for `{provider}`, so lookups are left for later."
            ));
        }
        let stand_ins =
            (!asks_cloud || !has_access).then(|| StandIns::new(provider, &compiled.topology));
        let listings = match &stand_ins {
            Some(stand_ins) => stand_ins.listings.clone(),
            None => {
                survey::survey(
                    &compiled.session,
                    &mut compiled.opened,
                    Extent::Everything(&compiled.topology),
                )
                .await?
            }
        };
        let public_key = match compiled.public_key()? {
            Value::Unknown => Value::Jinja(format!(
                "lookup('ansible.builtin.file', clouni_answers.{KEY_VARIABLE})"
            )),
            key => key,
        };
        compiled.place_among(console, &listings, public_key.clone())?;
        Ok((listings, stand_ins, public_key))
    }
}

/// Returns whether that is all there is to do.
pub async fn playbook(
    console: &Console,
    wanted: &Wanted,
    legacy: &Legacy,
    deletes: bool,
) -> Result<bool> {
    if legacy.configuration_tool.as_deref() == Some("kubernetes") {
        let Sketch { compiled, .. } = Sketch::new(console, wanted, legacy, false).await?;
        let delivered = manifests::deliver(console, &compiled, legacy, deletes);
        compiled.session.close().await;
        return delivered.map(|()| true);
    }
    if !legacy.debug && legacy.output_file.is_none() {
        return Ok(false);
    }
    let Sketch { compiled, stand_ins, public_key, .. } =
        Sketch::new(console, wanted, legacy, !deletes).await?;
    let Compiled { opened, session, wanted: mut deployment, .. } = compiled;
    let extra = session.extra.clone();
    session.close().await;
    refuse_own_connections(&deployment, opened.settings())?;
    let searches = stand_ins.map(|stand_ins| stand_ins.defer(&mut deployment)).unwrap_or_default();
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
    let text = if deletes { standalone.delete() } else { standalone.deploy(&searches, asked) };
    legacy.deliver(console, &text.map_err(|unfit| Error::Usage(unfit.to_string()))?)?;
    let goes_on = !legacy.debug && wanted.access.executor.given().is_some();
    if let Some(path) = legacy.output_file.as_ref().filter(|_| !goes_on) {
        console.note(format_args!(
            "Nothing was run. `ansible-playbook {}` runs the playbook.",
            path.display()
        ));
    }
    Ok(!goes_on)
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
        Sketch::new(console, wanted, legacy, true).await?;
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
    /// What existed before could not be told from what the cluster made, as only state knows that.
    fn refuse_modules(&self) -> Result {
        let label = |node| match modules::module(node) {
            Some(_) => Some("has the type of a module"),
            None => crate::provider::controller::is_node(node).then_some("is in a Controller"),
        };
        let Some((node, label)) =
            self.topology.nodes.values().find_map(|it| Some((it, label(it)?)))
        else {
            return Ok(());
        };
        let message =
            format!("node `{}` cannot be written as a playbook or a provider template", node.name);
        let error = Diagnostic::error(message).label(&node.span, label);
        Err(error.help("`clouni deploy` takes this template as it is").into())
    }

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
            validate::load(&self.opened.settings().template, Strictness::Lenient)?;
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
fn refuse_own_connections(
    deployment: &crate::resource::Deployment,
    settings: &crate::state::Settings,
) -> Result {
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
