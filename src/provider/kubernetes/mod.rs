//! Nodes as objects of Kubernetes. Each is a resource whose main property is its manifest.

mod manifest;
mod stock;
mod typed;
mod workload;

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use serde_json::json;

use self::manifest::Manifest;
pub use self::stock::stock_kinds;
pub use self::typed::is_typed;
use super::fields::{Reader, error};
use super::metadata::is_existing_host;
use super::nodes::is_compute;
use crate::address::{InstanceKey, ResourceAddr};
use crate::diagnostic::Diagnostics;
use crate::resource::{Deployment, Exprs, Instance, Listing, Node, READY_TIMEOUT, Resource};
use crate::state::{Cluster, State};
use crate::topology::{self, OperationHost, Topology};
use crate::value::{Expr, Map};

/// The note that says where a resource's object is read.
const LOCATOR: &str = "locator";
const USUAL_READY_TIMEOUT: Duration = Duration::from_mins(5);

/// An object, and the node that it is made for.
struct Placed<'a> {
    node: &'a topology::Node,
    address: ResourceAddr,
    manifest: Manifest,
    timeout: Duration,
}

fn is_workload(node: &topology::Node) -> bool {
    (is_compute(node) && !is_existing_host(node)) || node.lineage.is(workload::APPLICATION)
}

pub fn makes(node: &topology::Node) -> bool {
    is_workload(node) || typed::is_typed(node)
}

/// Whether the node's number is that of a Deployment's replicas, and not of its own instances.
pub fn is_replicated(node: &topology::Node) -> bool {
    is_workload(node) || (node.lineage.is("tosca.nodes.Container.Runtime") && node.host.is_none())
}

/// One instance, with no machine, stands for all the replicas.
pub fn instances(is_base: bool) -> Vec<Instance> {
    let one = Instance { key: InstanceKey::FIRST, attributes: Exprs::new(), machine: None };
    Vec::from_iter(is_base.then_some(one))
}

pub fn check(topology: &Topology, diagnostics: &mut Diagnostics) {
    objects(topology, &Deployment::default(), "", diagnostics);
    for node in topology.nodes.values() {
        let hosts =
            std::iter::successors(node.host.as_ref(), |host| topology.nodes[*host].host.as_ref());
        let base = hosts.last().map(|base| &topology.nodes[base]);
        let Some(base) = base.filter(|base| is_compute(base) && is_workload(base)) else {
            continue;
        };
        let remote = node.operations.iter().find(|op| op.host != Some(OperationHost::Orchestrator));
        if let Some(operation) = remote {
            let problem =
                format!("`{}` is a set of pods, in which no operation can run", base.name);
            let inside = error(&node.name, &operation.span, &problem, "would run there");
            diagnostics.push(
                inside.help(
                    "build the software into an image, or give `operation_host: ORCHESTRATOR`",
                ),
            );
        }
    }
}

/// `origins` gives the names that nodes had at their first deploy.
fn objects<'a>(
    topology: &'a Topology,
    origins: &Deployment,
    prefix: &str,
    diagnostics: &mut Diagnostics,
) -> Vec<Placed<'a>> {
    let mut placed = Vec::new();
    for node in topology.nodes.values() {
        let origin =
            origins.nodes.get(&node.name).map_or(&node.name, |known| &known.origin).as_str();
        let manifests = match () {
            () if is_workload(node) => workload::read(node, topology, origin, prefix, diagnostics),
            () if typed::is_typed(node) => Vec::from_iter(typed::read(node, origin, diagnostics)),
            () => continue,
        };
        let timeout = ready_timeout(node, diagnostics);
        placed.extend(manifests.into_iter().map(|manifest| {
            let role = manifest::dns_name(&manifest.kind());
            Placed {
                node,
                address: ResourceAddr { node: node.name.clone(), key: None, role },
                manifest,
                timeout,
            }
        }));
    }
    assign_namespaces(&mut placed, diagnostics);
    add_prefix(&mut placed, prefix);
    let mut titles = HashMap::new();
    for Placed { node, address, manifest, .. } in &placed {
        if let Some(other) = titles.insert(manifest.title(), address) {
            let problem = format!("`{other}` is the {} too", manifest.title());
            diagnostics.push(error(&node.name, &node.span, &problem, "wanted twice"));
        }
    }
    placed
}

fn ready_timeout(node: &topology::Node, diagnostics: &mut Diagnostics) -> Duration {
    let time = |text: &str| {
        let seconds = text.parse().ok().map(Duration::from_secs);
        seconds.or_else(|| text.parse::<jiff::SignedDuration>().ok()?.try_into().ok())
    };
    let mut reader = Reader::new(node, &node.metadata, diagnostics);
    let given = reader.parsed("ready_timeout", "a time such as `90s` or `10m`", time);
    given.map_or(USUAL_READY_TIMEOUT, |given| given.value)
}

/// Nothing is chosen from the cluster, so [`check`] has reported all that there is to report.
pub fn place(topology: &Topology, deployment: &mut Deployment, cluster: &Cluster) {
    let placed =
        objects(topology, deployment, &cluster.settings.name_prefix, &mut Diagnostics::default());
    let usual = cluster.account.as_ref().and_then(|account| account.get("namespace")?.as_str());
    for one in &placed {
        let lowered = &mut deployment.nodes[&one.node.name];
        let is_primary = lowered.resources.is_empty();
        one.give_attributes(lowered, is_primary);
        lowered
            .resources
            .push(Resource { is_primary, ..one.resource(&placed, usual.unwrap_or("default")) });
    }
}

/// Makes a listing read the objects that the cluster has, and those that `topology` asks for.
pub fn aim(listing: &mut Listing, state: &State, topology: &Topology) {
    let State { cluster, deployment, records, .. } = state;
    let wanted =
        objects(topology, deployment, &cluster.settings.name_prefix, &mut Diagnostics::default());
    let notes = records.resources.values().map(|record| &record.notes);
    let notes = notes.chain(deployment.resources().map(|resource| &resource.notes));
    let known = notes.filter_map(|notes| Some(notes.get(LOCATOR)?.to_json()));
    let locators = known.chain(wanted.iter().map(|one| one.manifest.locator()));
    let by_title: BTreeMap<_, _> = locators.map(|one| (one["title"].to_string(), one)).collect();
    listing.call.arguments["objects"] = by_title.into_values().collect();
}

/// An object that names no namespace goes into the one that its node requires.
fn assign_namespaces(placed: &mut [Placed], diagnostics: &mut Diagnostics) {
    let namespaces = placed.iter().filter(|one| one.manifest.is_namespace());
    let namespaces: HashMap<_, _> =
        namespaces.map(|one| (&one.node.name, one.manifest.name())).collect();
    for Placed { node, manifest, .. } in placed {
        let required = node.relationships.iter().filter_map(|link| namespaces.get(&link.target));
        match Vec::from_iter(required)[..] {
            _ if manifest.namespace().is_some() || manifest.is_namespace() => {}
            [] => {}
            [namespace] => manifest.set("metadata.namespace", namespace.as_str()),
            _ => diagnostics.push(error(
                &node.name,
                &node.span,
                "it requires more than one namespace",
                "can be in one only",
            )),
        }
    }
}

/// What is in a namespace of the template's own is kept apart by that, under the names written.
fn add_prefix(placed: &mut [Placed], prefix: &str) {
    let namespaces = placed.iter().filter(|one| one.manifest.is_namespace());
    let namespaces: Vec<_> = namespaces.map(|one| one.manifest.name()).collect();
    let prefix = manifest::dns_name(prefix);
    for Placed { node, manifest, .. } in placed {
        match manifest.namespace().filter(|namespace| namespaces.contains(namespace)) {
            Some(namespace) => manifest.set("metadata.namespace", format!("{prefix}{namespace}")),
            // The name of a definition is that of what it defines.
            None if is_workload(node) || manifest.defined_kind().is_some() => {}
            None => manifest.set("metadata.name", format!("{prefix}{}", manifest.name())),
        }
    }
}

impl Placed<'_> {
    fn resource(&self, all: &[Self], usual_namespace: &str) -> Resource {
        let Self { address, manifest, timeout, .. } = self;
        let holds_it = |other: &&Self| {
            (other.manifest.is_namespace() && manifest.namespace() == Some(other.manifest.name()))
                || other
                    .manifest
                    .defined_kind()
                    .is_some_and(|kind| kind == manifest.qualified_kind())
        };
        let is_holder = manifest.is_namespace() || manifest.defined_kind().is_some();
        let properties = [
            ("name", manifest.title().into()),
            ("namespace", manifest.namespace().as_deref().unwrap_or(usual_namespace).into()),
            ("manifest", manifest.0.clone()),
            ("immutable", Expr::Map(manifest.immutable())),
        ];
        Resource {
            address: address.clone(),
            kind: format!("kubernetes.nodes.{}", if is_holder { "Namespace" } else { "Manifest" }),
            properties: Exprs::from(properties.map(|(name, value)| (name.into(), value))),
            after: all.iter().filter(holds_it).map(|other| other.address.clone()).collect(),
            notes: Map::from([
                (LOCATOR.into(), manifest.locator().into()),
                (READY_TIMEOUT.into(), json!(timeout.as_secs()).into()),
            ]),
            is_primary: false,
        }
    }

    /// Fills those that the node's type declares.
    fn give_attributes(&self, lowered: &mut Node, is_primary: bool) {
        let read = |name: &str| Expr::Resource(self.address.clone(), name.into());
        let name = || Expr::from(self.manifest.name());
        let mut given = Vec::new();
        if is_primary {
            let namespace = self.manifest.namespace().map_or(read("namespace"), Expr::from);
            given.extend([("uid", read("id")), ("name", name()), ("namespace", namespace)]);
        }
        if self.manifest.qualified_kind() == "service" {
            given.extend([
                ("service_name", name()),
                ("cluster_ip", read("cluster_ip")),
                ("private_address", read("cluster_ip")),
            ]);
        }
        for (key, value) in given {
            if let Some(attribute) = lowered.attributes.get_mut(key)
                && (attribute.given.is_none() || self.manifest.is_namespace())
            {
                attribute.given = Some(value);
            }
        }
    }
}
