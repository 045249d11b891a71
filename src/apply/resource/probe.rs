//! Asking a module about one resource in check mode, and taking in what it returns.

use serde_json::Value as Json;

use super::call::Mode;
use super::{Errand, Setback, failed};
use crate::apply::operation::Trouble;
use crate::apply::retry::Backoff;
use crate::plan::{Answer, different_keys};
use crate::resource::{Call, Object, Probe, RETURNED};
use crate::state::{Phase, ResourceRecord};
use crate::value::{Map, Value};

/// What Ansible adds to every result.
const BOOKKEEPING: [&str; 7] =
    ["changed", "deprecations", "diff", "exception", "failed", "invocation", "warnings"];

const DRIFTED: &str = "it has drifted: check mode would change it";

impl Errand<'_> {
    fn has(&self, ability: impl Fn(&Probe) -> bool) -> bool {
        self.kind.probe.as_ref().is_some_and(ability)
    }

    /// The module's result for a call in check mode.
    async fn rehearse(
        &self,
        record: &ResourceRecord,
        call: &Call,
        properties: &Map,
    ) -> Result<Json, Setback> {
        let (values, mut backoff) = (self.values(record, properties), Backoff::default());
        loop {
            let played = self.play(record, &[call], &values, Mode::Check).await;
            let result =
                played.and_then(|(played, result)| result.map(|()| played.result().clone()));
            match result {
                Ok(result) if result["skipped"] == true => {
                    return Err(failed(format!(
                        "`{}` skips check mode\nSay so with `metadata: {{check_mode: false}}`.",
                        call.module
                    )));
                }
                _ if self.may_retry(&mut backoff, &result).await => {}
                _ => return result,
            }
        }
    }

    async fn exists(&self, record: &ResourceRecord) -> Result<bool, Setback> {
        let properties = self.kind.for_delete(&record.properties);
        Ok(self.rehearse(record, &self.kind.delete, &properties).await?["changed"] == true)
    }

    /// Whether `wanted` exists or, if not, its `former` self still does.
    pub(super) async fn answer(
        &self,
        wanted: &ResourceRecord,
        former: Option<&ResourceRecord>,
    ) -> Result<Answer, Setback> {
        Ok(match (self.exists(wanted).await?, former) {
            (true, _) => Answer::Exists,
            (false, Some(former)) if self.exists(former).await? => Answer::Another,
            (false, _) => Answer::Absent,
        })
    }

    /// An intent is recorded only after this, so what an intent finds later is the cluster's own.
    pub(super) async fn check_vacant(&self, record: &ResourceRecord) -> Result<(), Setback> {
        let is_resumed = self
            .pass
            .ledger
            .records()
            .resources
            .get(self.address)
            .is_some_and(|it| it.phase == Phase::Intended);
        if is_resumed || !self.has(Probe::tells_existence) || !self.exists(record).await? {
            return Ok(());
        }
        Err(failed(crate::plan::Refusal::Existing {
            address: self.address.to_string(),
            noun: self.kind.noun.clone(),
            name: self.kind.label(&record.properties),
            is_replacement: false,
        }))
    }

    /// For values that the plan did not know: an update must not leave the old resource behind.
    pub(super) async fn check_same(
        &self,
        former: &ResourceRecord,
        properties: &Map,
    ) -> Result<(), Setback> {
        let is_open = self.has(|probe| probe.is_identity_guessed && probe.tells_existence());
        if !is_open || different_keys(&former.properties, properties).next().is_none() {
            return Ok(());
        }
        let wanted = ResourceRecord { properties: properties.clone(), ..former.clone() };
        match self.answer(&wanted, Some(former)).await {
            Ok(Answer::Another) => Err(failed(super::UNAPPROVED)),
            Err(Setback::Stopped) => Err(Setback::Stopped),
            _ => Ok(()),
        }
    }

    /// An intent that made nothing must not lay claim to what others make later.
    pub(super) async fn drop_fruitless_intent(&self, record: &ResourceRecord) {
        let has_answered = self.played.report.error.is_none() && !self.played.was_stopped;
        if has_answered
            && self.has(Probe::tells_existence)
            && matches!(self.exists(record).await, Ok(false))
        {
            self.pass.ledger.put_resource(self.address, None);
        }
    }

    /// Many modules pass over an option that they cannot change in place. But one such as `timeout`
    /// rightly changes nothing, so it is a failure only if the module still returns the old value.
    pub(super) fn check_updated(
        &self,
        former: &ResourceRecord,
        properties: &Map,
        Object(result): &Object,
    ) -> Result<(), Setback> {
        let names =
            Vec::from_iter(different_keys(&former.properties, properties).map(String::as_str));
        if names.is_empty() || result["changed"] == true || self.has(|it| it.only_reads) {
            return Ok(());
        }
        let remedy = format!(
            "If that takes a new {}, give `--replace {}`.",
            self.kind.noun, self.address.node
        );
        let is_still_old = |name: &str| {
            let old = former.properties.get(name).filter(|_| properties.contains_key(name));
            old.is_some_and(|old| returns(result, name, &old.to_json()))
        };
        if let Some(name) = names.iter().find(|name| is_still_old(name)) {
            return Err(failed(format!(
                "its module changed nothing, and still returns the old `{name}`\n{remedy} If both values mean the same, keep the old one."
            )));
        }
        let (address, names) = (self.address, names.join("`, `"));
        self.pass.session.warn(&format!(
            "`{address}`: its module changed nothing for the new `{names}`. {remedy}"
        ));
        Ok(())
    }

    /// Records a create or an update that has succeeded.
    pub(super) async fn settle(&self, mut record: ResourceRecord, Object(result): Object) {
        self.take_in(&mut record, result);
        (record.phase, record.was_ready, record.outdated) = (Phase::Ready, true, None);
        let was_restless = std::mem::take(&mut record.is_restless);
        self.put(&record);
        if self.has(|probe| probe.has_check_mode && !probe.only_reads) {
            match self.rehearse(&record, &self.kind.create, &record.properties).await {
                Ok(result) => record.is_restless = result["changed"] == true,
                Err(Setback::Failed(Trouble::Failed, _)) => record.is_restless = true,
                Err(_) => {}
            }
            if record.is_restless && !was_restless {
                self.pass.session.warn(&format!(
                    "`{}`: check mode is not content right after its module ran, so drift in it cannot be seen",
                    self.address
                ));
            }
            self.put(&record);
        }
    }

    /// Brings a record in line with its resource. Returns whether its properties could be checked.
    pub(super) async fn inspect(&self, record: &mut ResourceRecord) -> Result<bool, Setback> {
        let compared = match self.has(|probe| probe.has_check_mode) && !record.is_restless {
            true => Some(self.rehearse(record, &self.kind.create, &record.properties).await),
            false => None,
        };
        match compared {
            Some(Ok(result)) if result["changed"] != true => {
                // Other modules' results are often placeholders in check mode.
                if self.has(|probe| probe.only_reads) || !record.attributes.contains_key(RETURNED) {
                    self.take_in(record, result);
                }
                Ok(true)
            }
            Some(Err(setback @ Setback::Stopped)) => Err(setback),
            _ if self.has(Probe::tells_existence) && !self.exists(record).await? => {
                record.phase = Phase::Gone;
                Ok(true)
            }
            Some(compared) => compared.map(|_| {
                record.outdated.get_or_insert(DRIFTED.into());
                true
            }),
            None => Ok(false),
        }
    }

    /// Earlier values stay, as modules return less when they change nothing.
    fn take_in(&self, record: &mut ResourceRecord, result: Json) {
        let mut returned = match record.attributes.swap_remove(RETURNED) {
            Some(Value::Map(earlier)) if !self.has(|probe| probe.only_reads) => earlier,
            _ => Map::new(),
        };
        let node = self.pass.deployment.nodes.get(&self.address.node);
        let mut secrets = self.pass.session.secrets.borrow_mut();
        let Value::Map(result) = Value::from(result).with_named_secrets() else { return };
        for (name, value) in result.into_iter().filter(|(name, _)| !BOOKKEEPING.contains(&&**name))
        {
            let attribute = node.and_then(|node| node.attributes.get(&name));
            let is_sensitive = attribute.is_some_and(|it| it.sensitive && it.given.is_none());
            let value = if is_sensitive { value.into_secret() } else { secrets.mark(value) };
            secrets.learn(&value);
            if value != Value::Null || !returned.contains_key(&name) {
                returned.insert(name, value);
            }
        }
        record.attributes.insert(RETURNED.into(), Value::Map(returned));
        record.attributes.insert("id".into(), self.kind.label(&record.properties).into());
    }
}

/// Modules return a resource's fields either directly or in one map.
fn returns(result: &Json, field: &str, value: &Json) -> bool {
    let entries = result.as_object().into_iter().flatten();
    let inner = entries.filter(|(name, _)| !BOOKKEEPING.contains(&name.as_str())).map(|(_, it)| it);
    std::iter::once(result).chain(inner).any(|fields| fields.get(field) == Some(value))
}
