//! One line of a plan, with its reasons.

use std::fmt;

use serde::{Serialize, Serializer};

use crate::address::{InstanceAddr, InstanceKey, NodeName, ResourceAddr, Selector};
use crate::value::{Map, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Create,
    Update,
    Replace,
    Delete,
}

#[derive(Clone, Debug, Serialize)]
pub struct Change {
    pub node: NodeName,
    pub instance: Option<InstanceKey>,
    /// `None` for the node's operations.
    pub resource: Option<String>,
    pub action: Action,
    #[serde(rename = "reason", serialize_with = "sentence")]
    pub reasons: Vec<Reason>,
    /// What a new resource is made with.
    #[serde(serialize_with = "masked")]
    pub properties: Map,
    pub operations: Vec<String>,
    pub needs_approval: bool,
    /// A delete that only drops it from state.
    pub leaves_running: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Reason {
    /// `subject` is such as "input `port`". A side is `None` where there is no such value.
    Value {
        subject: String,
        old: Option<Value>,
        new: Option<Value>,
    },
    Fact(String),
}

impl Change {
    pub fn of_instance(address: &InstanceAddr, action: Action, reasons: Vec<Reason>) -> Self {
        Self {
            node: address.node.clone(),
            instance: Some(address.key.clone()),
            resource: None,
            action,
            reasons,
            properties: Map::new(),
            operations: Vec::new(),
            leaves_running: false,
            needs_approval: matches!(action, Action::Replace | Action::Delete),
        }
    }

    pub fn of_resource(address: &ResourceAddr, action: Action, reasons: Vec<Reason>) -> Self {
        Self {
            instance: address.key.clone(),
            resource: Some(address.role.clone()),
            ..Self::of_instance(&address.node.instance(&InstanceKey::FIRST), action, reasons)
        }
    }

    /// Such as `web[2]` or `web[2].server`.
    pub fn subject(&self) -> String {
        let owner = Selector { node: self.node.clone(), key: self.instance.clone() };
        self.resource.iter().fold(owner.to_string(), |owner, role| format!("{owner}.{role}"))
    }
}

impl Reason {
    pub const NEW: &str = "new";
    pub const CLUSTER_DELETED: &str = "the cluster is deleted";

    /// The action says as much.
    pub fn is_obvious(&self) -> bool {
        matches!(self, Self::Fact(text) if [Self::NEW, Self::CLUSTER_DELETED].contains(&text.as_str()))
    }

    pub fn fact(text: impl Into<String>) -> Self {
        Self::Fact(text.into())
    }

    /// One for each key whose value differs. An unknown value counts as a difference.
    pub fn between(noun: &str, old: &Map, new: &Map) -> Vec<Self> {
        let difference = |name: &String| Self::Value {
            subject: format!("{noun} `{name}`"),
            old: old.get(name).cloned(),
            new: new.get(name).cloned(),
        };
        different_keys(old, new).map(difference).collect()
    }
}

/// Marking a value as secret does not change it.
pub fn different_keys<'a>(old: &'a Map, new: &'a Map) -> impl Iterator<Item = &'a String> {
    let same = |a: &Value, b: &Value| a == b || (b.is_known() && a.to_json() == b.to_json());
    let changed = new.iter().filter(move |(key, b)| old.get(*key).is_none_or(|a| !same(a, b)));
    changed.map(|(key, _)| key).chain(old.keys().filter(|key| !new.contains_key(*key)))
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Fact(text) => f.write_str(text),
            Self::Value { subject, old, new } => {
                let secret = old.iter().chain(new).any(Value::has_secret);
                // Of two maps, only the entries that differ are worth reading.
                if let (Some(Value::Map(old)), Some(Value::Map(new)), false) = (old, new, secret)
                    && let parts @ [_, ..] = &Self::between("at", old, new)[..]
                {
                    let parts = Vec::from_iter(parts.iter().map(Self::to_string));
                    return write!(f, "{subject} {}", parts.join(", "));
                }
                let show = |side: &Option<Value>| match side {
                    None => "(none)".into(),
                    Some(value) if secret => value.clone().into_secret().to_string(),
                    Some(value) => value.to_string(),
                };
                write!(f, "{subject}: {} -> {}", show(old), show(new))
            }
        }
    }
}

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Create => "create",
            Self::Update => "update",
            Self::Replace => "replace",
            Self::Delete => "delete",
        })
    }
}

fn sentence<S: Serializer>(reasons: &[Reason], serializer: S) -> Result<S::Ok, S::Error> {
    let parts: Vec<_> = reasons.iter().map(Reason::to_string).collect();
    serializer.serialize_str(&parts.join("; "))
}

fn masked<S: Serializer>(properties: &Map, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(properties.iter().map(|(name, value)| (name, value.to_masked_json())))
}
