//! Imperative workflows and policy triggers as written (TOSCA 1.3, 3.6.22 to 3.6.27 and 3.8.7).

use super::graph::{Graph, Owner};
use super::path::Member;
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
    /// At least one of them does not hold.
    Not(Vec<Clause>),
    Assert(PropertyFilter),
}

/// The comparisons in a condition, at any depth.
pub fn assertions(clauses: &[Clause]) -> Vec<&PropertyFilter> {
    let found = clauses.iter().flat_map(|clause| match clause {
        Clause::And(parts) | Clause::Or(parts) | Clause::Not(parts) => assertions(parts),
        Clause::Assert(filter) => vec![filter],
    });
    found.collect()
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
}

impl Graph<'_> {
    pub fn subject_owners(&self, scope: usize, subject: &Subject) -> Vec<Owner> {
        let nodes = subject.nodes.iter().map(|node| self.scopes[scope].first_node + node);
        self.owners(nodes, subject.requirement.as_ref())
    }

    /// The policy's targets, or else all nodes, narrowed by the trigger's filter. If that names a
    /// requirement, its relationships are among them.
    pub fn trigger_owners(&self, scope: usize, policy: &Policy, trigger: &Trigger) -> Vec<Owner> {
        let mut nodes: Vec<usize> = match policy.nodes[..] {
            [] => self.nodes_in(scope).collect(),
            _ => policy.nodes.iter().map(|node| self.scopes[scope].first_node + node).collect(),
        };
        let accepted = policy.entity.type_id.map_or_default(|id| &self.types[id].accepts[..]);
        let is_accepted = |&node: &usize| self.types.fits_any(self.node(node).type_id, accepted);
        nodes.retain(|node| !policy.nodes.is_empty() || is_accepted(node));
        let Some(filter) = &trigger.target_filter else {
            return self.owners(nodes.into_iter(), None);
        };
        nodes.retain(|&node| {
            let entity = self.node(node);
            entity.name.text == filter.node.text
                || filter.node_type.is_some_and(|id| self.types.fits(entity.type_id, id))
        });
        let relationships = filter
            .requirement
            .iter()
            .flat_map(|name| self.owners(nodes.iter().copied(), Some(name)));
        nodes.iter().copied().map(Owner::Node).chain(relationships).collect()
    }

    /// What `SELF` means in an activity's input: the target or, as in xOpera, a trigger's policy
    /// if that has the property.
    pub fn input_site(&self, input: &Term, target: Owner, policy: Option<Owner>) -> Owner {
        let reads_from = |&policy: &Owner| {
            input.has_path(&|path| {
                let first = path.steps[0].as_name();
                &*path.entity == "SELF"
                    && first
                        .is_some_and(|name| self.member(policy, &name, Member::Property).is_some())
            })
        };
        policy.filter(reads_from).unwrap_or(target)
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
