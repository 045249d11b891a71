//! The values that a user gives for a template's inputs.

use std::sync::Arc;

use indexmap::IndexMap;

use crate::diagnostic::{Diagnostic, Diagnostics, Source, Span};
use crate::tosca::Template;
use crate::tosca::primitive::Primitive;
use crate::tosca::report::Report;
use crate::tosca::term::{Term, TermKind};
use crate::tosca::types::{Property, names};
use crate::value::Value;
use crate::yaml::{self, Entry, Scalar};

/// Of two values for one input, the later wins. It has no `Debug`, as it may hold secrets.
#[derive(Clone, Default)]
pub struct Inputs(IndexMap<String, Supplied>);

#[derive(Clone)]
enum Supplied {
    Text { text: String, secret: bool },
    Value(Value),
    File(Entry),
    Vaulted(Entry),
}

/// An input's value before its type is applied.
pub(super) struct Given {
    pub term: Term,
    pub secret: bool,
}

pub(super) type GivenInputs = IndexMap<String, Given>;

impl Inputs {
    /// Text from the command line. It is read as YAML only if the input is a list or a map.
    pub fn set_text(&mut self, name: &str, text: &str) {
        self.0.insert(name.into(), Supplied::Text { text: text.into(), secret: false });
    }

    pub fn set_secret(&mut self, name: &str, text: &str) {
        self.0.insert(name.into(), Supplied::Text { text: text.into(), secret: true });
    }

    pub fn set_value(&mut self, name: &str, value: Value) {
        self.0.insert(name.into(), Supplied::Value(value));
    }

    /// The content of an inputs file, which maps names to values.
    pub fn add_file(&mut self, root: yaml::Node, diagnostics: &mut Diagnostics) {
        if !root.is_null() && root.as_map().is_none() {
            // No excerpt, because the file may hold secrets.
            let (path, shape) = (root.span.path().display(), root.shape());
            let error =
                Diagnostic::error(format!("the inputs file `{path}` holds {shape}, not a map"));
            diagnostics.push(error.help("write `NAME: VALUE`, one to a line"));
        }
        for entry in root.as_map().unwrap_or_default() {
            self.0.insert(entry.key.text.to_string(), Supplied::File(entry.clone()));
        }
    }

    /// The content of a vault, in which every value is a secret.
    pub fn add_secret_file(&mut self, root: yaml::Node, diagnostics: &mut Diagnostics) {
        let names =
            root.as_map().unwrap_or_default().iter().map(|entry| entry.key.text.to_string());
        let names: Vec<_> = names.collect();
        self.add_file(root, diagnostics);
        for name in names {
            if let Supplied::File(entry) = self.0[&name].clone() {
                self.0.insert(name, Supplied::Vaulted(entry));
            }
        }
    }

    pub(super) fn terms(&self, template: &Template, report: &mut Report) -> GivenInputs {
        let mut terms = GivenInputs::new();
        for (name, supplied) in &self.0 {
            let Some(input) = template.inputs_named(name).next() else {
                report.push(unknown_input(name, supplied, template));
                continue;
            };
            // An error shows the line that a value is on, so a secret borrows its declaration's.
            let span = &input.span;
            let term = match supplied {
                Supplied::Text { text, .. } => text_term(name, text, input, template, report),
                Supplied::Value(value) => Term::evaluated(value.clone(), span),
                Supplied::Vaulted(entry) => Term::data(&entry.value, Some(span)),
                Supplied::File(entry) => {
                    let hidden = self.shares_line_with_secret(&entry.value.span, template);
                    Term::data(
                        &entry.value,
                        (hidden || template.is_secret_input(name)).then_some(span),
                    )
                }
            };
            let secret =
                matches!(supplied, Supplied::Text { secret: true, .. } | Supplied::Vaulted(_));
            terms.insert(name.clone(), Given { term, secret });
        }
        terms
    }

    /// JSON is often all on one line.
    fn shares_line_with_secret(&self, span: &Span, template: &Template) -> bool {
        self.0.iter().any(|(name, supplied)| match supplied {
            Supplied::File(Entry { value, .. })
                if Arc::ptr_eq(&value.span.source, &span.source) =>
            {
                let (own, other) = (span.range.start, value.span.range.start);
                template.is_secret_input(name)
                    && !span.source.text[own.min(other)..own.max(other)].contains('\n')
            }
            _ => false,
        })
    }
}

/// With no excerpt: a misspelt name may stand beside a secret.
fn unknown_input(name: &str, supplied: &Supplied, template: &Template) -> Diagnostic {
    let place = match supplied {
        Supplied::File(Entry { key, .. }) => format!(", given at {:?}", key.span),
        _ => String::new(),
    };
    let error =
        Diagnostic::error(format!("the template has no input `{}`{place}", name.escape_debug()));
    let known: Vec<&str> = names(&template.service.inputs).collect();
    let help = match known[..] {
        [] => "it has no inputs at all".into(),
        _ => format!("its inputs are {}", crate::tosca::report::quoted_list(&known)),
    };
    error.help(help).suggest(name, known)
}

fn text_term(
    name: &str,
    text: &str,
    input: &Property,
    template: &Template,
    report: &mut Report,
) -> Term {
    let (primitive, span) = (template.types.primitive(&input.schema), input.span.clone());
    if !primitive.is_collection() {
        let plain = !matches!(primitive, Primitive::Any | Primitive::String | Primitive::Version);
        return Term { span, kind: TermKind::Scalar(Scalar { text: text.into(), plain }) };
    }
    match yaml::parse(Arc::new(Source { path: name.into(), text: text.into() })) {
        Ok(node) => Term::data(&node, Some(&span)),
        Err(_) => {
            let message =
                format!("input `{name}` must be {} in YAML or JSON", primitive.expectation());
            report.error(&span, message, "the text given for it cannot be read");
            Term { span, kind: TermKind::Invalid }
        }
    }
}
