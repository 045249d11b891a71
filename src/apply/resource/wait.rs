//! Waiting for a cloud to list a resource as ready, or as gone.

use std::time::{Duration, Instant};

use super::{Errand, Setback, failed};
use crate::apply::pass::Pass;
use crate::resource::{self, Object};
use crate::state::{Phase, ResourceRecord};

const READY_TIMEOUT: Duration = Duration::from_mins(20);
const SHORTEST_PAUSE: Duration = Duration::from_millis(400);
const LONGEST_PAUSE: Duration = Duration::from_secs(3);
/// How many list calls in a row may fail while a resource is waited for.
const FAILED_LOOKS: u32 = 5;
/// How long listings must lack a new resource before it counts as gone. Clouds list new objects
/// late, and pages shift while others are being made.
const UNLISTED_PATIENCE: Duration = Duration::from_mins(1);

impl Errand<'_> {
    pub(super) async fn await_ready(&mut self, mut record: ResourceRecord) -> Result<(), Setback> {
        let (mut wait, mut missed_since) = (Wait::default(), None);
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
                Some(object) => {
                    missed_since = None;
                    record.observe(&self.kind, &object);
                }
                None => {
                    if missed_since.get_or_insert_with(Instant::now).elapsed() > UNLISTED_PATIENCE {
                        record.phase = Phase::Gone;
                    }
                }
            }
            self.put(&record);
        }
    }

    pub(super) async fn look(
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
        let made = self.kind.readiness.iter().filter(|_| matches!(record.phase, Phase::Pending(_)));
        let least =
            made.map(|it| Duration::from_millis(it.pause_ms)).fold(SHORTEST_PAUSE, Ord::max);
        let pause = (waited / 5).min(LONGEST_PAUSE).max(least);
        self.find(|object| record.is(&self.kind, object), pause).await
    }

    /// Lists the kind afresh, after `pause`.
    pub(super) async fn find(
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
pub(super) struct Wait(Option<Instant>);
