//! Bringing each resource and operation of the wanted deployment up to date.

use std::collections::{BTreeMap, BTreeSet};

use super::Work;
use super::drive::{Course, Keys, StepResult, Turn, drive};
use super::operation::{Ending, Purpose, Snag, operate};
use super::pass::Pass;
use crate::address::{InstanceAddr, NodeName};
use crate::plan::{Judge, Vertex};
use crate::resource::{Operation, Stage};
use crate::value::Map;

struct Build<'a> {
    pass: &'a Pass<'a>,
    work: &'a Work<'a>,
}

pub(super) async fn build(pass: &Pass<'_>, work: &Work<'_>, planned: &BTreeSet<&NodeName>) -> bool {
    let graph = work.graph;
    let cost = |step| match graph.step(step) {
        (_, _, Vertex::Resource(resource)) if resource.is_primary => 10,
        (_, _, Vertex::Resource(_) | Vertex::Operation(_)) => 1,
        _ => 0,
    };
    let course = Course { dag: &graph.dag, node: &|step| graph.step(step).0, cost: &cost, planned };
    let build = Build { pass, work };
    drive(pass, course, async |turn| build.step(turn).await).await
}

impl Build<'_> {
    fn judge<T>(&self, ask: impl FnOnce(Judge) -> T) -> T {
        let Work { graph, request, files, .. } = *self.work;
        self.pass.world(|world| ask(Judge { world, graph, request, files }))
    }

    async fn step(&self, turn: Turn) -> StepResult {
        let (name, node, vertex) = self.work.graph.step(turn.step);
        if !self.work.request.covers(name) {
            return Ok(Keys::new());
        }
        let instances = self
            .pass
            .deployment
            .instances_of(name)
            .filter(|instance| !turn.lost.contains(&instance.key));
        match vertex {
            Vertex::Begin => {}
            Vertex::Resource(resource) => {
                let decide = || {
                    self.judge(|judge| {
                        judge.properties(resource).map(|p| (judge.resource(resource, &p), p))
                    })
                };
                return turn
                    .for_resource(&resource.address, async || {
                        self.pass.ensure(resource, decide(), turn.priority).await
                    })
                    .await;
            }
            Vertex::Operation(operation) => {
                let (due, current): (Vec<_>, Vec<_>) =
                    instances.partition(|i| self.judge(|j| j.operation(operation, i).is_some()));
                if operation.stage == Stage::React {
                    current.iter().for_each(|instance| self.take_baseline(operation, instance));
                }
                return operate(self.pass, self, operation, due, turn.priority).await;
            }
            Vertex::Done => {
                for instance in instances {
                    let machine = self.pass.world(|world| world.identity(&instance));
                    self.pass.ledger.edit_instance(&instance, |record| {
                        record.settle(node);
                        record.machine = machine;
                    });
                }
            }
        }
        Ok(Keys::new())
    }

    /// `target_changed` runs when things differ from what they were at the first deploy.
    fn take_baseline(&self, operation: &Operation, instance: &InstanceAddr) {
        let has_run = self
            .pass
            .world(|w| w.records.instances.get(instance)?.operation(&operation.id).map(drop));
        if has_run.is_none() {
            self.pass.record_begin(
                operation,
                instance,
                self.judge(|judge| judge.fingerprint(operation, instance)),
            );
            self.pass
                .ledger
                .edit_instance(instance, |record| record.finish(operation, BTreeMap::new()));
        }
    }
}

impl Purpose for Build<'_> {
    fn begin(&self, operation: &Operation, instance: &InstanceAddr) -> Result<Map, Snag> {
        let due = self.judge(|judge| judge.operation(operation, instance));
        if due.is_some_and(|due| due.needs_approval) && !self.work.plan.repeats.contains(instance) {
            return Err(Snag::Unapproved);
        }
        let inputs = self.pass.inputs(operation, instance)?;
        self.pass.record_begin(
            operation,
            instance,
            self.judge(|judge| judge.fingerprint(operation, instance)),
        );
        Ok(inputs)
    }

    fn end(
        &self,
        operation: &Operation,
        instance: &InstanceAddr,
        ending: Ending,
    ) -> Result<(), Snag> {
        self.pass.record_end(operation, instance, &ending)
    }

    fn awaits_boot(&self) -> bool {
        true
    }
}
