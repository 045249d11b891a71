//! `delete`: remove all that a cluster made, from its state alone.

use super::validate;
use crate::apply::Session;
use crate::cli::cluster::{Intent, Opened};
use crate::cli::compat::generate;
use crate::cli::compat::options::Legacy;
use crate::cli::compat::records::takeover_hint;
use crate::cli::options::Approval;
use crate::cli::pipeline::Purpose;
use crate::cli::pipeline::approve::approve;
use crate::cli::pipeline::execute::{Execution, file_digest};
use crate::cli::pipeline::prepare::Wanted;
use crate::cli::pipeline::survey;
use crate::cli::{Console, Error, Result};
use crate::plan::{Graph, Plan, Request, plan};
use crate::resource::Deployment;

#[derive(clap::Args)]
#[command(after_help = "A template and inputs are accepted, and not needed.

Examples:
  clouni delete -c demo
  clouni delete -c demo --skip-unreachable")]
pub struct Arguments {
    /// Do what `validate` does
    #[arg(long, requires = "template_file")]
    validate_only: bool,
    #[command(flatten)]
    wanted: Wanted,
    #[command(flatten)]
    approval: Approval,
    /// Accepted, as it is what this command does
    #[arg(long, help_heading = None)]
    delete: bool,
    #[command(flatten)]
    legacy: Legacy,
}

pub async fn run(arguments: Arguments, console: &Console) -> Result {
    arguments.legacy.note_endpoints(console);
    if arguments.validate_only {
        return validate::files(arguments.wanted.definition.template_file.as_slice(), console);
    }
    delete(console, &arguments.wanted, &arguments.approval, &arguments.legacy).await
}

/// `None` if it has been deleted already.
pub fn open(
    console: &Console,
    wanted: &Wanted,
    intent: Intent,
    approval: &Approval,
) -> Result<Option<(Opened, Session)>> {
    let stop = wanted.running.stop();
    let (name, template) = (&wanted.named.cluster_name, wanted.definition.template_file.as_deref());
    let mut opened = Opened::known(console, name, intent).map_err(|error| match error {
        Error::Usage(text) => Error::Usage(takeover_hint(name, template).unwrap_or(text)),
        other => other,
    })?;
    if opened.is_new() {
        console.note(format_args!("`{}` has been deleted already.", opened.dir.name));
        return Ok(None);
    }
    // Another provider or prefix suggests that another cluster is meant.
    wanted.definition.check_identity(opened.settings())?;
    wanted.access.apply(&mut opened.state.cluster.settings);
    let session = wanted.running.session(
        console,
        &opened,
        &opened.state.deployment.project.root,
        &stop,
        approval,
    );
    Ok(Some((opened, session)))
}

pub async fn teardown_plan(session: &Session, opened: &mut Opened) -> Result<Plan> {
    let listings = survey::recorded(session, opened).await?;
    let nothing = Deployment::default();
    Ok(plan(&Graph::new(&nothing)?, &nothing, &opened.state, &listings, &Request::default(), None)?)
}

pub async fn delete(
    console: &Console,
    wanted: &Wanted,
    approval: &Approval,
    legacy: &Legacy,
) -> Result {
    if generate::playbook(console, wanted, legacy, Purpose::Delete).await? {
        return generate::send_sketch(console, wanted, legacy).await;
    }
    let wait = wanted.running.wait();
    let intent =
        if approval.force { Intent::ForceDelete { wait } } else { Intent::Change { wait } };
    let Some((mut opened, mut session)) = open(console, wanted, intent, approval)? else {
        return Ok(());
    };
    session.extra = legacy.extra_of_run(console, &opened.state.deployment)?;
    let result = tear_down(console, &session, &mut opened, approval).await;
    session.close().await;
    result?;
    // The hosts may be rebuilt before this name is used again.
    _ = std::fs::remove_file(opened.dir.known_hosts());
    _ = std::fs::remove_file(opened.dir.listings());
    generate::send_sketch(console, wanted, legacy).await
}

async fn tear_down(
    console: &Console,
    session: &Session,
    opened: &mut Opened,
    approval: &Approval,
) -> Result {
    let plan = teardown_plan(session, opened).await?;
    approve(console, &plan, approval, Purpose::Delete)?;
    let nothing = Deployment::default();
    let execution = Execution {
        command: "delete",
        plan: &plan,
        wanted: &nothing,
        graph: &Graph::new(&nothing)?,
        request: &Request::default(),
        files: Some(&file_digest),
    };
    execution.run(console, session, opened).await
}
