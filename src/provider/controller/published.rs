//! The cluster's machines as hosts and groups, under the names that `clouni inventory` gives them.

use std::collections::{BTreeMap, BTreeSet};

use super::check::flaw;
use super::member::Member;
use super::{GROUP, HOST, give, no_variables, property};
use crate::address::{InstanceAddr, ResourceAddr};
use crate::diagnostic::Diagnostics;
use crate::provider::expr::opened;
use crate::provider::fields::{error, written};
use crate::provider::nodes::is_compute;
use crate::provider::{Context, hosts, roster};
use crate::resource::{Deployment, Exprs, Machine};
use crate::topology::{Node, Topology};
use crate::value::{AttributeRef, Expr, Value};

pub fn members(
    topology: &Topology,
    node: &Node,
    deployment: &mut Deployment,
    context: &Context,
    diagnostics: &mut Diagnostics,
) -> Vec<Member> {
    let machines = machines(topology, deployment);
    let mut groups = groups(topology, deployment, &machines);
    groups.retain(|name, _| {
        name != "ungrouped" && flaw(name, GROUP).is_none() && !machines.contains_key(name)
    });
    let mut given = match property(node, "group_variables").map(opened) {
        Some(Expr::Map(entries)) => entries,
        None => Exprs::new(),
        Some(_) => {
            let (span, problem) = (&node.properties["group_variables"].span, "it must be a map");
            diagnostics.push(error(&node.name, span, problem, "write out the groups' names"));
            Exprs::new()
        }
    };
    let address = |role: &str, name: &str| ResourceAddr {
        node: node.name.clone(),
        key: None,
        role: format!("{role}({name})"),
    };
    let member = |kind, address, name: &str, variables| Member {
        address,
        kind,
        name: name.into(),
        description: "".into(),
        settings: Exprs::from([("variables".into(), variables)]),
        groups: Vec::new(),
        machine: None,
    };
    let mut members = Vec::new();
    for name in groups.keys() {
        let variables = given.shift_remove(name).unwrap_or_else(no_variables);
        members.push(member(GROUP, address("group", name), name, variables));
    }
    for name in given.keys() {
        let problem = format!("the cluster has no group `{name}`");
        let unknown = error(&node.name, &node.properties["group_variables"].span, &problem, "here");
        let unknown =
            unknown.help("a Compute is a group if a provider or an inventory gives it hosts");
        diagnostics.push(unknown.suggest(name, groups.keys().map(String::as_str)));
    }
    let (mut hosts, preferred) = (Exprs::new(), written(node, "address").map(|it| it.value));
    for (name, (instance, machine)) in &machines {
        let variables = connection(deployment, instance, machine, preferred.as_deref(), context);
        let mut host = member(HOST, address("host", name), name, variables.clone());
        host.settings.insert("enabled".into(), Value::Bool(true).into());
        let its_groups = groups.iter().filter(|(_, hosts)| hosts.contains(name));
        host.groups = its_groups.map(|(group, _)| address("group", group)).collect();
        let server = machine.server.clone().map(|server| Expr::Resource(server, "id".into()));
        host.machine = Some((instance.node.clone(), server));
        members.push(host);
        hosts.insert(name.clone(), variables);
    }
    give(deployment, &node.name, "hosts", Expr::Map(hosts));
    members
}

type Machines = BTreeMap<String, (InstanceAddr, Machine)>;

/// By their names as hosts. A Compute to which nothing can give an address is left out.
fn machines(topology: &Topology, deployment: &Deployment) -> Machines {
    let machine = |instance: InstanceAddr| {
        let node = topology.nodes.get(&instance.node).filter(|node| is_compute(node))?;
        let machine = deployment.base_instance(&instance)?.machine.clone()?;
        let has_address = machine.server.is_some()
            || instance.key.is_host()
            || hosts::has_address(node)
            || roster::makes_itself(node);
        has_address.then(|| (instance.host_name(), (instance, machine)))
    };
    deployment.instances().filter_map(machine).collect()
}

/// The names of each group's hosts. A tier that is scaled to nothing keeps its groups.
fn groups(
    topology: &Topology,
    deployment: &Deployment,
    machines: &Machines,
) -> BTreeMap<String, BTreeSet<String>> {
    let mut groups: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    for (name, node) in &deployment.nodes {
        let hosts = deployment.instances_of(&node.base).map(|it| it.host_name());
        let hosts: Vec<_> = hosts.filter(|host| machines.contains_key(host)).collect();
        let is_empty_tier = deployment.keys(&node.base).next().is_none()
            && topology.nodes.get(&node.base).is_some_and(is_compute);
        for group in deployment.groups(name).filter(|_| is_empty_tier || !hosts.is_empty()) {
            groups.entry(group.into()).or_default().extend(hosts.clone());
        }
    }
    for (host, (_, machine)) in machines {
        for group in &machine.entry.groups {
            groups.entry(group.clone()).or_default().insert(host.clone());
        }
    }
    groups
}

/// Keys, passwords and jump hosts are this machine's own way in, and the Controller has its own.
fn connection(
    deployment: &Deployment,
    instance: &InstanceAddr,
    machine: &Machine,
    preferred: Option<&str>,
    context: &Context,
) -> Expr {
    let own = &deployment.base_instance(instance).expect("it is a machine").attributes;
    // Whoever reads a scaled node's attribute from outside gets its first instance's.
    let of_instance = |address: Expr| match address {
        Expr::Attribute(read) if read.node == instance.node => match own.get(&read.name) {
            Some(own) => own.clone(),
            None if deployment.keys(&read.node).nth(1).is_none() => Expr::Attribute(read),
            None => {
                let position = deployment.keys(&read.node).take_while(|it| **it != instance.key);
                let position = Value::Integer(position.count() as i64);
                Expr::Index(Expr::Every(read).into(), position)
            }
        },
        other => other,
    };
    let preferred = preferred.map(|which| {
        let name = format!("{which}_address");
        Expr::Attribute(AttributeRef { node: instance.node.clone(), name })
    });
    let addresses = preferred.into_iter().chain(machine.addresses.clone()).map(of_instance);
    let mut variables = Exprs::from([("ansible_host".into(), Expr::First(addresses.collect()))]);
    let user = machine.user.as_ref().or(context.state.cluster.settings.ssh_user.as_ref());
    variables.extend(user.map(|user| ("ansible_user".into(), user.as_str().into())));
    let port = machine.port.map(|port| Value::Integer(port.into()));
    variables.extend(port.map(|port| ("ansible_port".into(), port.into())));
    Expr::Map(variables)
}
