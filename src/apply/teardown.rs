//! Taking down, in the reverse of the order in which things were built.

use std::collections::{BTreeMap, BTreeSet};

use super::drive::{Course, Keys, StepResult, Turn, drive};
use super::operation::{Ending, Purpose, Snag, Trouble, operate};
use super::pass::Pass;
use super::{ApplyError, Ledger, Session, Tolerance};
use crate::address::{InstanceAddr, NodeName, ResourceAddr};
use crate::plan::{Graph, Removal, Vertex};
use crate::resource::{Deployment, Node, Operation, Stage};
use crate::schedule::Dag;
use crate::value::Map;

struct Teardown<'a> {
    pass: &'a Pass<'a>,
    removal: &'a Removal,
}

pub(super) async fn take_down(
    session: &Session,
    ledger: &Ledger<'_>,
    stored: &Deployment,
    removal: &Removal,
    planned: &BTreeSet<&NodeName>,
) -> Result<bool, ApplyError> {
    if removal.instances.is_empty() && removal.links.is_empty() && removal.resources.is_empty() {
        return Ok(true);
    }
    let mut graph = Graph::new(stored)?;
    graph.dag.reverse();
    let pass = Pass::new(session, ledger, stored, ledger.sources(&stored.project)?);
    let cost = |step| match graph.step(step) {
        (_, node, Vertex::Done) => node.teardown.len() as u64,
        (_, _, vertex) => matches!(vertex, Vertex::Resource(_)).into(),
    };
    let teardown = Teardown { pass: &pass, removal };
    let course = Course { dag: &graph.dag, node: &|step| graph.step(step).0, cost: &cost, planned };
    let step = async |turn: Turn| match graph.step(turn.step) {
        (name, node, Vertex::Done) => teardown.node(name, node, turn).await,
        (_, _, Vertex::Resource(resource)) if removal.resources.contains(&resource.address) => {
            teardown.resource(&resource.address, turn).await
        }
        _ => Ok(Keys::new()),
    };
    Ok(drive(&pass, course, step).await)
}

/// Deletes what had to wait for the build, in this run or in one that failed.
pub(super) async fn delete_late(
    pass: &Pass<'_>,
    stored: &Deployment,
    removal: &Removal,
    planned: &BTreeSet<&NodeName>,
) -> bool {
    let taken_down: BTreeSet<_> = stored.resources().map(|resource| &resource.address).collect();
    let left = removal.resources.iter().filter(|address| !taken_down.contains(address));
    let late: Vec<_> = removal.late.iter().chain(left).collect();
    let mut dag = Dag::default();
    let steps: BTreeMap<_, _> = late.iter().map(|&address| (address, dag.add_step())).collect();
    for (address, &step) in &steps {
        let needs = pass.ledger.records().resources.get(address).map(|record| record.needs.clone());
        needs
            .iter()
            .flatten()
            .filter_map(|need| steps.get(need))
            .for_each(|&need| dag.order(step, need));
    }
    let course = Course { dag: &dag, node: &|step| &late[step].node, cost: &|_| 1, planned };
    drive(pass, course, async |turn: Turn| {
        Teardown { pass, removal }.resource(late[turn.step], turn).await
    })
    .await
}

impl Teardown<'_> {
    async fn resource(&self, address: &ResourceAddr, turn: Turn) -> StepResult {
        let Some(record) = self.pass.ledger.records().resources.get(address).cloned() else {
            return Ok(Keys::new());
        };
        // What never worked is being replaced, not left.
        if self.removal.orphans.contains(&address.node) && record.was_ready {
            self.pass.ledger.release(address, &record);
            return Ok(Keys::new());
        }
        turn.for_resource(address, async || self.pass.destroy(address, record, turn.priority).await)
            .await
    }

    async fn node(&self, name: &NodeName, node: &Node, turn: Turn) -> StepResult {
        let Self { pass, removal } = self;
        let mut lost = turn.lost;
        let remaining = |lost: &Keys| -> Vec<InstanceAddr> {
            let instances =
                pass.deployment.instances_of(name).filter(|instance| !lost.contains(&instance.key));
            instances
                .filter(|instance| pass.ledger.records().instances.contains_key(instance))
                .collect()
        };
        for operation in &node.teardown {
            let mut due = remaining(&lost);
            due.retain(|instance| {
                removal.runs(operation, instance, &pass.ledger.records().instances[instance])
            });
            // Where they go one after another, the highest numbers go first.
            if node.batch.is_some() || operation.place.is_none() {
                due.reverse();
            }
            lost.extend(operate(pass, self, operation, due, turn.priority).await?);
        }
        for instance in remaining(&lost) {
            if removal.instances.contains(&instance) {
                pass.ledger.drop_instance(&instance);
                continue;
            }
            let links = node.all_operations().filter_map(|operation| operation.id.link.as_ref());
            for link in
                links.filter(|&link| removal.links.contains(&(instance.clone(), link.clone())))
            {
                pass.ledger.edit_instance(&instance, |record| record.drop_link(link));
            }
        }
        Ok(lost)
    }
}

impl Purpose for Teardown<'_> {
    fn begin(&self, operation: &Operation, instance: &InstanceAddr) -> Result<Map, Snag> {
        let inputs = self.pass.inputs(operation, instance)?;
        let node = &self.pass.deployment.nodes[&instance.node];
        self.pass
            .ledger
            .edit_instance(instance, |record| record.begin(node, operation, Default::default()));
        Ok(inputs)
    }

    fn end(
        &self,
        operation: &Operation,
        instance: &InstanceAddr,
        ending: Ending,
    ) -> Result<(), Snag> {
        match self.pass.record_end(operation, instance, &ending) {
            // Nothing is left to hold an output of `delete`.
            Err(_) if operation.stage == Stage::Delete => Ok(()),
            result => result,
        }
    }

    fn excuses(&self, operation: &Operation, instance: &InstanceAddr, trouble: Trouble) -> bool {
        let is_doomed = || {
            self.pass.world(|world| {
                let machine = world.place(operation, instance)?;
                let server = world.machine(&machine)?.server.as_ref()?;
                Some(
                    self.removal.resources.contains(server)
                        && !self.removal.orphans.contains(&server.node),
                )
            })
        };
        let tolerance = self.pass.session.limits.tolerance;
        match trouble {
            Trouble::HostGone => true,
            Trouble::Unreachable => {
                tolerance >= Tolerance::Unreachable || is_doomed() == Some(true)
            }
            Trouble::Failed => tolerance == Tolerance::Any,
        }
    }
}
