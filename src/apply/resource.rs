//! Creating, updating and deleting a resource of any kind.

use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::cloud::CALL_TIMEOUT;
use super::drive::{Halt, Keys, StepResult, Turn};
use super::pass::{Pass, Step};
use super::retry::Backoff;
use super::session::{Play, Played};
use crate::address::ResourceAddr;
use crate::ansible::{Playbook, Sources};
use crate::event::{Failure, Outcome};
use crate::plan::{ResourceVerdict, different_keys};
use crate::resource::{self, Call, Kind, Object, Resource};
use crate::state::{Phase, ResourceRecord};
use crate::value::{EvalError, Map, Value};

const READY_TIMEOUT: Duration = Duration::from_secs(1200);
const SHORTEST_PAUSE: Duration = Duration::from_millis(400);
/// How many list calls in a row may fail while a resource is waited for.
const FAILED_LOOKS: u32 = 5;

enum Setback {
    Failed(Vec<Failure>),
    Stopped,
}

fn failed(message: impl ToString) -> Setback {
    Setback::Failed(vec![Failure::new(message)])
}

/// One step's dealings with the cloud.
struct Errand<'a> {
    pass: &'a Pass<'a>,
    address: &'a ResourceAddr,
    kind: Kind,
    step: Step<'a>,
    priority: u64,
    played: Played,
}

impl Turn {
    /// Runs `work` unless an earlier failure rules it out, and lays a failure on the right instance.
    pub async fn for_resource(
        &self,
        address: &ResourceAddr,
        work: impl AsyncFnOnce() -> Result<(), Halt>,
    ) -> StepResult {
        let is_ruled_out =
            address.key.as_ref().map_or(!self.lost.is_empty(), |key| self.lost.contains(key));
        match (if is_ruled_out { Err(Halt::Failed) } else { work().await }, &address.key) {
            (Err(Halt::Failed), Some(key)) => Ok(Keys::from([key.clone()])),
            (result, _) => result.map(|()| Keys::new()),
        }
    }
}

impl<'a> Pass<'a> {
    fn errand(
        &'a self,
        verb: &str,
        address: &'a ResourceAddr,
        kind: &str,
        priority: u64,
    ) -> Errand<'a> {
        let step = self.step(
            &address.node,
            Vec::from_iter(address.key.clone()),
            format!("{verb} {}", address.role),
        );
        let kind = self.ledger.records().kinds[kind].clone();
        Errand { pass: self, address, kind, step, priority, played: Played::default() }
    }

    pub async fn ensure(
        &'a self,
        resource: &'a Resource,
        decision: Result<(ResourceVerdict, Map), (String, EvalError)>,
        priority: u64,
    ) -> Result<(), Halt> {
        let address = &resource.address;
        let record = self.ledger.records().resources.get(address).cloned();
        let errand = |verb| self.errand(verb, address, &resource.kind, priority);
        let (verdict, properties) = match decision {
            Ok(decision) => decision,
            Err((name, error)) => {
                return errand("create").end(Err(failed(format!("property `{name}`: {error}"))));
            }
        };
        let renoted = |record| ResourceRecord {
            notes: resource.notes.clone(),
            needs: resource.needs(),
            ..record
        };
        let mut errand =
            errand(if matches!(verdict, ResourceVerdict::Update(_)) { "update" } else { "create" });
        let result = match (verdict, record) {
            (ResourceVerdict::Keep, record) => {
                self.ledger.put_resource(address, record.map(renoted));
                return Ok(());
            }
            (ResourceVerdict::Await, Some(record)) => errand.await_ready(renoted(record)).await,
            (ResourceVerdict::Update(_), Some(record)) => {
                errand.update(renoted(record), properties).await
            }
            (ResourceVerdict::Replace(_), _) => Err(failed(
                "a value changed during the run, and would replace it\nRun `deploy` again to see what, and to approve it.",
            )),
            (_, record) => {
                // The request of a run that was cut short may yet arrive, under the old mark.
                let intent = record.filter(|record| {
                    record.phase == Phase::Intended && record.kind == resource.kind
                });
                let mark = intent.map_or_else(|| self.ledger.new_mark(), |intent| intent.mark);
                errand
                    .create(ResourceRecord::intent(resource, properties, mark, Timestamp::now()))
                    .await
            }
        };
        errand.end(result)
    }

    pub async fn destroy(
        &'a self,
        address: &'a ResourceAddr,
        record: ResourceRecord,
        priority: u64,
    ) -> Result<(), Halt> {
        if record.phase == Phase::Gone {
            self.ledger.put_resource(address, None);
            return Ok(());
        }
        let mut errand = self.errand("delete", address, &record.kind, priority);
        let result = errand.delete(record).await;
        errand.end(result)
    }
}

impl Errand<'_> {
    fn end(self, result: Result<(), Setback>) -> Result<(), Halt> {
        let (outcome, failures, result) = match result {
            Ok(()) => (Outcome::Succeeded, Vec::new(), Ok(())),
            Err(Setback::Failed(failures)) => (Outcome::Failed, failures, Err(Halt::Failed)),
            Err(Setback::Stopped) => (Outcome::Stopped, Vec::new(), Err(Halt::Stopped)),
        };
        self.step.end(outcome, failures, &self.played);
        result
    }

    fn put(&self, record: &ResourceRecord) {
        self.pass.ledger.put_resource(self.address, Some(record.clone()));
    }

    /// Waits if the failure may pass, and then says so.
    async fn may_retry(&self, backoff: &mut Backoff, called: &Result<Object, Setback>) -> bool {
        let Err(Setback::Failed(failures)) = called else { return false };
        let cause = self.pass.session.mask(&failures[0].message);
        self.step.progress(format!("the cloud said: {cause}"));
        let retries = backoff.allows(&cause, &self.pass.session.stop).await;
        if retries {
            _ = std::fs::remove_dir_all(self.step.folder());
        }
        retries
    }

    /// For calls that do no harm when they are repeated.
    async fn call(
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

    /// A create is sent again only if a fresh listing shows that the first made nothing.
    /// Also says whether the object is the cluster's own.
    async fn call_create(&mut self, record: &ResourceRecord) -> Result<(Object, bool), Setback> {
        let (call, values) = (self.kind.create.clone(), self.values(record, &record.properties));
        let mut backoff = Backoff::default();
        let object = loop {
            let called = self.call_once(record, &[&call], &values).await;
            if !self.may_retry(&mut backoff, &called).await {
                break called?;
            }
            if let Some(made) = self.look(record, &mut Wait::default()).await? {
                return Ok((made, true));
            }
        };
        let is_ours = match self.kind.mark.as_ref().map_or("", |field| object.text(field)) {
            // An attachment that is there already is the one that was asked for.
            "" if record.properties.get("id") == Some(&object.id().into()) => true,
            "" => self.played.result()["changed"] == true || self.kind.is_looked_up,
            mark => mark == record.mark,
        };
        Ok((object, is_ours))
    }

    /// Commits `announced`, and only then makes the calls.
    async fn call_once(
        &mut self,
        announced: &ResourceRecord,
        calls: &[&Call],
        values: &Map,
    ) -> Result<Object, Setback> {
        let session = self.pass.session;
        let _slot = session
            .stop
            .unless_stopped(session.gate.enter(self.priority))
            .await
            .ok_or(Setback::Stopped)?;
        self.step.start();
        self.put(announced);
        self.pass.ledger.commit().map_err(|_| Setback::Stopped)?;
        let filled: Vec<_> =
            calls.iter().map(|call| (call.module.as_str(), call.arguments_with(values))).collect();
        let playbook =
            Playbook::of_calls(&self.step.title(), &filled, session.orchestrator(Map::new()))
                .with_keywords(&session.extra, Some(&self.address.node));
        let (folder, sources) = (self.step.folder(), &Sources::default());
        let play = Play {
            playbook,
            folder,
            sources,
            cluster: None,
            timeout: CALL_TIMEOUT,
            is_check: false,
        };
        self.played = session.play(play, drop).await;
        let failures = self.played.report.all_failures();
        match calls.last() {
            _ if self.played.was_stopped => Err(Setback::Stopped),
            Some(call) if failures.is_empty() => Ok(self.played.object(call)),
            _ => Err(Setback::Failed(
                failures.into_iter().map(|failure| Failure::new(failure.message)).collect(),
            )),
        }
    }

    fn values(&self, record: &ResourceRecord, properties: &Map) -> Map {
        self.kind.values(properties, &record.mark, record.id())
    }

    /// What someone else has made since the plan, and the module would alter.
    async fn rival(&self, record: &ResourceRecord) -> Result<Option<Object>, Setback> {
        let Some(claim) = self.kind.claim.as_ref().filter(|claim| claim.is_rechecked) else {
            return Ok(None);
        };
        if !record.properties.contains_key(&claim.property) {
            return Ok(None);
        }
        let is_rival = |object: &Object| {
            claim.is_contested_by(object, &record.properties)
                && !(self.kind.mark.is_some() && record.is(&self.kind, object))
        };
        self.find(is_rival, Duration::ZERO).await
    }

    async fn create(&mut self, mut record: ResourceRecord) -> Result<(), Setback> {
        let (mut object, is_ours) = match self.rival(&record).await? {
            Some(rival) => (rival, false),
            None => self.call_create(&record).await?,
        };
        if !is_ours {
            self.pass.ledger.put_resource(self.address, None);
            let noun = &self.kind.noun;
            return Err(failed(format!(
                "someone else has just made a {noun} of this name, `{}`; it was left alone",
                object.id()
            )));
        }
        if self.kind.is_looked_up {
            object = self.look(&record, &mut Wait::default()).await?.unwrap_or_default();
        }
        if object.id().is_empty() {
            return Err(failed("the cloud's answer holds no id"));
        }
        record.observe(&self.kind, &object);
        self.put(&record);
        self.await_ready(record).await
    }

    async fn update(&mut self, mut record: ResourceRecord, properties: Map) -> Result<(), Setback> {
        let changed: Vec<_> = different_keys(&record.properties, &properties).collect();
        let mut values = self.values(&record, &properties);
        let changes = values.iter().filter(|(name, _)| *name == "id" || changed.contains(name));
        let changes = changes.map(|(name, value)| (name.clone(), value.clone())).collect();
        let dropped = changed.iter().flat_map(|name| {
            match (record.properties.get(*name), properties.get(*name)) {
                (Some(Value::Map(old)), Some(Value::Map(new))) => {
                    old.clone().into_iter().filter(|(k, _)| !new.contains_key(k)).collect()
                }
                _ => Vec::new(),
            }
        });
        let kept = changed.iter().flat_map(|name| {
            match (record.properties.get(*name), properties.get(*name)) {
                (Some(Value::List(old)), Some(Value::List(new))) => {
                    old.iter().filter(|item| new.contains(item)).cloned().collect()
                }
                _ => Vec::new(),
            }
        });
        values.extend([
            ("kept".into(), Value::List(kept.collect())),
            ("changes".into(), Value::Map(changes)),
            ("dropped".into(), Value::Map(dropped.collect())),
        ]);
        let updates = self.kind.update.clone();
        let updates = updates
            .iter()
            .filter(|update| update.properties.iter().any(|name| changed.contains(&name)));
        let before = self.pass.ledger.records().resources[self.address].clone();
        self.call(&before, &Vec::from_iter(updates.map(|update| &update.call)), &values).await?;
        record.properties = properties;
        if self.kind.must_stay_ready() {
            record.phase = Phase::Pending(String::new());
        }
        self.put(&record);
        if record.was_ready && !self.kind.must_stay_ready() {
            Ok(())
        } else {
            self.await_ready(record).await
        }
    }

    async fn await_ready(&mut self, mut record: ResourceRecord) -> Result<(), Setback> {
        let mut wait = Wait::default();
        loop {
            match &record.phase {
                Phase::Pending(status) => {
                    self.step.progress(format!("waiting for the cloud {status}").trim())
                }
                Phase::Failed(cause) => {
                    return Err(failed(format!("the cloud could not make it: {cause}")));
                }
                Phase::Gone => return Err(failed("it vanished while it was being made")),
                _ => return Ok(()),
            }
            let looked = self.look(&record, &mut wait).await;
            if let (Err(Setback::Stopped), Phase::Pending(status)) = (&looked, &record.phase)
                && !status.is_empty()
            {
                self.pass.session.warn(&format!("`{}` is not ready: {status}", self.address));
            }
            match looked? {
                Some(object) => record.observe(&self.kind, &object),
                None => record.phase = Phase::Gone,
            }
            self.put(&record);
        }
    }

    async fn delete(&mut self, mut record: ResourceRecord) -> Result<(), Setback> {
        let mut wait = Wait::default();
        // Its create may have been under way when the cloud was last listed.
        if record.phase == Phase::Intended
            && let Some(object) = self.look(&record, &mut wait).await?
        {
            record.observe(&self.kind, &object);
        }
        if record.exists() {
            let (kind, values) = (self.kind.clone(), self.values(&record, &record.properties));
            let calls =
                Vec::from_iter(kind.before_delete.iter().chain([&kind.delete]).chain(&kind.sweep));
            let deleting = ResourceRecord { phase: Phase::Deleting, ..record.clone() };
            let called = self.call(&deleting, &calls, &values).await;
            if let Err(Setback::Failed(_)) = called {
                self.put(&record);
            }
            called?;
            self.step.progress("waiting for the cloud");
            while self.kind.readiness.is_some() && self.look(&deleting, &mut wait).await?.is_some()
            {
            }
        }
        self.pass.ledger.put_resource(self.address, None);
        Ok(())
    }

    async fn look(
        &self,
        record: &ResourceRecord,
        wait: &mut Wait,
    ) -> Result<Option<Object>, Setback> {
        let waited = wait.0.get_or_insert_with(Instant::now).elapsed();
        let own =
            record.notes.get(resource::READY_TIMEOUT).and_then(|note| note.to_json().as_u64());
        let (limit, status) = match &record.phase {
            Phase::Pending(status) => (own.map(Duration::from_secs), format!(": {status}")),
            _ => Default::default(),
        };
        let limit = limit.unwrap_or(READY_TIMEOUT);
        if waited > limit {
            let seconds = limit.as_secs();
            return Err(failed(format!("the cloud did not finish within {seconds} s{status}")));
        }
        let pause = (waited / 5).clamp(SHORTEST_PAUSE, Duration::from_secs(3));
        self.find(|object| record.is(&self.kind, object), pause).await
    }

    /// Lists the kind afresh, after `pause`.
    async fn find(
        &self,
        is_sought: impl Fn(&Object) -> bool,
        mut pause: Duration,
    ) -> Result<Option<Object>, Setback> {
        let Pass { session, watcher, .. } = self.pass;
        let mut failures = 0;
        loop {
            let listed =
                session.stop.unless_stopped(watcher.look(session, &self.kind.list, pause)).await;
            failures += 1;
            match listed.ok_or(Setback::Stopped)? {
                Ok(objects) => return Ok(objects.iter().find(|object| is_sought(object)).cloned()),
                Err(error) if failures == FAILED_LOOKS => return Err(failed(error)),
                Err(_) => pause += SHORTEST_PAUSE * failures,
            }
        }
    }
}

/// When a step first waited for the cloud.
#[derive(Default)]
struct Wait(Option<Instant>);
