//! `status`: each instance of a cluster, from state or, with `--check`, as it is now.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Serialize;
use serde_json::json;

use crate::address::{InstanceAddr, InstanceKey, NodeName};
use crate::cli::cluster::{Intent, Opened};
use crate::cli::options::{Access, Named, Running};
use crate::cli::pipeline::drift::{self, Findings};
use crate::cli::{Console, Error, Result};
use crate::plan::{Graph, Judge, Request, ResourceVerdict};
use crate::resource::Resource;
use crate::state::Phase;
use crate::view::{age, counted, printable, table};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  clouni status -c demo --check --exit-code")]
pub struct Arguments {
    #[command(flatten)]
    named: Named,
    /// Ask the cloud, and run the software in check mode. Repairs nothing
    #[arg(long)]
    check: bool,
    /// Exit with status 3 if anything has drifted or the last run did not finish
    #[arg(long)]
    exit_code: bool,
    #[command(flatten)]
    access: Access,
    #[command(flatten)]
    running: Running,
}

#[derive(Serialize)]
struct Row {
    node: NodeName,
    instance: InstanceKey,
    #[serde(rename = "type")]
    type_name: String,
    state: String,
    ready: bool,
    synced: bool,
    id: Option<String>,
    address: Option<String>,
    created: Option<Timestamp>,
    drift: Vec<String>,
    /// Tasks that check mode can say nothing about.
    unchecked: usize,
}

pub async fn run(arguments: Arguments, console: &Console) -> Result {
    let Arguments { named, check, exit_code, access, running } = arguments;
    // What a deploy is in the middle of would look like drift.
    let intent = if check { Intent::Change { wait: running.wait() } } else { Intent::Read };
    let mut opened = Opened::live(console, &named.cluster_name, intent)?;
    access.apply(&mut opened.state.cluster.settings);
    let mut findings = Findings::new();
    if check {
        let session = running.stored_session(console, &opened, &running.stop());
        let inspected = drift::inspect(console, &session, &mut opened).await;
        session.close().await;
        findings = inspected?.1;
    }
    let rows = rows(&opened, &findings)?;
    let differs =
        opened.state.cluster.unfinished || rows.iter().any(|row| !row.synced || !row.ready);
    if console.json {
        console.print_json(&json!({"nodes": rows}))?;
    } else if !console.is_quiet() || (exit_code && differs) {
        console.print(text(&rows))?;
    }
    if opened.state.cluster.unfinished {
        console.warn("the last run failed, was stopped or is still going: see `clouni history`");
    }
    match () {
        () if exit_code && differs => Err(Error::Differs),
        () if findings.values().any(|finding| finding.is_unreachable) => {
            Err(Error::Failed("not every host could be checked".into()))
        }
        () => Ok(()),
    }
}

fn rows(opened: &Opened, findings: &Findings) -> Result<Vec<Row>> {
    let deployment = &opened.state.deployment;
    let judge = Judge {
        world: opened.world(),
        graph: &Graph::new(deployment)?,
        request: &Request::default(),
        files: None,
    };
    let mut rows: BTreeMap<_, _> =
        deployment.instances().map(|instance| (instance.clone(), row(judge, &instance))).collect();
    for ((instance, operation), finding) in findings {
        let Some(row) = rows.get_mut(instance) else { continue };
        row.unchecked += finding.unchecked;
        row.drift.extend(
            (!finding.drifted.is_empty()).then(|| drift::describe(operation, &finding.drifted)),
        );
        if finding.is_unreachable {
            (row.state, row.ready, row.synced) = ("unreachable".into(), false, false);
        }
        row.synced &= row.drift.is_empty();
    }
    Ok(deployment.instances().filter_map(|instance| rows.remove(&instance)).collect())
}

fn row(judge: Judge, instance: &InstanceAddr) -> Row {
    let world = judge.world;
    let node = &world.deployment.nodes[&instance.node];
    let record = world.records.instances.get(instance);
    let is_its = |it: &&Resource| it.address.key.as_ref().is_none_or(|key| *key == instance.key);
    let resources = node.resources.iter().filter(is_its);
    let begun = resources.clone().filter(|_| record.is_some());
    let drift: Vec<_> = begun.flat_map(|resource| resource_drift(judge, resource)).collect();
    let own = resources
        .filter(|resource| resource.is_primary)
        .find_map(|r| world.records.resources.get(&r.address));
    let server = world
        .machine(instance)
        .and_then(|machine| world.records.resources.get(machine.server.as_ref()?));
    // A cloud's own status is one word, and fits the column.
    let explanation = own.and_then(|record| match &record.phase {
        Phase::Pending(status) if status.contains(' ') => Some(status.clone()),
        _ => None,
    });
    let state = match (own.or(server).map(|record| &record.phase), record) {
        (Some(Phase::Gone), _) => "gone".into(),
        (Some(Phase::Failed(_)), _) => "error".into(),
        (Some(Phase::Deleting), _) => "deleting".into(),
        (Some(Phase::Pending(_)), Some(_)) if explanation.is_some() => "waiting".into(),
        (Some(Phase::Pending(status)), Some(_)) => status.to_lowercase(),
        (_, Some(record)) => record.lifecycle_state().into(),
        (_, None) if own.is_none() => "initial".into(),
        (_, None) => "creating".into(),
    };
    let is_deployed = record.is_some_and(|record| record.settled) && state != "gone";
    Row {
        node: instance.node.clone(),
        instance: instance.key.clone(),
        type_name: node.type_name.clone(),
        ready: state == "started",
        synced: is_deployed && drift.is_empty(),
        id: own.filter(|record| record.exists()).and_then(|record| record.id()).map(String::from),
        address: world.address(instance).and_then(|address| address.text()),
        created: own.map(|record| record.created).or(record.map(|record| record.created)),
        state,
        drift: drift.into_iter().chain(explanation).collect(),
        unchecked: 0,
    }
}

fn resource_drift(judge: Judge, resource: &Resource) -> Vec<String> {
    let verdict =
        judge.properties(resource).map(|properties| judge.resource(resource, &properties));
    let reasons = match verdict {
        Ok(ResourceVerdict::Create(reason)) => vec![reason],
        Ok(ResourceVerdict::Update(reasons) | ResourceVerdict::Replace(reasons)) => reasons,
        // What it refers to is gone, which is reported in its own right.
        _ => Vec::new(),
    };
    reasons.iter().map(|reason| format!("{}: {reason}", resource.address.role)).collect()
}

fn text(rows: &[Row]) -> String {
    let name = |row: &Row| row.node.instance(&row.instance).to_string();
    let answer = |yes| if yes { "yes" } else { "no" }.to_owned();
    let cells = rows.iter().map(|row| {
        let [address, id] = [&row.address, &row.id].map(|cell| cell.clone().unwrap_or_default());
        [
            name(row),
            row.state.clone(),
            answer(row.ready),
            answer(row.synced),
            address,
            id,
            row.created.map_or_default(age),
        ]
    });
    let mut text = table(["NODE", "STATE", "READY", "SYNCED", "ADDRESS", "ID", "AGE"], cells);
    let drift: String = rows
        .iter()
        .flat_map(|row| row.drift.iter().map(|drift| format!("{}: {drift}\n", name(row))))
        .collect();
    if !drift.is_empty() {
        text += &format!("\n{}", printable(&drift));
    }
    let unchecked = rows.iter().map(|row| row.unchecked).sum();
    if unchecked > 0 {
        text += &format!("\n{} could not be checked.\n", counted(unchecked, "task"));
    }
    text
}
