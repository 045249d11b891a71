//! Kinds that are made from an Ansible module alone. Nothing lists or marks their resources, so
//! the module is asked about each one in check mode.

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Become, Call, Kind, Listing};
use crate::address::InstanceAddr;
use crate::description::{ABSENT, STATE};
use crate::value::{Map, Value, part_at};

/// The attribute that holds all that the module returned.
pub const RETURNED: &str = "returned";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Probe {
    pub has_check_mode: bool,
    pub can_delete: bool,
    /// It makes nothing, and is there for what it returns.
    pub only_reads: bool,
    /// No type states `identified_by`, so an update may turn out to mean another resource.
    pub is_identity_guessed: bool,
    /// Properties that the module refuses together with `state: absent`.
    pub omit_on_delete: Vec<String>,
}

/// Where a resource's calls run. The default is the orchestrator, with no `become`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Venue {
    pub machine: Option<InstanceAddr>,
    /// What changes when that machine is a different one.
    pub identity: Value,
    pub escalation: Option<Become>,
}

impl Probe {
    /// A resource exists if its delete, in check mode, would change something.
    pub fn tells_existence(&self) -> bool {
        self.has_check_mode && self.can_delete
    }

    /// What keeps clouni's promises from holding, to follow the module's name.
    pub fn shortcoming(&self) -> Option<&'static str> {
        match (self.can_delete, self.has_check_mode) {
            _ if self.only_reads => None,
            (true, true) => None,
            (true, false) => Some("has no check mode, so it cannot tell what existed before"),
            (false, _) => Some("cannot delete what it makes, nor tell what existed before"),
        }
    }
}

impl Venue {
    pub fn is_default(&self) -> bool {
        *self == Self::default()
    }

    /// An identity that is not known yet is nobody else's.
    pub fn is_same_place(&self, other: &Self) -> bool {
        self.identity == other.identity
            && (self.identity.is_known() || self.machine == other.machine)
    }
}

impl Kind {
    /// `identity` are the properties whose change is a replacement. Any other is made in place.
    pub fn of_module(module: &str, identity: Vec<String>, probe: Probe) -> Self {
        let call = |arguments| Call { module: module.into(), arguments, ..Call::default() };
        let delete = call(json!({"$merge": ["$properties", {STATE: ABSENT}]}));
        Self {
            noun: module.rsplit('.').next().unwrap_or(module).into(),
            list: Listing { name: module.into(), ..Listing::default() },
            create: call("$properties".into()),
            delete,
            identified_by: identity,
            attributes: [(RETURNED.into(), RETURNED.into())].into(),
            probe: Some(probe),
            ..Self::default()
        }
    }

    /// Whether both are made from one module, whatever else they take its resources to be.
    pub fn shares_module_with(&self, other: &Self) -> bool {
        self.probe.is_some() && other.probe.is_some() && self.create.module == other.create.module
    }

    pub fn can_delete(&self) -> bool {
        self.probe.as_ref().is_none_or(|probe| probe.can_delete)
    }

    /// Whether two sets of properties are known to mean one resource.
    pub fn means_same(&self, one: &Map, other: &Map) -> bool {
        self.identified_by.iter().all(|name| match (part_at(one, name), part_at(other, name)) {
            (Some(a), Some(b)) => a.is_known() && b.is_known() && a.to_json() == b.to_json(),
            (a, b) => a == b,
        })
    }

    /// The values that identify a resource.
    pub fn identity(&self, properties: &Map) -> impl Iterator<Item = Value> {
        self.identified_by.iter().filter_map(|path| part_at(properties, path))
    }

    /// What stands for the id of a resource that has none.
    pub fn label(&self, properties: &Map) -> String {
        let text = |value: Value| match value {
            Value::String(text) => text.trim().into(),
            other => other.to_string(),
        };
        let words: Vec<String> = self.identity(properties).map(text).collect();
        if words.is_empty() { self.noun.clone() } else { words.join(",") }
    }

    /// Those of a resource's properties that its delete is sent with.
    pub fn for_delete(&self, properties: &Map) -> Map {
        let mut sent = properties.clone();
        sent.retain(|name, _| self.probe.iter().all(|it| !it.omit_on_delete.contains(name)));
        sent
    }
}
