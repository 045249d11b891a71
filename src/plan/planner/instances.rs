//! Planning an instance that is wanted, and its operations.

use std::collections::BTreeMap;

use super::Planner;
use crate::address::{InstanceAddr, NodeName};
use crate::plan::{Action, Change, PlanError, Reason, Viewpoint};
use crate::resource::{Node, Operation, Stage};
use crate::state::Write;
use crate::value::{AttributeRef, EvalError, Value};

impl Planner<'_> {
    pub(super) fn begin(&mut self, node: &Node, address: InstanceAddr) {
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
        let host = |node: &Node| node.host.as_ref().map_or_default(|host| host.as_str().into());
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

    pub(super) fn operation(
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
}
