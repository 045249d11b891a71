//! Planning the end of instances, resources and relationships.

use std::collections::{BTreeSet, HashSet};

use super::Planner;
use crate::address::{InstanceAddr, NodeName, ResourceAddr};
use crate::plan::{Action, Change, Reason, World};
use crate::resource::{Deletion, Node, Operation};
use crate::state::{Phase, Records, State};

impl<'a> Planner<'a> {
    pub(super) fn remove_unwanted(&mut self, resources: &HashSet<&ResourceAddr>) {
        let Records { instances, resources: recorded, .. } = &self.state.records;
        for address in
            instances.keys().filter(|address| self.wanted.base_instance(address).is_none())
        {
            let mut change =
                Change::of_instance(address, Action::Delete, self.why_unwanted(&address.node));
            self.take_down(address, &mut change);
            let stored = self.state.deployment.nodes.get(&address.node);
            if !change.operations.is_empty() || stored.is_none_or(|node| node.resources.is_empty())
            {
                self.changes.push(change);
            }
        }
        for (address, record) in recorded.iter().filter(|(address, _)| !resources.contains(address))
        {
            if record.phase != Phase::Gone {
                let reasons = self.why_unwanted(&address.node);
                self.changes.push(Change::of_resource(address, Action::Delete, reasons));
            }
            self.removal.resources.insert(address.clone());
            self.records.resources.remove(address);
        }
        let orphans =
            self.changes.iter().filter(|change| self.deletion(&change.node) == Deletion::Orphan);
        self.removal.orphans.extend(orphans.map(|change| change.node.clone()).collect::<Vec<_>>());
    }

    fn why_unwanted(&self, node: &NodeName) -> Vec<Reason> {
        let why = match self.wanted.nodes.get(node) {
            _ if self.wanted.nodes.is_empty() => Reason::CLUSTER_DELETED,
            Some(_) => "no longer wanted",
            None => "no longer in the template",
        };
        let orphan = self.deletion(node) == Deletion::Orphan;
        let left = orphan.then_some("left running, by `deletion_policy: orphan`");
        [why].into_iter().chain(left).map(Reason::fact).collect()
    }

    /// Plans an instance's teardown, and adds its operations to `change`.
    pub(super) fn take_down(&mut self, address: &InstanceAddr, change: &mut Change) {
        if self.deletion(&address.node) == Deletion::Orphan {
            self.removal.orphans.insert(address.node.clone());
        }
        self.removal.instances.insert(address.clone());
        self.records.instances.remove(address);
        change.operations = self.teardown_operations(address);
    }

    fn teardown_operations(&self, address: &InstanceAddr) -> Vec<String> {
        let State { deployment, records, .. } = self.state;
        let world = World::new(deployment, records);
        let teardown =
            deployment.nodes.get(&address.node).into_iter().flat_map(|node| &node.teardown);
        let has_host =
            |op: &&Operation| world.place(op, address).is_none_or(|p| world.address(&p).is_some());
        let runs = |op: &&Operation| self.removal.runs(op, address, &records.instances[address]);
        teardown.filter(runs).filter(has_host).map(|operation| operation.id.to_string()).collect()
    }

    /// Plans the end of the relationships that an instance outlives.
    pub(super) fn end_links(&mut self, node: &Node, address: &InstanceAddr) {
        let Some(stored) = self.state.deployment.nodes.get(&address.node) else { return };
        let links = |node: &'a Node| node.all_operations().filter_map(|op| op.id.link.as_ref());
        let kept: HashSet<_> = node.all_operations().filter_map(|op| op.id.link.as_ref()).collect();
        let mut reasons = BTreeSet::new();
        for link in links(stored) {
            let peer = link.key.as_ref().map(|key| link.peer.instance(key));
            if !kept.contains(link)
                || peer.is_some_and(|peer| self.removal.instances.contains(&peer))
            {
                self.removal.links.insert((address.clone(), link.clone()));
                self.records.instances.entry(address.clone()).or_default().drop_link(link);
                reasons.insert(format!(
                    "its `{}` relationship with `{}` changes",
                    link.requirement, link.peer
                ));
            }
        }
        let operations =
            if reasons.is_empty() { Vec::new() } else { self.teardown_operations(address) };
        if !operations.is_empty() {
            let change = self.change_of(address);
            change.operations = operations;
            change.reasons.extend(reasons.into_iter().map(Reason::Fact));
        }
    }
}
