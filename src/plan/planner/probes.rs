//! Planning what is particular to a module's resource: its host, and what the module must be asked.

use super::Planner;
use crate::address::ResourceAddr;
use crate::plan::{Answer, PlanError, Question, Reason, Refusal, ResourceVerdict, different_keys};
use crate::resource::{Deletion, Kind, Probe, Resource};
use crate::state::{Phase, ResourceRecord};
use crate::value::{Map, Value};

impl Planner<'_> {
    /// Revises the verdict. Also gives what the plan has to say of a resource that is made.
    pub(super) fn probe(
        &mut self,
        resource: &Resource,
        properties: &Map,
        mut verdict: ResourceVerdict,
    ) -> Result<(ResourceVerdict, Option<Reason>), PlanError> {
        let (address, kind) = (&resource.address, &self.state.records.kinds[&resource.kind]);
        let Some(probe) = &kind.probe else { return Ok((verdict, None)) };
        let wanted =
            self.world().intent(resource, properties.clone(), String::new(), Default::default());
        if let Some(machine) = wanted.venue.machine.clone()
            && self.world().address(&machine).is_none()
        {
            return Err(PlanError::NoAddress { operation: address.to_string(), machine });
        }
        self.check_policy(address, kind, probe);
        self.check_rivals(address, kind, probe, &wanted);
        let record = self.state.records.resources.get(address).filter(|it| it.phase != Phase::Gone);
        let host = self.wanted.nodes[&address.node].host.as_ref();
        if record.is_some() && host.is_some_and(|host| self.is_leaving(host, address)) {
            verdict = ResourceVerdict::Replace(vec![Reason::fact("its host is replaced")]);
        }
        let caveat = |text: &str| Some(Reason::Fact(format!("`{}` {text}", kind.create.module)));
        match verdict {
            ResourceVerdict::Create(_) | ResourceVerdict::Replace(_)
                if !probe.tells_existence() =>
            {
                Ok((verdict, probe.shortcoming().and_then(caveat)))
            }
            ResourceVerdict::Create(_) | ResourceVerdict::Replace(_) => {
                Ok((verdict, self.check_vacancy(address, kind, wanted)))
            }
            ResourceVerdict::Update(reasons)
                if probe.is_identity_guessed && probe.tells_existence() =>
            {
                let former =
                    record.filter(|it| different_keys(&it.properties, properties).count() > 0);
                let answer = former.and_then(|former| self.ask(address, wanted, Some(former)));
                Ok(match answer {
                    Some(Answer::Another) => (
                        ResourceVerdict::Replace(reasons),
                        caveat("takes that for another resource"),
                    ),
                    _ => (ResourceVerdict::Update(reasons), None),
                })
            }
            _ => Ok((verdict, None)),
        }
    }

    fn check_policy(&mut self, address: &ResourceAddr, kind: &Kind, probe: &Probe) {
        if self.deletion(&address.node) == Deletion::Undecided {
            self.refusals.push(Refusal::Undecided {
                node: address.node.to_string(),
                module: kind.create.module.clone(),
                shortcoming: probe.shortcoming().unwrap_or_default(),
                can_delete: probe.can_delete,
            });
        }
    }

    /// Two nodes of one resource would undo each other's work, and either's delete would take both.
    fn check_rivals(
        &mut self,
        address: &ResourceAddr,
        kind: &Kind,
        probe: &Probe,
        wanted: &ResourceRecord,
    ) {
        if !probe.can_delete {
            return;
        }
        let kinds = &self.state.records.kinds;
        if let Some((other, _)) = self.claims.iter().find(|(_, it)| wanted.is_twin_of(it, kinds)) {
            let (one, other, noun) = (other.to_string(), address.to_string(), kind.noun.clone());
            self.refusals.push(Refusal::Twice {
                one,
                other,
                noun,
                name: kind.label(&wanted.properties),
            });
        }
        self.claims.push((address.clone(), wanted.clone()));
    }

    /// The module would adopt whatever is there.
    fn check_vacancy(
        &mut self,
        address: &ResourceAddr,
        kind: &Kind,
        wanted: ResourceRecord,
    ) -> Option<Reason> {
        let records = &self.state.records;
        let mut own = records.resources.iter().filter(|(_, record)| record.phase != Phase::Gone);
        if let Some((holder, _)) = own.find(|(_, record)| wanted.is_twin_of(record, &records.kinds))
        {
            self.in_the_way.insert(holder.clone());
            return None;
        }
        let name = kind.label(&wanted.properties);
        match self.ask(address, wanted, None)? {
            Answer::Exists => self.refusals.push(Refusal::Existing {
                address: address.to_string(),
                noun: kind.noun.clone(),
                name,
                is_replacement: records.resources.get(address).is_some_and(ResourceRecord::exists),
            }),
            Answer::Failed(cause) => {
                let text = format!("whether it exists is asked again before it is made: {cause}");
                return Some(Reason::Fact(text));
            }
            Answer::Absent | Answer::Another => {}
        }
        None
    }

    /// `None` until the question is answered. What is not known yet is left to the run.
    fn ask(
        &mut self,
        address: &ResourceAddr,
        wanted: ResourceRecord,
        former: Option<&ResourceRecord>,
    ) -> Option<Answer> {
        let answer = self.request.answers.get(address).cloned();
        let is_known =
            wanted.properties.values().chain([&wanted.venue.identity]).all(Value::is_known);
        if answer.is_none() && is_known {
            let (address, former) = (address.clone(), former.cloned());
            self.questions.push(Question { address, wanted, former });
        }
        answer
    }
}
