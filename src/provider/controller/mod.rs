//! Nodes that stand for something in an Automation Controller (AWX, AAP), beside any provider.

mod check;
mod existing;
mod job;
mod member;
mod published;

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;

pub use self::check::check;
use self::member::{Contents, Member};
use super::Context;
use super::expr::text;
use super::fields::{Written, error, list, written};
use crate::address::{NodeName, ResourceAddr};
use crate::diagnostic::Diagnostics;
use crate::resource::{Call, Deployment, Exprs, Kinds, Listings, Object, Resource};
use crate::state::State;
use crate::topology::{Node, Topology};
use crate::value::{Expr, Map, Value};

const ROOT: &str = "controller.nodes.Root";
const INVENTORY: &str = "controller.nodes.Inventory";
const CLUSTER_INVENTORY: &str = "controller.nodes.ClusterInventory";
const EXISTING_INVENTORY: &str = "controller.nodes.ExistingInventory";
const GROUP: &str = "controller.nodes.Group";
const HOST: &str = "controller.nodes.Host";
const JOB: &str = "controller.nodes.Job";

/// The lists in the answer to [`question`].
pub const LISTS: [&str; 5] = ["organizations", "inventories", "groups", "hosts", "job_templates"];

const DEFAULT_ORGANIZATION: &str = "1";

pub fn is_node(node: &Node) -> bool {
    node.lineage.is(ROOT)
}

pub fn is_kind(name: &str) -> bool {
    name.starts_with("controller.nodes.")
}

/// What one of [`LISTS`] is called among a provider's listings.
pub fn listing_name(list: &str) -> String {
    format!("controller {list}")
}

fn nodes_of<'a>(topology: &'a Topology, type_name: &'a str) -> impl Iterator<Item = &'a Node> {
    topology.nodes.values().filter(move |node| node.lineage.is(type_name))
}

fn listed<'a>(listings: &'a Listings, list: &str) -> &'a [Object] {
    listings.get(&listing_name(list)).map_or(&[], Vec::as_slice)
}

/// Whether the state's last template, or one that was compiled since, has to do with a Controller.
pub fn is_used(state: &State) -> bool {
    state.records.kinds.keys().any(|name| is_kind(name))
}

/// Gives the state the present definitions of the kinds, or takes them away if nothing needs them.
pub fn define_kinds(state: &mut State, topology: &Topology) {
    let State { deployment, records, .. } = state;
    let recorded = records.resources.values().map(|record| &record.kind);
    let mut kinds = recorded.chain(deployment.resources().map(|resource| &resource.kind));
    if !kinds.any(|kind| is_kind(kind)) && !topology.nodes.values().any(is_node) {
        return records.kinds.retain(|name, _| !is_kind(name));
    }
    let catalog: Kinds =
        serde_saphyr::from_str(include_str!("catalog.yaml")).expect("the catalog is valid");
    records.kinds.extend(nodes_of(topology, JOB).map(|node| job::kind(node, &catalog[JOB])));
    records.kinds.extend(catalog);
}

/// The one call that reads all that the cluster has, or asks for. A Controller may hold too many
/// hosts to list, so this also narrows the kinds' listings to the inventories that matter.
pub fn question(state: &mut State, topology: &Topology, cluster: &str) -> Call {
    let known = |kind: &str| -> BTreeSet<_> {
        let records = state.records.resources.values().filter(|record| record.kind == kind);
        records.filter_map(|record| record.id().map(String::from)).collect()
    };
    let records = state.records.resources.values().filter(|record| is_kind(&record.kind));
    let stored = state.deployment.resources().filter(|resource| is_kind(&resource.kind));
    let stored = stored.filter_map(|it| it.properties.get("inventory")?.evaluate_early().ok());
    let holders = records.filter_map(|record| record.properties.get("inventory").cloned());
    let holders = holders.chain(stored).filter_map(|id| id.text());
    let ids: BTreeSet<_> = holders.chain(known(INVENTORY)).collect();
    let named = nodes_of(topology, INVENTORY).chain(nodes_of(topology, EXISTING_INVENTORY));
    let names = named.filter_map(|node| text(&name(node, cluster)));
    let arguments = json!({
        "inventory_ids": ids,
        "inventory_names": Vec::from_iter(names),
        "job_templates": nodes_of(topology, JOB).next().is_some(),
    });
    for kind in [INVENTORY, GROUP, HOST] {
        let kind = state.records.kinds.get_mut(kind).expect("the kinds are defined");
        kind.list.call.arguments = arguments.clone();
    }
    Call { result: String::new(), ..state.records.kinds[INVENTORY].list.call.clone() }
}

/// Tells the modules where the API is, such as `/api/controller/` behind AAP's gateway.
pub fn direct(kinds: &mut Kinds, prefix: &str) {
    for (_, kind) in kinds.iter_mut().filter(|(name, _)| is_kind(name)) {
        kind.environment =
            [("CONTROLLER_OPTIONAL_API_URLPATTERN_PREFIX".into(), prefix.into())].into();
    }
}

/// Gives each node its resources. It follows the provider, which tells how machines are reached.
pub fn place(
    topology: &Topology,
    deployment: &mut Deployment,
    context: &Context,
    cluster: &str,
    diagnostics: &mut Diagnostics,
) {
    let mut inventories = BTreeMap::new();
    for node in nodes_of(topology, EXISTING_INVENTORY) {
        let Some(id) = existing::place(node, deployment, context.listings, diagnostics) else {
            return;
        };
        inventories.insert(&node.name, Contents::new(id, no_variables()));
    }
    for node in nodes_of(topology, INVENTORY) {
        let Some(mut contents) = inventory(node, deployment, context, cluster, diagnostics) else {
            return;
        };
        if node.lineage.is(CLUSTER_INVENTORY) {
            contents.members = published::members(topology, node, deployment, context, diagnostics);
        }
        inventories.insert(&node.name, contents);
    }
    for node in topology.nodes.values() {
        if let Some(member) = Member::of_node(node, cluster)
            && let Some(contents) = inventory_of(node).and_then(|name| inventories.get_mut(name))
        {
            stand_for(&member.address, member.name.clone(), deployment);
            contents.members.push(member);
        }
    }
    for contents in inventories.values() {
        contents.place(topology, deployment, diagnostics);
    }
    for node in nodes_of(topology, JOB) {
        let contents = inventory_of(node).and_then(|name| inventories.get(name));
        job::place(node, contents, deployment, context.listings, diagnostics);
    }
}

fn inventory(
    node: &Node,
    deployment: &mut Deployment,
    context: &Context,
    cluster: &str,
    diagnostics: &mut Diagnostics,
) -> Option<Contents> {
    let organization = organization(node, context.listings, diagnostics)?;
    let address = ResourceAddr { node: node.name.clone(), key: None, role: "inventory".into() };
    let (name, variables) = (name(node, cluster), variables(node));
    stand_for(&address, name.clone(), deployment);
    give(deployment, &node.name, "organization", organization.value("name").into());
    let properties = Exprs::from([
        ("name".into(), name),
        ("organization".into(), organization.id().into()),
        ("description".into(), description(node)),
        ("variables".into(), variables.clone()),
    ]);
    deployment.nodes[&node.name].resources.push(Resource {
        notes: Map::from([("organization".into(), organization.value("name"))]),
        ..Resource::primary(address.clone(), INVENTORY, properties)
    });
    Some(Contents::new(Expr::Resource(address, "id".into()), variables))
}

/// The one that the node names, or else the default one.
fn organization<'a>(
    node: &Node,
    listings: &'a Listings,
    diagnostics: &mut Diagnostics,
) -> Option<&'a Object> {
    let all = listed(listings, "organizations");
    let by_id = |id: &str| all.iter().find(|it| it.id() == id);
    let names = || all.iter().map(|it| it.text("name"));
    let (found, unknown) = match written(node, "organization") {
        Some(Written { value, span }) => {
            let problem = format!("the Controller shows no organization `{value}`");
            let unknown = error(&node.name, &span, &problem, "named here").suggest(&value, names());
            (all.iter().find(|it| it.text("name") == value).or_else(|| by_id(&value)), unknown)
        }
        None => {
            let problem = "the Controller shows no default organization";
            let unknown = error(&node.name, &node.span, problem, "has no `organization`");
            (by_id(DEFAULT_ORGANIZATION), unknown.help(format!("it shows {}", list(names()))))
        }
    };
    if found.is_none() {
        diagnostics.push(unknown);
    }
    found
}

fn inventory_of(node: &Node) -> Option<&NodeName> {
    node.relationships.iter().find(|it| it.requirement == "inventory").map(|it| &it.target)
}

fn property(node: &Node, name: &str) -> Option<Expr> {
    let value = node.properties.get(name).map(|field| field.value.clone());
    value.filter(|value| *value != Value::Null.into())
}

fn name(node: &Node, cluster: &str) -> Expr {
    property(node, "name").unwrap_or_else(|| match node.lineage.is(CLUSTER_INVENTORY) {
        true => cluster.into(),
        false => node.name.group_name().into(),
    })
}

/// The Controller trims it, which would look like drift.
fn description(node: &Node) -> Expr {
    match property(node, "description") {
        Some(Expr::Literal(Value::String(text))) => text.trim().into(),
        other => other.unwrap_or("".into()),
    }
}

fn variables(node: &Node) -> Expr {
    property(node, "variables").unwrap_or_else(no_variables)
}

fn no_variables() -> Expr {
    Value::Map(Map::new()).into()
}

fn give(deployment: &mut Deployment, node: &NodeName, attribute: &str, value: Expr) {
    let attributes = &mut deployment.nodes[node].attributes;
    attributes.entry(attribute.into()).or_default().given = Some(value);
}

/// Gives a node the attributes of the resource that it stands for.
fn stand_for(address: &ResourceAddr, name: Expr, deployment: &mut Deployment) {
    give(deployment, &address.node, "name", name);
    for attribute in ["id", "url"] {
        let value = Expr::Resource(address.clone(), attribute.into());
        give(deployment, &address.node, attribute, value);
    }
}
