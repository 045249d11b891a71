//! `run`: a workflow, a policy's trigger, or one operation.

use std::collections::BTreeSet;
use std::mem::take;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use crate::cli::cluster::Opened;
use crate::cli::options::Approval;
use crate::cli::pipeline::compile::with_finder;
use crate::cli::pipeline::execute::{Execution, file_digest};
use crate::cli::pipeline::prepare::{Compiled, Wanted};
use crate::cli::{Console, Error, Result};
use crate::diagnostic::Diagnostics;
use crate::plan::{Graph, Performance, Request, plan};
use crate::provider;
use crate::resource::{Deletion, Deployment, Procedure, Stage};

#[derive(clap::Args)]
#[command(
    after_help = "The operations and inputs are those of the template as it is now. Inputs given here hold for this run alone.

Examples:
  clouni run -c demo backup -i bucket=nightly
  clouni run -c demo db.Standard.stop
  clouni run -c demo disk_full --notification alert.json"
)]
pub struct Arguments {
    /// A workflow, a trigger or its event, or `NODE.Interface.operation`
    name: String,
    /// Give each operation this file's text as the input `notification`
    #[arg(short, long, value_name = "FILE")]
    notification: Option<PathBuf>,
    #[command(flatten)]
    wanted: Wanted,
    /// Approve a `delegate` that deletes, replaces or runs a `create` again
    #[arg(short, long)]
    yes: bool,
}

pub async fn run(arguments: Arguments, console: &Console) -> Result {
    let mut compiled = arguments.wanted.lock_and_compile(console, &Approval::default())?;
    let result = perform(&arguments, console, &mut compiled).await;
    compiled.session.close().await;
    result
}

async fn perform(arguments: &Arguments, console: &Console, compiled: &mut Compiled) -> Result {
    let (listings, _) = compiled.place(console, false).await?;
    let Compiled { opened, session, topology, wanted } = compiled;
    let (provider, root) = (opened.provider()?, wanted.project.root.clone());
    let (topology, deployment) = (take(topology), with_new_nodes(opened, take(wanted)));
    let mut diagnostics = Diagnostics::default();
    let procedure = with_finder(console, opened.settings(), &root, |finder| {
        let name = &arguments.name;
        provider::procedure(topology, name, provider, &deployment, finder, &mut diagnostics)
    })?;
    let mut procedure = procedure.map_err(Error::Invalid)?;
    console.accept(diagnostics)?;
    guard_protected(opened, &deployment, &mut procedure)?;
    if let Some(path) = &arguments.notification {
        add_notification(&mut procedure, path)?;
    }
    let performance =
        Some(Rc::new(Performance { procedure, listings, is_approved: arguments.yes }));
    let request = &Request { scope: Some(BTreeSet::new()), performance, ..Request::default() };
    let graph = &Graph::new(&deployment)?;
    let mut plan = plan(graph, &deployment, &opened.state, &Default::default(), request, None)?;
    // What a failed deploy left to delete is not this run's business.
    (plan.changes, plan.outputs, plan.removal, plan.refusals) = Default::default();
    let execution = Execution {
        command: &format!("run {}", arguments.name),
        plan: &plan,
        wanted: &deployment,
        graph,
        request,
        files: Some(&file_digest),
    };
    execution.run(console, session, opened).await
}

fn add_notification(procedure: &mut Procedure, path: &Path) -> Result {
    let text = std::fs::read_to_string(path)
        .map_err(|error| Error::Usage(format!("cannot read `{}`: {error}", path.display())))?;
    for (_, operation) in procedure.calls_mut() {
        operation.inputs.insert("notification".into(), text.as_str().into());
    }
    Ok(())
}

/// The last deployment, with any nodes that it lacks. The cluster's settings stay as they were.
fn with_new_nodes(opened: &mut Opened, wanted: Deployment) -> Deployment {
    let Some((_, stored)) = opened.stored.as_ref().filter(|_| !opened.is_new()) else {
        return wanted;
    };
    opened.state.cluster.settings.restore_definition(&stored.cluster.settings);
    let mut deployment = opened.state.deployment.clone();
    for (name, node) in wanted.nodes {
        if !deployment.nodes.contains_key(&name) {
            opened.state.cluster.dormant.insert(name.clone());
            deployment.nodes.insert(name, node);
        }
    }
    for (path, digest) in wanted.project.files {
        deployment.project.files.entry(path).or_insert(digest);
    }
    deployment.rebase();
    deployment
}

fn guard_protected(opened: &Opened, deployment: &Deployment, procedure: &mut Procedure) -> Result {
    let is_protected = |node: &crate::address::NodeName| {
        opened.settings().protected || deployment.nodes[node].deletion == Deletion::Protect
    };
    let calls = procedure.calls_mut();
    match calls
        .iter()
        .find(|(node, operation)| operation.stage == Stage::Delete && is_protected(node))
    {
        Some((node, _)) => {
            Err(Error::Refused(format!("`{node}` is protected, and this would run its `delete`")))
        }
        None => Ok(()),
    }
}
