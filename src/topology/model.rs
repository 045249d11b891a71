//! A template with its types applied and its inputs filled in: what a provider reads.

use std::path::PathBuf;
use std::time::Duration;

use indexmap::IndexMap;

use super::workflow::{Runnable, Trigger, Workflow};
use crate::address::NodeName;
use crate::diagnostic::Span;
use crate::value::{AttributeRef, Expr, Map};

#[derive(Debug, Default)]
pub struct Topology {
    /// In template order. Requirements form no cycle.
    pub nodes: IndexMap<NodeName, Node>,
    pub inputs: Map,
    pub outputs: Fields,
    pub workflows: IndexMap<String, Runnable<Workflow>>,
    pub triggers: Vec<Trigger>,
}

pub type Fields = IndexMap<String, Field>;

/// A value and where it was written. Whatever reads no attribute is folded to one literal.
#[derive(Clone, Debug)]
pub struct Field {
    pub value: Expr,
    pub span: Span,
    /// It is the default of a normative type, which nobody asked a provider to honour.
    pub is_builtin_default: bool,
}

/// The full names of a type and of its ancestors, nearest first.
#[derive(Clone, Debug, Default)]
pub struct Lineage(pub Vec<String>);

impl Lineage {
    pub fn is(&self, type_name: &str) -> bool {
        self.0.iter().any(|name| name == type_name)
    }
}

#[derive(Debug)]
pub struct Node {
    pub name: NodeName,
    pub span: Span,
    pub lineage: Lineage,
    /// The template's metadata over that of its types. Scalars are kept as text.
    pub metadata: Fields,
    /// The properties that have a value.
    pub properties: Fields,
    /// Every key that an [`AttributeRef`] to this node may name, with the value that the template
    /// gives it. Attributes and properties go by their own names; those of capabilities and of
    /// outgoing relationships, and operation outputs, by longer keys.
    pub attributes: IndexMap<String, Attribute>,
    /// The capabilities that the template, or one of the user's types, says something about.
    pub capabilities: IndexMap<String, Capability>,
    /// The target of its `HostedOn` relationship.
    pub host: Option<NodeName>,
    /// In template order.
    pub relationships: Vec<Relationship>,
    pub lookups: Vec<Lookup>,
    /// Only those that have an implementation.
    pub operations: Vec<Operation>,
    pub artifacts: Vec<File>,
}

#[derive(Clone, Debug)]
pub struct Attribute {
    pub given: Option<Field>,
    /// Whatever an operation stores here is a secret.
    pub sensitive: bool,
}

#[derive(Debug)]
pub struct Capability {
    pub span: Span,
    pub lineage: Lineage,
    pub properties: Fields,
}

#[derive(Debug)]
pub struct Relationship {
    pub requirement: String,
    pub span: Span,
    pub target: NodeName,
    /// The name of the target's capability.
    pub capability: Option<String>,
    pub lineage: Lineage,
    pub properties: Fields,
    pub operations: Vec<Operation>,
}

/// A requirement that something in the cloud is to meet, and not a node.
#[derive(Debug)]
pub struct Lookup {
    pub requirement: String,
    pub span: Span,
    pub filter: Fields,
}

#[derive(Debug)]
pub struct Operation {
    /// `Standard` or `Configure` for those two and for interfaces derived from them, under any
    /// name; otherwise the interface's name in the template.
    pub interface: String,
    pub name: String,
    pub span: Span,
    /// Run in turn. There is one, except in Clouni's form `implementation: [a, b]`.
    pub primaries: Vec<File>,
    pub dependencies: Vec<File>,
    pub inputs: Fields,
    /// Results that the operation must return, and where each is stored.
    pub outputs: IndexMap<String, AttributeRef>,
    /// For a relationship's operation, where a result goes that is named like one of the
    /// relationship's attributes. A node's results go to its attributes of the same names.
    pub implicit_outputs: IndexMap<String, AttributeRef>,
    pub timeout: Option<Duration>,
    pub host: Option<OperationHost>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum OperationHost {
    Orchestrator,
    /// Where that node's own operations run. `SELF`, `HOST`, `SOURCE` and `TARGET` are resolved.
    Node(NodeName),
}

/// A file as the template names it. It may not exist.
#[derive(Clone, Debug)]
pub struct File {
    pub name: String,
    pub span: Span,
    /// The absolute folder of the TOSCA file that names it.
    pub folder: PathBuf,
    pub deploy_path: Option<String>,
    pub checksum: Option<Checksum>,
}

#[derive(Clone, Debug)]
pub struct Checksum {
    pub algorithm: String,
    pub digest: String,
}
