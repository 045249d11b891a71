//! A value as a template writes it, before its type is applied and its functions are evaluated.

use std::sync::Arc;

use super::primitive::infer;
use super::types::TypeId;
use crate::diagnostic::Span;
use crate::value::{Expr, Value};
use crate::yaml::{self, Name, Scalar};

#[derive(Clone, Debug)]
pub struct Term {
    pub span: Span,
    pub kind: TermKind,
}

#[derive(Clone, Debug)]
pub enum TermKind {
    Null,
    Scalar(Scalar),
    List(Arc<[Term]>),
    Map(Arc<[(Name, Term)]>),
    Call(Arc<Call>),
    /// The result of a function, or a value from outside the template.
    Evaluated(Arc<Expr>),
    /// Its mistake has been reported.
    Invalid,
}

/// An intrinsic function (TOSCA 1.3, section 4).
#[derive(Debug)]
pub enum Call {
    Input {
        name: Name,
        steps: Vec<Term>,
    },
    Property(Path),
    Attribute(Path),
    /// `get_attribute: [NODE, ALL, ...]`.
    EveryAttribute(Path),
    OperationOutput {
        entity: Name,
        interface: Name,
        operation: Name,
        output: Name,
    },
    Artifact {
        entity: Name,
        artifact: Name,
        location: Option<Term>,
    },
    NodesOfType(TypeId),
    Concat(Vec<Term>),
    Join {
        list: Term,
        delimiter: Option<Term>,
    },
    Token {
        text: Term,
        separators: Term,
        index: Term,
    },
}

impl Call {
    pub const NAMES: [&'static str; 9] = [
        "get_input",
        "get_property",
        "get_attribute",
        "get_operation_output",
        "get_artifact",
        "get_nodes_of_type",
        "concat",
        "join",
        "token",
    ];
}

/// A template's name or a keyword, then the way from there to a value.
#[derive(Clone, Debug)]
pub struct Path {
    pub entity: Name,
    /// Never empty.
    pub steps: Vec<Term>,
}

impl Term {
    /// Plain data, in which nothing is a function. `span` replaces every position if given.
    pub fn data(node: &yaml::Node, span: Option<&Span>) -> Self {
        let kind = match &node.kind {
            yaml::Kind::Null => TermKind::Null,
            yaml::Kind::Scalar(scalar) => TermKind::Scalar(scalar.clone()),
            yaml::Kind::List(items) => {
                TermKind::List(items.iter().map(|item| Self::data(item, span)).collect())
            }
            yaml::Kind::Map(entries) => {
                let entry = |yaml::Entry { key, value }: &yaml::Entry| {
                    let key_span = span.unwrap_or(&key.span).clone();
                    (Name { text: key.text.clone(), span: key_span }, Self::data(value, span))
                };
                TermKind::Map(entries.iter().map(entry).collect())
            }
        };
        Self { span: span.unwrap_or(&node.span).clone(), kind }
    }

    pub fn evaluated(value: impl Into<Expr>, span: &Span) -> Self {
        Self { span: span.clone(), kind: TermKind::Evaluated(Arc::new(value.into())) }
    }

    pub fn text(name: &Name) -> Self {
        let scalar = Scalar { text: name.text.clone(), plain: false };
        Self { span: name.span.clone(), kind: TermKind::Scalar(scalar) }
    }

    pub fn is_null(&self) -> bool {
        matches!(self.kind, TermKind::Null)
    }

    pub fn as_name(&self) -> Option<Name> {
        match &self.kind {
            TermKind::Scalar(scalar) => {
                Some(Name { text: scalar.text.clone(), span: self.span.clone() })
            }
            _ => None,
        }
    }

    /// Whether the path of any `get_property` or `get_attribute` within it passes a test.
    pub fn has_path(&self, test: &dyn Fn(&Path) -> bool) -> bool {
        let within = |term: &Self| term.has_path(test);
        match &self.kind {
            TermKind::List(items) => items.iter().any(within),
            TermKind::Map(entries) => entries.iter().any(|(_, item)| within(item)),
            TermKind::Call(call) => match &**call {
                Call::Property(path) | Call::Attribute(path) => test(path),
                Call::Concat(parts) => parts.iter().any(within),
                Call::Join { list: text, .. } | Call::Token { text, .. } => within(text),
                _ => false,
            },
            _ => false,
        }
    }

    /// Its value with no type applied, and `Unknown` in place of each function.
    pub fn untyped(&self) -> Value {
        match &self.kind {
            TermKind::Null => Value::Null,
            TermKind::Scalar(Scalar { text, plain: true }) => infer(text),
            TermKind::Scalar(Scalar { text, plain: false }) => Value::from(&**text),
            TermKind::List(items) => Value::List(items.iter().map(Self::untyped).collect()),
            TermKind::Map(entries) => Value::Map(
                entries.iter().map(|(key, item)| (key.text.to_string(), item.untyped())).collect(),
            ),
            TermKind::Evaluated(expr) => expr.evaluate_early().unwrap_or(Value::Unknown),
            TermKind::Call(_) | TermKind::Invalid => Value::Unknown,
        }
    }
}
