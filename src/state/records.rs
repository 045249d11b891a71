//! What has been done: a record for each cloud resource and each instance of a node.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Settings;
use crate::address::{InstanceAddr, NodeName, ResourceAddr};
use crate::artifact::Digest;
use crate::resource::{
    Become, Exprs, Kind, Kinds, Link, Node, Object, Operation, OperationId, Probe, Resource, Stage,
    Venue,
};
use crate::value::{Map, Value};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cluster {
    /// Part of the mark on all that the cluster creates.
    pub id: String,
    pub settings: Settings,
    /// The cloud account, project and region that hold its resources.
    pub account: Option<Map>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub controller: Option<Controller>,
    /// The marks of resources that it made and then let go of.
    pub released: BTreeSet<String>,
    /// Nodes that are forgotten or half removed. Only a deploy brings them back.
    pub dormant: BTreeSet<NodeName>,
    /// The last run that changed anything did not get to its end.
    pub unfinished: bool,
    /// `delete` has removed everything. Only the history is left.
    pub deleted: bool,
    /// It has moved to another machine, and this copy takes no changes.
    pub exported: bool,
}

/// The Automation Controller that holds some of a cluster's resources.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Controller {
    /// Where it was last reached.
    pub url: String,
    /// Of the installation, which keeps it when it moves.
    pub id: String,
}

impl Cluster {
    pub fn new(settings: Settings) -> Self {
        let (id, released, dormant) = (super::unique_id(), BTreeSet::new(), BTreeSet::new());
        Self {
            id,
            settings,
            account: None,
            controller: None,
            released,
            dormant,
            unfinished: false,
            deleted: false,
            exported: false,
        }
    }

    pub fn mark_prefix(&self) -> String {
        format!("clouni:{}:", self.id)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Records {
    /// Of every resource below, so that state alone is enough to delete.
    pub kinds: Kinds,
    pub resources: BTreeMap<ResourceAddr, ResourceRecord>,
    pub instances: BTreeMap<InstanceAddr, InstanceRecord>,
}

impl Records {
    /// What modules made on or in a resource may have gone with it. These are the records of those
    /// that can safely run again when it is made anew, each marked as due.
    pub fn outdated_by(&self, remade: &ResourceAddr) -> Vec<(ResourceAddr, ResourceRecord)> {
        let is_due = |record: &ResourceRecord| {
            record.needs.contains(remade)
                && self.kinds[&record.kind].probe.as_ref().is_some_and(Probe::tells_existence)
        };
        let outdated = Some(format!("`{remade}` is made anew"));
        let due = self.resources.iter().filter(|(_, record)| is_due(record));
        due.map(|(at, it)| {
            (at.clone(), ResourceRecord { outdated: outdated.clone(), ..it.clone() })
        })
        .collect()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ResourceRecord {
    pub kind: String,
    /// Sent in the create request, so that a create cut short is found again.
    pub mark: String,
    pub phase: Phase,
    pub was_ready: bool,
    pub created: Timestamp,
    pub properties: Map,
    pub attributes: Map,
    pub notes: Map,
    pub needs: BTreeSet<ResourceAddr>,
    #[serde(default, skip_serializing_if = "Venue::is_default")]
    pub venue: Venue,
    /// Why its module has to run again, though no property has changed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub outdated: Option<String>,
    /// Check mode would change it right after its module has run, and so cannot show drift.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_restless: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    /// About to be created, or perhaps created: the id is not known.
    Intended,
    /// It exists, in the given status, which is neither ready nor failed.
    Pending(String),
    Ready,
    Failed(String),
    Deleting,
    /// Someone else deleted it.
    Gone,
}

impl ResourceRecord {
    pub fn intent(resource: &Resource, properties: Map, mark: String, created: Timestamp) -> Self {
        Self {
            kind: resource.kind.clone(),
            mark,
            phase: Phase::Intended,
            was_ready: false,
            created,
            properties,
            attributes: Map::new(),
            notes: resource.notes.clone(),
            needs: resource.needs(),
            venue: Venue::default(),
            outdated: None,
            is_restless: false,
        }
    }

    /// Whether both stand for one resource of one module.
    pub fn is_twin_of(&self, other: &Self, kinds: &Kinds) -> bool {
        let kind = &kinds[&self.kind];
        self.venue.is_same_place(&other.venue)
            && kind.shares_module_with(&kinds[&other.kind])
            && kind.means_same(&self.properties, &other.properties)
    }

    pub fn id(&self) -> Option<&str> {
        self.attributes.get("id")?.as_str()
    }

    pub fn exists(&self) -> bool {
        !matches!(self.phase, Phase::Intended | Phase::Gone)
    }

    pub fn is(&self, kind: &Kind, object: &Object) -> bool {
        match self.id().filter(|_| self.phase != Phase::Intended) {
            Some(id) => {
                object.id() == id
                    && kind.is_identified(object, &self.properties)
                    && (!kind.id_is_name || kind.made(object, &self.mark, &self.properties))
            }
            None => kind.made(object, &self.mark, &self.properties),
        }
    }

    /// Takes in what the cloud says of the resource.
    pub fn observe(&mut self, kind: &Kind, object: &Object) {
        self.attributes = kind.read_attributes(object);
        if self.phase != Phase::Deleting {
            self.phase = phase(kind, object);
        }
        self.was_ready |= self.phase == Phase::Ready;
    }
}

fn phase(kind: &Kind, object: &Object) -> Phase {
    let Some(readiness) = &kind.readiness else { return Phase::Ready };
    let status = object.text(&readiness.field).to_owned();
    if readiness.ready.contains(&status) {
        Phase::Ready
    } else if readiness.failed.contains(&status) {
        let cause = readiness.cause.as_ref().map(|field| object.text(field));
        Phase::Failed(format!("{status} {}", cause.unwrap_or_default()).trim().into())
    } else {
        Phase::Pending(status)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct InstanceRecord {
    pub created: Timestamp,
    /// A deploy has reached its end, and nothing has begun on it since.
    pub settled: bool,
    /// The identity of the machine that it is on.
    pub machine: Value,
    pub operations: Vec<OperationRecord>,
    /// What operations stored in each attribute, oldest first.
    pub written: BTreeMap<String, Vec<Write>>,
    /// While it may be running: the inputs of the `stop` that goes with its `start`.
    pub stop_inputs: Option<Exprs>,
    /// The relationships whose removal has run.
    pub unlinked: BTreeSet<OperationId>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Write {
    pub node: NodeName,
    pub operation: OperationId,
    pub value: Value,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OperationRecord {
    pub id: OperationId,
    pub progress: Progress,
    pub fingerprint: Fingerprint,
    /// The other local files that Ansible used for it.
    pub files: BTreeMap<PathBuf, Digest>,
    /// Tasks that check mode still reported as changed right after a repair.
    pub incurable: BTreeSet<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Progress {
    /// It failed or was cut short, or a teardown has undone it.
    Unfinished,
    Done,
    /// Done, but an earlier operation has run since.
    Stale,
}

/// All that decides what an operation does, as far as it is known before it runs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Fingerprint {
    pub inputs: Map,
    pub outputs: Vec<String>,
    /// Of its artifacts and staged files, in order.
    pub artifacts: Vec<Digest>,
    /// The files of `group_vars` and `host_vars` for its host.
    pub variables: BTreeMap<PathBuf, Digest>,
    /// Its host's variables in the user's inventory.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub inventory: Map,
    /// The addresses of the hosts of each node that its node requires.
    pub members: Vec<Value>,
    pub machine: Value,
    pub escalation: Option<Become>,
}

impl InstanceRecord {
    pub fn operation(&self, id: &OperationId) -> Option<&OperationRecord> {
        self.operations.iter().find(|record| record.id == *id)
    }

    pub fn operation_mut(&mut self, id: &OperationId) -> Option<&mut OperationRecord> {
        self.operations.iter_mut().find(|record| record.id == *id)
    }

    /// Notes that an operation is about to run, and what that undoes.
    pub fn begin(&mut self, node: &Node, operation: &Operation, fingerprint: Fingerprint) {
        let later = node.operations.iter().skip_while(|other| other.id != operation.id).skip(1);
        match operation.stage {
            Stage::OnDemand => return,
            Stage::Unlink => {}
            Stage::Delete => {
                self.operations.iter_mut().for_each(|r| r.progress = Progress::Unfinished)
            }
            Stage::Stop => {
                self.make_stale(node.operations.iter().filter(|o| o.stage == Stage::Start))
            }
            Stage::Announce | Stage::React => self.put(operation, fingerprint),
            Stage::Create | Stage::Configure | Stage::Start => {
                self.make_stale(later.filter(|other| other.stage != Stage::React));
                self.put(operation, fingerprint);
            }
        }
        if operation.stage == Stage::Start {
            self.stop_inputs = stop_inputs(node);
        }
        self.written.remove("state");
        self.settled = false;
    }

    /// How far it has got, in TOSCA's words (1.3, 3.4.1).
    pub fn lifecycle_state(&self) -> &'static str {
        let has_run = |name: &str| self.operations.iter().any(|record| record.id.name == name);
        match () {
            () if self.settled => "started",
            () if self.operations.iter().any(|record| record.progress == Progress::Unfinished) => {
                "error"
            }
            () if has_run("configure") || has_run("start") => "configured",
            () if has_run("create") => "created",
            () => "initial",
        }
    }

    pub fn finish(&mut self, operation: &Operation, files: BTreeMap<PathBuf, Digest>) {
        match operation.stage {
            Stage::Stop => self.stop_inputs = None,
            Stage::Unlink => _ = self.unlinked.insert(operation.id.clone()),
            _ => {}
        }
        if let Some(record) = self.operation_mut(&operation.id) {
            record.progress = Progress::Done;
            record.files = files;
        }
    }

    /// Notes that a deploy has nothing more to do here.
    pub fn settle(&mut self, node: &Node) {
        self.operations.retain(|record| node.operations.iter().any(|op| op.id == record.id));
        self.stop_inputs = stop_inputs(node);
        self.unlinked.clear();
        self.settled = true;
    }

    /// Forgets a relationship's operations, so that they run if it is made again.
    pub fn drop_link(&mut self, link: &Link) {
        self.operations.retain(|record| record.id.link.as_ref() != Some(link));
    }

    pub fn write(&mut self, attribute: &str, write: Write) {
        let writes = self.written.entry(attribute.into()).or_default();
        writes.retain(|old| (&old.node, &old.operation) != (&write.node, &write.operation));
        writes.push(write);
    }

    fn put(&mut self, operation: &Operation, fingerprint: Fingerprint) {
        self.operations.retain(|record| record.id != operation.id);
        self.operations.push(OperationRecord {
            id: operation.id.clone(),
            progress: Progress::Unfinished,
            fingerprint,
            files: BTreeMap::new(),
            incurable: BTreeSet::new(),
        });
    }

    fn make_stale<'a>(&mut self, operations: impl Iterator<Item = &'a Operation>) {
        for operation in operations {
            if let Some(record) = self.operation_mut(&operation.id)
                && record.progress == Progress::Done
            {
                record.progress = Progress::Stale;
            }
        }
    }
}

/// Empty, not `None`, without a `stop`: one that is added later has a service to stop.
fn stop_inputs(node: &Node) -> Option<Exprs> {
    let stop = node.teardown.iter().find(|operation| operation.stage == Stage::Stop);
    Some(stop.map_or_default(|stop| stop.inputs.clone()))
}
