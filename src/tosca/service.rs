//! A topology template (TOSCA 1.3, 3.9) with its types applied and its names resolved.

use std::sync::Arc;

use super::constraint::Constraint;
use super::term::Term;
use super::types::{
    CapabilityChoice, Entity, Key, Named, Properties, RequirementDefinition, TypeId, Types,
};
use super::workflow::{Trigger, Workflow};
use crate::diagnostic::Span;
use crate::yaml::Name;

/// Nodes, groups and relationship templates are referred to by their position in these tables.
#[derive(Debug, Default)]
pub struct Service {
    pub inputs: Properties,
    pub outputs: Properties,
    pub nodes: Named<NodeTemplate>,
    pub relationship_templates: Named<Arc<Entity>>,
    pub groups: Named<Group>,
    pub policies: Named<Policy>,
    pub workflows: Named<Workflow>,
    pub substitution: Option<Substitution>,
}

#[derive(Debug)]
pub struct NodeTemplate {
    pub entity: Entity,
    pub requirements: Vec<Requirement>,
    pub fulfilment: Fulfilment,
    /// The file is of a version in which storage nodes needed no name.
    pub predates_storage_names: bool,
}

/// How a node template comes to exist (3.4.3).
#[derive(Clone, Debug)]
pub enum Fulfilment {
    Create,
    /// Before 1.3, any node with no implementation may be substituted.
    CreateOrSubstitute,
    Substitute(Span),
    /// It is picked from the orchestrator's inventory.
    Select(Span),
}

#[derive(Clone, Debug)]
pub struct Requirement {
    pub name: Name,
    pub definition: Arc<RequirementDefinition>,
    pub target: Target,
    pub capability: Option<CapabilityChoice>,
    pub filter: Option<Arc<NodeFilter>>,
    pub relationship: Arc<Entity>,
    pub relationship_template: Option<usize>,
    /// The assignment has a `relationship` key.
    pub chooses_relationship: bool,
    /// The assignment's `occurrences` start at 0, so it may stay open.
    pub optional: bool,
}

impl Requirement {
    pub fn is_hosting(&self, types: &Types) -> bool {
        types.is(self.relationship.type_id, HOSTED_ON) || self.definition.is_hosting(types)
    }

    /// It names no node, and a provider looks for its target in the cloud.
    pub fn is_lookup(&self, types: &Types) -> bool {
        let wanted = self.definition.capability.as_ref().and_then(|choice| choice.type_id);
        matches!(self.target, Target::Open(_)) && types.is(wanted, super::profiles::CLOUD_OBJECT)
    }
}

const HOSTED_ON: &str = "tosca.relationships.HostedOn";

impl RequirementDefinition {
    pub fn is_hosting(&self, types: &Types) -> bool {
        types.is(self.relationship.type_id, HOSTED_ON)
    }
}

#[derive(Clone, Debug)]
pub enum Target {
    Node(usize, Span),
    /// Left for the orchestrator to find, perhaps among the nodes of one type.
    Open(Option<TypeId>),
    /// Its mistake has been reported.
    Invalid,
}

#[derive(Clone, Debug, Default)]
pub struct NodeFilter {
    pub properties: Vec<PropertyFilter>,
    pub capabilities: Vec<(CapabilityChoice, Vec<PropertyFilter>)>,
}

#[derive(Clone, Debug)]
pub struct PropertyFilter {
    pub name: Name,
    pub constraints: Vec<Constraint>,
}

#[derive(Debug)]
pub struct Group {
    pub entity: Entity,
    pub nodes: Vec<usize>,
}

#[derive(Debug)]
pub struct Policy {
    pub entity: Entity,
    /// Its targets, with groups expanded.
    pub nodes: Vec<usize>,
    pub triggers: Named<Arc<Trigger>>,
}

/// How a service stands in for a node of some type (3.8.13). Each table is keyed by a member
/// of that type.
#[derive(Debug)]
pub struct Substitution {
    pub span: Span,
    pub node_type: TypeId,
    pub filter: NodeFilter,
    /// For each input, the property that gives it.
    pub inputs: Named<Key>,
    /// The property of an inner node that each property sets (1.2).
    pub properties: Named<(usize, Key)>,
    /// An output's value, or a `get_attribute` on an inner node.
    pub attributes: Named<AttributeSource>,
    pub capabilities: Named<(usize, Key)>,
    pub requirements: Named<(usize, Requirement)>,
    /// The operations that are mapped to workflows.
    pub operations: Vec<Name>,
}

#[derive(Debug)]
pub enum AttributeSource {
    Output(Key),
    Term(Term),
}
