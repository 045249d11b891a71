//! Whether one operation or resource is up to date. The plan asks, and the run asks again.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::change::different_keys;
use super::{Graph, Reason, Request, Viewpoint, World};
use crate::address::{InstanceAddr, Selector};
use crate::artifact::Digest;
use crate::resource::{Entry, Operation, Rerun, Resource, Stage};
use crate::state::{Fingerprint, OperationRecord, Phase, Progress, ResourceRecord, Write};
use crate::value::{EvalError, Map, Value};

/// The digest that a file has now.
pub type FileDigests<'a> = &'a dyn Fn(&Path) -> Option<Digest>;

#[derive(Clone, Copy)]
pub struct Judge<'a> {
    pub world: World<'a>,
    pub graph: &'a Graph<'a>,
    pub request: &'a Request,
    /// `None` if edits are to be ignored.
    pub files: Option<FileDigests<'a>>,
}

/// Why an operation has to run. There is no reason for a first run, or for following another.
#[derive(Debug, Default)]
pub struct Due {
    pub reasons: Vec<Reason>,
    /// It is a completed `create`, of a node that has not agreed to a rerun.
    pub needs_approval: bool,
}

#[derive(Debug, PartialEq)]
pub enum ResourceVerdict {
    Keep,
    /// An earlier run made it, and did not see it become ready.
    Await,
    Create(Reason),
    Update(Vec<Reason>),
    Replace(Vec<Reason>),
}

impl Judge<'_> {
    pub fn operation(&self, operation: &Operation, instance: &InstanceAddr) -> Option<Due> {
        let node = &self.world.deployment.nodes[&instance.node];
        let record = self.world.records.instances.get(instance);
        if !self.request.covers(&instance.node) {
            return None;
        }
        if operation.stage == Stage::Stop {
            record?.stop_inputs.as_ref()?;
            let start = node.operations.iter().find(|other| other.stage == Stage::Start)?;
            return self.operation(start, instance).map(|_| Due::default());
        }
        let Some(past) = record.and_then(|record| record.operation(&operation.id)) else {
            let added =
                record.is_some().then(|| Reason::Fact(format!("`{}` has not run", operation.id)));
            let due = Due { reasons: Vec::from_iter(added), needs_approval: false };
            return (operation.stage != Stage::React).then_some(due);
        };
        let mut reasons = self.differences(operation, instance, past);
        reasons.extend(self.demand(operation, instance).map(Reason::fact));
        if past.progress == Progress::Unfinished {
            reasons.push(Reason::Fact(format!("`{}` did not finish", operation.id)));
        }
        let needs_approval = operation.stage == Stage::Create
            && past.progress != Progress::Unfinished
            && node.rerun == Rerun::Approved;
        (past.progress != Progress::Done || !reasons.is_empty())
            .then_some(Due { reasons, needs_approval })
    }

    /// Why the operation runs though it has not changed.
    fn demand(&self, operation: &Operation, instance: &InstanceAddr) -> Option<String> {
        if self.request.drifted.contains(&(instance.clone(), operation.id.clone())) {
            return Some(format!("the work of `{}` has drifted", operation.id));
        }
        if operation.id.link.is_some()
            || !matches!(operation.stage, Stage::Configure | Stage::Start)
        {
            return None;
        }
        self.demand_of_rerun(instance)
    }

    fn demand_of_rerun(&self, instance: &InstanceAddr) -> Option<String> {
        let node = &self.world.deployment.nodes[&instance.node];
        let named =
            |nodes: &Vec<Selector>| nodes.is_empty() || nodes.iter().any(|n| n.matches(instance));
        if self.request.reconfigure.as_ref().is_some_and(named) {
            return Some("`--reconfigure`".into());
        }
        (node.rerun == Rerun::Always && !self.request.is_repair).then(|| "`rerun: always`".into())
    }

    pub fn fingerprint(&self, operation: &Operation, instance: &InstanceAddr) -> Fingerprint {
        // What this step or a later one wrote is its result, not its cause.
        let rank = self.graph.rank(&instance.node, &operation.id);
        let earlier = |write: &Write| self.graph.rank(&write.node, &write.operation) < rank;
        let peer = operation.peer();
        let view =
            Viewpoint { peer: peer.as_ref(), sees: &earlier, ..self.world.view(Some(instance)) };
        let place = self.world.place(operation, instance);
        let entry = place.as_ref().and_then(|place| Some(&self.world.machine(place)?.entry));
        let artifacts = operation.artifacts.iter().map(|artifact| &artifact.digest);
        let staged = operation.staged.iter().map(|file| match &file.deploy_path {
            Some(path) => Digest::of([file.digest.as_str(), path].concat()),
            None => file.digest.clone(),
        });
        Fingerprint {
            inputs: view.evaluate_set(&operation.inputs),
            outputs: operation
                .outputs
                .iter()
                .map(|(name, to)| format!("{name}: {}", to.name))
                .collect(),
            artifacts: artifacts.cloned().chain(staged).collect(),
            variables: self.variables(place.as_ref(), entry),
            inventory: entry.map_or_default(Entry::settings),
            members: self.members(operation, instance),
            machine: place.map_or_default(|place| self.world.identity(&place)),
            escalation: operation.escalation.clone(),
        }
    }

    fn variables(
        &self,
        place: Option<&InstanceAddr>,
        entry: Option<&Entry>,
    ) -> BTreeMap<PathBuf, Digest> {
        let applies = |owner: &str| match place {
            _ if owner == "all" => true,
            _ if entry.is_some_and(|entry| entry.groups.iter().any(|group| group == owner)) => true,
            Some(place) => self.graph.is_in_group(&place.node, owner) || owner == place.host_name(),
            None => owner == "localhost",
        };
        let files = self.world.deployment.project.variable_files();
        files.filter(|(owner, ..)| applies(owner)).map(|(_, p, d)| (p.into(), d.clone())).collect()
    }

    fn members(&self, operation: &Operation, instance: &InstanceAddr) -> Vec<Value> {
        // Scaling one tier must not put every other's `create` up for approval.
        let counts = match operation.stage {
            Stage::Create => operation.uses_groups,
            Stage::React => true,
            _ => operation.peer().is_none(),
        };
        let deployment = self.world.deployment;
        let node = &deployment.nodes[&instance.node];
        let bases = node.requires.iter().filter_map(|name| Some(&deployment.nodes.get(name)?.base));
        let mut others: Vec<_> = bases.filter(|base| counts && **base != node.base).collect();
        others.dedup();
        let addresses =
            |base| deployment.instances_of(base).filter_map(|one| self.world.address(&one));
        let groups = others.into_iter().map(|base| Vec::from_iter(addresses(base)));
        groups.filter(|group| !group.is_empty()).map(Value::List).collect()
    }

    fn differences(
        &self,
        operation: &Operation,
        instance: &InstanceAddr,
        past: &OperationRecord,
    ) -> Vec<Reason> {
        let (old, new) = (&past.fingerprint, self.fingerprint(operation, instance));
        let mut reasons = Reason::between("input", &old.inputs, &new.inputs);
        reasons.extend(Reason::between("variable", &old.inventory, &new.inventory));
        let project = &self.world.deployment.project;
        let file = |path: &Path| {
            Reason::Fact(format!("file `{}` changed", project.relative(path).display()))
        };
        if old.artifacts != new.artifacts {
            let artifacts = operation.artifacts.iter().map(|artifact| &artifact.path);
            let paths = artifacts.chain(operation.staged.iter().map(|staged| &staged.path));
            let changed =
                paths.zip(&new.artifacts).filter(|(_, digest)| !old.artifacts.contains(digest));
            let changed: Vec<_> = changed.map(|(path, _)| file(path)).collect();
            let fallback = Reason::Fact(format!("the list of files of `{}` changed", operation.id));
            reasons.extend(if changed.is_empty() { vec![fallback] } else { changed });
        }
        let variables = new.variables.keys().chain(old.variables.keys());
        reasons.extend(
            variables.filter(|p| old.variables.get(*p) != new.variables.get(*p)).map(|p| file(p)),
        );
        if let Some(digest_now) = self.files {
            let edited = |(path, digest): &(&PathBuf, &Digest)| {
                digest_now(&project.root.join(path)).as_ref() != Some(digest)
            };
            reasons.extend(past.files.iter().filter(edited).map(|(path, _)| file(path)));
        }
        let mut compare = |subject: &str, old: Value, new: Value| {
            if old != new {
                reasons.push(Reason::Value {
                    subject: subject.into(),
                    old: Some(old),
                    new: Some(new),
                });
            }
        };
        compare("required hosts", Value::List(old.members.clone()), Value::List(new.members));
        compare("machine", old.machine.clone(), new.machine);
        if old.escalation != new.escalation {
            reasons.push(Reason::fact("`become` changed"));
        }
        if new.outputs.iter().any(|output| !old.outputs.contains(output)) {
            reasons.push(Reason::Fact(format!("`{}` has a new output", operation.id)));
        }
        reasons
    }

    pub fn properties(&self, resource: &Resource) -> Result<Map, (String, EvalError)> {
        let instance = resource.address.instance();
        self.world.view(instance.as_ref()).evaluate_all(&resource.properties)
    }

    /// Whether a module's resource is wanted on another machine than the one that it is on.
    fn has_moved(&self, resource: &Resource, record: &ResourceRecord) -> bool {
        let (old, new) = (&record.venue, self.world.venue(resource));
        match (&new.machine, &new.identity) {
            (_, _) if old.machine.is_some() != new.machine.is_some() => true,
            (_, Value::Null) => false,
            // An address that an operation has yet to report may well be the same one.
            (Some(machine), Value::Unknown) => {
                self.world.machine(machine).is_some_and(|it| it.server.is_some())
            }
            _ => old.identity != new.identity,
        }
    }

    pub fn resource(&self, resource: &Resource, properties: &Map) -> ResourceVerdict {
        let records = self.world.records;
        if !self.request.covers(&resource.address.node) {
            return ResourceVerdict::Keep;
        }
        let Some(record) = records.resources.get(&resource.address) else {
            return ResourceVerdict::Create(Reason::fact(Reason::NEW));
        };
        let replace = |why: &str| ResourceVerdict::Replace(vec![Reason::fact(why)]);
        let kind = &records.kinds[&resource.kind];
        let is_same_module = kind.shares_module_with(&records.kinds[&record.kind]);
        let has_moved = self.has_moved(resource, record);
        // With no mark to find it by, what an intent may have made is known by its properties alone.
        let is_same =
            is_same_module && !has_moved && kind.means_same(&record.properties, properties);
        match &record.phase {
            Phase::Intended if records.kinds[&record.kind].probe.is_some() && !is_same => {
                return replace("its create did not finish, and it has changed since");
            }
            Phase::Intended => {
                return ResourceVerdict::Create(Reason::fact("its create did not finish"));
            }
            Phase::Gone => {
                let is_listed = records.kinds[&record.kind].probe.is_none();
                let fact = if is_listed { "it is gone from the cloud" } else { "it is gone" };
                return ResourceVerdict::Create(Reason::fact(fact));
            }
            Phase::Deleting => return replace("its delete did not finish"),
            // One that has worked may hold data, and may recover: that is the operator's call.
            Phase::Failed(cause) if !record.was_ready => return replace(cause),
            _ if record.kind != resource.kind && !is_same_module => {
                return replace("it is of another kind now");
            }
            _ if has_moved => return replace("its host is another machine now"),
            _ => {}
        }
        let mut reasons = Vec::from_iter(record.outdated.iter().map(Reason::fact));
        if let Some(key) = resource.address.key.as_ref().filter(|_| kind.probe.is_some()) {
            let instance = resource.address.node.instance(key);
            reasons.extend(self.demand_of_rerun(&instance).map(Reason::fact));
        }
        let mut in_place = is_same || !is_same_module;
        // An imported resource was made with no one knows what.
        let is_known =
            |name: &&String| record.properties.contains_key(*name) || !kind.unsent.contains(name);
        for name in different_keys(&record.properties, properties).filter(is_known) {
            in_place &= is_same_module || kind.updates_in_place(name);
            let (old, new) = (record.properties.get(name).cloned(), properties.get(name).cloned());
            if kind.document.as_ref() == Some(name) {
                reasons.extend(super::document::differences("", old.as_ref(), new.as_ref()));
                continue;
            }
            // A provider's note of the same name says the same in words that people know.
            let (old, new) = match (record.notes.get(name), resource.notes.get(name)) {
                (Some(old), Some(new)) if old != new => (Some(old.clone()), Some(new.clone())),
                _ => (old, new),
            };
            reasons.push(match kind.unshown.contains(name) {
                true => Reason::Fact(format!("property `{name}` changed")),
                false => Reason::Value { subject: format!("property `{name}`"), old, new },
            });
        }
        match (reasons.is_empty(), in_place) {
            (true, _) if !record.was_ready => ResourceVerdict::Await,
            (true, _) if kind.must_stay_ready() && record.phase != Phase::Ready => {
                ResourceVerdict::Await
            }
            (true, _) => ResourceVerdict::Keep,
            (false, true) => ResourceVerdict::Update(reasons),
            (false, false) => ResourceVerdict::Replace(reasons),
        }
    }
}
