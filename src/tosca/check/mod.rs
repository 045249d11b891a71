//! The checks that need the whole template, but neither inputs nor artifact files.

mod function;
mod requirement;
mod workflow;

use self::function::PropertyReads;
use super::grammar::{DefaultValue, Definitions};
use super::graph::{Graph, Owner};
use super::path::{Member, Miss};
use super::report::{Report, unknown};
use super::service::{AttributeSource, Fulfilment, PropertyFilter, Service, Substitution};
use super::term::{Call, Term};
use super::types::{ANY, Entity, Operation, Origin, Properties, Property, Types, names};
use super::typing::{Context, Place, typed, typed_member};
use crate::diagnostic::{Diagnostic, Span};
use crate::value::{Expr, Value};
use crate::yaml::Name;

pub fn check(definitions: &Definitions, report: &mut Report) {
    let Definitions { types, service, substitutes, defaults, .. } = definitions;
    let mut outside = OutsideTopology { types, report };
    for DefaultValue { subject, name, definition } in defaults {
        if let Some(value) = &definition.value {
            typed_member(&mut outside, value, name, definition, Place::new(subject, &ANY));
        }
    }
    for service in std::iter::once(service).chain(substitutes) {
        let graph = Graph::new(types, service);
        let site = Owner::Service(0);
        let reads = PropertyReads::default();
        Checker { graph: &graph, service, report, site, workflow_inputs: None, reads }
            .check_service();
    }
}

/// A function in a type has a meaning only once a template uses the type.
struct OutsideTopology<'t, 'r> {
    types: &'t Types,
    report: &'r mut Report,
}

impl<'t> Context<'t> for OutsideTopology<'t, '_> {
    fn types(&self) -> &'t Types {
        self.types
    }

    fn report(&mut self) -> &mut Report {
        self.report
    }

    fn call(&mut self, _: &Call, _: &Span, _: Place<'_>) -> Option<Expr> {
        Some(Value::Unknown.into())
    }
}

/// Checks one service. Its graph has one scope, so a node's position is that in the service.
struct Checker<'t, 'c> {
    graph: &'c Graph<'t>,
    service: &'t Service,
    report: &'c mut Report,
    /// Whose values are being checked.
    site: Owner,
    workflow_inputs: Option<&'t Properties>,
    reads: PropertyReads,
}

impl<'t> Checker<'t, '_> {
    fn check_service(&mut self) {
        let service = self.service;
        self.check_values(&service.inputs, "input", "the template");
        self.check_values(&service.outputs, "output", "the template");
        service.substitution.iter().for_each(|it| self.check_substitution(it));
        for (node, vertex) in self.graph.nodes.iter().enumerate() {
            self.check_entity(Owner::Node(node));
            for capability in 0..vertex.template.entity.members.capabilities.len() {
                self.check_entity(Owner::Capability(node, capability));
            }
            for edge in 0..vertex.edges.len() {
                self.check_entity(Owner::Relationship(node, edge));
            }
            self.check_requirements(node);
        }
        for (template, uses) in self.graph.scopes[0].template_uses.iter().enumerate() {
            if uses.is_empty() {
                self.check_entity(Owner::RelationshipTemplate(0, template));
            }
        }
        (0..service.groups.len()).for_each(|group| self.check_group(group));
        (0..service.policies.len()).for_each(|policy| self.check_entity(Owner::Policy(0, policy)));
        self.check_capability_counts();
        self.check_property_cycles();
        self.graph.cycle_errors().into_iter().for_each(|error| self.report.push(error));
        self.check_workflows();
        self.check_triggers();
    }

    fn check_substitution(&mut self, substitution: &Substitution) {
        for source in substitution.attributes.values() {
            if let AttributeSource::Term(term) = source {
                self.check_term(term, "an attribute mapping");
            }
        }
        self.check_filter(&substitution.filter, Some(substitution.node_type));
    }

    fn check_group(&mut self, group: usize) {
        self.check_entity(Owner::Group(0, group));
        let Entity { name, members, .. } = &self.service.groups[group].entity;
        let operations = members.interfaces.values().flat_map(|it| it.operations.values());
        for operation in operations.filter(|it| it.is_implemented()) {
            let warning = Diagnostic::warning(format!("an operation of group `{name}` never runs"))
                .label(&operation.span, "only nodes and relationships are deployed")
                .help("move it to the group's members");
            self.report.push(warning);
        }
    }

    fn check_entity(&mut self, owner: Owner) {
        let Some(entity) = self.graph.entity(owner) else { return };
        self.site = owner;
        let (what, members) = (self.graph.describe(owner), &entity.members);
        self.check_values(&members.properties, "property", &what);
        self.check_values(&members.attributes, "attribute", &what);
        self.check_required(entity, &what);
        for (name, artifact) in &members.artifacts {
            self.check_values(
                &artifact.properties,
                "property",
                &format!("artifact `{name}` of {what}"),
            );
        }
        for (interface_name, interface) in &members.interfaces {
            if !interface.inputs.is_empty() {
                self.check_values(
                    &interface.inputs,
                    "input",
                    &format!("`{interface_name}` of {what}"),
                );
            }
            for (name, operation) in interface.operations.iter().chain(&interface.notifications) {
                if !operation.inputs.is_empty() {
                    self.check_values(&operation.inputs, "input", &format!("`{name}` of {what}"));
                }
                self.check_operation(operation);
            }
        }
    }

    fn check_values(&mut self, values: &Properties, noun: &str, owner: &str) {
        for (name, definition) in values.iter().filter(|(_, it)| it.origin != Origin::Builtin) {
            if let Some(value) = &definition.value {
                let subject = format!("{noun} `{}` of {owner}", name.escape_debug());
                let mut place = Place::new(&subject, &ANY);
                place.is_advisory = self.site.is_only_data();
                let own = self.graph.entity(self.site).map(|entity| &entity.members.properties);
                self.reads.reader =
                    own.filter(|own| std::ptr::eq(*own, values)).map(|_| name.clone());
                typed_member(self, value, name, definition, place);
                self.reads.reader = None;
            }
        }
    }

    fn check_term(&mut self, term: &Term, subject: &str) {
        typed(self, term, Place::new(subject, &ANY));
    }

    /// A filter or a condition that compares with a value of another type would never hold.
    fn check_comparison(&mut self, filter: &PropertyFilter, compared: &Property) {
        let primitive = self.graph.types.primitive(&compared.schema);
        for constraint in &filter.constraints {
            if let Err(error) = constraint.check_type(primitive, &format!("`{}`", filter.name)) {
                self.report.doubt(error);
            }
        }
    }

    fn check_required(&mut self, entity: &Entity, what: &str) {
        let is_missing = |property: &Property| property.required && !property.has_value();
        let properties = entity.members.properties.iter().filter(|_| !entity.members.incomplete);
        for (name, property) in properties.filter(|(_, property)| is_missing(property)) {
            let error = |span: &Span| {
                Diagnostic::error(format!("{what} lacks the required property `{name}`"))
                    .label(span, format!("`{name}` is missing"))
                    .label(&property.span, "required here")
            };
            let span = &entity.name.span;
            match self.site {
                Owner::Node(node) | Owner::Capability(node, _) if self.is_exempt(node, name) => {}
                // The node's own name serves as well.
                Owner::Node(_) if self.is_storage_name(entity, name) => {
                    self.report.departure(error(span))
                }
                Owner::Node(_) => self.report.push(error(span)),
                Owner::Capability(node, at) => {
                    match self.graph.node(node).members.capabilities[at].origin {
                        Origin::Template => self.report.push(error(span)),
                        _ => self.report.departure(error(&self.graph.node(node).name.span)),
                    }
                }
                Owner::Relationship(node, at) => {
                    let edge = &self.graph.nodes[node].edges[at];
                    if edge.link.is_some() || edge.requirement.chooses_relationship {
                        self.report.push(error(&edge.name.span));
                    }
                }
                _ => self.report.departure(error(span)),
            }
        }
    }

    fn is_storage_name(&self, entity: &Entity, name: &str) -> bool {
        name == "name" && self.graph.types.is(entity.type_id, "tosca.nodes.Storage.BlockStorage")
    }

    /// A node that is selected or substituted may get its properties from elsewhere.
    fn is_exempt(&self, node: usize, name: &str) -> bool {
        let template = self.graph.nodes[node].template;
        let is_own = self.site == Owner::Node(node);
        let is_mapped = self
            .service
            .substitution
            .iter()
            .flat_map(|it| it.properties.values())
            .any(|(inner, property)| is_own && *inner == node && **property == *name);
        match template.fulfilment {
            Fulfilment::Select(_) => true,
            Fulfilment::Substitute(_) if !is_own => true,
            _ => {
                is_mapped
                    || template.predates_storage_names
                        && self.is_storage_name(&template.entity, name)
            }
        }
    }

    fn check_operation(&mut self, operation: &Operation) {
        for path in operation.outputs.values() {
            match self.graph.find(self.site, path, Member::Attribute) {
                Ok(found) => _ = self.nested(&found.definition.schema, found.rest),
                Err(miss) => self.report_miss(miss),
            }
        }
        if !operation.is_implemented() && !operation.implementation.dependencies.is_empty() {
            let warning = Diagnostic::warning("an operation with no `primary` never runs");
            self.report.push(warning.label(&operation.span, "this has only `dependencies`"));
        }
        if let Some(host) = &operation.implementation.host {
            self.check_operation_host(host, self.site);
        }
    }

    /// 3.6.16. Clouni also takes the name of a node.
    fn check_operation_host(&mut self, host: &Name, owner: Owner) {
        let keywords: &[&str] = match owner {
            Owner::Relationship(..) | Owner::RelationshipTemplate(..) => {
                &["SOURCE", "TARGET", "ORCHESTRATOR"]
            }
            _ => &["SELF", "HOST", "ORCHESTRATOR"],
        };
        if !keywords.contains(&&**host) && !self.service.nodes.contains_key(&**host) {
            let message =
                format!("an operation of {} cannot run on `{host}`", self.graph.describe(owner));
            let known = keywords.iter().copied().chain(names(&self.service.nodes));
            self.report.push(unknown(host, message, known));
        }
    }

    fn report_miss(&mut self, miss: Miss) {
        if let Miss::Wrong(error) = miss {
            self.report.push(error);
        }
    }
}
