//! Creating, updating and deleting.

use std::time::Duration;

use super::wait::Wait;
use super::{Errand, Setback, failed};
use crate::apply::retry::Backoff;
use crate::plan::different_keys;
use crate::resource::Object;
use crate::state::{Phase, ResourceRecord};
use crate::value::{Map, Value};

impl Errand<'_> {
    /// A create is sent again only if a fresh listing shows that the first made nothing.
    /// Also says whether the object is the cluster's own.
    async fn call_create(&mut self, record: &ResourceRecord) -> Result<(Object, bool), Setback> {
        let (kind, values) = (self.kind.clone(), self.values(record, &record.properties));
        let calls = kind.before_create.iter().chain([&kind.create]).chain(&kind.after_create);
        let calls = Vec::from_iter(calls);
        let mut backoff = Backoff::default();
        let object = loop {
            let called = self.call_once(record, &calls, &values).await;
            if !self.may_retry(&mut backoff, &called).await {
                break called?;
            }
            if let Some(made) = self.look(record, &mut Wait::default()).await? {
                if let Some(rest) = &kind.after_create {
                    self.call(record, &[rest], &values).await?;
                }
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

    pub(super) async fn create(&mut self, mut record: ResourceRecord) -> Result<(), Setback> {
        if self.kind.probe.is_some() {
            return self.create_by_module(record).await;
        }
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

    async fn create_by_module(&mut self, record: ResourceRecord) -> Result<(), Setback> {
        self.check_vacant(&record).await?;
        let outdated = self.pass.ledger.records().outdated_by(self.address);
        outdated.into_iter().for_each(|(at, it)| self.pass.ledger.put_resource(&at, Some(it)));
        let (call, values) = (self.kind.create.clone(), self.values(&record, &record.properties));
        match self.call(&record, &[&call], &values).await {
            Ok(result) => {
                self.settle(record, result).await;
                Ok(())
            }
            Err(setback) => {
                self.drop_fruitless_intent(&record).await;
                Err(setback)
            }
        }
    }

    pub(super) async fn update(
        &mut self,
        mut record: ResourceRecord,
        properties: Map,
    ) -> Result<(), Setback> {
        self.check_same(&record, &properties).await?;
        if self.kind.probe.is_some() {
            let (call, values) = (self.kind.create.clone(), self.values(&record, &properties));
            record.outdated = Some("its update did not finish".into());
            let result = self.call(&record, &[&call], &values).await?;
            self.check_updated(&record, &properties, &result)?;
            self.settle(ResourceRecord { properties, ..record }, result).await;
            return Ok(());
        }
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

    pub(super) async fn delete(&mut self, mut record: ResourceRecord) -> Result<(), Setback> {
        let mut wait = Wait::default();
        let is_listed = self.kind.probe.is_none();
        // Its create may have been under way when the cloud was last listed.
        if record.phase == Phase::Intended
            && is_listed
            && let Some(object) = self.look(&record, &mut wait).await?
        {
            record.observe(&self.kind, &object);
        }
        // With less to go by, a module might delete more.
        if !is_listed && record.properties.values().any(Value::has_lost_secret) {
            return Err(failed(
                "a secret among its properties was lost with the key\n`clouni forget` drops it from state.",
            ));
        }
        if record.exists() || !is_listed {
            let kind = self.kind.clone();
            let values = self.values(&record, &kind.for_delete(&record.properties));
            let calls =
                Vec::from_iter(kind.before_delete.iter().chain([&kind.delete]).chain(&kind.sweep));
            let deleting = ResourceRecord { phase: Phase::Deleting, ..record.clone() };
            let called = self.call(&deleting, &calls, &values).await;
            if let Err(Setback::Failed(..)) = called {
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
}
