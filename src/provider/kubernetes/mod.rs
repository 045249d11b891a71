//! Nodes as objects of Kubernetes. Each is a resource whose main property is its manifest.

mod manifest;
mod typed;
mod workload;

use std::collections::HashMap;
use std::time::Duration;

use serde_json::json;

use self::manifest::Manifest;
use super::fields::{Reader, error};
use super::metadata::is_existing_host;
use super::nodes::is_compute;
use crate::address::ResourceAddr;
use crate::diagnostic::Diagnostics;
use crate::resource::{Deployment, Exprs, LOCATOR, Node, READY_TIMEOUT, Resource};
use crate::state::Cluster;
use crate::topology::{self, OperationHost, Topology};
use crate::value::{Expr, Map, Value};

const USUAL_READY_TIMEOUT: Duration = Duration::from_secs(300);

/// An object, and the node that it is made for.
struct Placed<'a> {
    node: &'a topology::Node,
    address: ResourceAddr,
    manifest: Manifest,
}

fn is_workload(node: &topology::Node) -> bool {
    (is_compute(node) && !is_existing_host(node)) || node.lineage.is(workload::APPLICATION)
}

/// Whether only this provider can make the node.
pub fn is_native(node: &topology::Node) -> bool {
    typed::is_typed(node)
}

/// Whether the node's number is that of a Deployment's replicas, and not of its own instances.
pub fn is_replicated(node: &topology::Node) -> bool {
    is_workload(node) || (node.lineage.is("tosca.nodes.Container.Runtime") && node.host.is_none())
}

pub fn check(topology: &Topology, diagnostics: &mut Diagnostics) {
    for node in topology.nodes.values() {
        let hosts = std::iter::successors(node.host.as_ref(), |host| topology.nodes[*host].host.as_ref());
        let base = hosts.last().map(|base| &topology.nodes[base]);
        let Some(base) = base.filter(|base| is_compute(base) && is_workload(base)) else { continue };
        let remote = node.operations.iter().find(|op| op.host != Some(OperationHost::Orchestrator));
        if let Some(operation) = remote {
            let problem = format!("`{}` is a set of pods, in which no operation can run", base.name);
            let inside = error(&node.name, &operation.span, &problem, "would run there");
            diagnostics.push(inside.help("build the software into an image, or give `operation_host: ORCHESTRATOR`"));
        }
    }
}

/// Nothing is chosen from the cluster, so this needs no answer from it.
pub fn place(topology: &Topology, deployment: &mut Deployment, cluster: &Cluster, diagnostics: &mut Diagnostics) {
    let prefix = &cluster.settings.name_prefix;
    let mut placed = Vec::new();
    for node in topology.nodes.values() {
        let origin = deployment.nodes[&node.name].origin.as_str();
        let manifests = match () {
            () if is_workload(node) => workload::read(node, topology, origin, prefix, diagnostics),
            () if typed::is_typed(node) => Vec::from_iter(typed::read(node, origin, diagnostics)),
            () => continue,
        };
        placed.extend(manifests.into_iter().map(|manifest| {
            let role = manifest::dns_name(&manifest.kind());
            Placed { node, address: ResourceAddr { node: node.name.clone(), key: None, role }, manifest }
        }));
    }
    assign_namespaces(&mut placed, diagnostics);
    add_prefix(&mut placed, prefix);

    let mut titles = HashMap::new();
    for one @ Placed { node, address, manifest } in &placed {
        if let Some(other) = titles.insert(manifest.title(), address) {
            let problem = format!("`{other}` is the {} too", manifest.title());
            diagnostics.push(error(&node.name, &node.span, &problem, "wanted twice"));
        }
        let lowered = &mut deployment.nodes[&node.name];
        let resource = Resource { is_primary: lowered.resources.is_empty(), ..one.resource(&placed, diagnostics) };
        one.give_attributes(lowered, resource.is_primary);
        lowered.resources.push(resource);
    }
}

/// Tells each object where it goes if its manifest names no namespace.
pub fn settle(deployment: &mut Deployment, cluster: &Cluster) {
    let Some(usual) = cluster.account.as_ref().and_then(|account| account.get("namespace")) else { return };
    for resource in deployment.nodes.values_mut().flat_map(|node| &mut node.resources) {
        if Manifest(resource.properties["manifest"].clone()).namespace().is_none() {
            resource.properties.insert("namespace".into(), usual.clone().into());
        }
    }
}

/// An object that names no namespace goes into the one that its node requires.
fn assign_namespaces(placed: &mut [Placed], diagnostics: &mut Diagnostics) {
    let namespaces = placed.iter().filter(|one| one.manifest.is_namespace());
    let namespaces: HashMap<_, _> = namespaces.map(|one| (&one.node.name, one.manifest.name())).collect();
    for Placed { node, manifest, .. } in placed {
        let required = node.relationships.iter().filter_map(|link| namespaces.get(&link.target));
        match Vec::from_iter(required)[..] {
            _ if manifest.namespace().is_some() || manifest.is_namespace() => {}
            [] => {}
            [namespace] => manifest.set("metadata.namespace", namespace.as_str()),
            _ => diagnostics.push(error(&node.name, &node.span, "it requires more than one namespace", "can be in one only")),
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
    fn resource(&self, all: &[Self], diagnostics: &mut Diagnostics) -> Resource {
        let Self { node, address, manifest } = self;
        let holds_it = |other: &&Self| {
            (other.manifest.is_namespace() && manifest.namespace() == Some(other.manifest.name()))
                || other.manifest.defined_kind().is_some_and(|kind| kind == manifest.qualified_kind())
        };
        let is_holder = manifest.is_namespace() || manifest.defined_kind().is_some();
        let properties = [
            ("name", manifest.title().into()),
            ("namespace", manifest.namespace().as_deref().unwrap_or("default").into()),
            ("manifest", manifest.0.clone()),
            ("immutable", Expr::Map(manifest.immutable())),
        ];
        let locator = json!({
            "title": manifest.title(),
            "apiVersion": manifest.text("apiVersion"),
            "kind": manifest.kind(),
            "namespace": manifest.namespace(),
            "name": manifest.name(),
        });
        let timeout = Reader::new(node, &node.metadata, diagnostics).parsed("ready_timeout", "a time such as `90s` or `10m`", |text| {
            let seconds = text.parse().ok().map(Duration::from_secs);
            seconds.or_else(|| text.parse::<jiff::SignedDuration>().ok()?.try_into().ok())
        });
        let timeout = timeout.map_or(USUAL_READY_TIMEOUT, |timeout| timeout.value);
        Resource {
            address: address.clone(),
            kind: format!("kubernetes.nodes.{}", if is_holder { "Namespace" } else { "Manifest" }),
            properties: Exprs::from(properties.map(|(name, value)| (name.into(), value))),
            after: all.iter().filter(holds_it).map(|other| other.address.clone()).collect(),
            notes: Map::from([(LOCATOR.into(), Value::from(locator)), (READY_TIMEOUT.into(), json!(timeout.as_secs()).into())]),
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
            given.extend([("service_name", name()), ("cluster_ip", read("cluster_ip")), ("private_address", read("cluster_ip"))]);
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
