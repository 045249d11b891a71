//! Giving a node a new name throughout the state.

use std::collections::BTreeSet;
use std::mem::take;

use super::State;
use crate::address::{NodeName, ResourceAddr};
use crate::resource::OperationId;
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

    fn resource(&self, mut address: ResourceAddr) -> ResourceAddr {
        self.name(&mut address.node);
        address
    }

    fn expr(&self, expr: &mut Expr) {
        expr.walk_mut(&mut |part| match part {
            Expr::Attribute(read) | Expr::Every(read) => self.name(&mut read.node),
            Expr::Resource(address, _) => self.name(&mut address.node),
            _ => {}
        });
    }
}

impl State {
    pub fn rename(&mut self, old: &NodeName, new: &NodeName) {
        let rename = Rename { old, new };
        self.deployment.exprs_mut(&mut |expr| rename.expr(expr));
        for (mut name, mut node) in take(&mut self.deployment.nodes) {
            let machines = node.instances.iter_mut().flat_map(|instance| &mut instance.machine);
            machines.flat_map(|machine| &mut machine.jump).for_each(|jump| rename.name(jump));
            let machines = node.instances.iter_mut().flat_map(|instance| &mut instance.machine);
            let servers = machines.flat_map(|machine| &mut machine.server);
            let resources =
                node.resources.iter_mut().flat_map(|r| r.after.iter_mut().chain([&mut r.address]));
            servers.chain(resources).for_each(|address| rename.name(&mut address.node));
            let mut awaits = Vec::from_iter(std::mem::take(&mut node.awaits));
            awaits.iter_mut().for_each(|address| rename.name(&mut address.node));
            node.awaits.extend(awaits);
            let names = [&mut name, &mut node.base].into_iter().chain(&mut node.host);
            names.chain(&mut node.requires).for_each(|name| rename.name(name));
            for op in [&mut node.operations, &mut node.teardown].into_iter().flatten() {
                rename.id(&mut op.id);
                let outputs = op.outputs.values_mut().chain(op.implicit_outputs.values_mut());
                outputs
                    .map(|read| &mut read.node)
                    .chain(&mut op.place)
                    .for_each(|n| rename.name(n));
            }
            self.deployment.nodes.insert(name, node);
        }
        for (address, mut record) in take(&mut self.records.resources) {
            record.needs = record.needs.into_iter().map(|need| rename.resource(need)).collect();
            record.venue.machine.iter_mut().for_each(|machine| rename.name(&mut machine.node));
            self.records.resources.insert(rename.resource(address), record);
        }
        for (mut address, mut record) in take(&mut self.records.instances) {
            rename.name(&mut address.node);
            record.operations.iter_mut().for_each(|operation| rename.id(&mut operation.id));
            for write in record.written.values_mut().flatten() {
                rename.name(&mut write.node);
                rename.id(&mut write.operation);
            }
            record.stop_inputs.iter_mut().flatten().for_each(|(_, input)| rename.expr(input));
            let mut unlinked = Vec::from_iter(take(&mut record.unlinked));
            unlinked.iter_mut().for_each(|id| rename.id(id));
            record.unlinked = BTreeSet::from_iter(unlinked);
            self.records.instances.insert(address, record);
        }
    }
}
