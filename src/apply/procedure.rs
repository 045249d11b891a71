//! Carrying out a workflow's steps, on the same scheduler as a deploy's.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use futures_util::future::join_all;
use tokio::sync::{Mutex, RwLock};

use super::drive::{Course, Halt, Keys, Turn, drive};
use super::operation::{Ending, Purpose, Snag, operate};
use super::pass::Pass;
use super::session::Played;
use super::{Work, build, teardown};
use crate::address::{InstanceAddr, NodeName, ResourceAddr};
use crate::event::{Failure, Outcome};
use crate::plan::{Graph, Judge, Performance, Plan, Request, Viewpoint, plan};
use crate::resource::{
    Activity, Deployment, Guard, Operation, OperationId, Procedure, ProcedureStep, Stage,
};
use crate::schedule::Dag;
use crate::state::{Progress, State, Write};
use crate::value::{AttributeRef, EvalError, Map, Scope, Value};

struct Performer<'a> {
    pass: &'a Pass<'a>,
    work: &'a Work<'a>,
    performance: &'a Performance,
    /// A delegated deploy or delete may touch any node, so it runs alone.
    stage: RwLock<()>,
    turns: BTreeMap<&'a NodeName, Mutex<()>>,
}

/// Returns whether every step succeeded. One that `on_failure` has dealt with has still failed.
pub(super) async fn perform(pass: &Pass<'_>, work: &Work<'_>, performance: &Performance) -> bool {
    let turns = pass.deployment.nodes.keys().map(|node| (node, Mutex::default())).collect();
    let performer = Performer { pass, work, performance, stage: RwLock::default(), turns };
    performer.procedure(&performance.procedure).await.is_ok()
}

impl Performer<'_> {
    async fn procedure(&self, procedure: &Procedure) -> Result<(), Halt> {
        for guard in &procedure.preconditions {
            if self.admitted(guard)?.len() < self.pass.deployment.keys(&guard.node).count() {
                return Err(self.fail(
                    &guard.node,
                    &procedure.name,
                    "the workflow's precondition does not hold",
                ));
            }
        }
        let Some(anyone) = self.turns.keys().next() else { return Ok(()) };
        let mut dag = Dag::default();
        procedure.steps.iter().for_each(|_| _ = dag.add_step());
        for (at, step) in procedure.steps.iter().enumerate() {
            step.on_success.iter().chain(&step.on_failure).for_each(|&next| dag.order(at, next));
        }
        // Whether each step succeeded; `None` if it did not run.
        let results = RefCell::new(vec![None; procedure.steps.len()]);
        let is_due = |at: usize| {
            let before = || {
                dag.predecessors(at)
                    .map(|before| (&procedure.steps[before], results.borrow()[before]))
            };
            let mut awaited = before().filter(|(step, _)| step.on_success.contains(&at)).peekable();
            before().next().is_none()
                || before()
                    .any(|(step, result)| step.on_failure.contains(&at) && result == Some(false))
                || (awaited.peek().is_some() && awaited.all(|(_, result)| result == Some(true)))
        };
        let run = async |turn: Turn| {
            if is_due(turn.step) {
                let result = self.step(&procedure.steps[turn.step], turn.priority).await;
                results.borrow_mut()[turn.step] = Some(result.is_ok());
            }
            Ok(Keys::new())
        };
        let course =
            Course { dag: &dag, node: &|_| anyone, cost: &|_| 1, planned: &BTreeSet::new() };
        let ended = drive(self.pass, course, run).await;
        (ended && !results.take().contains(&Some(false))).ok_or(Halt::Failed)
    }

    async fn step(&self, step: &ProcedureStep, priority: u64) -> Result<(), Halt> {
        let mut chosen = BTreeSet::new();
        for guard in &step.targets {
            chosen.extend(self.admitted(guard)?);
        }
        if chosen.is_empty() && !step.targets.is_empty() {
            return Ok(());
        }
        // The other end of a relationship is no target, and no condition speaks of it.
        let takes_part = |instance: &InstanceAddr| {
            chosen.contains(instance)
                || step.targets.iter().all(|guard| guard.node != instance.node)
        };
        let instances =
            |node| self.pass.deployment.instances_of(node).filter(takes_part).collect::<Vec<_>>();
        let nodes: BTreeSet<_> = chosen.iter().map(|instance| instance.node.clone()).collect();
        for activity in &step.activities {
            match activity {
                Activity::Call(calls) => {
                    let calls = calls.iter().map(|(node, operation)| {
                        self.call(node, operation, instances(node), priority)
                    });
                    join_all(calls).await.into_iter().collect::<Result<(), _>>()?;
                }
                Activity::SetState { attributes, state } => {
                    for AttributeRef { node, name } in attributes {
                        let operation = OperationId { name: "set_state".into(), link: None };
                        let write =
                            Write { node: node.clone(), operation, value: state.as_str().into() };
                        for instance in instances(node) {
                            self.pass.ledger.edit_instance(&instance, |record| {
                                record.write(name, write.clone())
                            });
                        }
                    }
                }
                Activity::Deploy => self.deploy(&nodes).await?,
                Activity::Undeploy => self.undeploy(&nodes).await?,
                Activity::Inline(procedure) => Box::pin(self.procedure(procedure)).await?,
            }
        }
        Ok(())
    }

    fn admitted(&self, guard: &Guard) -> Result<Vec<InstanceAddr>, Halt> {
        let mut admitted = Vec::new();
        for instance in self.pass.deployment.instances_of(&guard.node) {
            match self.pass.world(|world| (guard.holds)(&WithState(world.view(Some(&instance))))) {
                Ok(holds) => admitted.extend(holds.then_some(instance)),
                Err(error) => return Err(self.fail(&guard.node, "condition", error)),
            }
        }
        Ok(admitted)
    }

    fn fail(&self, node: &NodeName, work: &str, why: impl ToString) -> Halt {
        self.pass.step(node, Vec::new(), work.into()).end(
            Outcome::Failed,
            vec![Failure::new(why)],
            &Played::default(),
        );
        Halt::Failed
    }

    async fn call(
        &self,
        node: &NodeName,
        operation: &Operation,
        instances: Vec<InstanceAddr>,
        priority: u64,
    ) -> Result<(), Halt> {
        let _turn = (self.stage.read().await, self.turns[node].lock().await);
        operate(self.pass, self, operation, instances, priority)
            .await?
            .is_empty()
            .ok_or(Halt::Failed)
    }

    /// Plans from the records as they are now, and fails unless the plan may go ahead.
    fn plan(
        &self,
        node: &NodeName,
        work: &str,
        graph: &Graph,
        wanted: &Deployment,
        request: &Request,
    ) -> Result<Plan, Halt> {
        let ledger = self.pass.ledger;
        let state = State {
            cluster: ledger.cluster(),
            deployment: self.pass.deployment.clone(),
            records: ledger.records().clone(),
        };
        let plan = plan(graph, wanted, &state, &self.performance.listings, request, None)
            .map_err(|e| self.fail(node, work, e))?;
        match plan.refusals.first() {
            Some(refusal) => Err(self.fail(node, work, refusal)),
            None if plan.needs_approval() && !self.performance.is_approved => Err(self.fail(
                node,
                work,
                "this would delete, replace or run a `create` again: approve it with `--yes`",
            )),
            None => Ok(plan),
        }
    }

    async fn deploy(&self, nodes: &BTreeSet<NodeName>) -> Result<(), Halt> {
        let Some(first) = nodes.first() else { return Ok(()) };
        let _alone = self.stage.write().await;
        let Pass { session, ledger, deployment, .. } = *self.pass;
        let request = &Request {
            scope: Some(deployment.with_needs(nodes.iter().cloned())),
            is_repair: true,
            ..Request::default()
        };
        let plan = &self.plan(first, "deploy", self.work.graph, deployment, request)?;
        self.take_down(first, plan).await?;
        ledger.adopt(deployment, deployment, request, &session.secrets.borrow());
        let sources = ledger
            .sources(&deployment.project)
            .map_err(|error| self.fail(first, "deploy", error))?;
        let work = Work { plan, request, files: None, ..*self.work };
        let built =
            build::build(&Pass::new(session, ledger, deployment, sources), &work, &BTreeSet::new())
                .await;
        built.ok_or(Halt::Failed)
    }

    /// What is hosted on the nodes goes with them.
    async fn undeploy(&self, nodes: &BTreeSet<NodeName>) -> Result<(), Halt> {
        let Some(first) = nodes.first() else { return Ok(()) };
        let _alone = self.stage.write().await;
        let all = &self.pass.deployment.nodes;
        let is_on_them = |name: &NodeName| {
            std::iter::successors(Some(name), |n| all[*n].host.as_ref()).any(|n| nodes.contains(n))
        };
        let mut rest = self.pass.deployment.clone();
        rest.nodes.retain(|name, _| !is_on_them(name));
        let graph = Graph::new(&rest).map_err(|error| self.fail(first, "undeploy", error))?;
        let plan = self.plan(
            first,
            "undeploy",
            &graph,
            &rest,
            &Request { scope: Some(BTreeSet::new()), ..Request::default() },
        )?;
        self.pass.ledger.put_to_sleep(all.keys().filter(|name| is_on_them(name)));
        self.take_down(first, &plan).await
    }

    async fn take_down(&self, node: &NodeName, plan: &Plan) -> Result<(), Halt> {
        let Pass { session, ledger, deployment, .. } = *self.pass;
        let taken_down =
            teardown::take_down(session, ledger, deployment, &plan.removal, &BTreeSet::new()).await;
        taken_down.map_err(|error| self.fail(node, "undeploy", error))?.ok_or(Halt::Failed)
    }
}

/// A lifecycle operation is recorded as in a deploy, so that the next one knows what is left to do.
impl Purpose for Performer<'_> {
    fn begin(&self, operation: &Operation, instance: &InstanceAddr) -> Result<Map, Snag> {
        let inputs = self.pass.inputs(operation, instance)?;
        let Work { graph, request, files, .. } = *self.work;
        let fingerprint = self
            .pass
            .world(|world| Judge { world, graph, request, files }.fingerprint(operation, instance));
        self.pass.record_begin(operation, instance, fingerprint);
        Ok(inputs)
    }

    fn end(
        &self,
        operation: &Operation,
        instance: &InstanceAddr,
        ending: Ending,
    ) -> Result<(), Snag> {
        self.pass.record_end(operation, instance, &ending)?;
        let node = &self.pass.deployment.nodes[&instance.node];
        self.pass.ledger.edit_instance(instance, |record| match operation.stage {
            _ if !ending.succeeded => {}
            Stage::Delete => *record = Default::default(),
            Stage::Stop | Stage::Unlink | Stage::OnDemand => {}
            _ => {
                let mut lifecycle = node
                    .operations
                    .iter()
                    .filter(|other| !matches!(other.stage, Stage::Stop | Stage::React));
                record.settled = lifecycle.all(|other| {
                    record.operation(&other.id).is_some_and(|r| r.progress == Progress::Done)
                });
            }
        });
        Ok(())
    }

    fn awaits_boot(&self) -> bool {
        true
    }
}

/// In a condition, `state` says how far an instance has really got.
struct WithState<'a>(Viewpoint<'a>);

impl Scope for WithState<'_> {
    fn attribute(&self, reference: &AttributeRef) -> Result<Value, EvalError> {
        let world = self.0.world;
        let instance = world.deployment.counterpart(&reference.node, self.0.from, None);
        let record = instance.and_then(|instance| world.records.instances.get(&instance));
        if reference.name != "state"
            || record.is_some_and(|record| record.written.contains_key("state"))
        {
            return self.0.attribute(reference);
        }
        Ok(record.map_or("initial", |record| record.lifecycle_state()).into())
    }

    fn every(&self, reference: &AttributeRef) -> Result<Value, EvalError> {
        self.0.every(reference)
    }

    fn resource(&self, address: &ResourceAddr, name: &str) -> Result<Value, EvalError> {
        self.0.resource(address, name)
    }
}
