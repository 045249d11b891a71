//! Making a resource's calls, on the orchestrator or on its host.

use std::path::PathBuf;

use super::{Errand, Setback, failed};
use crate::ansible::{Playbook, Sources};
use crate::apply::cloud::CALL_TIMEOUT;
use crate::apply::hosts::explain;
use crate::apply::operation::{DEFAULT_TIMEOUT, Trouble};
use crate::apply::reach::Staging;
use crate::apply::retry::Backoff;
use crate::apply::session::{Play, Played};
use crate::event::Failure;
use crate::resource::{Call, Object, Venue};
use crate::ssh::Route;
use crate::state::ResourceRecord;
use crate::value::Map;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Mode {
    /// The record is committed first.
    Change,
    Check,
}

impl Errand<'_> {
    /// Waits if the failure may pass, and then says so.
    pub(super) async fn may_retry<T>(
        &self,
        backoff: &mut Backoff,
        called: &Result<T, Setback>,
    ) -> bool {
        let Err(Setback::Failed(Trouble::Failed, failures)) = called else { return false };
        // Nothing says that such a module may be run twice.
        if self.kind.probe.as_ref().is_some_and(|probe| !probe.tells_existence()) {
            return false;
        }
        let cause = self.pass.session.mask(&failures[0].message);
        self.step.progress(format!("the cloud said: {cause}"));
        let retries = backoff.allows(&cause, &self.pass.session.stop).await;
        if retries {
            _ = std::fs::remove_dir_all(self.step.folder());
        }
        retries
    }

    /// For calls that do no harm when they are repeated.
    pub(super) async fn call(
        &mut self,
        announced: &ResourceRecord,
        calls: &[&Call],
        values: &Map,
    ) -> Result<Object, Setback> {
        let mut backoff = Backoff::default();
        loop {
            let called = self.call_once(announced, calls, values).await;
            if !self.may_retry(&mut backoff, &called).await {
                return called;
            }
        }
    }

    /// Commits `announced`, and only then makes the calls.
    pub(super) async fn call_once(
        &mut self,
        announced: &ResourceRecord,
        calls: &[&Call],
        values: &Map,
    ) -> Result<Object, Setback> {
        let (played, result) = self.play(announced, calls, values, Mode::Change).await?;
        self.played = played;
        result?;
        Ok(calls.last().map_or_default(|call| call.answer(self.played.result())))
    }

    /// Fails if the playbook never began. Otherwise it also says how that ended.
    pub(super) async fn play(
        &self,
        record: &ResourceRecord,
        calls: &[&Call],
        values: &Map,
        mode: Mode,
    ) -> Result<(Played, Result<(), Setback>), Setback> {
        let session = self.pass.session;
        let route = self.route(&record.venue)?;
        let turns = match &route {
            Some(route) => Some(session.hosts.turns(route).1),
            None => self.changes_this_machine(record, mode).then(|| self.pass.local_turns.clone()),
        };
        let admission = async {
            self.connect(&record.venue, route.as_deref()).await?;
            let turn = match &turns {
                Some(turns) => Some(turns.acquire().await),
                None => None,
            };
            let slot = session.gate.enter(self.priority).await;
            // The step that had the turn before may have rebooted the host.
            self.connect(&record.venue, route.as_deref()).await.map(|()| (turn, slot))
        };
        let _admitted = session.stop.unless_stopped(admission).await.ok_or(Setback::Stopped)??;
        let folder = match mode {
            Mode::Change => {
                self.step.start();
                self.put(record);
                self.pass.ledger.commit().map_err(|_| Setback::Stopped)?;
                self.step.folder()
            }
            Mode::Check => {
                session.scratch().map_err(failed)?.join(format!("probe-{}", session.unique()))
            }
        };
        let played = self.run(record, calls, values, route.is_some(), folder.clone(), mode).await;
        if mode == Mode::Check {
            _ = std::fs::remove_dir_all(folder);
        }
        let result = self.outcome(&played, route.as_deref());
        Ok((played, result))
    }

    /// Two such modules at once could each lose the other's edit of a file.
    fn changes_this_machine(&self, record: &ResourceRecord, mode: Mode) -> bool {
        let names_file =
            ["path", "dest", "file"].iter().any(|it| record.properties.contains_key(*it));
        let is_local =
            record.venue.machine.is_some() || record.venue.escalation.is_some() || names_file;
        mode == Mode::Change && self.kind.probe.is_some() && is_local
    }

    fn route(&self, venue: &Venue) -> Result<Option<Box<Route>>, Setback> {
        let Some(machine) = &venue.machine else { return Ok(None) };
        let troubled = |(trouble, why)| Setback::Failed(trouble, vec![Failure::new(why)]);
        let route = self.pass.route(machine).map_err(troubled)?;
        // What has the same name on its successor is somebody else's.
        if self.pass.world(|world| world.identity(machine)) != venue.identity {
            return Err(troubled((
                Trouble::HostGone,
                format!("`{machine}` is another machine now"),
            )));
        }
        Ok(route)
    }

    async fn connect(&self, venue: &Venue, route: Option<&Route>) -> Result<(), Setback> {
        let Some(route) = route else { return Ok(()) };
        let patience = self.pass.patience(venue.machine.as_ref(), self.awaits_boot);
        let on_wait = || self.step.progress("waiting for SSH");
        self.pass.session.hosts.open(route, patience, &on_wait).await.map_err(|why| {
            let failure = Failure { unreachable: true, ..Failure::new(why) };
            Setback::Failed(Trouble::Unreachable, vec![failure])
        })
    }

    async fn run(
        &self,
        ResourceRecord { venue, .. }: &ResourceRecord,
        calls: &[&Call],
        values: &Map,
        is_remote: bool,
        folder: PathBuf,
        mode: Mode,
    ) -> Played {
        let (session, is_check) = (self.pass.session, mode == Mode::Check);
        let filled: Vec<_> =
            calls.iter().map(|call| (call.module.as_str(), call.arguments_with(values))).collect();
        let (machine, escalation) = (venue.machine.as_ref(), venue.escalation.as_ref());
        let target = self.pass.target(machine, is_remote, escalation, Map::new());
        let mut playbook = Playbook::of_calls(&self.step.title(), &filled, target);
        playbook = playbook.with_environment(&self.kind.environment);
        if machine.is_none() {
            playbook = playbook.with_keywords(&session.extra, Some(&self.address.node));
        }
        if machine.is_some() || escalation.is_some() {
            playbook = playbook.with_escalation(escalation);
        }
        values.values().for_each(|value| session.secrets.borrow_mut().learn(value));
        if self.kind.probe.is_none() {
            let (sources, timeout) = (&Sources::default(), CALL_TIMEOUT);
            let play = Play { playbook, folder, sources, cluster: None, timeout, is_check };
            return session.play(play, drop).await;
        }
        let staging = Staging { folder, sees_groups: false, timeout: DEFAULT_TIMEOUT, is_check };
        self.pass.play(staging, |_| playbook, drop).await
    }

    fn outcome(&self, played: &Played, route: Option<&Route>) -> Result<(), Setback> {
        let mut failures = played.report.all_failures();
        if played.was_stopped {
            return Err(Setback::Stopped);
        } else if failures.is_empty() {
            return Ok(());
        }
        for failure in &mut failures {
            route.into_iter().for_each(|route| explain(failure, route));
            *failure = match self.kind.probe {
                Some(_) => Failure { host: None, task: None, source: None, ..failure.clone() },
                None => Failure::new(&failure.message),
            };
        }
        let is_unreachable = failures.iter().any(|failure| failure.unreachable);
        let trouble = if is_unreachable { Trouble::Unreachable } else { Trouble::Failed };
        Err(Setback::Failed(trouble, failures))
    }
}
