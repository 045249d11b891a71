//! Asking modules about their resources: for a plan, for drift, and for `import`.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::cluster::Opened;
use super::launch::unless_stopped;
use super::options::Steering;
use super::{Console, Error, Result};
use crate::address::ResourceAddr;
use crate::apply::{Inquiry, Inspected, Session};
use crate::plan::{FileDigests, Graph, Plan, Request, World, plan};
use crate::resource::{Deployment, Listings, Probe, Resource};
use crate::state::{Phase, ResourceRecord, State};

pub struct Planning<'a> {
    pub session: &'a Session,
    pub wanted: &'a Deployment,
    pub graph: &'a Graph<'a>,
    pub listings: &'a Listings,
    pub files: FileDigests<'a>,
}

impl Planning<'_> {
    /// Plans, and does so again if there was anything to ask modules.
    pub async fn plan(
        self,
        console: &Console,
        opened: &mut Opened,
        steering: &Steering,
        request: &mut Request,
    ) -> Result<Plan> {
        let Self { session, wanted, graph, listings, files } = self;
        // What is on no host is asked before each plan, as a cloud is. Hosts are left in peace.
        let is_due = |address: &ResourceAddr, record: &ResourceRecord| {
            let stays = wanted.nodes.contains_key(&address.node) && request.covers(&address.node);
            stays && !steering.no_refresh && record.venue.machine.is_none()
        };
        report(console, &refresh(session, opened, is_due).await?);
        let state = &opened.state;
        let draft = plan(graph, wanted, state, listings, request, Some(files))?;
        if draft.questions.is_empty() {
            return Ok(draft);
        }
        session.runner()?.ready().await?;
        let inquiry = Inquiry { session, state, deployment: wanted, store: None };
        let answers = inquiry.answer(&draft.questions).await;
        request.answers = unless_stopped(session, answers.map_err(Error::from))?;
        Ok(plan(graph, wanted, state, listings, request, Some(files))?)
    }
}

/// Whether each resource's properties could be checked, or what went wrong.
pub type Checked = BTreeMap<ResourceAddr, std::result::Result<bool, String>>;

pub fn report(console: &Console, checked: &Checked) {
    for (address, cause) in checked.iter().filter_map(|(at, it)| Some((at, it.as_ref().err()?))) {
        console.warn(format_args!("`{address}` is not checked: {cause}"));
    }
}

/// Checks the recorded resources that `include` picks, and notes in the working copy of the state
/// what is gone or has drifted.
pub async fn refresh(
    session: &Session,
    opened: &mut Opened,
    include: impl Fn(&ResourceAddr, &ResourceRecord) -> bool,
) -> Result<Checked> {
    let state = &opened.state;
    let is_due = |(address, record): &(&ResourceAddr, &ResourceRecord)| {
        let is_probed = state.records.kinds[&record.kind].probe.is_some();
        is_probed && record.phase == Phase::Ready && include(address, record)
    };
    let due: Vec<_> = state.records.resources.iter().filter(is_due).collect();
    let store = opened.stored.as_ref().map(|(store, _)| store);
    let inquiry = Inquiry { session, state, deployment: &state.deployment, store };
    let inspected = unless_stopped(session, inquiry.inspect(&due).await.map_err(Error::from))?;
    let note = |(address, Inspected { record, checked }): (ResourceAddr, _)| {
        opened.state.records.resources.insert(address.clone(), record);
        (address, checked)
    };
    let mut checked: Checked = inspected.into_iter().map(note).collect();
    // A module may well fail when what holds its resource is gone. It runs again once that is back.
    let records = &opened.state.records.resources;
    let is_gone =
        |need| records.get(need).is_some_and(|it: &ResourceRecord| it.phase == Phase::Gone);
    checked
        .retain(|address, checked| checked.is_ok() || !records[address].needs.iter().any(is_gone));
    Ok(checked)
}

/// Takes over what the template's own properties identify. `given` guards against a slip.
pub async fn import(
    session: &Session,
    opened: &mut Opened,
    wanted: &Deployment,
    resource: &Resource,
    given: &str,
) -> Result<String> {
    let (state, address) = (&opened.state, &resource.address);
    let (world, kind) = (World::new(wanted, &state.records), &state.records.kinds[&resource.kind]);
    let instance = address.key.as_ref().map(|key| address.node.instance(key));
    let properties = world.view(instance.as_ref()).evaluate_all(&resource.properties);
    let properties = properties.map_err(|(name, cause)| {
        Error::Usage(format!(
            "property `{name}` of `{address}`: {cause}\nDeploy that node first, with `--target`."
        ))
    })?;
    let (noun, label) = (&kind.noun, kind.label(&properties));
    if given != label && !kind.identity(&properties).any(|it| it.text().as_deref() == Some(given)) {
        return Err(Error::Usage(format!(
            "the template makes `{address}` the {noun} `{label}`, not `{given}`"
        )));
    }
    let mut record = world.intent(resource, properties, String::new(), Timestamp::now());
    let mut held = state.records.resources.iter().filter(|(_, it)| it.phase != Phase::Gone);
    if let Some((other, _)) =
        held.find(|(other, it)| *other == address || record.is_twin_of(it, &state.records.kinds))
    {
        return Err(Error::Refused(format!("`{other}` is a {noun} already: `forget` that first")));
    }
    (record.phase, record.was_ready) = (Phase::Ready, true);
    record.outdated = Some("it was imported, and its module has yet to run".into());
    let inquiry = Inquiry { session, state, deployment: wanted, store: None };
    let inspected = inquiry.inspect(&[(address, &record)]).await;
    let mut inspected = unless_stopped(session, inspected.map_err(Error::from))?;
    let Inspected { record, checked } = inspected.remove(address).expect("it was not stopped");
    checked.map_err(|cause| Error::Failed(format!("cannot check `{address}`: {cause}")))?;
    if record.phase == Phase::Gone {
        return Err(Error::Usage(format!("there is no {noun} `{label}`")));
    }
    let is_seen = kind.probe.as_ref().is_some_and(Probe::tells_existence);
    let caveat = if is_seen { "" } else { " Its module cannot tell whether it exists." };
    let line = format!("Imported the {noun} {label} as `{address}`.{caveat}");
    opened.state.records.resources.insert(address.clone(), record);
    keep_way_to(&mut opened.state, wanted, address);
    Ok(line)
}

/// State must be enough to delete, so it takes in the node and the hosts under it.
fn keep_way_to(
    State { cluster, deployment, .. }: &mut State,
    wanted: &Deployment,
    address: &ResourceAddr,
) {
    if deployment.nodes.is_empty() {
        deployment.project.root.clone_from(&wanted.project.root);
    }
    let mut needed = wanted.with_needs([address.node.clone()]);
    let jumps = wanted.machines().filter_map(|machine| machine.jump.clone());
    needed.extend(wanted.with_needs(jumps));
    for (name, node) in wanted.nodes.iter().filter(|(name, _)| needed.contains(*name)) {
        let stored = deployment.nodes.entry(name.clone()).or_insert_with(|| {
            cluster.dormant.insert(name.clone());
            node.clone()
        });
        for instance in &node.instances {
            if let Err(at) = stored.instances.binary_search_by(|it| it.key.cmp(&instance.key)) {
                stored.instances.insert(at, instance.clone());
            }
        }
    }
    deployment.rebase();
}
