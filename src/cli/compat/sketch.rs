//! A deployment as it would be for a new cluster, which is what generated files are written from.

use super::options::Legacy;
use crate::cli::pipeline::prepare::{Compiled, Wanted};
use crate::cli::pipeline::survey::{self, Extent};
use crate::cli::{Console, Result};
use crate::diagnostic::Diagnostic;
use crate::provider::{Provider, StandIns, controller, modules};
use crate::resource::Listings;
use crate::state::Cluster;
use crate::value::Value;

/// The variable that a generated playbook asks for if the user has no public key.
pub const KEY_VARIABLE: &str = "public_key_path";

/// When images, flavors and networks are chosen.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lookups {
    /// Now, if there are credentials.
    AskCloud,
    /// When the generated file is used.
    Deferred,
}

pub struct Sketch {
    pub compiled: Compiled,
    pub listings: Listings,
    /// What took the place of the cloud's answers, if it was not asked.
    pub stand_ins: Option<StandIns>,
    pub public_key: Value,
}

impl Sketch {
    pub async fn new(
        console: &Console,
        wanted: &Wanted,
        legacy: &Legacy,
        lookups: Lookups,
    ) -> Result<Self> {
        let mut compiled = wanted.compile(console)?;
        compiled.refuse_azure()?;
        compiled.refuse_modules()?;
        let state = &mut compiled.opened.state;
        (state.records, state.deployment) = Default::default();
        state.cluster = Cluster::new(state.cluster.settings.clone());
        compiled.session.extra = legacy.extra(&compiled.wanted)?;
        match Self::place(console, &mut compiled, lookups).await {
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
        lookups: Lookups,
    ) -> Result<(Listings, Option<StandIns>, Value)> {
        survey::catalog(&mut compiled.opened)?;
        compiled.render().await?;
        let provider = compiled.opened.provider()?;
        // Nothing stands in for a GCP project, so that is always asked.
        let asks_cloud = lookups == Lookups::AskCloud || provider == Provider::Gcp;
        let has_access = compiled.opened.settings().cloud.is_some() || has_credentials(provider);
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
        let public_key = match compiled.local_public_key()? {
            Value::Unknown => Value::Jinja(format!(
                "lookup('ansible.builtin.file', clouni_answers.{KEY_VARIABLE})"
            )),
            key => key,
        };
        compiled.place_among(console, &listings, public_key.clone())?;
        Ok((listings, stand_ins, public_key))
    }
}

fn has_credentials(provider: Provider) -> bool {
    let has_aws_file =
        || std::env::home_dir().is_some_and(|it| it.join(".aws/credentials").exists());
    provider == Provider::Gcp
        || provider.is_in_environment()
        || (provider == Provider::Amazon && has_aws_file())
}

impl Compiled {
    /// What existed before could not be told from what the cluster made, as only state knows that.
    pub(super) fn refuse_modules(&self) -> Result {
        let label = |node| match modules::module(node) {
            Some(_) => Some("has the type of a module"),
            None => controller::is_node(node).then_some("is in a Controller"),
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
}
