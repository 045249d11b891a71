//! One artifact run for the instances of a node.

use std::fmt;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::Exprs;
use crate::address::{InstanceAddr, InstanceKey, NodeName};
use crate::artifact::{Artifact, Staged};
use crate::value::AttributeRef;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Operation {
    pub id: OperationId,
    pub stage: Stage,
    /// The Compute on which it runs; the orchestrator if `None`.
    pub place: Option<NodeName>,
    pub artifacts: Vec<Artifact>,
    pub staged: Vec<Staged>,
    pub inputs: Exprs,
    /// Results that it must return, and where they are stored.
    pub outputs: IndexMap<String, AttributeRef>,
    /// Where a relationship's other results go. A node's go to its attributes of the same names.
    pub implicit_outputs: IndexMap<String, AttributeRef>,
    pub timeout_seconds: Option<u64>,
    pub escalation: Option<Become>,
    pub uses_facts: bool,
    /// Its files read the hosts of other groups.
    pub uses_groups: bool,
    /// Its files may, for all that can be told, depend on which groups there are.
    pub sees_groups: bool,
}

/// Unique among a node's operations.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct OperationId {
    /// Such as `create`, or `Backup.run` outside the two normative interfaces.
    pub name: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub link: Option<Link>,
}

/// The relationship that an operation belongs to, seen from the node that runs it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Link {
    pub requirement: String,
    pub peer: NodeName,
    /// The peer's instance, where the operation runs once for each.
    pub key: Option<InstanceKey>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    Create,
    /// `configure`, and the relationships' operations around it.
    Configure,
    Stop,
    Start,
    /// `add_target`.
    Announce,
    /// `target_changed`, which has nothing to report the first time.
    React,
    /// `remove_target` and `remove_source`.
    Unlink,
    Delete,
    OnDemand,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Become {
    pub user: Option<String>,
}

impl Become {
    pub fn is_unprivileged(&self) -> bool {
        self.user.as_ref().is_some_and(|user| user != "root")
    }
}

impl Operation {
    pub fn peer(&self) -> Option<InstanceAddr> {
        let link = self.id.link.as_ref()?;
        Some(link.peer.instance(link.key.as_ref()?))
    }
}

impl fmt::Display for OperationId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.link {
            None => f.write_str(&self.name),
            Some(Link { peer, key: None, .. }) => write!(f, "{}({peer})", self.name),
            Some(Link { peer, key: Some(key), .. }) => write!(f, "{}({peer}[{key}])", self.name),
        }
    }
}
