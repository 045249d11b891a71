//! `deploy`: bring a cluster to match its template.

use super::delete;
use super::outputs;
use super::validate;
use crate::cli::compat::generate;
use crate::cli::compat::options::Legacy;
use crate::cli::compat::records::takeover_hint;
use crate::cli::options::{Approval, Steering};
use crate::cli::pipeline::Purpose;
use crate::cli::pipeline::approve::approve;
use crate::cli::pipeline::execute::{Execution, file_digest};
use crate::cli::pipeline::prepare::{Compiled, Wanted};
use crate::cli::pipeline::probe::Planning;
use crate::cli::pipeline::survey::{self, Extent};
use crate::cli::pipeline::template;
use crate::cli::{Console, Result};
use crate::plan::Graph;
use crate::provider::Provider;
use crate::resource::Listings;
use crate::tosca::Strictness;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  clouni deploy -t app.yaml -c demo -i port=8080
  clouni deploy -t servers.yaml -c web -p openstack --ssh-from 203.0.113.7
  clouni deploy -c demo -q          # repeat the last deploy, as cron would")]
pub struct Arguments {
    /// Do what `delete` does
    #[arg(long)]
    delete: bool,
    /// Do what `validate` does
    #[arg(long, requires = "template_file")]
    validate_only: bool,
    #[command(flatten)]
    wanted: Wanted,
    #[command(flatten)]
    steering: Steering,
    #[command(flatten)]
    approval: Approval,
    #[command(flatten)]
    legacy: Legacy,
}

impl Arguments {
    /// As in Python Clouni, the template's types decide the provider.
    pub fn for_provider_template(mut self, console: &Console) -> Result<Self> {
        let definition = &mut self.wanted.definition;
        definition.is_provider_template = true;
        let Some(path) = definition.template_file.as_ref().filter(|_| !self.validate_only) else {
            return Ok(self);
        };
        // Its mistakes are reported when it is read again.
        let (template, _) = template::load(path, Strictness::Lenient)?;
        if let Some(own) = template.as_ref().and_then(Provider::of_template)
            && let Some(given) = definition.provider.replace(own).filter(|given| *given != own)
        {
            console.warn(format_args!(
                "the template is for `{own}`, so `--provider {given}` is not used"
            ));
        }
        Ok(self)
    }
}

pub async fn run(arguments: Arguments, console: &Console) -> Result {
    let Arguments { delete, validate_only, wanted, steering, approval, legacy } = arguments;
    legacy.note_endpoints(console);
    if validate_only {
        return validate::files(wanted.definition.template_file.as_slice(), console);
    }
    if delete {
        steering.reject_with_delete()?;
        return delete::delete(console, &wanted, &approval, &legacy).await;
    }
    if generate::playbook(console, &wanted, &legacy, Purpose::Deploy).await? {
        return generate::send_sketch(console, &wanted, &legacy).await;
    }
    let mut compiled = wanted.lock_and_compile(console, &approval)?;
    compiled.session.extra = legacy.extra_of_run(console, &compiled.wanted)?;
    if compiled.opened.stored.is_none() {
        let template = wanted.definition.template_file.as_deref();
        takeover_hint(&wanted.named.cluster_name, template).inspect(|hint| console.warn(hint));
    }
    if legacy.database().is_some() {
        compiled.refuse_azure()?;
    }
    let result = deploy(console, &mut compiled, &steering, &approval).await;
    let to_send = legacy.database().zip(result.as_ref().ok()).map(|(database, listings)| {
        let key = compiled.local_public_key();
        (
            database,
            key.and_then(|key| compiled.provider_template(console, listings, key, None, None)),
        )
    });
    compiled.session.close().await;
    result?;
    outputs::after_deploy(console, &compiled.opened)?;
    to_send.map_or(Ok(()), |(database, template)| {
        database.send(console, &wanted.named.cluster_name, template)
    })
}

async fn deploy(
    console: &Console,
    compiled: &mut Compiled,
    steering: &Steering,
    approval: &Approval,
) -> Result<Listings> {
    let (listings, was_asked) = compiled.place(console, steering.no_refresh).await?;
    let mut request = compiled.steer(steering)?;
    let Compiled { opened, session, wanted, .. } = compiled;
    let graph = Graph::new(wanted)?;
    let planning =
        Planning { session, wanted, graph: &graph, listings: &listings, files: &file_digest };
    let plan = planning.plan(console, opened, steering, &mut request).await?;
    approve(console, &plan, approval, Purpose::Deploy)?;
    if was_asked {
        survey::remember(session, opened, wanted, &listings);
    } else if plan.changes.iter().any(|change| change.resource.is_some()) {
        survey::survey(session, opened, Extent::Account).await?;
    }
    let execution = Execution {
        command: "deploy",
        plan: &plan,
        wanted,
        graph: &graph,
        request: &request,
        files: Some(&file_digest),
    };
    execution.run(console, session, opened).await.map(|()| listings)
}
