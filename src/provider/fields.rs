//! Reading the values that a provider needs before anything is deployed.

use crate::address::NodeName;
use crate::diagnostic::{Diagnostic, Diagnostics, Span};
use crate::topology::{Field, Fields, Node};
use crate::value::{Map, Value};

/// A value with the place where it was written.
#[derive(Clone, Debug)]
pub struct Written<T> {
    pub value: T,
    pub span: Span,
}

/// Reads one set of a node's fields, and reports on them in the node's name.
pub struct Reader<'a> {
    node: &'a NodeName,
    fields: Option<&'a Fields>,
    pub diagnostics: &'a mut Diagnostics,
}

impl<'a> Reader<'a> {
    pub fn new(node: &'a Node, fields: &'a Fields, diagnostics: &'a mut Diagnostics) -> Self {
        Self { node: &node.name, fields: Some(fields), diagnostics }
    }

    pub fn capability(node: &'a Node, name: &str, diagnostics: &'a mut Diagnostics) -> Self {
        let fields = node.capabilities.get(name).map(|capability| &capability.properties);
        Self { node: &node.name, fields, diagnostics }
    }

    fn written(&self) -> impl Iterator<Item = (&'a String, &'a Field)> + use<'a> {
        self.fields.into_iter().flatten().filter(|(_, field)| !field.is_builtin_default)
    }

    pub fn is_empty(&self) -> bool {
        self.written().next().is_none()
    }

    pub fn value(&mut self, name: &str) -> Option<Written<Value>> {
        let field = self.fields?.get(name).filter(|field| !field.is_builtin_default)?;
        match field.value.evaluate_early() {
            Ok(value) if value.is_known() => {
                return Some(Written { value, span: field.span.clone() });
            }
            Ok(_) => self.reject(
                &field.span,
                &format!("`{name}` must be known before the deploy"),
                "reads an attribute",
            ),
            Err(error) => {
                self.reject(&field.span, &format!("`{name}` has no value"), &error.to_string())
            }
        }
        None
    }

    /// For what names, chooses or places a resource, and so is shown and stored in clear.
    pub fn public(&mut self, name: &str) -> Option<Written<Value>> {
        let written = self.value(name)?;
        let is_text = matches!(written.value.revealed(), Value::String(_) | Value::List(_));
        if is_text && written.value.has_secret() {
            let problem = format!("`{name}` cannot be a secret, as plans and state show it");
            let error = error(self.node, &written.span, &problem, "made from a secret");
            self.diagnostics.push(error.help("take it from an ordinary input, outside any vault"));
        }
        Some(written)
    }

    /// `expected` completes the sentence "It must be ...".
    pub fn parsed<T>(
        &mut self,
        name: &str,
        expected: &str,
        parse: impl FnOnce(&str) -> Option<T>,
    ) -> Option<Written<T>> {
        let written = self.public(name)?;
        self.parse(written, name, expected, parse)
    }

    fn parse<T>(
        &mut self,
        Written { value, span }: Written<Value>,
        name: &str,
        expected: &str,
        parse: impl FnOnce(&str) -> Option<T>,
    ) -> Option<Written<T>> {
        let parsed = value.text().and_then(|text| parse(&text));
        if parsed.is_none() {
            self.reject(&span, &format!("`{name}` must be {expected}"), &format!("is {value}"));
        }
        Some(Written { value: parsed?, span })
    }

    pub fn text(&mut self, name: &str) -> Option<Written<String>> {
        self.parsed(name, "text", |text| Some(text.into()))
    }

    /// Like [`Self::parsed`], but it may be a secret, and then stays one.
    pub fn maybe_secret(
        &mut self,
        name: &str,
        expected: &str,
        parse: impl FnOnce(&str) -> Option<Value>,
    ) -> Option<Value> {
        let written = self.value(name)?;
        let is_secret = written.value.has_secret();
        let parsed = self.parse(written, name, expected, parse)?.value;
        Some(if is_secret { parsed.into_secret() } else { parsed })
    }

    /// Like [`Self::text`], but a secret stays one.
    pub fn scalar(&mut self, name: &str) -> Option<Value> {
        self.maybe_secret(name, "text", |text| Some(text.into()))
    }

    pub fn map(&mut self, name: &str) -> Option<Written<Map>> {
        let Written { value, span } = self.value(name)?;
        Some(Written { value: value.into_entries()?, span })
    }

    pub fn flag(&mut self, name: &str) -> Option<Written<bool>> {
        self.parsed(name, "`true` or `false`", |text| text.parse().ok())
    }

    /// A list of texts. `expected` completes the sentence "Each must be ...".
    pub fn texts(
        &mut self,
        name: &str,
        expected: &str,
        is_valid: impl Fn(&str) -> bool,
    ) -> Vec<String> {
        let Some(Written { value, span }) = self.value(name) else { return Vec::new() };
        let Value::List(items) = value.revealed() else { return Vec::new() };
        let texts: Vec<_> = items.iter().map(|item| item.text().unwrap_or_default()).collect();
        if let Some(position) = texts.iter().position(|text| !is_valid(text)) {
            let problem = format!("each of `{name}` must be {expected}");
            self.reject(&span, &problem, &format!("number {} is not", position + 1));
        }
        texts
    }

    /// Reports each of `names` that has a value.
    pub fn refuse(&mut self, names: &[&str], provider: &str, help: &str) {
        for (name, field) in self.written().filter(|(name, _)| names.contains(&name.as_str())) {
            let message =
                format!("node `{}`: provider `{provider}` cannot honour `{name}`", self.node);
            self.diagnostics
                .push(Diagnostic::error(message).label(&field.span, "set here").help(help));
        }
    }

    pub fn reject(&mut self, span: &Span, problem: &str, label: &str) {
        self.diagnostics.push(error(self.node, span, problem, label));
    }
}

/// A property of the node, for use after a check has reported on it.
pub fn written(node: &Node, property: &str) -> Option<Written<String>> {
    Reader::new(node, &node.properties, &mut Diagnostics::default()).text(property)
}

/// The map that `key=value,key=value` stands for.
pub fn parse_pairs(text: &str) -> Option<Value> {
    let pair = |pair: &str| {
        pair.split_once('=').map(|(key, value)| (key.trim().into(), value.trim().into()))
    };
    text.split(',').map(pair).collect::<Option<_>>().map(Value::Map)
}

pub fn warning(node: &Node, problem: &str) -> Diagnostic {
    Diagnostic::warning(format!("node `{}`: {problem}", node.name))
}

pub fn error(node: &NodeName, span: &Span, problem: &str, label: &str) -> Diagnostic {
    Diagnostic::error(format!("node `{node}`: {problem}")).label(span, label)
}

/// Names for a message, such as "`a`, `b` and 3 more".
pub fn list<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    const SHOWN: usize = 8;
    let names: Vec<_> = names.into_iter().map(|name| format!("`{name}`")).collect();
    match names.len() {
        0 => "none".into(),
        1..=SHOWN => names.join(", "),
        count => format!("{} and {} more", names[..SHOWN].join(", "), count - SHOWN),
    }
}
