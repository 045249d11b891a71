//! One step's dealings with a resource of any kind.

mod call;
mod change;
mod inquiry;
mod probe;
mod wait;

use jiff::Timestamp;

pub use self::inquiry::{Inquiry, Inspected};
use super::drive::{Halt, Keys, StepResult, Turn};
use super::operation::Trouble;
use super::pass::{Pass, Step};
use super::session::Played;
use crate::address::ResourceAddr;
use crate::event::{Failure, Outcome};
use crate::plan::ResourceVerdict;
use crate::resource::{Kind, Resource};
use crate::state::{Phase, ResourceRecord};
use crate::value::{EvalError, Map};

const UNAPPROVED: &str = "a value changed during the run, and would replace it\nRun `deploy` again to see what, and to approve it.";

enum Setback {
    Failed(Trouble, Vec<Failure>),
    Stopped,
}

fn failed(message: impl ToString) -> Setback {
    Setback::Failed(Trouble::Failed, vec![Failure::new(message)])
}

struct Errand<'a> {
    pass: &'a Pass<'a>,
    address: &'a ResourceAddr,
    kind: Kind,
    step: Step<'a>,
    priority: u64,
    played: Played,
    /// A host that the cluster has just made is waited for.
    awaits_boot: bool,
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
        Errand {
            pass: self,
            address,
            kind,
            step,
            priority,
            played: Played::default(),
            awaits_boot: false,
        }
    }

    pub async fn ensure(
        &'a self,
        resource: &'a Resource,
        decision: Result<(ResourceVerdict, Map), (String, EvalError)>,
        priority: u64,
    ) -> Result<(), Halt> {
        let address = &resource.address;
        let record = self.ledger.records().resources.get(address).cloned();
        let errand = |verb| Errand {
            awaits_boot: true,
            ..self.errand(verb, address, &resource.kind, priority)
        };
        let (verdict, properties) = match decision {
            Ok(decision) => decision,
            Err((name, error)) => {
                return errand("create").end(Err(failed(format!("property `{name}`: {error}"))));
            }
        };
        let renoted = |record| ResourceRecord {
            kind: resource.kind.clone(),
            venue: self.world(|world| world.venue(resource)),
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
            (ResourceVerdict::Replace(_), _) => Err(failed(UNAPPROVED)),
            (_, record) => {
                // The request of a run that was cut short may yet arrive, under the old mark.
                let intent = record.filter(|record| {
                    record.phase == Phase::Intended && record.kind == resource.kind
                });
                let mark = intent.map_or_else(|| self.ledger.new_mark(), |intent| intent.mark);
                let intent =
                    self.world(|it| it.intent(resource, properties, mark, Timestamp::now()));
                errand.create(intent).await
            }
        };
        errand.end(result)
    }

    /// `excuses` says whether the run goes on without a delete that met this trouble.
    pub async fn destroy(
        &'a self,
        address: &'a ResourceAddr,
        record: ResourceRecord,
        priority: u64,
        excuses: impl Fn(Trouble) -> bool,
    ) -> Result<(), Halt> {
        if record.phase == Phase::Gone || !self.ledger.records().kinds[&record.kind].can_delete() {
            self.ledger.put_resource(address, None);
            return Ok(());
        }
        let mut errand = self.errand("delete", address, &record.kind, priority);
        match errand.delete(record).await {
            Err(Setback::Failed(trouble, failures)) if excuses(trouble) => {
                self.ledger.put_resource(address, None);
                errand.step.end(Outcome::Dropped, failures, &errand.played);
                Ok(())
            }
            result => errand.end(result),
        }
    }
}

impl Errand<'_> {
    fn end(self, result: Result<(), Setback>) -> Result<(), Halt> {
        let (outcome, failures, result) = match result {
            Ok(()) => (Outcome::Succeeded, Vec::new(), Ok(())),
            Err(Setback::Failed(_, failures)) => (Outcome::Failed, failures, Err(Halt::Failed)),
            Err(Setback::Stopped) => (Outcome::Stopped, Vec::new(), Err(Halt::Stopped)),
        };
        self.step.end(outcome, failures, &self.played);
        result
    }

    fn put(&self, record: &ResourceRecord) {
        self.pass.ledger.put_resource(self.address, Some(record.clone()));
    }

    fn values(&self, record: &ResourceRecord, properties: &Map) -> Map {
        self.kind.values(properties, &record.mark, record.id())
    }
}
