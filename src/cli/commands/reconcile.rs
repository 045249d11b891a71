//! `reconcile`: restore a cluster to its last deploy. It never deletes or replaces.

use std::collections::BTreeSet;
use std::time::Duration;

use crate::address::{InstanceAddr, NodeName};
use crate::apply::{Session, Stop, check};
use crate::cli::cluster::{Intent, Opened};
use crate::cli::launch::unless_stopped;
use crate::cli::options::{Access, Named, Running, duration};
use crate::cli::pipeline::approve::refuse;
use crate::cli::pipeline::drift::{self, Findings};
use crate::cli::pipeline::execute::Execution;
use crate::cli::{Console, Error, Result};
use crate::plan::{Action, Change, Graph, Plan, Request, plan};
use crate::resource::{Deployment, Listings, OperationId, Rerun, Stage};
use crate::state::State;
use crate::view::{plan_text, summary};

/// After failed rounds the pause doubles, up to this many intervals.
const LONGEST_PAUSE: u32 = 8;

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  clouni reconcile -c demo\n  clouni reconcile -c demo --interval 5m"
)]
pub struct Arguments {
    #[command(flatten)]
    named: Named,
    /// Do it again and again, with this pause between rounds
    #[arg(long, value_name = "TIME", value_parser = duration)]
    interval: Option<Duration>,
    #[command(flatten)]
    access: Access,
    #[command(flatten)]
    running: Running,
}

pub async fn run(arguments: Arguments, console: &Console) -> Result {
    let stop = arguments.running.stop();
    let Some(interval) = arguments.interval else { return round(&arguments, console, &stop).await };
    stop.listen_for_signals();
    let mut factor = 1;
    loop {
        factor = match round(&arguments, console, &stop).await {
            Ok(()) => 1,
            Err(error) if stop.is_stopping() || error.status() == 2 => return Err(error),
            Err(error) => {
                Console::say_error(&error);
                LONGEST_PAUSE.min(factor * 2)
            }
        };
        stop.unless_stopped(tokio::time::sleep(interval.saturating_mul(factor))).await;
        stop.cause().map_or(Ok(()), |cause| Err(Error::Stopped(cause)))?;
    }
}

/// Holds the cluster's lock for this round alone.
async fn round(arguments: &Arguments, console: &Console, stop: &Stop) -> Result {
    let Arguments { named, access, running, .. } = arguments;
    let mut opened =
        Opened::live(console, &named.cluster_name, Intent::Change { wait: running.wait() })?;
    access.apply(&mut opened.state.cluster.settings);
    let session = running.stored_session(console, &opened, stop);
    let result = repair(console, &session, &mut opened).await;
    session.close().await;
    result
}

async fn repair(console: &Console, session: &Session, opened: &mut Opened) -> Result {
    let (listings, findings) = drift::inspect(console, session, opened).await?;
    let wanted = opened.state.deployment.clone();
    let graph = Graph::new(&wanted)?;
    let mut request = Request {
        drifted: curable(console, &opened.state, &findings),
        is_repair: true,
        ..Request::default()
    };
    let plan = harmless_plan(console, &graph, &opened.state, &listings, &mut request)?;
    refuse(&plan)?;
    if let Some(summary) = summary(&plan) {
        console.note(format_args!(
            "{}Plan: {summary}.",
            plan_text(&plan, console::colors_enabled_stderr())
        ));
        let execution = Execution {
            command: "reconcile",
            plan: &plan,
            wanted: &wanted,
            graph: &graph,
            request: &request,
            files: None,
        };
        execution.run(console, session, opened).await?;
        note_incurable(console, session, opened, &request).await?;
    } else {
        console.note(format_args!("`{}` has nothing to repair.", opened.dir.name));
    }
    // A host that a repair has just brought back is no longer the one that could not be reached.
    let is_repaired = |instance: &InstanceAddr| {
        plan.changes.iter().any(|change| {
            let base = wanted.nodes.get(&instance.node).map(|node| &node.base);
            Some(&change.node) == base && change.resource.is_some()
        })
    };
    match findings
        .iter()
        .any(|((instance, _), finding)| finding.is_unreachable && !is_repaired(instance))
    {
        true => Err(Error::Failed("not every host could be checked".into())),
        false => Ok(()),
    }
}

/// The drifted operations that may run again. The others are reported.
fn curable(
    console: &Console,
    state: &State,
    findings: &Findings,
) -> BTreeSet<(InstanceAddr, OperationId)> {
    let mut curable = BTreeSet::new();
    for ((instance, id), finding) in
        findings.iter().filter(|(_, finding)| !finding.drifted.is_empty())
    {
        let node = &state.deployment.nodes[&instance.node];
        let is_create = node
            .operations
            .iter()
            .any(|operation| operation.id == *id && operation.stage == Stage::Create);
        let record = state.records.instances[instance].operation(id);
        let drift = format!("{instance}: {}", drift::describe(id, &finding.drifted));
        if is_create && node.rerun == Rerun::Approved {
            console.warn(format_args!(
                "{drift}; left alone, as it may not run again without `rerun: changed`"
            ));
        } else if record.is_some_and(|record| finding.drifted.is_subset(&record.incurable)) {
            console.warn(format_args!("{drift}; left alone, as that survived its last repair"));
        } else {
            curable.insert((instance.clone(), id.clone()));
        }
    }
    curable
}

/// Narrows the request until its plan destroys nothing, and reports what is left out.
fn harmless_plan(
    console: &Console,
    graph: &Graph,
    state: &State,
    listings: &Listings,
    request: &mut Request,
) -> Result<Plan> {
    let mut held = state.cluster.dormant.clone();
    loop {
        request.scope = (!held.is_empty()).then(|| without(&state.deployment, &held));
        let mut plan = plan(graph, &state.deployment, state, listings, request, None)?;
        // What a failed deploy meant to delete is left to the next one.
        plan.changes.retain(|change| change.action != Action::Delete);
        plan.removal.late.clear();
        plan.removal.resources.retain(|address| !state.records.resources[address].exists());
        let is_harmful =
            |change: &&Change| change.needs_approval || change.action == Action::Replace;
        let Some(first) = plan.changes.iter().find(is_harmful) else { return Ok(plan) };
        let reasons: Vec<_> = first.reasons.iter().map(ToString::to_string).collect();
        console.warn(format_args!(
            "{}: {}; left to a `deploy`, which needs approval",
            first.subject(),
            reasons.join("; ")
        ));
        let node = &state.deployment.nodes[&first.node];
        held.insert(if held.contains(&first.node) {
            node.base.clone()
        } else {
            first.node.clone()
        });
    }
}

/// The nodes that need none of `held`.
fn without(deployment: &Deployment, held: &BTreeSet<NodeName>) -> BTreeSet<NodeName> {
    let is_free = |name: &&NodeName| deployment.with_needs([(*name).clone()]).is_disjoint(held);
    deployment.nodes.keys().filter(is_free).cloned().collect()
}

async fn note_incurable(
    console: &Console,
    session: &Session,
    opened: &mut Opened,
    request: &Request,
) -> Result {
    let was_repaired = |instance: &InstanceAddr, id: &OperationId| {
        request.covers(&instance.node)
            && request.drifted.iter().any(|(drifted, _)| drifted == instance)
            && id.name != "stop"
    };
    let findings = check(session, opened.store(), &opened.state, was_repaired).await;
    for ((instance, id), finding) in unless_stopped(session, findings.map_err(Into::into))? {
        let record = opened
            .state
            .records
            .instances
            .get_mut(&instance)
            .and_then(|record| record.operation_mut(&id));
        if let Some(record) = record.filter(|_| !finding.drifted.is_empty()) {
            console.warn(format_args!(
                "{instance}: after the repair, {}; it is not tried again",
                drift::describe(&id, &finding.drifted)
            ));
            record.incurable = finding.drifted;
            opened.store().put_instance(&opened.state.records, &instance)?;
        }
    }
    Ok(opened.store().commit()?)
}
