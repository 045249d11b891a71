//! The values that a user gives for a template's inputs.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use indexmap::IndexMap;

use crate::diagnostic::{Diagnostic, Diagnostics, Source};
use crate::tosca::Template;
use crate::tosca::primitive::Primitive;
use crate::tosca::report::{Report, quoted_list};
use crate::tosca::term::{Term, TermKind};
use crate::tosca::types::{Property, names};
use crate::value::{Value, is_secret_name};
use crate::yaml::{self, Entry, Scalar};

/// Of two values for one input, the later wins. It has no `Debug`, as it may hold secrets.
#[derive(Clone, Default)]
pub struct Inputs(IndexMap<String, Supplied>);

#[derive(Clone)]
enum Supplied {
    Text { text: String, secret: bool },
    Value(Value),
    File { entry: Entry, secret: bool },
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
        self.add_entries(&root, false, diagnostics);
    }

    /// The same for a file in which every value is a secret, such as one from a vault.
    pub fn add_secret_file(&mut self, root: yaml::Node, diagnostics: &mut Diagnostics) {
        self.add_entries(&root, true, diagnostics);
    }

    fn add_entries(&mut self, root: &yaml::Node, secret: bool, diagnostics: &mut Diagnostics) {
        if !root.is_null() && root.as_map().is_none() {
            // No excerpt, because the file may hold secrets.
            let (path, shape) = (root.span.path().display(), root.shape());
            let error =
                Diagnostic::error(format!("the inputs file `{path}` holds {shape}, not a map"));
            diagnostics.push(error.help("write `NAME: VALUE`, one to a line"));
        }
        for entry in root.as_map().unwrap_or_default() {
            self.0.insert(
                entry.key.text.to_string(),
                Supplied::File { entry: entry.clone(), secret },
            );
        }
    }

    pub(super) fn terms(&self, template: &Template, report: &mut Report) -> GivenInputs {
        // An error shows the lines around a value, so a file with a secret in it is never quoted.
        let private_files: HashSet<&Path> = self
            .0
            .iter()
            .filter_map(|(name, supplied)| match supplied {
                Supplied::File { entry, secret }
                    if *secret || template.is_secret_input(name) || is_secret_name(name) =>
                {
                    Some(entry.key.span.path())
                }
                _ => None,
            })
            .collect();
        let mut terms = GivenInputs::new();
        for (name, supplied) in &self.0 {
            let Some(input) = template.inputs_named(name).next() else {
                report.push(unknown_input(name, supplied, template));
                continue;
            };
            let (term, secret) = match supplied {
                Supplied::Text { text, secret } => {
                    (text_term(name, text, input, template, report), *secret)
                }
                // Like a null in a file, it leaves the input to its default.
                Supplied::Value(Value::Null) => continue,
                Supplied::Value(value) => (Term::evaluated(value.clone(), &input.span), false),
                Supplied::File { entry, secret } => {
                    let is_private = private_files.contains(entry.key.span.path());
                    (Term::data(&entry.value, is_private.then_some(&input.span)), *secret)
                }
            };
            terms.insert(name.clone(), Given { term, secret });
        }
        terms
    }
}

/// With no excerpt: a misspelt name may stand beside a secret.
fn unknown_input(name: &str, supplied: &Supplied, template: &Template) -> Diagnostic {
    let place = match supplied {
        Supplied::File { entry, .. } => format!(", given in `{}`", entry.key.span.path().display()),
        _ => String::new(),
    };
    let error =
        Diagnostic::error(format!("the template has no input `{}`{place}", name.escape_debug()));
    let known: Vec<&str> = names(&template.service.inputs).collect();
    let help = match known[..] {
        [] => "it has no inputs at all".into(),
        _ => format!("its inputs are {}", quoted_list(&known)),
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
