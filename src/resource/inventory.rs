//! What the user's inventory, and the project's variables, say of a cluster's hosts.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::address::NodeName;
use crate::value::{Map, Value};

/// A map with this one key stands for a variable's text that Ansible evaluates. Other text is data.
const JINJA: &str = "$jinja";

/// What Ansible is told of a Compute before it reads the inventory.
#[derive(Debug, Serialize)]
pub struct Claimant {
    /// Whether it takes the host or group of its name.
    pub exists: bool,
    /// The names of its hosts if it takes none.
    pub hosts: Vec<String>,
    /// Its own name, and those of the nodes on it.
    pub groups: Vec<String>,
}

#[derive(Debug, Default, Deserialize)]
pub struct Roster {
    /// The names of the inventory's groups and hosts; `None` if no inventory is given.
    pub names: Option<Vec<String>>,
    /// The hosts of each Compute that is one of these names.
    pub taken: BTreeMap<NodeName, Vec<String>>,
    pub hosts: BTreeMap<String, Listed>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Listed {
    pub address: String,
    pub user: Option<String>,
    pub port: Option<u16>,
    #[serde(flatten)]
    pub entry: Entry,
}

/// What state keeps of a host's entry, so that a teardown needs no inventory.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Entry {
    pub key: Option<PathBuf>,
    /// Further arguments of `ssh`.
    pub options: Vec<String>,
    pub password: Option<Value>,
    pub groups: Vec<String>,
    pub variables: Map,
}

impl Entry {
    /// The variables that decide what an operation does, not how its host is reached.
    pub fn settings(&self) -> Map {
        let own = self.variables.iter().filter(|(name, _)| !name.starts_with("ansible_"));
        own.map(|(name, value)| (name.clone(), as_written(value))).collect()
    }
}

pub fn jinja(value: &Value) -> Option<&str> {
    let Value::Map(entries) = value else { return None };
    entries.get(JINJA)?.as_str()
}

/// A variable without the marks on its Jinja.
pub fn as_written(value: &Value) -> Value {
    match (jinja(value), value) {
        (Some(text), _) => text.into(),
        (_, Value::List(items)) => Value::List(items.iter().map(as_written).collect()),
        (_, Value::Map(entries)) => {
            Value::Map(entries.iter().map(|(key, item)| (key.clone(), as_written(item))).collect())
        }
        _ => value.clone(),
    }
}
