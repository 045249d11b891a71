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
    if !drive(&pass, course, step).await {
        return Ok(false);
    }
    // Only the stored deployment is sure to know the hosts that these are on.
    let is_hosted = |address: &&ResourceAddr| {
        ledger.records().resources.get(*address).is_some_and(|it| it.venue.machine.is_some())
    };
    let hosted = left_over(stored, removal).filter(is_hosted).collect();
    Ok(teardown.resources(hosted, planned).await)
}

/// Deletes what had to wait for the build, in this run or in one that failed.
pub(super) async fn delete_late(
    pass: &Pass<'_>,
    stored: &Deployment,
    removal: &Removal,
    planned: &BTreeSet<&NodeName>,
) -> bool {
    let late = removal.late.iter().chain(left_over(stored, removal)).collect();
    Teardown { pass, removal }.resources(late, planned).await
}

/// The resources to remove that the stored deployment has no step for.
fn left_over<'a>(
    stored: &'a Deployment,
    removal: &'a Removal,
) -> impl Iterator<Item = &'a ResourceAddr> {
    let taken_down: BTreeSet<_> = stored.resources().map(|resource| &resource.address).collect();
    removal.resources.iter().filter(move |address| !taken_down.contains(address))
}

impl Teardown<'_> {
    /// Each goes before those that it needs.
    async fn resources(&self, all: Vec<&ResourceAddr>, planned: &BTreeSet<&NodeName>) -> bool {
        let mut dag = Dag::default();
        let steps: BTreeMap<_, _> = all.iter().map(|&address| (address, dag.add_step())).collect();
        for (address, &step) in &steps {
            let records = self.pass.ledger.records();
            let needs = records.resources.get(address).into_iter().flat_map(|it| &it.needs);
            needs.filter_map(|need| steps.get(need)).for_each(|&need| dag.order(step, need));
        }
        let course = Course { dag: &dag, node: &|step| &all[step].node, cost: &|_| 1, planned };
        drive(self.pass, course, async |turn: Turn| self.resource(all[turn.step], turn).await).await
    }

    /// Whether the run goes on without a step that met trouble on this machine.
    fn tolerates(&self, machine: Option<&InstanceAddr>, trouble: Trouble) -> bool {
        let is_doomed = || {
            self.pass.world(|world| {
                let server = world.machine(machine?)?.server.as_ref()?;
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

    async fn resource(&self, address: &ResourceAddr, turn: Turn) -> StepResult {
        let Some(record) = self.pass.ledger.records().resources.get(address).cloned() else {
            return Ok(Keys::new());
        };
        // What never worked is being replaced, not left, unless it may have been there before.
        let probe = self.pass.ledger.records().kinds[&record.kind].probe.clone();
        let may_be_foreign = probe.is_some_and(|probe| !probe.tells_existence());
        if self.removal.orphans.contains(&address.node) && (record.was_ready || may_be_foreign) {
            self.pass.ledger.release(address, &record);
            return Ok(Keys::new());
        }
        // What is in a cloud is never dropped, as it would outlive the cluster unseen.
        let machine = record.venue.machine.clone();
        let excuses = |trouble| machine.is_some() && self.tolerates(machine.as_ref(), trouble);
        let destroy = async || self.pass.destroy(address, record, turn.priority, excuses).await;
        turn.for_resource(address, destroy).await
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
        self.tolerates(self.pass.world(|world| world.place(operation, instance)).as_ref(), trouble)
    }
}
