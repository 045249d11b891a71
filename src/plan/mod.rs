//! From what is wanted and what is recorded to what must be done. Nothing here has an effect.

mod change;
mod document;
mod graph;
mod judge;
mod planner;
mod refresh;
mod removal;
mod world;

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

pub use change::{Action, Change, Reason, different_keys};
pub use graph::{Graph, Vertex};
pub use judge::{Due, FileDigests, Judge, ResourceVerdict};
pub use planner::plan;
pub use refresh::{refresh, strays};
pub use removal::Removal;
pub use world::{Viewpoint, World};

use crate::address::{InstanceAddr, NodeName, ResourceAddr, Selector};
use crate::artifact::Digest;
use crate::resource::{Listings, OperationId, Procedure};
use crate::state::ResourceRecord;
use crate::value::EvalError;

/// What the user asks for beyond the template, for one run.
#[derive(Clone, Debug, Default)]
pub struct Request {
    /// Only these nodes are brought up to date.
    pub scope: Option<BTreeSet<NodeName>>,
    pub replace: Vec<Selector>,
    /// Empty for every node.
    pub reconfigure: Option<Vec<Selector>>,
    /// Operations that check mode found undone.
    pub drifted: BTreeSet<(InstanceAddr, OperationId)>,
    /// It restores the last deploy, so `rerun: always` is no reason to run.
    pub is_repair: bool,
    /// What to do instead of deploying.
    pub performance: Option<Rc<Performance>>,
    /// To the questions of an earlier draft of the plan.
    pub answers: BTreeMap<ResourceAddr, Answer>,
}

/// Whether a module's resource exists, which only the module can tell.
#[derive(Debug)]
pub struct Question {
    pub address: ResourceAddr,
    pub wanted: ResourceRecord,
    /// What it would be an update of.
    pub former: Option<ResourceRecord>,
}

#[derive(Clone, Debug)]
pub enum Answer {
    Exists,
    Absent,
    /// It is absent while the former one exists, so the two are not the same.
    Another,
    Failed(String),
}

/// A procedure, with what the deploys and deletes that it delegates will need.
#[derive(Debug)]
pub struct Performance {
    pub procedure: Procedure,
    pub listings: Listings,
    pub is_approved: bool,
}

impl Request {
    pub fn covers(&self, node: &NodeName) -> bool {
        self.scope.as_ref().is_none_or(|scope| scope.contains(node))
    }
}

#[derive(Debug)]
pub struct Plan {
    pub changes: Vec<Change>,
    pub outputs: Vec<Reason>,
    pub removal: Removal,
    /// Instances whose completed `create` may run again, if the plan is approved.
    pub repeats: BTreeSet<InstanceAddr>,
    /// Any of these stops the run before it changes anything.
    pub refusals: Vec<Refusal>,
    /// Left unanswered, they are asked during the run, which fails where a plan would refuse.
    pub questions: Vec<Question>,
    /// Of the changes and of all that their operations will use.
    pub digest: Digest,
}

impl Plan {
    pub fn needs_approval(&self) -> bool {
        self.changes.iter().any(|change| change.needs_approval)
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error(
        "`{address}` wants the {noun} {name}, which exists and is not this cluster's\nTake it over with `clouni import '{address}' {id}`, or choose another name, as `--name-prefix` does in a cloud."
    )]
    Foreign { address: String, noun: String, name: String, id: String },
    #[error("`{address}` wants the {noun} {name}, which something outside this cluster is using")]
    InUse { address: String, noun: String, name: String },
    #[error("`{subject}` is protected by its `deletion_policy`, and this would {action} it")]
    ProtectedNode { subject: String, action: Action },
    #[error(
        "the cluster is protected, and this would {action} `{subject}`\nLift that with `clouni deploy --unprotect`."
    )]
    ProtectedCluster { subject: String, action: Action },
    #[error("`{0}` has `deletion_policy: orphan`, and replacing it would delete it")]
    Orphan(String),
    #[error(
        "`{address}` wants the {noun} `{name}`, which exists and is not this cluster's\nTake it over with `clouni import '{address}' {}`, or choose another name.{}",
        shlex::try_quote(name).unwrap_or_default(),
        if *is_replacement { " If it is the one that the node has, state a narrower `identity`." } else { "" }
    )]
    Existing { address: String, noun: String, name: String, is_replacement: bool },
    #[error(
        "`{one}` and `{other}` are both the {noun} `{name}`\nIf they are not, name the options that tell them apart in `metadata: {{identity: \"A, B\"}}`."
    )]
    Twice { one: String, other: String, noun: String, name: String },
    #[error(
        "`{node}` needs an explicit `deletion_policy`: `{module}` {shortcoming}\nIn its `metadata`, give {}`orphan` to leave it at a delete, or `protect` to refuse one.",
        if *can_delete { "`delete` to delete it whoever made it, " } else { "" }
    )]
    Undecided { node: String, module: String, shortcoming: &'static str, can_delete: bool },
}

#[derive(Debug, thiserror::Error)]
pub enum PlanError {
    #[error("these steps wait for one another: {}\nGive one of the attributes that they read a value in the template.", .0.join(", "))]
    Cycle(Vec<String>),
    #[error("{subject}: {source}")]
    Value { subject: String, source: EvalError },
    #[error(
        "`{operation}` must run on `{machine}`, which has no address\nGive it a `public_address` (`localhost` for this machine), or deploy with a cloud's `--provider`."
    )]
    NoAddress { operation: String, machine: InstanceAddr },
}
