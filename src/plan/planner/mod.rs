//! A plan is a rehearsal: walk the steps in order over a copy of the records, in which whatever a
//! step would produce becomes unknown.

mod instances;
mod leaving;
mod probes;
mod resources;

use std::collections::{BTreeSet, HashMap, HashSet};

use super::{
    Action, Change, FileDigests, Graph, Judge, Plan, PlanError, Question, Reason, Refusal, Removal,
    Request, Vertex, World,
};
use crate::address::{InstanceAddr, InstanceKey, NodeName, ResourceAddr, Selector};
use crate::artifact::Digest;
use crate::resource::{Deletion, Deployment, Listings};
use crate::state::{Records, ResourceRecord, State};

struct Planner<'a> {
    wanted: &'a Deployment,
    state: &'a State,
    listings: &'a Listings,
    graph: &'a Graph<'a>,
    request: &'a Request,
    files: Option<FileDigests<'a>>,
    records: Records,
    pending: BTreeSet<InstanceAddr>,
    /// The ids of the cluster's own resources, each with the name of its listing.
    ours: HashSet<(&'a str, &'a str)>,
    changes: Vec<Change>,
    /// Where in `changes` each instance's own is.
    positions: HashMap<InstanceAddr, usize>,
    removal: Removal,
    repeats: BTreeSet<InstanceAddr>,
    refusals: Vec<Refusal>,
    /// The wanted resources of modules, so far.
    claims: Vec<(ResourceAddr, ResourceRecord)>,
    /// Resources of modules whose identity another one wants.
    in_the_way: HashSet<ResourceAddr>,
    questions: Vec<Question>,
}

pub fn plan(
    graph: &Graph,
    wanted: &Deployment,
    state: &State,
    listings: &Listings,
    request: &Request,
    files: Option<FileDigests>,
) -> Result<Plan, PlanError> {
    let existing = state.records.resources.values().filter(|record| record.exists());
    let listing = |record: &ResourceRecord| state.records.kinds[&record.kind].list.name.as_str();
    let ours = existing.filter_map(|record| Some((listing(record), record.id()?))).collect();
    let (pending, changes, positions, removal, repeats, refusals) = Default::default();
    let records = state.records.clone();
    let mut planner = Planner {
        wanted,
        state,
        listings,
        graph,
        request,
        files,
        records,
        pending,
        ours,
        changes,
        positions,
        removal,
        repeats,
        refusals,
        claims: Vec::new(),
        in_the_way: HashSet::new(),
        questions: Vec::new(),
    };
    let resources: HashSet<_> = wanted.resources().map(|resource| &resource.address).collect();
    planner.remove_unwanted(&resources);
    for &step in graph.sorted() {
        match graph.step(step) {
            (_, _, Vertex::Resource(resource)) => planner.resource(resource)?,
            (name, node, Vertex::Begin) => {
                wanted.instances_of(name).for_each(|i| planner.begin(node, i))
            }
            (name, node, Vertex::Operation(operation)) => {
                wanted
                    .instances_of(name)
                    .try_for_each(|i| planner.operation(node, operation, &i))?;
            }
            (_, _, Vertex::Done) => {}
        }
    }
    let cannot_wait: HashSet<_> = (planner.removal.resources.iter())
        .filter(|address| resources.contains(address) || planner.cannot_wait(address))
        .cloned()
        .collect();
    planner.removal.delay_needed(&state.records, |address| cannot_wait.contains(address));
    Ok(planner.finish())
}

impl Planner<'_> {
    fn world(&self) -> World<'_> {
        World { deployment: self.wanted, records: &self.records, pending: &self.pending }
    }

    fn judge(&self) -> Judge<'_> {
        Judge { world: self.world(), graph: self.graph, request: self.request, files: self.files }
    }

    fn deletion(&self, node: &NodeName) -> Deletion {
        let node = self.wanted.nodes.get(node).or_else(|| self.state.deployment.nodes.get(node));
        node.map_or_default(|node| node.deletion)
    }

    fn is_protected(&self, node: &NodeName) -> bool {
        self.state.cluster.settings.protected || self.deletion(node) == Deletion::Protect
    }

    fn is_replace_asked(&self, node: &NodeName, key: Option<&InstanceKey>) -> bool {
        let asked = |selector: &Selector| {
            selector.node == *node && (selector.key.is_none() || selector.key.as_ref() == key)
        };
        self.request.replace.iter().any(asked)
    }

    /// Whether the instance of `host` under a resource is taken down.
    fn is_leaving(&self, host: &NodeName, address: &ResourceAddr) -> bool {
        address.key.as_ref().is_some_and(|key| self.removal.instances.contains(&host.instance(key)))
    }

    /// Whether an unwanted resource must go before the build, though a survivor still uses it.
    fn cannot_wait(&self, address: &ResourceAddr) -> bool {
        let stored = self.state.deployment.nodes.get(&address.node);
        let host = stored.and_then(|node| node.host.as_ref());
        self.in_the_way.contains(address) || host.is_some_and(|host| self.is_leaving(host, address))
    }

    /// Whether a change is to a resource that no module can delete.
    fn is_undeletable(&self, change: &Change) -> bool {
        let Records { kinds, resources, .. } = &self.state.records;
        let (node, key) = (change.node.clone(), change.instance.clone());
        let address = change.resource.clone().map(|role| ResourceAddr { node, key, role });
        let record = address.and_then(|address| resources.get(&address));
        record.is_some_and(|record| !kinds[&record.kind].can_delete())
    }

    fn change_of(&mut self, address: &InstanceAddr) -> &mut Change {
        let position = *self.positions.entry(address.clone()).or_insert_with(|| {
            self.changes.push(Change::of_instance(address, Action::Update, Vec::new()));
            self.changes.len() - 1
        });
        &mut self.changes[position]
    }

    fn finish(mut self) -> Plan {
        let mut changes = std::mem::take(&mut self.changes);
        for change in &mut changes {
            if change.reasons.is_empty() {
                change.reasons.push(Reason::fact("its last deploy did not finish"));
            }
            let is_undeletable = self.is_undeletable(change);
            change.leaves_running = change.action == Action::Delete
                && (is_undeletable || self.removal.orphans.contains(&change.node));
            let (subject, action) = (change.subject(), change.action);
            let destroys =
                change.needs_approval && matches!(action, Action::Delete | Action::Replace);
            self.refusals.extend(match self.deletion(&change.node) {
                _ if !destroys => None,
                Deletion::Protect => Some(Refusal::ProtectedNode { subject, action }),
                _ if self.is_protected(&change.node) => {
                    Some(Refusal::ProtectedCluster { subject, action })
                }
                Deletion::Orphan
                    if action == Action::Replace
                        && change.resource.is_some()
                        && !is_undeletable =>
                {
                    Some(Refusal::Orphan(subject))
                }
                _ => None,
            });
        }
        let old = World::new(&self.state.deployment, &self.state.records).outputs();
        let outputs = Reason::between("output", &old, &self.world().outputs());
        let digest = self.digest(&changes);
        let Self { removal, repeats, refusals, questions, .. } = self;
        Plan { changes, outputs, removal, repeats, refusals, questions, digest }
    }

    fn digest(&self, changes: &[Change]) -> Digest {
        let nodes: BTreeSet<_> = changes.iter().map(|change| &change.node).collect();
        let operations = nodes.into_iter().filter_map(|name| self.wanted.nodes.get(name));
        let inputs = operations.flat_map(|node| &node.operations).flat_map(|op| op.inputs.values());
        // Masked, as a short secret could be guessed from a digest.
        let inputs: Vec<_> =
            inputs.flat_map(|input| input.evaluate_early()).map(|v| v.to_masked_json()).collect();
        let files: Vec<_> =
            self.wanted.project.files.values().filter(|_| !changes.is_empty()).collect();
        Digest::of(serde_json::to_vec(&(changes, inputs, files)).expect("a plan is plain data"))
    }
}
