//! Giving a node a new name throughout the state.

use std::collections::BTreeSet;
use std::mem::take;

use super::{InstanceRecord, State};
use crate::address::NodeName;
use crate::resource::{Node, OperationId};
use crate::value::Expr;

struct Rename<'a> {
    old: &'a NodeName,
    new: &'a NodeName,
}

impl Rename<'_> {
    fn name(&self, name: &mut NodeName) {
        if name == self.old {
            name.clone_from(self.new);
        }
    }

    fn id(&self, id: &mut OperationId) {
        id.link.iter_mut().for_each(|link| self.name(&mut link.peer));
    }

    fn expr(&self, expr: &mut Expr) {
        expr.walk_mut(&mut |part| match part {
            Expr::Attribute(read) | Expr::Every(read) => self.name(&mut read.node),
            Expr::Resource(address, _) => self.name(&mut address.node),
            _ => {}
        });
    }

    fn node(&self, node: &mut Node) {
        for machine in node.instances.iter_mut().flat_map(|instance| &mut instance.machine) {
            machine.jump.iter_mut().for_each(|jump| self.name(jump));
            machine.server.iter_mut().for_each(|server| self.name(&mut server.node));
        }
        for resource in &mut node.resources {
            let addresses = resource.after.iter_mut().chain([&mut resource.address]);
            addresses.for_each(|address| self.name(&mut address.node));
        }
        edit_each(&mut node.awaits, |address| self.name(&mut address.node));
        let names = [&mut node.base].into_iter().chain(&mut node.host).chain(&mut node.requires);
        names.for_each(|name| self.name(name));
        for operation in node.operations.iter_mut().chain(&mut node.teardown) {
            self.id(&mut operation.id);
            operation.place.iter_mut().for_each(|place| self.name(place));
            for output in
                operation.outputs.values_mut().chain(operation.implicit_outputs.values_mut())
            {
                self.name(&mut output.node);
            }
        }
    }

    fn instance(&self, record: &mut InstanceRecord) {
        record.operations.iter_mut().for_each(|operation| self.id(&mut operation.id));
        for write in record.written.values_mut().flatten() {
            self.name(&mut write.node);
            self.id(&mut write.operation);
        }
        record.stop_inputs.iter_mut().flatten().for_each(|(_, input)| self.expr(input));
        edit_each(&mut record.unlinked, |id| self.id(id));
    }
}

fn edit_each<T: Ord>(set: &mut BTreeSet<T>, edit: impl Fn(&mut T)) {
    for mut item in take(set) {
        edit(&mut item);
        set.insert(item);
    }
}

impl State {
    pub fn rename(&mut self, old: &NodeName, new: &NodeName) {
        let rename = Rename { old, new };
        edit_each(&mut self.cluster.dormant, |name| rename.name(name));
        self.deployment.exprs_mut(&mut |expr| rename.expr(expr));
        for (mut name, mut node) in take(&mut self.deployment.nodes) {
            rename.name(&mut name);
            rename.node(&mut node);
            self.deployment.nodes.insert(name, node);
        }
        for (mut address, mut record) in take(&mut self.records.resources) {
            rename.name(&mut address.node);
            edit_each(&mut record.needs, |need| rename.name(&mut need.node));
            record.venue.machine.iter_mut().for_each(|machine| rename.name(&mut machine.node));
            self.records.resources.insert(address, record);
        }
        for (mut address, mut record) in take(&mut self.records.instances) {
            rename.name(&mut address.node);
            rename.instance(&mut record);
            self.records.instances.insert(address, record);
        }
    }
}
