//! Importing the resource of a module's type, which no cloud lists.

use jiff::Timestamp;

use crate::address::ResourceAddr;
use crate::apply::{Inquiry, Inspected, Session};
use crate::cli::cluster::Opened;
use crate::cli::launch::unless_stopped;
use crate::cli::{Error, Result};
use crate::plan::World;
use crate::resource::{Deployment, Probe, Resource};
use crate::state::{Phase, State};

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
    let instance = address.instance();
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
