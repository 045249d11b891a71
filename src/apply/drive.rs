//! The loop: start each step when its prerequisites are done, and block what follows a failure.

use std::collections::{BTreeSet, HashMap};
use std::future::poll_fn;
use std::pin::pin;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;

use super::ledger::Unrecorded;
use super::pass::Pass;
use super::trail::{self, Trail};
use crate::address::{InstanceKey, NodeName};
use crate::event::Event;
use crate::schedule::{Dag, Schedule, Step};

pub(super) type Keys = BTreeSet<InstanceKey>;

/// A step gives the instances for which it failed, or ends for all of them.
pub(super) type StepResult = Result<Keys, Halt>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Halt {
    Failed,
    Stopped,
}

impl From<Unrecorded> for Halt {
    fn from(_: Unrecorded) -> Self {
        Self::Stopped
    }
}

pub(super) struct Course<'a> {
    pub dag: &'a Dag,
    pub node: &'a dyn Fn(Step) -> &'a NodeName,
    /// Rough, and only in relation to the others.
    pub cost: &'a dyn Fn(Step) -> u64,
    /// The nodes that have work, and so are worth reporting as skipped.
    pub planned: &'a BTreeSet<&'a NodeName>,
}

/// What a step is told when its time has come.
pub(super) struct Turn {
    pub step: Step,
    pub priority: u64,
    /// Instances on machines where an earlier step failed. The step leaves them out.
    pub lost: Keys,
}

/// Returns whether every step succeeded.
///
/// A failure on some machines blocks only those machines' later steps, and all that comes after
/// on other Computes.
pub(super) async fn drive(
    pass: &Pass<'_>,
    course: Course<'_>,
    run: impl AsyncFn(Turn) -> StepResult,
) -> bool {
    let Pass { session, ledger, deployment, .. } = pass;
    let mut schedule = Schedule::new(course.dag, course.cost).expect("a plan has no cycle");
    let base = |step| deployment.nodes.get((course.node)(step)).map(|node| &node.base);
    let mut losses: HashMap<Step, (Keys, &NodeName)> = HashMap::new();
    let mut unreported = course.planned.clone();
    let mut running = FuturesUnordered::new();
    let mut stopping = pin!(announce_stops(pass));
    let (mut succeeded, mut trail) = (true, Trail::new());
    loop {
        while !session.stop.is_stopping()
            && let Some(step) = schedule.next_ready()
        {
            let lost = losses.get(&step).map_or_default(|(keys, _)| keys.clone());
            let (turn, run) = (Turn { step, priority: schedule.priority(step), lost }, &run);
            let latest = trail.before(step);
            running.push(async move { (step, trail::after(latest, run(turn)).await) });
        }
        let next = poll_fn(|context| {
            _ = stopping.as_mut().poll(context);
            let ended = running.poll_next_unpin(context);
            if ended.is_pending() {
                session.gate.admit();
                // One commit serves all the steps that ended together.
                _ = ledger.commit();
            }
            ended
        });
        let Some((step, (result, latest))) = next.await else {
            return succeeded && !session.stop.is_stopping();
        };
        trail.hand_on(latest, course.dag.successors(step));
        let (mut lost, because) =
            losses.remove(&step).unwrap_or((Keys::new(), (course.node)(step)));
        let blocked = match result {
            Ok(failed) => {
                lost.extend(failed);
                let affected = course.dag.successors(step).filter(|_| !lost.is_empty());
                let (beside, elsewhere): (Vec<_>, Vec<_>) =
                    affected.partition(|&next| base(next) == base(step));
                for &next in &beside {
                    losses
                        .entry(next)
                        .or_insert((Keys::new(), because))
                        .0
                        .extend(lost.iter().cloned());
                }
                let blocked = schedule.block(elsewhere);
                schedule.succeed(step);
                succeeded &= lost.is_empty();
                [blocked, beside].concat()
            }
            Err(halt) => {
                succeeded = false;
                if halt == Halt::Failed { schedule.fail(step) } else { Vec::new() }
            }
        };
        let nodes = blocked
            .into_iter()
            .map(course.node)
            .filter(|node| *node != because && unreported.remove(node));
        let nodes: Vec<_> = nodes.cloned().collect();
        if !nodes.is_empty() {
            session.emit(Event::Skipped { nodes, because: because.clone() });
        }
    }
}

async fn announce_stops(pass: &Pass<'_>) {
    let session = pass.session;
    tokio::select! {
        biased;
        () = session.stop.now() => {}
        () = session.stop.draining() => {
            session.emit(Event::Stopping { now: false });
            session.stop.now().await;
        }
    }
    session.emit(Event::Stopping { now: true });
    std::future::pending().await
}
