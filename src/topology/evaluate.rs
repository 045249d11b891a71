//! Works out each input, property, attribute and output once, in whatever order they need.
//!
//! Values can refer to each other in chains as long as the template, so this does not recurse
//! from one to the next. An attempt that meets a value not yet worked out notes it and gives up;
//! the noted values go on a stack, and the attempt is repeated after them.

use std::collections::HashMap;
use std::rc::Rc;

use indexmap::IndexSet;

use super::inputs::GivenInputs;
use super::operation::Requests;
use crate::diagnostic::{Diagnostic, Span};
use crate::tosca::graph::{Graph, Link, Owner};
use crate::tosca::report::{Report, cycle_error};
use crate::tosca::service::AttributeSource;
use crate::tosca::term::Term;
use crate::tosca::types::{ANY, Origin, Property};
use crate::tosca::typing::{Place, VALUE_BYTES, secret, typed, typed_member};
use crate::value::{Expr, Value};
use crate::yaml::MAX_DEPTH;

/// A value that others may refer to. Inputs and outputs belong to a scope.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Slot<'t> {
    Input(usize, &'t str),
    Output(usize, &'t str),
    Property(Owner, &'t str),
    /// The value that the template gives an attribute before any operation has run.
    Attribute(Owner, &'t str),
}

enum State {
    /// It waits for other values.
    Started,
    Done {
        value: Rc<Expr>,
        bytes: usize,
    },
    Failed,
}

pub struct Evaluator<'t, 'g> {
    pub graph: &'g Graph<'t>,
    pub given: &'g GivenInputs,
    pub report: Report,
    /// Whose value is being worked out, and so what `SELF` means.
    pub site: Owner,
    /// The inputs of the workflow that is being read. One that has a mistake is `None`.
    pub workflow_inputs: HashMap<&'t str, Option<Expr>>,
    /// The attributes of capabilities and relationships that something refers to.
    pub long_keys: IndexSet<(Owner, &'t str)>,
    pub requests: Requests<'t>,
    states: HashMap<Slot<'t>, State>,
    /// The values that are started, each waiting for the next.
    chain: Vec<Slot<'t>>,
    /// What the current attempt met that is not yet worked out.
    needed: Vec<Slot<'t>>,
}

impl<'t, 'g> Evaluator<'t, 'g> {
    pub fn new(graph: &'g Graph<'t>, given: &'g GivenInputs, report: Report) -> Self {
        Self {
            graph,
            given,
            report,
            site: Owner::Service(0),
            workflow_inputs: HashMap::new(),
            long_keys: IndexSet::new(),
            requests: Requests::default(),
            states: HashMap::new(),
            chain: Vec::new(),
            needed: Vec::new(),
        }
    }

    /// Null if it has no value. `None` if it has a mistake, or the current attempt must wait for it.
    pub fn read(&mut self, slot: Slot<'t>) -> Option<Expr> {
        if self.chain.is_empty() && !self.states.contains_key(&slot) {
            self.work_out(slot);
        }
        match self.states.get(&slot) {
            Some(State::Done { value, bytes }) => {
                let (value, bytes) = (value.clone(), *bytes);
                self.report.spend(bytes, self.span_of(slot))?;
                return Some((*value).clone());
            }
            Some(State::Failed) => {}
            Some(State::Started) => self.report_cycle(slot),
            None => self.needed.push(slot),
        }
        None
    }

    pub fn was_read(&self, slot: Slot<'t>) -> bool {
        self.states.contains_key(&slot)
    }

    /// Lets values that had a mistake be tried again, so that it is reported to a new reader.
    pub fn forget_failures(&mut self) {
        self.states.retain(|_, state| !matches!(state, State::Failed));
    }

    fn work_out(&mut self, wanted: Slot<'t>) {
        let (site, workflow_inputs) = (self.site, std::mem::take(&mut self.workflow_inputs));
        let mut stack = vec![wanted];
        while let Some(&slot) = stack.last() {
            match self.states.get(&slot) {
                Some(State::Started) => {}
                Some(_) => {
                    stack.pop();
                    continue;
                }
                None => {
                    self.states.insert(slot, State::Started);
                    self.chain.push(slot);
                }
            }
            let value = self.attempt(slot);
            if self.needed.is_empty() {
                let state = value.and_then(|value| self.measured(value, slot));
                self.states.insert(slot, state.unwrap_or(State::Failed));
                self.chain.pop();
            }
            stack.append(&mut self.needed);
        }
        (self.site, self.workflow_inputs) = (site, workflow_inputs);
    }

    fn measured(&mut self, value: Expr, slot: Slot<'t>) -> Option<State> {
        let (bytes, depth) = measure(&value);
        if depth > MAX_DEPTH {
            let message = format!(
                "{} is nested deeper than the limit of {MAX_DEPTH} levels",
                self.describe(slot)
            );
            self.report.error(self.span_of(slot), message, "the limit is passed here");
            return None;
        }
        Some(State::Done { value: Rc::new(value), bytes })
    }

    fn report_cycle(&mut self, slot: Slot<'t>) {
        let start = self.chain.iter().rposition(|&waiting| waiting == slot).unwrap_or_default();
        let cycle = &self.chain[start..];
        let members = cycle.iter().map(|&slot| (self.describe(slot), self.span_of(slot)));
        self.report.push(cycle_error(members, cycle.len()));
    }

    fn definition(&self, slot: Slot<'t>) -> &'t Property {
        let members =
            |owner| &self.graph.entity(owner).expect("a slot's owner has members").members;
        match slot {
            Slot::Input(scope, name) => &self.graph.scopes[scope].service.inputs[name],
            Slot::Output(scope, name) => &self.graph.scopes[scope].service.outputs[name],
            Slot::Property(owner, name) => &members(owner).properties[name],
            Slot::Attribute(owner, name) => members(owner)
                .attributes
                .get(name)
                .unwrap_or_else(|| &members(owner).properties[name]),
        }
    }

    fn span_of(&self, slot: Slot<'t>) -> &'t Span {
        let definition = self.definition(slot);
        definition.value.as_ref().map_or(&definition.span, |value| &value.span)
    }

    fn describe(&self, slot: Slot<'t>) -> String {
        let (noun, owner, name) = match slot {
            Slot::Input(0, name) => return format!("input `{}`", name.escape_debug()),
            Slot::Output(0, name) => return format!("output `{}`", name.escape_debug()),
            Slot::Input(scope, name) => ("input", Owner::Service(scope), name),
            Slot::Output(scope, name) => ("output", Owner::Service(scope), name),
            Slot::Property(owner, name) => ("property", owner, name),
            Slot::Attribute(owner, name) => ("attribute", owner, name),
        };
        format!("{noun} `{}` of {}", name.escape_debug(), self.graph.describe(owner))
    }

    fn attempt(&mut self, slot: Slot<'t>) -> Option<Expr> {
        match slot {
            Slot::Input(0, name) => {
                self.site = Owner::Service(0);
                self.user_input(name, self.definition(slot))
            }
            Slot::Input(scope, name) => self.mapped_input(scope, name),
            Slot::Output(scope, _) => self.written(slot, Owner::Service(scope)),
            Slot::Property(owner, name) => self.property(owner, name),
            Slot::Attribute(owner, name) => self.attribute(owner, name),
        }
    }

    /// The value that the template writes for a slot.
    fn written(&mut self, slot: Slot<'t>, site: Owner) -> Option<Expr> {
        match &self.definition(slot).value {
            Some(term) => self.fitted(term, slot, site),
            None => Some(Value::Null.into()),
        }
    }

    fn fitted(&mut self, term: &Term, slot: Slot<'t>, site: Owner) -> Option<Expr> {
        let (Slot::Input(_, name)
        | Slot::Output(_, name)
        | Slot::Property(_, name)
        | Slot::Attribute(_, name)) = slot;
        let (definition, subject) = (self.definition(slot), self.describe(slot));
        self.site = site;
        let mut place = Place::new(&subject, &ANY);
        place.is_advisory = site.is_only_data();
        typed_member(self, term, name, definition, place)
    }

    /// The value of `source`, with the type of `slot` applied.
    fn passed_on(&mut self, source: Slot<'t>, slot: Slot<'t>) -> Option<Expr> {
        let term = Term::evaluated(self.read(source)?, self.span_of(source));
        self.fitted(&term, slot, self.site)
    }

    /// An input of the template or of one of its workflows.
    pub fn user_input(&mut self, name: &str, input: &Property) -> Option<Expr> {
        let subject = format!("input `{}`", name.escape_debug());
        let given = self.given.get(name).filter(|given| !given.term.is_null());
        let Some(term) = given.map(|given| &given.term).or(input.value.as_ref()) else {
            if !input.required {
                return Some(Value::Null.into());
            }
            let flag = if self.graph.types.holds_secret(name, input) { "--secret" } else { "-i" };
            let error = Diagnostic::error(format!("the required {subject} has no value"))
                .label(&input.span, "declared with no `default`")
                .help(format!("give it with `{flag} {name}=...`, or in an inputs file"));
            self.report.push(error);
            return None;
        };
        let mut place = Place::new(&subject, &ANY);
        place.secret = given.is_some_and(|given| given.secret);
        let value = typed_member(self, term, name, input, place)?;
        if !matches!(value, Expr::Literal(_)) {
            let message = format!("{subject} must be known before a deploy");
            self.report.error(&term.span, message, "this reads an attribute");
            return None;
        }
        Some(if place.secret { secret(value) } else { value })
    }

    /// An input of a substitute: a property of the node that it stands in for, or its default.
    fn mapped_input(&mut self, scope: usize, name: &'t str) -> Option<Expr> {
        let (slot, outer) = (Slot::Input(scope, name), self.graph.scopes[scope].outer?);
        let property =
            self.graph.substitute(outer)?.1.inputs.get(name).and_then(|property| {
                self.graph.node(outer).members.properties.get_key_value(property)
            });
        if let Some((property, _)) = property {
            let value = self.passed_on(Slot::Property(Owner::Node(outer), property), slot)?;
            if !is_null(&value) {
                return Some(value);
            }
        }
        let input = self.definition(slot);
        if input.required && input.value.is_none() {
            let error =
                Diagnostic::error(format!("the required {} has no value", self.describe(slot)))
                    .label(&self.graph.node(outer).name.span, format!("no property gives `{name}`"))
                    .label(&input.span, "declared with no `default`");
            self.report.push(error);
            return None;
        }
        self.written(slot, Owner::Service(scope))
    }

    fn property(&mut self, owner: Owner, name: &'t str) -> Option<Expr> {
        let slot = Slot::Property(owner, name);
        let definition = self.definition(slot);
        if let Some((outer, outer_name)) = self.set_from_outside(owner, name) {
            return self.passed_on(Slot::Property(outer, outer_name), slot);
        }
        if let Owner::Capability(node, at) = owner
            && definition.origin != Origin::Template
            && let Some(Link { node, capability: Some(at) }) =
                self.graph.mapped(Link { node, capability: Some(at) })
            && self.graph.node(node).members.capabilities[at]
                .entity
                .members
                .properties
                .contains_key(name)
        {
            return self.passed_on(Slot::Property(Owner::Capability(node, at), name), slot);
        }
        let value = self.written(slot, owner)?;
        if definition.required && definition.has_value() && is_null(&value) {
            let message = format!("the required {} has no value", self.describe(slot));
            self.report.error(self.span_of(slot), message, "this is null");
            return None;
        }
        Some(value)
    }

    /// The property of a substituted node, or of its capability, that is mapped onto this one.
    pub fn set_from_outside(&self, owner: Owner, name: &str) -> Option<(Owner, &'t str)> {
        let scope = &self.graph.scopes[self.graph.scope_of(owner)];
        let (outer, substitution) = (scope.outer?, scope.service.substitution.as_ref()?);
        let is_set = |owner: Owner, name: &str, least: Origin| {
            let (name, property) =
                self.graph.entity(owner)?.members.properties.get_key_value(name)?;
            let is_set = property.origin >= least || self.set_from_outside(owner, name).is_some();
            is_set.then_some((owner, &**name))
        };
        match owner {
            Owner::Node(node) => {
                substitution.properties.iter().find_map(|(source, (inner, target))| {
                    let is_mapped = scope.first_node + inner == node && **target == *name;
                    is_mapped.then(|| is_set(Owner::Node(outer), source, Origin::Type))?
                })
            }
            Owner::Capability(node, at) => (0..self.graph.node(outer).members.capabilities.len())
                .find_map(|source| {
                    let link = self.graph.mapped(Link { node: outer, capability: Some(source) })?;
                    let is_mapped = link.node == node && link.capability == Some(at);
                    is_mapped
                        .then(|| is_set(Owner::Capability(outer, source), name, Origin::Template))?
                }),
            _ => None,
        }
    }

    /// Whether an attribute starts out with its own value, or with the property's of that name.
    pub fn attribute_source(&self, owner: Owner, name: &'t str) -> Slot<'t> {
        let own = Slot::Attribute(owner, name);
        let Some(members) = self.graph.entity(owner).map(|entity| &entity.members) else {
            return own;
        };
        match (members.attributes.get(name), members.properties.get(name)) {
            // Clouni's `ip_address` property is not the endpoint's address.
            (_, Some(property))
                if property.is_addition && matches!(owner, Owner::Capability(..)) =>
            {
                own
            }
            (Some(attribute), Some(property))
                if attribute.has_value() && attribute.origin >= property.origin =>
            {
                own
            }
            (_, Some(_)) => Slot::Property(owner, name),
            (_, None) => own,
        }
    }

    fn attribute(&mut self, owner: Owner, name: &'t str) -> Option<Expr> {
        if let Owner::Node(node) = owner
            && let Some((scope, substitution)) = self.graph.substitute(node)
            && let Some(source) = substitution.attributes.get(name)
        {
            let slot = Slot::Attribute(owner, name);
            return match source {
                AttributeSource::Output(output) => {
                    self.passed_on(Slot::Output(scope, output), slot)
                }
                AttributeSource::Term(term) => self.fitted(term, slot, Owner::Service(scope)),
            };
        }
        let value = match self.attribute_source(owner, name) {
            own @ Slot::Attribute(..) => self.written(own, owner)?,
            property => self.read(property)?,
        };
        Some(if is_null(&value) {
            self.implied_attribute(owner, name).unwrap_or(value)
        } else {
            value
        })
    }

    /// A term that nothing else refers to, such as an operand of a filter.
    pub fn untyped(&mut self, term: &Term, site: Owner, subject: &str) -> Option<Expr> {
        self.site = site;
        typed(self, term, Place::new(subject, &ANY))
    }

    /// The definition that a slot's value is written in, which may be outside its scope.
    pub fn provenance(&self, slot: Slot<'t>) -> &'t Property {
        match slot {
            Slot::Property(owner, name) => match self.set_from_outside(owner, name) {
                Some((outer, name)) => self.provenance(Slot::Property(outer, name)),
                None => self.definition(slot),
            },
            _ => self.definition(slot),
        }
    }
}

pub fn is_null(value: &Expr) -> bool {
    matches!(value, Expr::Literal(Value::Null))
}

/// The memory that a copy takes, and the depth.
fn measure(expr: &Expr) -> (usize, usize) {
    fn whole(parts: impl Iterator<Item = (usize, usize)>) -> (usize, usize) {
        parts.fold((VALUE_BYTES, 1), |(bytes, depth), part| (bytes + part.0, depth.max(part.1 + 1)))
    }
    fn keyed(key: &str, (bytes, depth): (usize, usize)) -> (usize, usize) {
        (bytes + key.len(), depth)
    }
    fn value(literal: &Value) -> (usize, usize) {
        match literal.revealed() {
            Value::String(text) => (VALUE_BYTES + text.len(), 0),
            Value::List(items) => whole(items.iter().map(value)),
            Value::Map(entries) => whole(entries.iter().map(|(key, item)| keyed(key, value(item)))),
            _ => (VALUE_BYTES, 0),
        }
    }
    match expr {
        Expr::Literal(literal) => value(literal),
        Expr::List(items) | Expr::First(items) => whole(items.iter().map(measure)),
        Expr::Map(entries) => whole(entries.iter().map(|(key, item)| keyed(key, measure(item)))),
        Expr::Index(inner, _) | Expr::Sensitive(inner) => whole([measure(inner)].into_iter()),
        Expr::Join { list, delimiter } => whole([list, delimiter].into_iter().map(|e| measure(e))),
        Expr::Token { text, separators, index } => {
            whole([text, separators, index].into_iter().map(|e| measure(e)))
        }
        Expr::Attribute(_) | Expr::Every(_) | Expr::Resource(..) => (VALUE_BYTES, 0),
    }
}
