//! A plan is a rehearsal: walk the steps in order over a copy of the records, in which whatever a
//! step would produce becomes unknown.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::{
    Action, Change, FileDigests, Graph, Judge, Plan, PlanError, Reason, Refusal, Removal, Request,
    ResourceVerdict, Vertex, Viewpoint, World,
};
use crate::address::{InstanceAddr, NodeName, ResourceAddr};
use crate::artifact::Digest;
use crate::resource::{Deletion, Deployment, Listings, Node, Operation, Resource, Stage};
use crate::state::{Phase, Records, ResourceRecord, State, Write};
use crate::value::{AttributeRef, EvalError, Map, Value};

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
    planner.removal.delay_needed(&state.records, |address| resources.contains(address));
    Ok(planner.finish())
}

impl<'a> Planner<'a> {
    fn world(&self) -> World<'_> {
        World { deployment: self.wanted, records: &self.records, pending: &self.pending }
    }

    fn judge(&self) -> Judge<'_> {
        Judge { world: self.world(), graph: self.graph, request: self.request, files: self.files }
    }

    fn deletion(&self, node: &NodeName) -> Deletion {
        let node = self.wanted.nodes.get(node).or_else(|| self.state.deployment.nodes.get(node));
        node.map(|node| node.deletion).unwrap_or_default()
    }

    fn is_protected(&self, node: &NodeName) -> bool {
        self.state.cluster.settings.protected || self.deletion(node) == Deletion::Protect
    }

    fn remove_unwanted(&mut self, resources: &HashSet<&ResourceAddr>) {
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
    fn take_down(&mut self, address: &InstanceAddr, change: &mut Change) {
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

    fn is_replace_asked(&self, node: &NodeName, key: Option<&crate::address::InstanceKey>) -> bool {
        let asked = |selector: &crate::address::Selector| {
            selector.node == *node && (selector.key.is_none() || selector.key.as_ref() == key)
        };
        self.request.replace.iter().any(asked)
    }

    fn resource(&mut self, resource: &Resource) -> Result<(), PlanError> {
        let address = &resource.address;
        if !self.request.covers(&address.node) {
            return Ok(());
        }
        let properties = self.judge().properties(resource).map_err(|(name, source)| {
            PlanError::Value { subject: format!("property `{name}` of `{address}`"), source }
        })?;
        let mut verdict = self.judge().resource(resource, &properties);
        let record = self.state.records.resources.get(address);
        if resource.is_primary
            && record.is_some_and(ResourceRecord::exists)
            && self.is_replace_asked(&address.node, address.key.as_ref())
        {
            verdict = ResourceVerdict::Replace(vec![Reason::fact("`--replace`")]);
        }
        if let Some(foundation) = record.and_then(|record| self.lost_foundation(resource, record))
            && !matches!(verdict, ResourceVerdict::Replace(_))
        {
            verdict =
                ResourceVerdict::Replace(vec![Reason::Fact(format!("`{foundation}` is replaced"))]);
        }
        let kind = &self.state.records.kinds[&resource.kind];
        let mut change = match verdict {
            ResourceVerdict::Keep => return Ok(()),
            ResourceVerdict::Await => Change::of_resource(
                address,
                Action::Update,
                vec![Reason::fact("it is not ready yet")],
            ),
            ResourceVerdict::Update(reasons) => {
                Change::of_resource(address, Action::Update, reasons)
            }
            ResourceVerdict::Create(reason) => {
                Change::of_resource(address, Action::Create, vec![reason])
            }
            ResourceVerdict::Replace(reasons) => {
                self.removal.resources.insert(address.clone());
                Change::of_resource(address, Action::Replace, reasons)
            }
        };
        let held_anything = record.is_some_and(|record| record.was_ready);
        if change.action == Action::Create {
            // An empty stand-in for a lost, protected server must not appear unasked.
            change.needs_approval = held_anything && self.is_protected(&address.node);
            let shown =
                properties.iter().filter(|(name, v)| v.is_known() && !kind.unshown.contains(name));
            let named = |(name, value)| {
                (String::clone(name), resource.notes.get(name).unwrap_or(value).clone())
            };
            change.properties = shown.map(named).collect();
        }
        change.needs_approval &= held_anything;
        self.check_claim(resource, &properties);
        if change.action != Action::Update {
            let names = kind.attributes.keys().map(String::as_str).chain(["id"]);
            let rehearsed = ResourceRecord {
                attributes: names.map(|name| (name.into(), Value::Unknown)).collect(),
                phase: Phase::Ready,
                ..ResourceRecord::intent(resource, properties, String::new(), Default::default())
            };
            self.records.resources.insert(address.clone(), rehearsed);
        }
        self.changes.push(change);
        Ok(())
    }

    /// What the resource is on and will be on, if that is about to be replaced.
    fn lost_foundation(
        &self,
        resource: &Resource,
        record: &ResourceRecord,
    ) -> Option<ResourceAddr> {
        let Records { kinds, resources, .. } = &self.state.records;
        resource.needs().into_iter().find(|needed| {
            record.exists()
                && record.needs.contains(needed)
                && self.removal.resources.contains(needed)
                && kinds[&resources[needed].kind].is_foundation
        })
    }

    /// Ansible's modules would adopt whatever has the name that a resource wants.
    fn check_claim(&mut self, resource: &Resource, properties: &Map) {
        let kind = &self.state.records.kinds[&resource.kind];
        let Some(claim) = &kind.claim else { return };
        let Some(wanted) = properties.get(&claim.property).and_then(Value::as_str) else { return };
        let record = self.state.records.resources.get(&resource.address).filter(|r| r.exists());
        let holds_it =
            record.and_then(|r| r.properties.get(&claim.property)?.as_str()) == Some(wanted);
        let is_remade = self.removal.resources.contains(&resource.address);
        let foreign = self.listings.get(&kind.list.name).into_iter().flatten().find(|object| {
            claim.is_contested_by(object, properties)
                && !self.ours.contains(&(kind.list.name.as_str(), object.id()))
        });
        let Some(foreign) = foreign.filter(|_| is_remade || !holds_it) else { return };
        let name =
            resource.notes.get(&claim.property).unwrap_or(&properties[&claim.property]).to_string();
        let (address, noun) = (resource.address.to_string(), kind.noun.clone());
        self.refusals.push(match claim.while_set {
            Some(_) => Refusal::InUse { address, noun, name },
            None => Refusal::Foreign { address, noun, name, id: foreign.id().into() },
        });
    }

    fn begin(&mut self, node: &Node, address: InstanceAddr) {
        let change = match self.state.records.instances.get(&address) {
            // A node that is not asked for still goes when the machine under it does.
            _ if !self.request.covers(&node.base) => return,
            None if !self.request.covers(&address.node) => return,
            None => Change::of_instance(&address, Action::Create, vec![Reason::fact(Reason::NEW)]),
            Some(record) => match self.why_replaced(node, &address, &record.machine) {
                Some((action, reason)) => {
                    let mut change = Change::of_instance(&address, action, vec![reason]);
                    change.needs_approval |= self.is_protected(&address.node);
                    self.take_down(&address, &mut change);
                    change
                }
                None => return self.end_links(node, &address),
            },
        };
        // A node with resources and no operations is all told by its resources.
        if node.resources.is_empty() || !node.operations.is_empty() || !change.operations.is_empty()
        {
            self.positions.insert(address, self.changes.len());
            self.changes.push(change);
        }
    }

    fn why_replaced(
        &self,
        node: &Node,
        address: &InstanceAddr,
        machine: &Value,
    ) -> Option<(Action, Reason)> {
        let stored = self.state.deployment.nodes.get(&address.node)?;
        let differs = |subject: &str, old: Value, new: Value| {
            let reason = Reason::Value { subject: subject.into(), old: Some(old), new: Some(new) };
            Some((Action::Replace, reason))
        };
        let host =
            |node: &Node| node.host.as_ref().map(|host| host.as_str().into()).unwrap_or_default();
        let identity = self.world().identity(address);
        let server = self.world().machine(address).and_then(|machine| machine.server.as_ref());
        let old_server = server.and_then(|server| self.state.records.resources.get(server));
        let is_host_leaving =
            |host: &NodeName| self.removal.instances.contains(&host.instance(&address.key));
        if stored.host != node.host {
            differs("host", host(stored), host(node))
        } else if old_server.is_some_and(|server| !server.exists()) && !identity.is_known() {
            Some((Action::Create, Reason::fact("its server is gone")))
        } else if self.is_replace_asked(&address.node, Some(&address.key)) {
            Some((Action::Replace, Reason::fact("`--replace`")))
        } else if node.host.as_ref().is_some_and(is_host_leaving) {
            Some((Action::Replace, Reason::fact("its host is replaced")))
        } else if stored.type_name != node.type_name {
            differs("type", stored.type_name.as_str().into(), node.type_name.as_str().into())
        } else if *machine == identity || *machine == Value::Null {
            None
        } else if server.is_some() {
            Some((Action::Replace, Reason::fact("its server is replaced")))
        } else {
            // An address that an operation has yet to report may well be the same one.
            identity.is_known().then(|| differs("address", machine.clone(), identity))?
        }
    }

    /// Plans the end of the relationships that an instance outlives.
    fn end_links(&mut self, node: &Node, address: &InstanceAddr) {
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

    fn change_of(&mut self, address: &InstanceAddr) -> &mut Change {
        let position = *self.positions.entry(address.clone()).or_insert_with(|| {
            self.changes.push(Change::of_instance(address, Action::Update, Vec::new()));
            self.changes.len() - 1
        });
        &mut self.changes[position]
    }

    fn operation(
        &mut self,
        node: &Node,
        operation: &Operation,
        address: &InstanceAddr,
    ) -> Result<(), PlanError> {
        let Some(due) = self.judge().operation(operation, address) else { return Ok(()) };
        if operation.stage != Stage::Stop {
            self.check_runnable(operation, address)?;
        }
        let change = self.change_of(address);
        change.operations.push(operation.id.to_string());
        change.needs_approval |= due.needs_approval;
        for reason in due.reasons {
            if change.action == Action::Update && !change.reasons.contains(&reason) {
                change.reasons.push(reason);
            }
        }
        if due.needs_approval {
            self.repeats.insert(address.clone());
        }

        let record = self.records.instances.entry(address.clone()).or_default();
        let is_ours = |write: &Write| write.node == address.node && write.operation == operation.id;
        let rewritten = record.written.iter().filter(|(_, writes)| writes.iter().any(is_ours));
        let own = |name: &String| AttributeRef { node: address.node.clone(), name: name.clone() };
        let mut unknown: Vec<_> = rewritten.map(|(name, _)| own(name)).collect();
        unknown.extend(operation.outputs.values().cloned());
        if record.operation(&operation.id).is_none() {
            unknown.extend(operation.implicit_outputs.values().cloned());
        }
        record.begin(node, operation, Default::default());
        record.finish(operation, BTreeMap::new());
        for AttributeRef { node, name } in unknown {
            let Some(owner) =
                self.wanted.counterpart(&node, Some(address), operation.peer().as_ref())
            else {
                continue;
            };
            let write = Write {
                node: address.node.clone(),
                operation: operation.id.clone(),
                value: Value::Unknown,
            };
            self.records.instances.entry(owner).or_default().write(&name, write);
        }
        self.pending.insert(address.clone());
        Ok(())
    }

    /// Finds now what would otherwise fail half-way through the run.
    fn check_runnable(
        &self,
        operation: &Operation,
        address: &InstanceAddr,
    ) -> Result<(), PlanError> {
        let (world, peer) = (self.world(), operation.peer());
        let view = Viewpoint { peer: peer.as_ref(), ..world.view(Some(address)) };
        view.evaluate_all(&operation.inputs).map_err(|(name, source): (String, EvalError)| {
            PlanError::Value {
                subject: format!("input `{name}` of `{address}` {}", operation.id),
                source,
            }
        })?;
        match world.place(operation, address) {
            Some(machine) if world.address(&machine).is_none() => Err(PlanError::NoAddress {
                operation: format!("{address} {}", operation.id),
                machine,
            }),
            _ => Ok(()),
        }
    }

    fn finish(mut self) -> Plan {
        let mut changes = std::mem::take(&mut self.changes);
        for change in &mut changes {
            if change.reasons.is_empty() {
                change.reasons.push(Reason::fact("its last deploy did not finish"));
            }
            change.leaves_running =
                change.action == Action::Delete && self.removal.orphans.contains(&change.node);
            let (subject, action) = (change.subject(), change.action);
            let destroys =
                change.needs_approval && matches!(action, Action::Delete | Action::Replace);
            self.refusals.extend(match self.deletion(&change.node) {
                _ if !destroys => None,
                Deletion::Protect => Some(Refusal::ProtectedNode { subject, action }),
                _ if self.is_protected(&change.node) => {
                    Some(Refusal::ProtectedCluster { subject, action })
                }
                Deletion::Orphan if action == Action::Replace && change.resource.is_some() => {
                    Some(Refusal::Orphan(subject))
                }
                _ => None,
            });
        }
        let old = World::new(&self.state.deployment, &self.state.records).outputs();
        let outputs = Reason::between("output", &old, &self.world().outputs());
        let digest = self.digest(&changes);
        let Self { removal, repeats, refusals, .. } = self;
        Plan { changes, outputs, removal, repeats, refusals, digest }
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
