//! Running completed operations in check mode, to see whether their work still stands.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use super::drive::{Course, Turn, drive};
use super::operation::{Ending, Purpose, Snag, Trouble, operate};
use super::pass::Pass;
use super::{Ledger, Session};
use crate::address::InstanceAddr;
use crate::artifact::Form;
use crate::plan::World;
use crate::resource::{Operation, OperationId, Stage};
use crate::schedule::Dag;
use crate::state::{Progress, State, StateError, Store};
use crate::value::Map;

#[derive(Clone, Debug, Default)]
pub struct Finding {
    /// The tasks that would change something.
    pub drifted: BTreeSet<String>,
    /// How many tasks cannot tell. They are not drift.
    pub unchecked: usize,
    pub is_unreachable: bool,
}

type Findings = BTreeMap<(InstanceAddr, OperationId), Finding>;

struct Check<'a> {
    pass: &'a Pass<'a>,
    findings: RefCell<Findings>,
}

/// Checks the operations that `include` picks. Changes nothing, in state or on any host.
pub async fn check(
    session: &Session,
    store: &Store,
    state: &State,
    include: impl Fn(&InstanceAddr, &OperationId) -> bool,
) -> Result<Findings, StateError> {
    let State { deployment, records, .. } = state;
    let world = World::new(deployment, records);
    let mut findings = Findings::new();
    let (mut dag, mut work) = (Dag::default(), Vec::new());
    for (name, node) in &deployment.nodes {
        for operation in node
            .operations
            .iter()
            .filter(|op| matches!(op.stage, Stage::Create | Stage::Configure | Stage::Start))
        {
            let is_due = |instance: &InstanceAddr| {
                let record = records
                    .instances
                    .get(instance)
                    .filter(|r| r.machine == world.identity(instance));
                record
                    .and_then(|r| r.operation(&operation.id))
                    .is_some_and(|r| r.progress == Progress::Done)
                    && include(instance, &operation.id)
            };
            let instances: Vec<_> = deployment.instances_of(name).filter(is_due).collect();
            if operation.artifacts.iter().all(|artifact| artifact.form == Form::Script) {
                let finding =
                    Finding { unchecked: operation.artifacts.len(), ..Finding::default() };
                findings.extend(
                    instances.into_iter().map(|i| ((i, operation.id.clone()), finding.clone())),
                );
            } else if !instances.is_empty() {
                dag.add_step();
                work.push((name, operation, instances));
            }
        }
    }
    if work.is_empty() {
        return Ok(findings);
    }
    let ledger = Ledger::for_looking(Some(store), state, session)?;
    session.learn_secrets(deployment, records);
    let pass = Pass::new(session, &ledger, deployment, ledger.sources(&deployment.project)?);
    let check = Check { pass: &pass, findings: findings.into() };
    let course =
        Course { dag: &dag, node: &|step| work[step].0, cost: &|_| 1, planned: &BTreeSet::new() };
    let step = async |turn: Turn| {
        operate(&pass, &check, work[turn.step].1, work[turn.step].2.clone(), 0).await
    };
    drive(&pass, course, step).await;
    Ok(check.findings.take())
}

impl Check<'_> {
    fn note(
        &self,
        operation: &Operation,
        instance: &InstanceAddr,
        edit: impl FnOnce(&mut Finding),
    ) {
        edit(
            self.findings.borrow_mut().entry((instance.clone(), operation.id.clone())).or_default(),
        );
    }
}

impl Purpose for Check<'_> {
    const IS_CHECK: bool = true;

    fn begin(&self, operation: &Operation, instance: &InstanceAddr) -> Result<Map, Snag> {
        self.pass.inputs(operation, instance)
    }

    fn end(
        &self,
        operation: &Operation,
        instance: &InstanceAddr,
        ending: Ending,
    ) -> Result<(), Snag> {
        self.note(operation, instance, |finding| {
            finding.drifted =
                ending.host.changed.iter().map(|task| self.pass.session.mask(task)).collect();
            finding.unchecked = ending.host.unchecked;
        });
        Ok(())
    }

    /// A task often fails in check mode only because the one before it was skipped.
    fn excuses(&self, operation: &Operation, instance: &InstanceAddr, trouble: Trouble) -> bool {
        self.note(operation, instance, |finding| match trouble {
            Trouble::Failed => finding.unchecked += 1,
            Trouble::Unreachable | Trouble::HostGone => finding.is_unreachable = true,
        });
        trouble == Trouble::Failed
    }
}
