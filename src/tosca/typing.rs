//! Applies a schema to a term: reads scalars by their type, fills in defaults, checks
//! constraints and marks secrets. Validation and deployment differ only in what a function gives.

use std::collections::HashMap;
use std::fmt::{self, Display};
use std::sync::Arc;

use indexmap::IndexMap;

use super::constraint::{Operator, UNBOUNDED};
use super::module_values::{for_single_value, with_named_secrets};
use super::primitive::{Primitive, infer, integer};
use super::report::{Report, quoted_list};
use super::term::{Call, Term, TermKind};
use super::types::{Property, Schema, Type, Types, names};
use crate::diagnostic::{Diagnostic, Span, closest};
use crate::value::{Expr, MASK, Map, Value};
use crate::yaml::{MAX_DEPTH, Name, Scalar};

/// Roughly the memory that one value takes.
pub const VALUE_BYTES: usize = 64;

pub trait Context<'t> {
    fn types(&self) -> &'t Types;
    fn report(&mut self) -> &mut Report;
    /// The result of a function. `None` needs no further report.
    fn call(&mut self, call: &Call, span: &Span, place: Place<'_>) -> Option<Expr>;
}

/// Where a value is wanted.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    /// Such as "property `port` of node `web`".
    pub subject: &'a str,
    pub schema: &'a Schema,
    /// Messages must not show the value.
    pub secret: bool,
    /// When deploying, a value that breaks a constraint is still used.
    pub is_advisory: bool,
    /// A function's result is not turned into text. xOpera's types declare `string` for inputs
    /// that are fed anything, and their playbooks test a `false` with `when`.
    pub keeps_type: bool,
    depth: usize,
}

impl<'a> Place<'a> {
    pub fn new(subject: &'a str, schema: &'a Schema) -> Self {
        Self { subject, schema, secret: false, is_advisory: false, keeps_type: false, depth: 0 }
    }

    /// The place of a part of the value, or of an argument of the function that gives it.
    pub fn inner(self, schema: &'a Schema) -> Self {
        Self { schema, depth: self.depth + 1, keeps_type: false, ..self }
    }

    pub fn called(self, subject: &'a str) -> Self {
        Self { subject, ..self }
    }
}

/// The value of a property, an attribute, an input or an output called `name`.
pub fn typed_member<'t>(
    context: &mut dyn Context<'t>,
    term: &Term,
    name: &str,
    definition: &Property,
    place: Place<'_>,
) -> Option<Expr> {
    let is_secret = context.types().is_secret(name, definition);
    // A credential in the wrong shape is still not to be shown.
    let is_hidden = place.secret || context.types().holds_secret(name, definition);
    let place = Place {
        secret: is_hidden,
        keeps_type: place.keeps_type,
        ..place.inner(&definition.schema)
    };
    let value = typed(context, term, place)?;
    // A name alone makes only text secret: `use_token: true` is a switch.
    let is_switch =
        matches!(value, Expr::Literal(Value::Bool(_))) && definition.sensitive.is_none();
    Some(if is_secret && !is_switch { secret(value) } else { value })
}

pub fn typed<'t>(context: &mut dyn Context<'t>, term: &Term, place: Place<'_>) -> Option<Expr> {
    let value = typed_as_written(context, term, place)?;
    Some(with_named_secrets(context.types(), place, value))
}

fn typed_as_written<'t>(
    context: &mut dyn Context<'t>,
    term: &Term,
    place: Place<'_>,
) -> Option<Expr> {
    context.report().spend(VALUE_BYTES, &term.span)?;
    if place.depth > 2 * MAX_DEPTH {
        let message = "a value is nested without end, through the defaults of its data type";
        context.report().error(&term.span, message, "this contains itself");
        return None;
    }
    let place = match &term.kind {
        TermKind::Scalar(_) => for_single_value(context.types(), place),
        _ => place,
    };
    let value = match &term.kind {
        TermKind::Invalid => return None,
        TermKind::Null => return Some(Value::Null.into()),
        TermKind::Call(call) => {
            let result = context.call(call, &term.span, place)?;
            let is_text = || context.types().lineage(place.schema.type_id).next() == Some("string");
            if place.keeps_type && is_text() && place.schema.constraints.is_empty() {
                return Some(result);
            }
            return evaluated(context, &result, &term.span, place);
        }
        TermKind::Evaluated(result) => return evaluated(context, result, &term.span, place),
        TermKind::Scalar(scalar) => {
            context.report().spend(scalar.text.len(), &term.span)?;
            written_scalar(context, scalar, &term.span, place)?.into()
        }
        TermKind::List(items) => list(context, items, &term.span, place)?,
        TermKind::Map(entries) => map(context, entries, &term.span, place)?,
    };
    constrained(context, value, &term.span, place)
}

pub fn secret(value: Expr) -> Expr {
    match value {
        Expr::Literal(value) => value.into_secret().into(),
        Expr::Sensitive(_) => value,
        deferred => Expr::Sensitive(Box::new(deferred)),
    }
}

/// A list, as one literal if all its items are.
pub fn list_of(items: Vec<Expr>) -> Expr {
    match items.iter().all(|item| matches!(item, Expr::Literal(_))) {
        true => Value::List(items.into_iter().filter_map(into_literal).collect()).into(),
        false => Expr::List(items),
    }
}

fn map_of(entries: IndexMap<String, Expr>) -> Expr {
    if !entries.values().all(|item| matches!(item, Expr::Literal(_))) {
        return Expr::Map(entries);
    }
    let literals = entries.into_iter().filter_map(|(key, item)| Some((key, into_literal(item)?)));
    Value::Map(literals.collect()).into()
}

fn into_literal(expr: Expr) -> Option<Value> {
    match expr {
        Expr::Literal(value) => Some(value),
        _ => None,
    }
}

/// A value that already has a type takes on the new one where its text allows.
fn evaluated<'t>(
    context: &mut dyn Context<'t>,
    result: &Expr,
    span: &Span,
    place: Place<'_>,
) -> Option<Expr> {
    let primitive = context.types().primitive(place.schema);
    let part = |value: Expr| Term::evaluated(value, span);
    let entry = |key: &str, value| (Name { text: key.into(), span: span.clone() }, part(value));
    let kind = match result {
        Expr::Literal(Value::Null | Value::Unknown) => return Some(result.clone()),
        Expr::Literal(Value::Secret(inner)) => {
            let place = Place { secret: true, ..place };
            return evaluated(context, &(**inner).clone().into(), span, place).map(secret);
        }
        _ if primitive == Primitive::Any => {
            return constrained(context, result.clone(), span, place);
        }
        Expr::Literal(Value::List(items)) => {
            TermKind::List(items.iter().map(|item| part(item.clone().into())).collect())
        }
        Expr::List(items) => TermKind::List(items.iter().cloned().map(part).collect()),
        Expr::Literal(Value::Map(entries)) => TermKind::Map(
            entries.iter().map(|(key, item)| entry(key, item.clone().into())).collect(),
        ),
        Expr::Map(entries) => {
            TermKind::Map(entries.iter().map(|(key, item)| entry(key, item.clone())).collect())
        }
        Expr::Literal(scalar) => {
            let place = for_single_value(context.types(), place);
            let value = read_scalar(context, &scalar.text()?, span, place)?;
            return constrained(context, value.into(), span, place);
        }
        deferred => return Some(deferred.clone()),
    };
    typed(context, &Term { span: span.clone(), kind }, place)
}

fn written_scalar<'t>(
    context: &mut dyn Context<'t>,
    scalar: &Scalar,
    span: &Span,
    place: Place<'_>,
) -> Option<Value> {
    let primitive = context.types().primitive(place.schema);
    if primitive == Primitive::Any && !scalar.plain {
        return Some(Value::from(&*scalar.text));
    }
    let value = read_scalar(context, &scalar.text, span, place)?;
    let (found, help) = match primitive {
        Primitive::String if scalar.plain => match infer(&scalar.text) {
            Value::String(_) => return Some(value),
            Value::Bool(_) => ("a boolean", "put quotes around it"),
            _ => ("a number", "put quotes around it"),
        },
        Primitive::Integer | Primitive::Float | Primitive::Boolean if !scalar.plain => {
            ("a string", "remove the quotes")
        }
        _ => return Some(value),
    };
    context.report().departure(mismatch(primitive, found, span, place).help(help));
    Some(value)
}

fn read_scalar<'t>(
    context: &mut dyn Context<'t>,
    text: &str,
    span: &Span,
    place: Place<'_>,
) -> Option<Value> {
    let types = context.types();
    let primitive = types.primitive(place.schema);
    let Some(value) = primitive.read(text) else {
        let error = mismatch(primitive, &shown(&text.into(), place), span, place);
        match primitive {
            // Real software has versions such as `latest` and `1.2-rc1`.
            Primitive::Version => {
                context.report().departure(error);
                return Some(text.into());
            }
            Primitive::Unit(dimension) => {
                let units: Vec<&str> = dimension.units().iter().map(|(name, _)| *name).collect();
                context.report().push(error.help(format!("the units are {}", quoted_list(&units))));
            }
            _ => context.report().push(error),
        }
        return None;
    };
    if primitive == Primitive::String
        && types.is(place.schema.type_id, "tosca.datatypes.json")
        && serde_json::from_str::<serde::de::IgnoredAny>(text).is_err()
    {
        context.report().error(span, format!("{} must be JSON", place.subject), "not valid JSON");
        return None;
    }
    Some(value)
}

fn shown(value: &Value, place: Place<'_>) -> String {
    const SHOWN_CHARS: usize = 80;
    let text = if place.secret { MASK.into() } else { value.to_string() };
    match text.char_indices().nth(SHOWN_CHARS) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text,
    }
}

fn mismatch(wanted: Primitive, found: &str, span: &Span, place: Place<'_>) -> Diagnostic {
    let expectation = wanted.expectation();
    Diagnostic::error(format!("{} must be {expectation}, not {found}", place.subject))
        .label(span, format!("expected {expectation}"))
}

fn list<'t>(
    context: &mut dyn Context<'t>,
    items: &[Term],
    span: &Span,
    place: Place<'_>,
) -> Option<Expr> {
    let types = context.types();
    let primitive = types.primitive(place.schema);
    if !matches!(primitive, Primitive::List | Primitive::Range | Primitive::Any) {
        context.report().push(mismatch(primitive, "a list", span, place));
        return None;
    }
    let schema = types.entry_schema(place.schema);
    let wanted = types.primitive(schema);
    let item = |(position, item): (_, &Term)| {
        let subject = part_subject(format_args!("item {position}"), place, schema);
        let place = place.inner(schema).called(&subject);
        if matches!(item.kind, TermKind::Null) && wanted != Primitive::Any {
            context.report().departure(mismatch(wanted, "null", &item.span, place));
        }
        typed(context, item, place)
    };
    let items: Vec<Option<Expr>> = items.iter().enumerate().map(item).collect();
    let value = list_of(items.into_iter().collect::<Option<_>>()?);
    if let (Primitive::Range, Expr::Literal(range)) = (primitive, &value)
        && range.is_known()
        && !is_range(range)
    {
        context.report().push(mismatch(primitive, &shown(range, place), span, place));
        return None;
    }
    Some(value)
}

/// Untyped parts cannot be wrong in themselves, so they go by the name of the whole.
fn part_subject(part: fmt::Arguments<'_>, place: Place<'_>, schema: &Schema) -> String {
    match schema.type_id {
        Some(_) => format!("{part} of {}", place.subject),
        None => place.subject.into(),
    }
}

fn is_range(value: &Value) -> bool {
    let Value::List(ends) = value else { return false };
    let [lower, upper] = &ends[..] else { return false };
    let number = |end: &Value| integer(&end.text()?);
    match (number(lower), number(upper)) {
        (Some(lower), Some(upper)) => lower <= upper,
        (lower, _) => lower.is_some() && upper.as_str() == Some(UNBOUNDED),
    }
}

fn map<'t>(
    context: &mut dyn Context<'t>,
    entries: &Arc<[(Name, Term)]>,
    span: &Span,
    place: Place<'_>,
) -> Option<Expr> {
    let types = context.types();
    match (types.primitive(place.schema), place.schema.type_id) {
        (Primitive::Complex, Some(id)) => {
            return complex(context, entries, &types[id], span, place);
        }
        (Primitive::Map | Primitive::Any, _) => {}
        (wanted, _) => {
            let error = mismatch(wanted, "a map", span, place);
            context.report().push(match &entries[..] {
                [(only, _)] => error.suggest(only, Call::NAMES),
                _ => error,
            });
            return None;
        }
    }
    let schema = types.entry_schema(place.schema);
    let entry = |(key, item): &(Name, Term)| {
        let key_is_valid = types.key_schema(place.schema).is_none_or(|key_schema| {
            let subject = format!("a key of {}", place.subject);
            let place = place.inner(key_schema).called(&subject);
            evaluated(context, &Expr::from(&**key), &key.span, place).is_some()
        });
        let shown_key: &dyn Display = if place.secret { &MASK } else { key };
        let subject = part_subject(format_args!("entry `{shown_key}`"), place, schema);
        let value = typed(context, item, place.inner(schema).called(&subject))?;
        key_is_valid.then(|| (key.text.to_string(), value))
    };
    let entries: Vec<Option<(String, Expr)>> = entries.iter().map(entry).collect();
    entries.into_iter().collect::<Option<_>>().map(map_of)
}

fn complex<'t>(
    context: &mut dyn Context<'t>,
    entries: &[(Name, Term)],
    data_type: &Type,
    span: &Span,
    place: Place<'_>,
) -> Option<Expr> {
    let definitions = &data_type.members.properties;
    let mut valid = true;
    let mut given = HashMap::new();
    for (key, item) in entries {
        if definitions.contains_key(&**key) {
            given.insert(&**key, Some(item));
            continue;
        }
        valid = false;
        if !data_type.members.incomplete {
            let message = format!(
                "{} is a `{}`, which has no property `{key}`",
                place.subject, data_type.name
            );
            context.report().unknown(key, message, names(definitions));
        }
        // The property that was meant is not also missing.
        if let Some(meant) = closest(key, names(definitions)) {
            given.entry(meant).or_insert(None);
        }
    }
    let mut fields = IndexMap::new();
    for (name, definition) in definitions {
        let subject = format!("`{name}` in {}", place.subject);
        let place = Place { keeps_type: false, ..place.called(&subject) };
        let value = match (given.get(&**name), &definition.value) {
            (Some(None), _) => None,
            (Some(Some(term)), _) => typed_member(context, term, name, definition, place),
            // Going on after a default that contains itself would take exponential time.
            (None, Some(default)) => Some(typed_member(context, default, name, definition, place)?),
            (None, None) => Some(Value::Null.into()),
        };
        match value {
            Some(Expr::Literal(Value::Null)) if definition.required => {
                let message = format!("{subject} is required by `{}`", data_type.name);
                context.report().error(span, message, format!("`{name}` is missing"));
                valid = false;
            }
            Some(Expr::Literal(Value::Null)) => {}
            Some(value) => _ = fields.insert(name.to_string(), value),
            None => valid = false,
        }
    }
    let value = valid.then(|| map_of(fields))?;
    if let Expr::Literal(Value::Map(fields)) = &value
        && context.types().is(place.schema.type_id, "tosca.datatypes.network.PortSpec")
        && let Some(problem) = port_spec_problem(fields)
    {
        let error = Diagnostic::error(format!("{} {problem}", place.subject));
        context.report().departure(error.label(span, "not a valid `PortSpec`"));
    }
    Some(value)
}

/// What 5.3.11 asks of a `PortSpec` beyond its definition. Clouni's `icmp` has no ports.
fn port_spec_problem(fields: &Map) -> Option<String> {
    let ends = [("source", "source_range"), ("target", "target_range")];
    let has_port =
        ends.iter().any(|(port, range)| fields.contains_key(*port) || fields.contains_key(*range));
    if !has_port && fields.get("protocol").and_then(Value::as_str) != Some("icmp") {
        return Some("names no port and no range of ports".into());
    }
    ends.iter().find_map(|(port, range)| match (fields.get(*port)?, fields.get(*range)?) {
        (Value::Integer(number), Value::List(bounds)) => match bounds[..] {
            [Value::Integer(low), Value::Integer(high)] if !(low..=high).contains(number) => {
                Some(format!("has its `{port}` outside its `{range}`"))
            }
            _ => None,
        },
        _ => None,
    })
}

fn constrained<'t>(
    context: &mut dyn Context<'t>,
    value: Expr,
    span: &Span,
    place: Place<'_>,
) -> Option<Expr> {
    let Expr::Literal(literal) = &value else { return Some(value) };
    let types = context.types();
    let primitive = types.primitive(place.schema);
    let of_type = place.schema.type_id.iter().flat_map(|&id| &types[id].schema.constraints);
    let mut constraints = of_type.chain(&place.schema.constraints);
    let Some(broken) = constraints.find(|constraint| !constraint.admits(literal, primitive)) else {
        return Some(value);
    };
    // Valid values would tell a reader what the secret nearly is.
    let error = match place.secret || literal.has_secret() {
        true => Diagnostic::error(format!("{} breaks a constraint", place.subject)),
        false => Diagnostic::error(format!(
            "{} must {broken}, but is {}",
            place.subject,
            shown(literal, place)
        )),
    };
    let error = match (&broken.operator, literal) {
        (Operator::ValidValues, Value::String(text)) if !place.secret => {
            let choices: Vec<_> = broken.operands.iter().filter_map(Term::as_name).collect();
            error.suggest(text, choices.iter().map(|choice| &**choice))
        }
        _ => error,
    };
    let error = error.label(span, "breaks a constraint").label(&broken.span, "the constraint");
    if place.is_advisory {
        context.report().doubt(error)
    } else {
        context.report().push(error)
    }
    place.is_advisory.then_some(value)
}
