//! What has to be taken down: what is no longer wanted, and what is about to be replaced.

use std::collections::BTreeSet;

use crate::address::{InstanceAddr, NodeName, ResourceAddr};
use crate::resource::{Link, Operation, Stage};
use crate::state::{InstanceRecord, Records};

#[derive(Clone, Debug, Default)]
pub struct Removal {
    pub instances: BTreeSet<InstanceAddr>,
    /// Relationships that end while the instance that runs their operations stays.
    pub links: BTreeSet<(InstanceAddr, Link)>,
    pub resources: BTreeSet<ResourceAddr>,
    /// Resources that one that stays still uses. They go last, when it has let go of them.
    pub late: BTreeSet<ResourceAddr>,
    /// Nodes that are only dropped from state.
    pub orphans: BTreeSet<NodeName>,
}

impl Removal {
    /// Whether a teardown operation has to run for an instance.
    pub fn runs(
        &self,
        operation: &Operation,
        instance: &InstanceAddr,
        record: &InstanceRecord,
    ) -> bool {
        let began = record.settled || !record.operations.is_empty() || record.stop_inputs.is_some();
        let leaves = self.instances.contains(instance);
        if !began || (leaves && self.orphans.contains(&instance.node)) {
            return false;
        }
        match (&operation.id.link, operation.stage) {
            (Some(_), _) if record.unlinked.contains(&operation.id) => false,
            (Some(link), _) => leaves || self.links.contains(&(instance.clone(), link.clone())),
            (None, Stage::Stop) => leaves && record.stop_inputs.is_some(),
            (None, _) => leaves,
        }
    }

    /// Holds back the unwanted resources that a surviving one needs.
    pub(super) fn delay_needed(
        &mut self,
        records: &Records,
        cannot_wait: impl Fn(&ResourceAddr) -> bool,
    ) {
        let survivors =
            records.resources.iter().filter(|(address, _)| !self.resources.contains(address));
        let mut needed: Vec<_> = survivors.flat_map(|(_, record)| &record.needs).collect();
        while let Some(address) = needed.pop() {
            if !cannot_wait(address) && self.resources.remove(address) {
                self.late.insert(address.clone());
                needed.extend(&records.resources[address].needs);
            }
        }
    }
}
