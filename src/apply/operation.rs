//! Running one operation for some instances of a node, in as few plays as their hosts allow.

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use futures_util::future::join_all;

use super::drive::{Halt, Keys, StepResult};
use super::hosts::explain;
use super::pass::{Pass, Step};
use super::reach::{Staging, host_name};
use super::session::Played;
use crate::address::InstanceAddr;
use crate::ansible::{HostReport, Playbook, Report, Sources, Target};
use crate::event::{Failure, Outcome};
use crate::resource::Operation;
use crate::ssh::Route;
use crate::value::{EvalError, Map};

pub(super) const DEFAULT_TIMEOUT: Duration = Duration::from_hours(1);

/// Why an operation fails for an instance, where Ansible itself saw nothing wrong.
#[derive(Debug, thiserror::Error)]
pub(super) enum Snag {
    #[error("input `{0}`: {1}")]
    Input(String, EvalError),
    #[error("it did not return its output `{0}`")]
    MissingOutput(String),
    #[error(
        "something that this completed `create` uses changed during the run\nRun `deploy` again to see what, and to approve it."
    )]
    Unapproved,
}

/// What differs between deploying, tearing down and checking.
pub(super) trait Purpose {
    const IS_CHECK: bool = false;

    /// Called just before the play. Records that it begins, and gives its inputs.
    fn begin(&self, operation: &Operation, instance: &InstanceAddr) -> Result<Map, Snag>;

    /// Called for each instance that was in the play.
    fn end(
        &self,
        operation: &Operation,
        instance: &InstanceAddr,
        ending: Ending,
    ) -> Result<(), Snag>;

    /// Whether the run goes on as if the operation had succeeded.
    fn excuses(&self, _operation: &Operation, _instance: &InstanceAddr, _trouble: Trouble) -> bool {
        false
    }

    /// Whether a server that the cluster has just made is waited for.
    fn awaits_boot(&self) -> bool {
        false
    }
}

pub(super) struct Ending<'a> {
    pub succeeded: bool,
    pub host: &'a HostReport,
    pub report: &'a Report,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Trouble {
    HostGone,
    Unreachable,
    Failed,
}

/// An instance on its way into a play.
struct Member {
    instance: InstanceAddr,
    /// `None` for the orchestrator.
    machine: Option<InstanceAddr>,
    ssh: Option<Box<Route>>,
}

/// One play.
struct Round<'a, P> {
    pass: &'a Pass<'a>,
    purpose: &'a P,
    operation: &'a Operation,
    step: Step<'a>,
    failures: Vec<Failure>,
    troubles: BTreeMap<InstanceAddr, Trouble>,
}

pub(super) async fn operate<P: Purpose>(
    pass: &Pass<'_>,
    purpose: &P,
    operation: &Operation,
    mut instances: Vec<InstanceAddr>,
    priority: u64,
) -> StepResult {
    let mut failed = Keys::new();
    while let Some(first) = instances.first().cloned() {
        let batch = pass.deployment.nodes[&first.node].batch.filter(|_| !P::IS_CHECK);
        // A host is in a play only once.
        let mut taken = HashSet::new();
        let fits = |instance: &mut InstanceAddr| {
            taken.len() < batch.unwrap_or(usize::MAX)
                && taken.insert(pass.world(|w| w.place(operation, instance)))
        };
        let members: Vec<_> = instances.extract_if(.., fits).collect();
        let keys = members.iter().map(|member| member.key.clone()).collect();
        let step = pass.step(&first.node, keys, operation.id.to_string());
        let round = Round {
            pass,
            purpose,
            operation,
            step,
            failures: Vec::new(),
            troubles: BTreeMap::new(),
        };
        failed.extend(round.run(members, priority).await?);
        if batch.is_some() && !failed.is_empty() {
            failed.extend(instances.drain(..).map(|instance| instance.key));
        }
    }
    Ok(failed)
}

impl Member {
    fn host_name(&self) -> String {
        host_name(self.machine.as_ref())
    }
}

impl<P: Purpose> Round<'_, P> {
    async fn run(mut self, instances: Vec<InstanceAddr>, priority: u64) -> StepResult {
        let played = self.attempt(instances, priority).await;
        let Self { purpose, operation, step, failures, mut troubles, .. } = self;
        let Some(played) = played.filter(|played| !played.was_stopped) else {
            step.end(Outcome::Stopped, Vec::new(), &Played::default());
            return Err(Halt::Stopped);
        };
        let had_trouble = !troubles.is_empty();
        troubles.retain(|instance, trouble| !purpose.excuses(operation, instance, *trouble));
        let outcome = match (had_trouble, troubles.is_empty()) {
            (false, _) => Outcome::Succeeded,
            (true, true) => Outcome::Dropped,
            (true, false) => Outcome::Failed,
        };
        step.end(outcome, failures, &played);
        Ok(troubles.into_keys().map(|instance| instance.key).collect())
    }

    /// `None` if the run was stopped before the play.
    async fn attempt(&mut self, instances: Vec<InstanceAddr>, priority: u64) -> Option<Played> {
        let session = self.pass.session;
        let members = instances.into_iter().filter_map(|instance| self.locate(instance)).collect();
        let members = session.stop.unless_stopped(self.connect(members)).await?;
        // In one order for all steps, so that no two wait for each other.
        let routes = members.iter().flat_map(|member| &member.ssh);
        let machines: BTreeMap<_, _> = routes.map(|route| session.hosts.turns(route)).collect();
        let admission = async {
            let mut turns = Vec::new();
            for machine in machines.values() {
                turns.push(machine.acquire().await);
            }
            (turns, session.gate.enter(priority).await)
        };
        let _admitted = session.stop.unless_stopped(admission).await?;
        // The operation that had the turn before may have rebooted the host.
        let members = session.stop.unless_stopped(self.connect(members)).await?;

        let (playing, targets): (Vec<_>, Vec<_>) =
            members.iter().filter_map(|m| Some((m, self.target(m)?))).unzip();
        if playing.is_empty() {
            return Some(Played::default());
        }
        self.step.start();
        self.pass.ledger.commit().ok()?;
        let played = self.play(targets).await;
        self.conclude(&playing, &played.report);
        Some(played)
    }

    fn trouble(&mut self, member: &Member, trouble: Trouble, failure: Failure) {
        self.troubles.insert(member.instance.clone(), trouble);
        let unreachable = trouble == Trouble::Unreachable;
        self.failures.push(Failure { host: Some(member.host_name()), unreachable, ..failure });
    }

    fn locate(&mut self, instance: InstanceAddr) -> Option<Member> {
        let machine = self.pass.world(|world| world.place(self.operation, &instance));
        let route = machine.as_ref().map_or(Ok(None), |machine| self.pass.route(machine));
        let member = Member { instance, machine, ssh: None };
        match route {
            Ok(ssh) => Some(Member { ssh, ..member }),
            Err((trouble, why)) => {
                self.trouble(&member, trouble, Failure::new(why));
                None
            }
        }
    }

    async fn connect(&mut self, members: Vec<Member>) -> Vec<Member> {
        let hosts = &self.pass.session.hosts;
        let once = std::sync::Once::new();
        let on_wait = || once.call_once(|| self.step.progress("waiting for SSH"));
        let patience = |member: &Member| {
            self.pass.patience(member.machine.as_ref(), self.purpose.awaits_boot())
        };
        let open = async |member: &Member| match &member.ssh {
            Some(route) => hosts.open(route, patience(member), &on_wait).await,
            None => Ok(()),
        };
        let opened = join_all(members.iter().map(&open)).await;
        let mut connected = Vec::new();
        for (member, opened) in members.into_iter().zip(opened) {
            match opened {
                Ok(()) => connected.push(member),
                Err(why) => self.trouble(&member, Trouble::Unreachable, Failure::new(why)),
            }
        }
        connected
    }

    fn target(&mut self, member: &Member) -> Option<Target> {
        let session = self.pass.session;
        let inputs = self.purpose.begin(self.operation, &member.instance);
        let inputs = inputs
            .map_err(|failure| self.trouble(member, Trouble::Failed, Failure::new(failure)))
            .ok()?;
        inputs.values().for_each(|input| session.secrets.borrow_mut().learn(input));
        let escalation = self.operation.escalation.as_ref();
        Some(self.pass.target(member.machine.as_ref(), member.ssh.is_some(), escalation, inputs))
    }

    async fn play(&self, targets: Vec<Target>) -> Played {
        let staging = Staging {
            folder: self.step.folder(),
            sees_groups: self.operation.sees_groups,
            timeout: self.operation.timeout_seconds.map_or(DEFAULT_TIMEOUT, Duration::from_secs),
            is_check: P::IS_CHECK,
        };
        let playbook = |sources: &Sources| {
            Playbook::of_operation(&self.step.title(), self.operation, targets, sources)
                .with_variables(&self.pass.session.extra, Some(&self.step.node()))
        };
        self.pass.play(staging, playbook, |task| self.step.progress(task)).await
    }

    fn conclude(&mut self, members: &[&Member], report: &Report) {
        let names: Vec<_> = members.iter().map(|member| member.host_name()).collect();
        let names: Vec<_> = names.iter().map(String::as_str).collect();
        for mut failure in report.all_failures() {
            let own = members.iter().find(|member| failure.host == Some(member.host_name()));
            if let Some(route) = own.and_then(|own| own.ssh.as_ref()) {
                explain(&mut failure, route);
            }
            self.failures.push(failure);
        }
        let silent = HostReport::default();
        for (member, name) in members.iter().zip(&names) {
            let (succeeded, host) =
                (report.succeeded_on(name, &names), report.hosts.get(*name).unwrap_or(&silent));
            if let Err(failure) = self.purpose.end(
                self.operation,
                &member.instance,
                Ending { succeeded, host, report },
            ) {
                self.trouble(member, Trouble::Failed, Failure::new(failure));
            } else if !succeeded {
                let trouble = if host.unreachable { Trouble::Unreachable } else { Trouble::Failed };
                self.troubles.insert(member.instance.clone(), trouble);
            }
        }
    }
}
