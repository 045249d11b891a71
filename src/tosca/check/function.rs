//! Checks that each function names something that exists, and that its result can fit.

use indexmap::IndexSet;

use super::Checker;
use crate::diagnostic::{Diagnostic, Span};
use crate::schedule::cycles;
use crate::tosca::graph::Owner;
use crate::tosca::path::{Member, part_schema};
use crate::tosca::primitive::Primitive;
use crate::tosca::report::{Report, cycle_error};
use crate::tosca::term::{Call, Path, Term};
use crate::tosca::text;
use crate::tosca::types::{Key, Schema, Types, names};
use crate::tosca::typing::{Context, Place};
use crate::value::{Expr, Value};
use crate::yaml::Name;

/// Which properties read which, by `get_property`.
#[derive(Default)]
pub(super) struct PropertyReads {
    /// The property of the checker's site whose value is being checked.
    pub reader: Option<Key>,
    properties: IndexSet<(Owner, Key)>,
    edges: Vec<(usize, usize)>,
}

impl<'t> Context<'t> for Checker<'t, '_> {
    fn types(&self) -> &'t Types {
        self.graph.types
    }

    fn report(&mut self) -> &mut Report {
        self.report
    }

    fn call(&mut self, call: &Call, span: &Span, place: Place<'_>) -> Option<Expr> {
        let mut value = Some(Value::Unknown.into());
        let result = match call {
            // Searching for suggestions is slow, and nobody would see them.
            _ if self.report.is_full() => return None,
            Call::Input { name, steps } => self.input(name, steps, place),
            Call::Property(path) => self.member(path, Member::Property),
            Call::Attribute(path) => self.member(path, Member::Attribute),
            Call::EveryAttribute(path) => {
                self.member(path, Member::Attribute).map(|_| Primitive::List)
            }
            Call::OperationOutput { entity, interface, operation, .. } => {
                let found = self.graph.find_operation(self.site, entity, interface, operation);
                found.map(|_| Primitive::Any).map_err(|miss| self.report_miss(miss)).ok()
            }
            Call::Artifact { entity, artifact, location } => {
                location.iter().for_each(|location| self.check_term(location, place.subject));
                let found = self.graph.find_artifact(self.site, entity, artifact);
                found.map(|_| Primitive::String).map_err(|miss| self.report_miss(miss)).ok()
            }
            Call::NodesOfType(_) => Some(Primitive::List),
            Call::Concat(parts) => {
                value = text::concat(self, parts, span, place);
                Some(Primitive::String)
            }
            Call::Join { list, delimiter } => {
                value = text::join(self, list, delimiter.as_ref(), span, place);
                Some(Primitive::String)
            }
            Call::Token { text, separators, index } => {
                value = text::token(self, [text, separators, index], span, place);
                Some(Primitive::String)
            }
        };
        if let (Some(result), Some(Expr::Literal(Value::Unknown))) = (result, &value) {
            self.check_result(result, span, place);
        }
        value
    }
}

impl<'t> Checker<'t, '_> {
    fn input(&mut self, name: &Name, steps: &[Term], place: Place<'_>) -> Option<Primitive> {
        let tables = || self.workflow_inputs.into_iter().chain([&self.service.inputs]);
        let Some(input) = tables().find_map(|inputs| inputs.get(&**name)) else {
            let message = format!("unknown input `{name}` in {}", place.subject);
            let known: Vec<&str> = tables().flat_map(names).collect();
            self.report.unknown(name, message, known);
            return None;
        };
        self.nested(&input.schema, steps)
    }

    fn member(&mut self, path: &Path, member: Member) -> Option<Primitive> {
        let found =
            self.graph.find(self.site, path, member).map_err(|miss| self.report_miss(miss)).ok()?;
        if !self.graph.is_standard_entity(self.site, &path.entity) {
            let message = format!("`{}` is not a node or relationship template", path.entity);
            let error = Diagnostic::error(message).label(&path.entity.span, "a policy or a type");
            self.report.departure(error);
        }
        if let (Member::Property, Some(reader)) = (member, self.reads.reader.clone()) {
            let ends = [(self.site, reader), (found.owner, found.name.clone())];
            let [from, to] = ends.map(|end| self.reads.properties.insert_full(end).0);
            self.reads.edges.push((from, to));
        }
        self.nested(&found.definition.schema, found.rest)
    }

    /// A deploy meets these as it evaluates, so they are reported for validation alone.
    pub(super) fn check_property_cycles(&mut self) {
        let PropertyReads { properties, edges, .. } = std::mem::take(&mut self.reads);
        let graph = self.graph;
        for cycle in cycles(properties.len(), edges) {
            let members = cycle.iter().filter_map(|&at| {
                let (owner, name) = &properties[at];
                let value = graph.entity(*owner)?.members.properties.get(name)?.value.as_ref()?;
                Some((format!("property `{name}` of {}", graph.describe(*owner)), &value.span))
            });
            self.report.departure(cycle_error(members, cycle.len()));
        }
    }

    /// The type of the part of a value that `steps` select.
    pub(super) fn nested(&mut self, mut schema: &'t Schema, steps: &[Term]) -> Option<Primitive> {
        let types = self.graph.types;
        for step in steps {
            self.check_term(step, "a step of a path");
            schema =
                part_schema(types, schema, step).map_err(|miss| self.report_miss(miss)).ok()?;
        }
        Some(types.primitive(schema))
    }

    /// One scalar can often be read as another, which only its value will tell.
    fn check_result(&mut self, result: Primitive, span: &Span, place: Place<'_>) {
        use Primitive::{Any, Complex, Float, Integer, List, Map, Range, String, Version};
        let wanted = self.graph.types.primitive(place.schema);
        let (expected, given) = (wanted.expectation(), result.expectation());
        let message =
            || format!("{} must be {expected}, but the function gives {given}", place.subject);
        match (result, wanted) {
            _ if result == wanted => {}
            (Any, _) | (_, Any) | (Map | Complex, Map | Complex) | (List | Range, List | Range) => {
            }
            _ if result.is_collection() || wanted.is_collection() => {
                self.report.departure(Diagnostic::error(message()).label(span, "of another type"));
            }
            (_, String) | (String, _) | (Integer, Float) | (Integer | Float, Version) => {}
            _ => self.report.advise(span, message(), "of another type"),
        }
    }
}
