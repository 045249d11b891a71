//! How many instances provider-typed nodes have, how servers are reached, and what they wait for.

use std::collections::{BTreeMap, BTreeSet};

use super::mapping;
use crate::address::{InstanceKey, NodeName, ResourceAddr};
use crate::diagnostic::Diagnostics;
use crate::provider::Context;
use crate::provider::fields::{Reader, error};
use crate::provider::nodes::instance_count;
use crate::resource::{Deployment, Instance, Resource};
use crate::topology::{Relationship, Topology};
use crate::value::Expr;

/// For the nodes that are scalable, and for those that go with them, as a floating IP with its server.
pub fn counts(topology: &Topology, diagnostics: &mut Diagnostics) -> BTreeMap<NodeName, u32> {
    let typed = || topology.nodes.values().filter_map(|node| Some((node, mapping::of(node)?.1)));
    let mut counts = BTreeMap::new();
    for (node, _) in typed() {
        let quiet = &mut Diagnostics::default();
        if !Reader::capability(node, "scalable", quiet).is_empty() {
            counts.insert(node.name.clone(), instance_count(node, true, quiet));
        }
    }
    let pairs: Vec<_> = typed()
        .flat_map(|(node, mapping)| {
            let is_paired =
                move |name: &str| mapping.requirements.get(name).is_some_and(|it| it.is_paired);
            node.relationships
                .iter()
                .filter(move |it| is_paired(&it.requirement))
                .map(move |it| (node, it))
        })
        .filter(|(_, it)| !topology.nodes[&it.target].lineage.is("openstack.nodes.Network"))
        .collect();
    let both_ways =
        || pairs.iter().flat_map(|(node, it)| [(&node.name, &it.target), (&it.target, &node.name)]);
    while let Some((from, to)) =
        both_ways().find(|(from, to)| counts.contains_key(from) && !counts.contains_key(to))
    {
        counts.insert(to.clone(), counts[from]);
    }
    for (node, it) in
        pairs.iter().filter(|(node, it)| counts.get(&node.name) != counts.get(&it.target))
    {
        let problem = format!("it and `{}` must have as many instances", it.target);
        let differ = error(&node.name, &it.span, &problem, "each instance has its own");
        diagnostics.push(differ.help("make only one of them `scalable`: the other follows"));
    }
    counts
}

/// Also drops the waits that the mapping takes care of, resource by resource.
pub fn scale(topology: &Topology, deployment: &mut Deployment, diagnostics: &mut Diagnostics) {
    let mut total = 0;
    for (name, count) in counts(topology, diagnostics) {
        if total > crate::provider::nodes::MOST_INSTANCES_IN_ALL {
            return;
        }
        total += count as usize;
        let instances = &mut deployment.nodes[&name].instances;
        let Some(first) = instances.first().cloned() else { continue };
        *instances = (1..=count)
            .map(|n| Instance { key: InstanceKey::Number(n), ..first.clone() })
            .collect();
    }
    for node in topology.nodes.values() {
        let Some((_, mapping)) = mapping::of(node) else { continue };
        // A floating IP must not wait for its server's operations, which are reached by it.
        let is_mapped = |it: &Relationship| mapping.requirements.contains_key(&it.requirement);
        let is_needless = |target: &NodeName| {
            let mut ties = node.relationships.iter().filter(|it| it.target == *target).peekable();
            deployment.is_machine(target) && ties.peek().is_some() && ties.all(is_mapped)
        };
        let mut requires = deployment.nodes[&node.name].requires.clone();
        requires.retain(|target| !is_needless(target));
        deployment.nodes[&node.name].requires = requires;
    }
}

/// A resource and all that it needs, however indirectly.
fn foundation<'a>(
    resources: &BTreeMap<&'a ResourceAddr, &'a Resource>,
    top: &ResourceAddr,
) -> BTreeSet<ResourceAddr> {
    let (mut pending, mut found) = (vec![top.clone()], BTreeSet::new());
    while let Some(address) = pending.pop() {
        if let Some(resource) = resources.get(&address).filter(|_| found.insert(address.clone())) {
            pending.extend(resource.needs());
        }
    }
    found
}

fn waits_for(deployment: &Deployment, node: &NodeName, other: &NodeName) -> bool {
    let (mut pending, mut seen) = (vec![node], BTreeSet::new());
    while let Some(name) = pending.pop() {
        pending.extend(deployment.nodes[name].requires.iter().filter(|next| seen.insert(*next)));
    }
    seen.contains(other)
}

/// Gives each server its addresses, and has its software wait for its rules, routes and volumes.
pub fn reach(topology: &Topology, deployment: &mut Deployment, context: &Context) {
    let placed = deployment.clone();
    let mapping = |node: &NodeName| mapping::of(&topology.nodes[node]).map(|(_, mapping)| mapping);
    let typed = placed.resources().filter(|resource| mapping(&resource.address.node).is_some());
    let resources: BTreeMap<_, _> = typed.map(|resource| (&resource.address, resource)).collect();
    let servers =
        resources.values().filter(|it| it.is_primary && placed.is_machine(&it.address.node));
    let servers: Vec<_> =
        servers.map(|server| (server, foundation(&resources, &server.address))).collect();
    let under_servers: BTreeSet<_> = servers.iter().flat_map(|(_, under)| under).collect();
    let fittings = resources.values().filter(|it| !under_servers.contains(&it.address));
    let fittings: Vec<_> = fittings.map(|it| (it, it.needs())).collect();
    for (server, under) in &servers {
        let name = &server.address.node;
        let own = || fittings.iter().filter(|(_, needs)| !needs.is_disjoint(under));
        let is_public =
            |it: &Resource| mapping(&it.address.node).is_some_and(|m| m.public_address.is_some());
        let devices: BTreeSet<_> =
            server.needs().into_iter().chain([server.address.clone()]).collect();
        let is_attached = |it: &Resource| {
            let mut reads = it.properties.values();
            reads.any(|read| matches!(read, Expr::Resource(device, _) if devices.contains(device)))
        };
        let public = own().find(|(it, _)| is_public(it) && is_attached(it));
        let public = public.map(|(it, _)| Expr::Resource(it.address.clone(), "address".into()));
        let awaited = own().filter(|(it, _)| !waits_for(&placed, &it.address.node, name));
        let awaited = awaited.filter(|(it, _)| !is_public(it) || is_attached(it));
        let node = &mut deployment.nodes[name];
        node.awaits.extend(awaited.map(|(it, _)| it.address.clone()));
        let own_groups = ["public", "private"].map(|side| format!("{name}_{side}_address"));
        node.aliases =
            BTreeSet::from_iter(node.aliases.drain(..).chain(own_groups)).into_iter().collect();
        let Some(instance) =
            node.instances.iter_mut().find(|i| Some(&i.key) == server.address.key.as_ref())
        else {
            continue;
        };
        let attributes = &mut instance.attributes;
        attributes.extend(public.map(|public| ("public_address".into(), public)));
        let addresses = [("public_address", "public_v4"), ("private_address", "private_v4")].map(
            |(name, old_name)| {
                let address = attributes.get(name).cloned()?;
                attributes.insert(old_name.into(), address.clone());
                Some(address)
            },
        );
        if let Some(machine) = &mut instance.machine {
            machine.addresses = context.by_preference(addresses);
            machine.server = Some(server.address.clone());
            let login =
                under.iter().find_map(|address| resources[address].notes.get("login")?.text());
            machine.user =
                machine.user.take().or(context.state.cluster.settings.ssh_user.clone()).or(login);
        }
    }
}
