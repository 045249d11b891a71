//! Names for nodes, their instances and their cloud resources. The same in every run.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

#[derive(Debug, thiserror::Error)]
pub enum NameError {
    #[error("a node's name must be printable text, not empty, with no `[` or `]`")]
    Node,
    #[error(
        "a cluster's name has at most 64 letters, digits, `-`, `_` and `.`, and starts with a letter, a digit or `_`"
    )]
    Cluster,
    #[error("expected `NODE`, `NODE[NUMBER]`, counting from 1, or `NODE[HOST]`")]
    Instance,
}

/// The name of a cluster, which is also the name of its folder.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ClusterName(String);

impl FromStr for ClusterName {
    type Err = NameError;

    fn from_str(text: &str) -> Result<Self, NameError> {
        let allowed = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
        let valid = (1..=64).contains(&text.len())
            && text.chars().all(allowed)
            && !text.starts_with(['.', '-']);
        valid.then(|| Self(text.into())).ok_or(NameError::Cluster)
    }
}

impl fmt::Display for ClusterName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// A node template's name; inside a substituted node, its path, such as `tier/web`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct NodeName(Arc<str>);

impl NodeName {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn instance(&self, key: &InstanceKey) -> InstanceAddr {
        InstanceAddr { node: self.clone(), key: key.clone() }
    }

    /// The substituted nodes that it is inside of, outermost first.
    pub fn outers(&self) -> impl Iterator<Item = Self> {
        self.0.match_indices('/').filter_map(|(end, _)| self.0[..end].parse().ok())
    }

    /// Whether it is `node`, or inside it.
    pub fn is_within(&self, node: &Self) -> bool {
        self == node || self.outers().any(|outer| outer == *node)
    }

    /// Its name in an Ansible inventory, where a `/` draws a warning.
    pub fn group_name(&self) -> String {
        self.0.replace('/', "_")
    }
}

impl FromStr for NodeName {
    type Err = NameError;

    fn from_str(text: &str) -> Result<Self, NameError> {
        let forbidden = |c: char| c.is_control() || c == '[' || c == ']';
        let valid = !text.is_empty() && !text.contains(forbidden);
        valid.then(|| Self(text.into())).ok_or(NameError::Node)
    }
}

impl fmt::Display for NodeName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// Tells a node's instances apart.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(untagged)]
pub enum InstanceKey {
    /// Counts from 1.
    Number(u32),
    /// The name of a host of the user's inventory, so that the instance stays itself when others
    /// join or leave.
    Host(Arc<str>),
}

impl InstanceKey {
    pub const FIRST: Self = Self::Number(1);

    pub fn is_host(&self) -> bool {
        matches!(self, Self::Host(_))
    }

    /// The `tosca_id` of an instance that no cloud gives one. It counts from 0, as in xOpera.
    pub fn default_id(&self, node: &NodeName) -> String {
        match self {
            Self::Number(number) => format!("{node}_{}", number - 1),
            Self::Host(host) => format!("{node}_{host}"),
        }
    }
}

impl FromStr for InstanceKey {
    type Err = NameError;

    fn from_str(text: &str) -> Result<Self, NameError> {
        match text.parse() {
            Ok(0) => Err(NameError::Instance),
            Ok(number) => Ok(Self::Number(number)),
            Err(_) if text.is_empty() => Err(NameError::Instance),
            Err(_) => Ok(Self::Host(text.into())),
        }
    }
}

impl fmt::Display for InstanceKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => number.fmt(f),
            Self::Host(host) => host.fmt(f),
        }
    }
}

/// One instance of a node, shown as `web[2]`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct InstanceAddr {
    pub node: NodeName,
    pub key: InstanceKey,
}

impl InstanceAddr {
    /// The name of a Compute's instance in an Ansible inventory.
    pub fn host_name(&self) -> String {
        if let InstanceKey::Host(host) = &self.key {
            return host.to_string();
        }
        // Other characters mean something in Ansible's host patterns, or in a path.
        let plain = |c: char| c.is_alphanumeric() || "_-.".contains(c);
        let escape = |c: char| if plain(c) { c.into() } else { format!("%{:02x}", u32::from(c)) };
        format!("{}-{}", String::from_iter(self.node.group_name().chars().map(escape)), self.key)
    }
}

impl fmt::Display for InstanceAddr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{}[{}]", self.node, self.key))
    }
}

/// A node or one of its instances, as typed on the command line: `web` or `web[2]`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Selector {
    pub node: NodeName,
    pub key: Option<InstanceKey>,
}

impl Selector {
    pub fn matches(&self, instance: &InstanceAddr) -> bool {
        self.node == instance.node && self.key.as_ref().is_none_or(|key| *key == instance.key)
    }
}

impl FromStr for Selector {
    type Err = NameError;

    fn from_str(text: &str) -> Result<Self, NameError> {
        let Some((node, key)) = text.strip_suffix(']').and_then(|rest| rest.split_once('[')) else {
            return Ok(Self { node: text.parse()?, key: None });
        };
        Ok(Self { node: node.parse()?, key: Some(key.parse()?) })
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.key {
            Some(key) => self.node.instance(key).fmt(f),
            None => self.node.fmt(f),
        }
    }
}

/// A cloud resource made for a node, shown as `web[2].server` or, if shared, `web.keypair`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ResourceAddr {
    pub node: NodeName,
    /// `None` when all the node's instances share the resource.
    pub key: Option<InstanceKey>,
    pub role: String,
}

impl ResourceAddr {
    /// `None` when all the node's instances share the resource.
    pub fn instance(&self) -> Option<InstanceAddr> {
        self.key.as_ref().map(|key| self.node.instance(key))
    }
}

impl fmt::Display for ResourceAddr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let owner = Selector { node: self.node.clone(), key: self.key.clone() };
        f.pad(&format!("{owner}.{}", self.role))
    }
}

/// `text` as the name of an Ansible variable.
pub fn variable_name(text: &str) -> String {
    let name = text.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    if name.starts_with(|c: char| c.is_ascii_digit()) { format!("_{name}") } else { name }
}
