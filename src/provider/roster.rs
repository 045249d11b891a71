//! Computes that are hosts of the user's inventory, and the jump hosts of any.

use std::collections::BTreeMap;

use super::expr::text;
use super::fields::{Reader, error, list};
use super::nodes::{instance_count, is_compute};
use super::{Provider, hosts};
use crate::address::{InstanceKey, NodeName};
use crate::diagnostic::{Diagnostics, closest};
use crate::resource::{Claimant, Deployment, Exprs, Instance, Listed, Machine, Roster};
use crate::ssh::{is_address, is_user_name};
use crate::topology::{Node, Topology};
use crate::value::{AttributeRef, Expr};

impl Provider {
    /// The Computes that Ansible may have something to say about. Without an inventory, that
    /// leaves out this machine.
    pub fn claimants(
        self,
        topology: &Topology,
        has_inventory: bool,
    ) -> BTreeMap<NodeName, Claimant> {
        let computes = topology.nodes.values().filter(|node| is_compute(node));
        let claimant = |node: &Node| {
            let numbers = 1..=instance_count(node, true, &mut Diagnostics::default());
            let hosts = numbers.map(|n| node.name.instance(&InstanceKey::Number(n)).host_name());
            let exists = !self.for_node(node).is_cloud();
            (node.name.clone(), Claimant { exists, hosts: hosts.collect(), groups: Vec::new() })
        };
        let mut claimants: BTreeMap<_, _> =
            computes.filter(|node| has_inventory || !hosts::is_local(node)).map(claimant).collect();
        for node in topology.nodes.values() {
            let mut below =
                std::iter::successors(Some(node), |at| topology.nodes.get(at.host.as_ref()?));
            let base = below.find(|at| is_compute(at)).and_then(|at| claimants.get_mut(&at.name));
            base.into_iter().for_each(|base| base.groups.push(node.name.group_name()));
        }
        claimants
    }
}

/// Gives each Compute its hosts, their variables and its jump host.
pub fn enrol(
    topology: &Topology,
    provider: Provider,
    roster: &Roster,
    deployment: &mut Deployment,
    diagnostics: &mut Diagnostics,
) {
    for node in topology.nodes.values().filter(|node| is_compute(node)) {
        let lowered = &mut deployment.nodes[&node.name];
        if let Some(taken) = roster.taken.get(&node.name) {
            check_count(node, taken.len(), diagnostics);
            let given =
                super::metadata::Metadata::read(node, &mut Diagnostics::default()).machine();
            let instance = |name: &String| instance(node, name, &roster.hosts[name], &given);
            lowered.instances = taken.iter().map(instance).collect();
            lowered.instances.sort_by(|a, b| a.key.cmp(&b.key));
        } else if let Some(names) = &roster.names
            && !provider.gives_address(node)
            && !makes_itself(node)
        {
            let names = || names.iter().map(String::as_str).filter(|name| *name != "ungrouped");
            let help = match closest(node.name.as_str(), names()) {
                Some(close) => format!("did you mean `{close}`?"),
                None => format!("it has {}", list(names())),
            };
            let problem = "the inventory has no host or group of this name";
            diagnostics.push(error(&node.name, &node.span, problem, "has no address").help(help));
        }
        let jump = jump(node, topology, diagnostics);
        lowered.requires.extend(jump.clone().filter(|jump| !lowered.requires.contains(jump)));
        for Instance { key, machine, .. } in &mut lowered.instances {
            let Some(machine) = machine else { continue };
            machine.jump = jump.clone();
            let name = node.name.instance(key).host_name();
            let Some(listed) = roster.hosts.get(&name) else { continue };
            if let Some(problem) = unusable(&name, listed, matches!(key, InstanceKey::Host(_))) {
                diagnostics.push(error(&node.name, &node.span, &problem, "is on that host"));
            }
            machine.user = machine.user.take().or_else(|| listed.user.clone());
            machine.port = machine.port.or(listed.port);
            machine.entry = listed.entry.clone();
        }
    }
}

/// Its `create` may report an address.
pub(super) fn makes_itself(node: &Node) -> bool {
    node.operations.iter().any(|operation| {
        let outputs = || operation.outputs.values().map(|output| output.name.as_str());
        operation.name == "create" || outputs().any(|name| hosts::ADDRESSES.contains(&name))
    })
}

fn instance(node: &Node, name: &str, listed: &Listed, given: &Machine) -> Instance {
    let address = Expr::from(listed.address.as_str());
    let is_given = hosts::given_addresses(node).any(|(name, _)| name == "public_address");
    let public = (!is_given).then(|| ("public_address".into(), address.clone()));
    Instance {
        key: InstanceKey::Host(name.into()),
        attributes: Exprs::from_iter(public),
        machine: Some(Machine { addresses: vec![address], ..given.clone() }),
    }
}

fn unusable(name: &str, listed: &Listed, is_taken: bool) -> Option<String> {
    if let Some(user) = listed.user.as_ref().filter(|user| !is_user_name(user)) {
        return Some(format!("the `ansible_user` of `{name}`, `{user}`, is not a user's name"));
    }
    let bad = [name, &listed.address].into_iter().find(|text| is_taken && !is_address(text))?;
    Some(format!("`{bad}`, in the inventory, is not a host name or an IP address"))
}

/// The inventory decides how many there are, within the bounds that the template writes.
fn check_count(node: &Node, count: usize, diagnostics: &mut Diagnostics) {
    let mut reader = Reader::capability(node, "scalable", diagnostics);
    let bounds = [
        ("min_instances", std::cmp::Ordering::Less),
        ("max_instances", std::cmp::Ordering::Greater),
    ];
    for (name, beyond) in bounds {
        let bound = reader.parsed(name, "a number", |text| text.parse::<usize>().ok());
        if let Some(bound) = bound.filter(|bound| count.cmp(&bound.value) == beyond) {
            let problem = format!("`{name}` is {}", bound.value);
            reader.reject(&bound.span, &problem, &format!("the inventory has {count}"));
        }
    }
}

fn jump(node: &Node, topology: &Topology, diagnostics: &mut Diagnostics) -> Option<NodeName> {
    let written = Reader::new(node, &node.metadata, diagnostics).text("jump")?;
    let computes = || topology.nodes.values().filter(|node| is_compute(node));
    let jump_of = |node: &&Node| {
        let name = text(&node.metadata.get("jump")?.value)?;
        computes().find(|compute| compute.name.as_str() == name)
    };
    let reject = |problem: &str| error(&node.name, &written.span, problem, "its jump host");
    let Some(jump) = jump_of(&node) else {
        let unknown = reject(&format!("`{}` is not a Compute of the template", written.value));
        diagnostics.push(unknown.suggest(&written.value, computes().map(|c| c.name.as_str())));
        return None;
    };
    if std::iter::successors(Some(jump), jump_of).nth(topology.nodes.len()).is_some() {
        diagnostics.push(reject("its jump hosts form a circle"));
        return None;
    }
    Some(jump.name.clone())
}

/// From its jump host, a cloud's server is reached at its private address.
pub fn prefer_private_behind_jumps(deployment: &mut Deployment) {
    for (name, node) in &mut deployment.nodes {
        let machines = node.instances.iter_mut().flat_map(|instance| &mut instance.machine);
        for machine in machines.filter(|m| m.jump.is_some() && m.server.is_some()) {
            let private = AttributeRef { node: name.clone(), name: "private_address".into() };
            machine.addresses.insert(0, Expr::Attribute(private));
        }
    }
}
