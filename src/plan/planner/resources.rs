//! Planning a resource that is wanted.

use super::Planner;
use crate::address::ResourceAddr;
use crate::plan::{Action, Change, PlanError, Reason, Refusal, ResourceVerdict};
use crate::resource::Resource;
use crate::state::{Phase, Records, ResourceRecord};
use crate::value::{Map, Value};

impl Planner<'_> {
    pub(super) fn resource(&mut self, resource: &Resource) -> Result<(), PlanError> {
        let address = &resource.address;
        if !self.request.covers(&address.node) {
            return Ok(());
        }
        let properties = self.judge().properties(resource).map_err(|(name, source)| {
            PlanError::Value { subject: format!("property `{name}` of `{address}`"), source }
        })?;
        let mut verdict = self.judge().resource(resource, &properties);
        let record = self.state.records.resources.get(address);
        if resource.is_primary
            && record.is_some_and(ResourceRecord::exists)
            && self.is_replace_asked(&address.node, address.key.as_ref())
        {
            verdict = ResourceVerdict::Replace(vec![Reason::fact("`--replace`")]);
        }
        if let Some(foundation) = record.and_then(|record| self.lost_foundation(resource, record))
            && !matches!(verdict, ResourceVerdict::Replace(_))
        {
            verdict =
                ResourceVerdict::Replace(vec![Reason::Fact(format!("`{foundation}` is replaced"))]);
        }
        let (verdict, remark) = self.probe(resource, &properties, verdict)?;
        let kind = &self.state.records.kinds[&resource.kind];
        let mut change = match verdict {
            ResourceVerdict::Keep => return Ok(()),
            ResourceVerdict::Await => Change::of_resource(
                address,
                Action::Update,
                vec![Reason::fact("it is not ready yet")],
            ),
            ResourceVerdict::Update(reasons) => {
                Change::of_resource(address, Action::Update, reasons)
            }
            ResourceVerdict::Create(reason) => {
                Change::of_resource(address, Action::Create, vec![reason])
            }
            ResourceVerdict::Replace(reasons) => {
                self.removal.resources.insert(address.clone());
                Change::of_resource(address, Action::Replace, reasons)
            }
        };
        change.reasons.extend(remark);
        let held_anything = record.is_some_and(|record| record.was_ready);
        if change.action == Action::Create {
            // An empty stand-in for a lost, protected server must not appear unasked.
            change.needs_approval = held_anything && self.is_protected(&address.node);
            let shown = properties.iter().filter(|(name, v)| {
                v.is_known() && **v != Value::Null && !kind.unshown.contains(name)
            });
            let named = |(name, value)| {
                (String::clone(name), resource.notes.get(name).unwrap_or(value).clone())
            };
            change.properties = shown.map(named).collect();
        }
        change.needs_approval &= held_anything;
        self.check_claim(resource, &properties);
        if let Some((key, _)) = address.key.as_ref().zip(kind.probe.as_ref()) {
            // Its module may yet return what it has not so far.
            self.pending.insert(address.node.instance(key));
            if change.action != Action::Update {
                self.records.resources.extend(self.records.outdated_by(address));
            }
        }
        if change.action != Action::Update || kind.probe.as_ref().is_some_and(|it| it.only_reads) {
            let names = kind.attributes.keys().map(String::as_str).chain(["id"]);
            let rehearsed = ResourceRecord {
                attributes: names.map(|name| (name.into(), Value::Unknown)).collect(),
                phase: Phase::Ready,
                ..ResourceRecord::intent(resource, properties, String::new(), Default::default())
            };
            self.records.resources.insert(address.clone(), rehearsed);
        }
        self.changes.push(change);
        Ok(())
    }

    /// What the resource is on and will be on, if that is about to be replaced.
    fn lost_foundation(
        &self,
        resource: &Resource,
        record: &ResourceRecord,
    ) -> Option<ResourceAddr> {
        let Records { kinds, resources, .. } = &self.state.records;
        resource.needs().into_iter().find(|needed| {
            record.exists()
                && record.needs.contains(needed)
                && self.removal.resources.contains(needed)
                && kinds[&resources[needed].kind].is_foundation
        })
    }

    /// Ansible's modules would adopt whatever has the name that a resource wants.
    fn check_claim(&mut self, resource: &Resource, properties: &Map) {
        let kind = &self.state.records.kinds[&resource.kind];
        let Some(claim) = &kind.claim else { return };
        let Some(wanted) = properties.get(&claim.property).and_then(Value::as_str) else { return };
        let record = self.state.records.resources.get(&resource.address).filter(|r| r.exists());
        let holds_it =
            record.and_then(|r| r.properties.get(&claim.property)?.as_str()) == Some(wanted);
        let is_remade = self.removal.resources.contains(&resource.address);
        let foreign = self.listings.get(&kind.list.name).into_iter().flatten().find(|object| {
            claim.is_contested_by(object, properties)
                && !self.ours.contains(&(kind.list.name.as_str(), object.id()))
        });
        let Some(foreign) = foreign.filter(|_| is_remade || !holds_it) else { return };
        let name =
            resource.notes.get(&claim.property).unwrap_or(&properties[&claim.property]).to_string();
        let (address, noun) = (resource.address.to_string(), kind.noun.clone());
        self.refusals.push(match claim.while_set {
            Some(_) => Refusal::InUse { address, noun, name },
            None => Refusal::Foreign { address, noun, name, id: foreign.id().into() },
        });
    }
}
