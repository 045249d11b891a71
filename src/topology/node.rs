//! Turns each node that is deployed into a [`Node`], with its capabilities and relationships.

use std::collections::HashMap;

use indexmap::IndexMap;

use super::evaluate::{Evaluator, Slot, is_null};
use super::model::{Attribute, Capability, Field, Fields, Lineage, Node, Relationship, Topology};
use crate::diagnostic::Diagnostic;
use crate::schedule::cycles;
use crate::tosca::graph::{Link, Owner};
use crate::tosca::path::Member;
use crate::tosca::report::cycle_error;
use crate::tosca::types::{Entity, Origin, Property, names};
use crate::value::{Expr, Value};

pub fn field(value: Expr, written: &Property) -> Field {
    let span = written.value.as_ref().map_or(&written.span, |term| &term.span).clone();
    let is_builtin_default = written.origin == Origin::Builtin && written.value.is_some();
    Field { value, span, is_builtin_default }
}

impl<'t> Evaluator<'t, '_> {
    /// The nodes that a service or a node comes down to, in template order.
    pub fn deployed_nodes(&self, owner: Owner) -> Vec<usize> {
        let scope = match owner {
            Owner::Node(node) => match self.graph.nodes[node].inner {
                Some(scope) => scope,
                None => return vec![node],
            },
            other => self.graph.scope_of(other),
        };
        self.graph.nodes_in(scope).flat_map(|node| self.deployed_nodes(Owner::Node(node))).collect()
    }

    pub fn add_node(&mut self, at: usize, topology: &mut Topology) {
        let (owner, entity) = (Owner::Node(at), self.graph.node(at));
        let members = &entity.members;
        if self.report.is_overspent()
            || self.report.spend(members.bytes(), &entity.name.span).is_none()
        {
            return;
        }
        let mut attributes = IndexMap::new();
        for name in members.attributes.keys().chain(members.properties.keys()) {
            attributes.entry(name.to_string()).or_insert_with(|| self.lower_attribute(owner, name));
        }
        let node = Node {
            name: self.node_name(at),
            span: entity.name.span.clone(),
            lineage: self.lineage(entity),
            metadata: self.metadata(at),
            properties: self.properties(owner),
            attributes,
            capabilities: self.capabilities(at),
            host: self.graph.hosts(at).next().map(|host| self.node_name(host)),
            relationships: (0..self.graph.nodes[at].edges.len())
                .flat_map(|e| self.relationships(at, e))
                .collect(),
            lookups: self.lookups(at),
            operations: self.operations(owner),
            artifacts: self.artifacts(at),
        };
        if let Some(other) = topology.nodes.insert(node.name.clone(), node) {
            let error = Diagnostic::error(format!("two nodes are called `{}`", other.name))
                .label(&entity.name.span, "one")
                .label(&other.span, "the other");
            self.report.push(error);
        }
    }

    /// That of a substituted node, such as `become`, holds for the nodes inside it.
    fn metadata(&self, node: usize) -> Fields {
        let outer = self.graph.scopes[self.graph.nodes[node].scope].outer;
        let mut fields = outer.map_or_default(|outer| self.metadata(outer));
        // Renaming the whole renames each part.
        if let Some(Field { value: Expr::Literal(Value::String(old)), .. }) =
            fields.get_mut("renamed_from")
        {
            *old = format!("{old}/{}", self.graph.node(node).name.text);
        }
        for (name, term) in &self.graph.node(node).members.metadata {
            let (value, span) = (term.untyped().into(), term.span.clone());
            fields.insert(name.to_string(), Field { value, span, is_builtin_default: false });
        }
        fields
    }

    fn lineage(&self, entity: &Entity) -> Lineage {
        Lineage(self.graph.types.lineage(entity.type_id).map(String::from).collect())
    }

    fn properties(&mut self, owner: Owner) -> Fields {
        let mut fields = Fields::new();
        for name in self.graph.entity(owner).into_iter().flat_map(|it| it.members.properties.keys())
        {
            let slot = Slot::Property(owner, name);
            let written = self.provenance(slot);
            if written.value.is_some()
                && let Some(value) = self.read(slot).filter(|value| !is_null(value))
            {
                fields.insert(name.to_string(), field(value, written));
            }
        }
        fields
    }

    fn lower_attribute(&mut self, owner: Owner, name: &'t str) -> Attribute {
        let written = self.provenance(self.attribute_source(owner, name));
        let value = match written.value {
            Some(_) => self.read(Slot::Attribute(owner, name)).filter(|value| !is_null(value)),
            None => self.implied_attribute(owner, name),
        };
        let is_secret = |member| {
            let found = self.graph.member(owner, name, member);
            found.is_some_and(|(_, definition)| self.graph.types.holds_secret(name, definition))
        };
        let sensitive = is_secret(Member::Attribute) || is_secret(Member::Property);
        Attribute { given: value.map(|value| field(value, written)), sensitive }
    }

    fn capabilities(&mut self, node: usize) -> IndexMap<String, Capability> {
        let mut lowered = IndexMap::new();
        for (at, (name, capability)) in
            self.graph.node(node).members.capabilities.iter().enumerate()
        {
            let (owner, entity) = (Owner::Capability(node, at), &capability.entity);
            let is_set = |name: &_| self.set_from_outside(owner, name).is_some();
            if capability.origin == Origin::Builtin
                && !names(&entity.members.properties).any(is_set)
            {
                continue;
            }
            let (span, lineage) = (entity.name.span.clone(), self.lineage(entity));
            lowered.insert(
                name.to_string(),
                Capability { span, lineage, properties: self.properties(owner) },
            );
        }
        lowered
    }

    /// The position in [`Node::relationships`] of the first that an edge gives.
    pub fn relationship_position(&self, node: usize, edge: usize) -> usize {
        let links = self.graph.nodes[node].edges[..edge].iter().filter_map(|edge| edge.link);
        links
            .map(|link| self.deployed_nodes(Owner::Node(self.graph.innermost(link).node)).len())
            .sum()
    }

    /// One, except that to depend on a substituted node as a whole is to depend on all its nodes.
    fn relationships(&mut self, node: usize, at: usize) -> Vec<Relationship> {
        let (owner, edge) = (Owner::Relationship(node, at), &self.graph.nodes[node].edges[at]);
        let Some(link) = edge.link else { return Vec::new() };
        let Link { node: target, capability } = self.graph.innermost(link);
        let offered = &self.graph.node(target).members.capabilities;
        let capability =
            capability.and_then(|at| offered.keys().nth(at)).map(|name| name.to_string());
        let targets = self.deployed_nodes(Owner::Node(target));
        let relationship = |target| Relationship {
            requirement: edge.name.text.to_string(),
            span: edge.requirement.name.span.clone(),
            target: self.node_name(target),
            capability: capability.clone(),
            lineage: self.lineage(&edge.requirement.relationship),
            properties: self.properties(owner),
            operations: self.operations(owner),
        };
        let lowered: Vec<Relationship> = targets.into_iter().map(relationship).collect();
        let needs_one_target = edge.requirement.is_hosting(self.graph.types)
            || lowered.iter().any(|it| !it.operations.is_empty());
        if needs_one_target && let Some((_, substitution)) = self.graph.substitute(target) {
            let target = self.graph.describe(Owner::Node(target));
            let error = Diagnostic::error(format!(
                "{} needs one node inside {target}",
                self.graph.describe(owner)
            ))
            .label(&edge.requirement.name.span, "the capability for this is not mapped")
            .label(&substitution.span, "map it here, under `capabilities`");
            self.report.push(error);
        }
        lowered
    }

    /// Adds the attributes that are not a node's own, for as long as their values name more.
    pub fn add_long_keys(&mut self, topology: &mut Topology) {
        let mut next = 0;
        while let Some(&(owner, name)) = self.long_keys.get_index(next) {
            let attribute = self.lower_attribute(owner, name);
            if let Some(key) = self.key_under(owner, name)
                && let Some(node) = topology.nodes.get_mut(&key.node)
            {
                node.attributes.insert(key.name, attribute);
            }
            next += 1;
        }
        for (key, sensitive) in self.requests.output_keys() {
            if let Some(node) = topology.nodes.get_mut(&key.node) {
                node.attributes.insert(key.name.clone(), Attribute { given: None, sensitive });
            }
        }
    }

    /// Reading an attribute gives the value that the template wrote for it, which may read another.
    pub fn check_attribute_cycles(&mut self, topology: &Topology) {
        let given = topology.nodes.values().flat_map(|node| {
            let attributes = node.attributes.iter();
            attributes.filter_map(|(name, it)| Some(((&node.name, name), it.given.as_ref()?)))
        });
        let deferred: Vec<_> =
            given.filter(|(_, field)| !matches!(field.value, Expr::Literal(_))).collect();
        let positions: HashMap<_, usize> =
            deferred.iter().enumerate().map(|(at, (key, _))| (*key, at)).collect();
        let reads = deferred.iter().enumerate().flat_map(|(at, (_, field))| {
            let read = field.value.attributes().into_iter();
            let positions = &positions;
            read.filter_map(move |read| Some((at, *positions.get(&(&read.node, &read.name))?)))
        });
        for cycle in cycles(deferred.len(), reads) {
            let members = cycle.iter().map(|&at| {
                let ((node, name), field) = deferred[at];
                (format!("attribute `{name}` of node `{node}`"), &field.span)
            });
            self.report.push(cycle_error(members, cycle.len()));
        }
    }
}
