//! Taking a cluster over from Python Clouni, by the file in which that recorded its ids.

use std::collections::BTreeMap;

use super::{adopt, identify};
use crate::address::variable_name;
use crate::cli::cluster::Opened;
use crate::cli::{Console, Error, Result};
use crate::plan::{Graph, World};
use crate::resource::{Deployment, Listings, Resource};
use crate::state::RecordedIds;
use crate::value::Value;

/// Adopts each recorded object that the template has a resource for. Returns a line for each.
pub fn take_over(
    console: &Console,
    opened: &mut Opened,
    wanted: &Deployment,
    listings: &Listings,
    mut recorded: RecordedIds,
) -> Result<Vec<String>> {
    let graph = Graph::new(wanted)?;
    let name = |resource: &Resource| {
        variable_name(&wanted.provider_node_name(&resource.address, &resource.kind))
    };

    // Servers first, as their ports and addresses are known only through them.
    let mut chosen = BTreeMap::new();
    for resource in wanted.resources().filter(|resource| resource.is_primary) {
        let found = candidates(opened, listings, resource, recorded.get(&name(resource)));
        if let Some(id) = choose(opened, wanted, listings, resource, &found) {
            chosen.extend(opened.provider()?.companions(&resource.address, &id, listings));
            chosen.insert(resource.address.clone(), id);
        }
    }
    let mut lines = Vec::new();
    for resource in graph.resources() {
        let given = recorded.entry(name(resource)).or_default();
        let found = candidates(opened, listings, resource, Some(given));
        let id = chosen
            .remove(&resource.address)
            .or_else(|| choose(opened, wanted, listings, resource, &found));
        let Some(id) = id else { continue };
        lines.extend(adopt(opened, wanted, listings, resource, &id)?);
        // Blanked, not removed, as the positions are the instances' numbers.
        let same = given.iter_mut().zip(&found).filter(|(_, found)| found.as_ref() == Some(&id));
        same.for_each(|(given, _)| given.clear());
    }
    let left: String = (recorded.iter())
        .flat_map(|(name, ids)| {
            ids.iter()
                .filter(|id| !id.is_empty())
                .map(move |id| format!("\n  {name} {}", id.escape_debug()))
        })
        .collect();
    if opened.state.records.resources.is_empty() {
        return Err(Error::Usage(format!(
            "none of these is both in the cloud and in the template:{left}"
        )));
    }
    if !left.is_empty() {
        console.warn(format_args!(
            "left alone, as they are gone or the template has nothing like them:{left}"
        ));
    }
    Ok(lines)
}

/// For each recorded id, that of the object if it still exists.
fn candidates(
    opened: &Opened,
    listings: &Listings,
    resource: &Resource,
    given: Option<&Vec<String>>,
) -> Vec<Option<String>> {
    let exists =
        |id: &String| identify(opened, listings, resource, id).ok().filter(|_| !id.is_empty());
    given.into_iter().flatten().map(exists).collect()
}

fn choose(
    opened: &Opened,
    wanted: &Deployment,
    listings: &Listings,
    resource: &Resource,
    found: &[Option<String>],
) -> Option<String> {
    let (records, address) = (&opened.state.records, &resource.address);
    let instance = address.instance();
    let properties =
        World::new(wanted, records).view(instance.as_ref()).evaluate_set(&resource.properties);
    let objects = listings.get(&records.kinds[&resource.kind].list.name)?;
    let mut objects =
        objects.iter().filter(|object| found.iter().flatten().any(|id| id == object.id()));
    match &instance {
        Some(instance) => {
            let named =
                objects.find(|object| properties.get("name") == Some(&object.value("name")));
            let position =
                wanted.instances_of(&address.node).position(|other| other == *instance)?;
            named.map(|object| object.id().into()).or_else(|| found.get(position)?.clone())
        }
        // One of several, such as a rule, which only its content tells from the others.
        None if address.role.contains('(') => {
            let is_alike = |(name, value): (&String, &Value), object: &crate::resource::Object| {
                object.value(name) == *value
            };
            objects
                .find(|object| properties.iter().all(|it| is_alike(it, object)))
                .map(|object| object.id().into())
        }
        None => found.iter().flatten().next().cloned(),
    }
}
