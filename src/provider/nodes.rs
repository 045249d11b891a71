//! The part of a deployment that is the same on every provider: nodes, instances and software.

use std::collections::HashMap;

use super::cloud;
use super::fields::{Reader, error};
use super::metadata::Metadata;
use super::operations::Lowering;
use super::{Provider, kubernetes};
use crate::address::{InstanceKey, NodeName};
use crate::artifact::Finder;
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::resource::{Attribute, Deployment, Exprs, Instance, Node, Operation, Roster, Stage};
use crate::topology::{self, Topology};

const MOST_INSTANCES: u32 = 10_000;
pub(super) const MOST_INSTANCES_IN_ALL: usize = 100_000;

/// Nothing but a provider, or operations of the user's own, can bring one of these about.
const INFRASTRUCTURE: [&str; 8] = [
    "kubernetes.nodes.Root",
    "kubernetes.nodes.Manifest",
    "tosca.nodes.network.Network",
    "tosca.nodes.network.Port",
    "tosca.nodes.Storage.BlockStorage",
    "tosca.nodes.Storage.ObjectStorage",
    "tosca.nodes.LoadBalancer",
    "tosca.nodes.Container.Application",
];

pub fn is_infrastructure(node: &topology::Node) -> bool {
    INFRASTRUCTURE.iter().any(|kind| node.lineage.is(kind))
}

pub fn is_compute(node: &topology::Node) -> bool {
    node.lineage.is("tosca.nodes.Compute")
}

/// `stored` is the last deployment, under the present names of its nodes.
pub fn lower(
    topology: &Topology,
    provider: Provider,
    stored: &Deployment,
    roster: &Roster,
    finder: &mut Finder,
    diagnostics: &mut Diagnostics,
) -> Deployment {
    let mut deployment = Deployment {
        inputs: topology.inputs.clone(),
        outputs: topology.outputs.iter().map(|(name, o)| (name.clone(), o.value.clone())).collect(),
        ..Deployment::default()
    };
    let mut total = 0;
    for (name, node) in &topology.nodes {
        let metadata = Metadata::read(node, diagnostics);
        check_made(node, provider, diagnostics);
        let attributes = node.attributes.iter().map(|(key, attribute)| {
            let given = attribute.given.as_ref().map(|field| field.value.clone());
            (key.clone(), Attribute { given, sensitive: attribute.sensitive })
        });
        let mut requires: Vec<_> = node.relationships.iter().map(|r| r.target.clone()).collect();
        requires.dedup();
        // What a Compute is hosted on only comes before it.
        let host = node.host.clone().filter(|_| !is_compute(node));
        let lowered = Node {
            type_name: node.lineage.0[0].clone(),
            origin: stored.nodes.get(name).map_or(name, |stored| &stored.origin).clone(),
            base: name.clone(),
            instances: match provider {
                Provider::Kubernetes if kubernetes::is_replicated(node) => {
                    kubernetes::instances(host.is_none())
                }
                _ if total > MOST_INSTANCES_IN_ALL => Vec::new(),
                _ => instances(node, host.is_none(), &metadata, diagnostics),
            },
            host,
            requires,
            awaits: Default::default(),
            attributes: attributes.collect(),
            resources: Vec::new(),
            operations: Vec::new(),
            teardown: Vec::new(),
            aliases: path_groups(topology, name)
                .map(|path| path.group_name())
                .chain(super::typed::groups(node))
                .collect(),
            rerun: metadata.rerun,
            deletion: metadata.deletion,
            batch: metadata.batch,
            escalation: metadata.escalation,
        };
        total += lowered.instances.len();
        deployment.nodes.insert(name.clone(), lowered);
    }
    warn_of_lifecycle_workflows(topology, diagnostics);
    super::roster::enrol(topology, provider, roster, &mut deployment, diagnostics);
    check_group_names(topology, diagnostics);
    deployment.rebase();
    super::typed::scale(topology, &mut deployment, diagnostics);
    if let Err(excess) = check_total(topology, &deployment) {
        diagnostics.push(excess);
        return Deployment::default();
    }
    add_operations(topology, provider, stored, &mut deployment, finder, diagnostics);
    deployment
}

fn check_made(node: &topology::Node, provider: Provider, diagnostics: &mut Diagnostics) {
    let is_in_kubernetes = provider == Provider::Kubernetes && kubernetes::makes(node);
    if !is_in_kubernetes
        && !provider.cloud().is_some_and(|cloud| cloud.terms().makes(node))
        && node.operations.is_empty()
        && is_infrastructure(node)
    {
        let problem = format!("provider `{provider}` cannot make a `{}`", node.lineage.0[0]);
        let unmade = error(&node.name, &node.span, &problem, "nothing would create this");
        diagnostics.push(unmade.help("give it `create` and `delete` operations, or remove it"));
    }
}

fn warn_of_lifecycle_workflows(topology: &Topology, diagnostics: &mut Diagnostics) {
    for name in ["deploy", "undeploy"] {
        if let Some(Ok(workflow)) = topology.workflows.get(name) {
            let unused = Diagnostic::warning(format!(
                "the workflow `{name}` runs only by `clouni run {name}`"
            ));
            diagnostics.push(
                unused
                    .label(&workflow.span, "`deploy` and `delete` follow the requirements instead"),
            );
        }
    }
}

/// The template's own, and those that put `authorized_keys` in place.
fn add_operations(
    topology: &Topology,
    provider: Provider,
    stored: &Deployment,
    deployment: &mut Deployment,
    finder: &mut Finder,
    diagnostics: &mut Diagnostics,
) {
    let servers = topology.nodes.values().filter(|node| provider.for_node(node).makes_servers());
    let keys = servers.filter(|node| is_compute(node)).filter_map(|node| {
        Some((node, cloud::authorization(node, stored.nodes.get(&node.name), diagnostics)?))
    });
    let keys: Vec<_> = keys.collect();
    let mut lowering = Lowering::new(topology, provider, finder, diagnostics);
    let keys = keys.iter().flat_map(|(node, keys)| lowering.variants(deployment, node, None, keys));
    let keys: Vec<_> = keys.collect();
    lowering.fill(deployment);
    for (name, keys) in keys {
        // At this stage, running it again makes no other operation run again.
        let keys = Operation { stage: Stage::Announce, escalation: None, ..keys };
        deployment.nodes[&name].operations.push(keys);
    }
}

/// Software has an instance on each of its host's.
fn check_total(topology: &Topology, deployment: &Deployment) -> Result<(), Diagnostic> {
    let mut total = 0;
    for (name, node) in &topology.nodes {
        total += deployment.keys(name).count();
        if total > MOST_INSTANCES_IN_ALL {
            let problem =
                format!("the cluster is over the limit of {MOST_INSTANCES_IN_ALL} instances");
            return Err(error(name, &node.span, &problem, "the limit is passed here"));
        }
    }
    Ok(())
}

/// For a node inside a substituted one: itself, and each node that it is inside of.
fn path_groups(topology: &Topology, name: &NodeName) -> impl Iterator<Item = NodeName> {
    let outers = name.outers().filter(|outer| !topology.nodes.contains_key(outer));
    outers.chain(name.outers().next().map(|_| name.clone()))
}

/// Two nodes under one name would get each other's hosts.
fn check_group_names(topology: &Topology, diagnostics: &mut Diagnostics) {
    let mut owners = HashMap::new();
    for (name, node) in &topology.nodes {
        for path in path_groups(topology, name).chain([name.clone()]) {
            let group = path.group_name();
            if let Some(other) = owners.insert(group.clone(), path.clone()).filter(|it| *it != path)
            {
                let problem = format!("`{path}` and `{other}` are both `{group}` in the inventory");
                diagnostics.push(error(name, &node.span, &problem, "rename one of them"));
            }
        }
    }
}

fn instances(
    node: &topology::Node,
    is_base: bool,
    metadata: &Metadata,
    diagnostics: &mut Diagnostics,
) -> Vec<Instance> {
    let count = instance_count(node, is_base, diagnostics);
    let machine = metadata.machine();
    let instance = |number| Instance {
        key: InstanceKey::Number(number),
        attributes: Exprs::new(),
        machine: is_compute(node).then(|| machine.clone()),
    };
    if is_base { (1..=count).map(instance).collect() } else { Vec::new() }
}

pub fn instance_count(node: &topology::Node, is_base: bool, diagnostics: &mut Diagnostics) -> u32 {
    let scalable =
        node.capabilities.iter().find(|(_, c)| c.lineage.is("tosca.capabilities.Scalable"));
    let Some((name, _)) = scalable else { return 1 };
    let mut reader = Reader::capability(node, name, diagnostics);
    let expected = format!("a number from 0 to {MOST_INSTANCES}");
    let number = |text: &str| text.parse().ok().filter(|&count| count <= MOST_INSTANCES);
    let least = reader.parsed("min_instances", &expected, number);
    let most = reader.parsed("max_instances", "a number", |text| text.parse::<u32>().ok());
    let Some(count) = reader.parsed("default_instances", &expected, number).or(least.clone())
    else {
        return 1;
    };
    let (wanted, span) = (count.value, &count.span);
    match (least, most) {
        (Some(least), _) if wanted < least.value => {
            reader.reject(
                span,
                &format!("`min_instances` is {}", least.value),
                &format!("{wanted} are too few"),
            );
        }
        (_, Some(most)) if wanted > most.value => {
            reader.reject(
                span,
                &format!("`max_instances` is {}", most.value),
                &format!("{wanted} are too many"),
            );
        }
        _ if wanted != 1 && !is_base => {
            reader.reject(
                span,
                "a hosted node has one instance on each of its host's",
                "scale its host instead",
            );
        }
        _ => {}
    }
    wanted
}
