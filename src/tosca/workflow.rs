//! Imperative workflows and policy triggers as written (TOSCA 1.3, 3.6.22 to 3.6.27 and 3.8.7).

use super::graph::{Graph, Owner};
use super::service::{Policy, PropertyFilter};
use super::term::Term;
use super::types::{Named, Properties, TypeId};
use crate::diagnostic::Diagnostic;
use crate::yaml::Name;

#[derive(Debug)]
pub struct Workflow {
    pub name: Name,
    pub inputs: Properties,
    pub preconditions: Vec<(Subject, Vec<Clause>)>,
    pub steps: Named<Step>,
    /// Why it cannot be run, although it is valid.
    pub obstacle: Option<Diagnostic>,
}

/// What a step or a precondition is about.
#[derive(Debug)]
pub struct Subject {
    /// A node, or the members of a group.
    pub nodes: Vec<usize>,
    /// If given, the relationships of that requirement are meant.
    pub requirement: Option<Name>,
}

#[derive(Debug)]
pub struct Step {
    pub name: Name,
    pub subject: Subject,
    pub operation_host: Option<Name>,
    pub filter: Vec<Clause>,
    pub activities: Vec<Activity>,
    pub on_success: Vec<Name>,
    pub on_failure: Vec<Name>,
}

#[derive(Debug)]
pub enum Activity {
    Delegate { workflow: Name, inputs: Vec<(Name, Term)> },
    SetState(Name),
    CallOperation { operation: Name, inputs: Vec<(Name, Term)> },
    Inline { workflow: Name, inputs: Vec<(Name, Term)> },
}

/// A condition on attributes. Of a list of clauses, all must hold.
#[derive(Debug)]
pub enum Clause {
    And(Vec<Clause>),
    Or(Vec<Clause>),
    /// None of them holds.
    Not(Vec<Clause>),
    Assert(PropertyFilter),
}

#[derive(Debug)]
pub struct Trigger {
    pub name: Name,
    pub event: Option<Name>,
    pub target_filter: Option<TargetFilter>,
    pub condition: Vec<Clause>,
    pub action: Vec<Activity>,
    /// Why it cannot be run, although it is valid.
    pub obstacle: Option<Diagnostic>,
}

#[derive(Debug)]
pub struct TargetFilter {
    /// A node template, or else the type `node_type`.
    pub node: Name,
    pub node_type: Option<TypeId>,
    pub requirement: Option<Name>,
    pub capability: Option<Name>,
}

impl Graph<'_> {
    pub fn subject_owners(&self, scope: usize, subject: &Subject) -> Vec<Owner> {
        let nodes = subject.nodes.iter().map(|node| self.scopes[scope].first_node + node);
        self.owners(nodes, subject.requirement.as_ref())
    }

    /// The policy's targets, narrowed by the trigger's filter. With none, the filter alone decides.
    pub fn trigger_owners(&self, scope: usize, policy: &Policy, trigger: &Trigger) -> Vec<Owner> {
        let nodes: Vec<usize> = match policy.nodes[..] {
            [] => self.nodes_in(scope).collect(),
            _ => policy.nodes.iter().map(|node| self.scopes[scope].first_node + node).collect(),
        };
        let filter = trigger.target_filter.as_ref();
        let passes = |&node: &usize| {
            filter.is_none_or(|TargetFilter { node: name, node_type, capability, .. }| {
                let entity = self.node(node);
                let is_of_type = node_type.is_some_and(|id| self.types.fits(entity.type_id, id));
                let has = |name: &Name| entity.members.capabilities.contains_key(&**name);
                (entity.name.text == name.text || is_of_type) && capability.as_ref().is_none_or(has)
            })
        };
        self.owners(nodes.into_iter().filter(passes), filter.and_then(|it| it.requirement.as_ref()))
    }

    fn owners(&self, nodes: impl Iterator<Item = usize>, requirement: Option<&Name>) -> Vec<Owner> {
        let Some(name) = requirement else { return nodes.map(Owner::Node).collect() };
        let relationships = |node: usize| {
            let edges = self.nodes[node].edges.iter().enumerate();
            let named = edges.filter(|(_, edge)| edge.name.text == name.text);
            named.map(move |(edge, _)| Owner::Relationship(node, edge))
        };
        nodes.flat_map(relationships).collect()
    }
}
