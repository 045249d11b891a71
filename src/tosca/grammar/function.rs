//! Values and the intrinsic functions in them (TOSCA 1.3, section 4).

use std::sync::Arc;

use super::Reader;
use crate::diagnostic::{Diagnostic, closest};
use crate::tosca::term::{Call, Path, Term, TermKind};
use crate::tosca::types::Kind;
use crate::yaml::{self, Entry, MAX_DEPTH, Name, Node};

fn as_call(node: &Node) -> Option<&Entry> {
    let [entry] = node.as_map()? else { return None };
    // A credential may have nothing but its `token`.
    let is_data = &*entry.key == "token" && entry.value.as_list().is_none();
    (Call::NAMES.contains(&&*entry.key) && !is_data).then_some(entry)
}

pub fn is_call(node: &Node) -> bool {
    as_call(node).is_some()
}

/// The functions whose names, unlike `join` or `token`, no data has as a key.
fn getters() -> impl Iterator<Item = &'static str> {
    Call::NAMES.into_iter().filter(|name| name.starts_with("get_"))
}

fn usage(function: &str) -> &'static str {
    match function {
        "get_input" => "`get_input: NAME` or `get_input: [NAME, KEY_OR_INDEX, ...]`",
        "get_property" => "`get_property: [ENTITY, PROPERTY]`, or a longer path",
        "get_attribute" => "`get_attribute: [ENTITY, ATTRIBUTE]`, or a longer path",
        "get_operation_output" => "`get_operation_output: [ENTITY, INTERFACE, OPERATION, OUTPUT]`",
        "get_artifact" => "`get_artifact: [ENTITY, ARTIFACT]`, then perhaps a location and a flag",
        "get_nodes_of_type" => "`get_nodes_of_type: NODE_TYPE`",
        "concat" => "`concat: [TEXT, ...]`",
        "join" => "`join: [[TEXT, ...], DELIMITER]`",
        _ => "`token: [TEXT, SEPARATORS, INDEX]`",
    }
}

impl Reader<'_> {
    pub(super) fn term(&mut self, node: &Node) -> Term {
        let kind = match (&node.kind, as_call(node)) {
            (_, Some(Entry { key, value })) => {
                // In block style the node's own span is the key above it.
                let span = if key.span.range.start < node.span.range.end { node } else { value };
                let call = self.call(key, value).map(Arc::new);
                return Term {
                    span: span.span.clone(),
                    kind: call.map_or(TermKind::Invalid, TermKind::Call),
                };
            }
            (yaml::Kind::Null, _) => TermKind::Null,
            (yaml::Kind::Scalar(scalar), _) => TermKind::Scalar(scalar.clone()),
            (yaml::Kind::List(items), _) => TermKind::List(self.terms(items).into()),
            (yaml::Kind::Map(entries), _)
                if self.is_misspelt_call(entries) || self.is_crowded_call(entries) =>
            {
                TermKind::Invalid
            }
            (yaml::Kind::Map(entries), _) => TermKind::Map(
                entries.iter().map(|entry| (entry.key.clone(), self.term(&entry.value))).collect(),
            ),
        };
        Term { span: node.span.clone(), kind }
    }

    pub(super) fn terms(&mut self, nodes: &[Node]) -> Vec<Term> {
        nodes.iter().map(|node| self.term(node)).collect()
    }

    /// Where any value is allowed, a slip in a function's name would pass as a map.
    fn is_misspelt_call(&mut self, entries: &[Entry]) -> bool {
        let [Entry { key, .. }] = entries else { return false };
        let meant = key.starts_with(['g', '$']).then(|| closest(key, getters())).flatten();
        let Some(meant) = meant.filter(|meant| strsim::osa_distance(key, meant) <= 2) else {
            return false;
        };
        let error = Diagnostic::error(format!("unknown function `{key}`"))
            .label(&key.span, "not a function")
            .help(format!("did you mean `{meant}`?"));
        self.report.push(error);
        true
    }

    /// So would `{ get_property: SELF, port }`, which lacks its brackets and so has two keys.
    fn is_crowded_call(&mut self, entries: &[Entry]) -> bool {
        let mut keys = entries.iter().map(|entry| &entry.key);
        let function = keys.clone().find(|key| getters().any(|name| name == &***key));
        let Some(function) = function else { return false };
        let Some(other) = keys.find(|key| key.text != function.text) else { return false };
        let error = Diagnostic::error(format!("`{function}` must be the only key of its map"))
            .label(&other.span, "a second key")
            .help(format!("write {}", usage(function)));
        self.report.push(error);
        true
    }

    fn call(&mut self, function: &Name, argument: &Node) -> Option<Call> {
        let arguments = argument.as_list().unwrap_or(std::slice::from_ref(argument));
        if let ("get_nodes_of_type", [name]) = (&**function, arguments) {
            return self
                .type_at(Kind::Node, Some(name), "`get_nodes_of_type`")
                .map(Call::NodesOfType);
        }
        let is_list = argument.as_list().is_some();
        let call =
            (is_list || &**function == "get_input").then(|| self.arguments(function, arguments));
        let call = call.flatten();
        if call.is_none() {
            let error = Diagnostic::error(format!("wrong arguments for `{function}`"))
                .label(&argument.span, "not what it takes")
                .help(format!("write {}", usage(function)));
            self.report.push(error);
        }
        call
    }

    fn arguments(&mut self, function: &str, arguments: &[Node]) -> Option<Call> {
        Some(match (function, arguments) {
            ("get_input", [name, steps @ ..]) => {
                Call::Input { name: name.as_name()?, steps: self.steps(steps)? }
            }
            ("get_property", _) => Call::Property(self.path(arguments)?),
            ("get_attribute", [_, all, _, ..]) if all.as_text() == Some("ALL") => {
                let mut path = self.path(arguments)?;
                path.steps.remove(0);
                Call::EveryAttribute(path)
            }
            ("get_attribute", _) => Call::Attribute(self.path(arguments)?),
            ("get_operation_output", [entity, interface, operation, output]) => {
                Call::OperationOutput {
                    entity: entity.as_name()?,
                    interface: interface.as_name()?,
                    operation: operation.as_name()?,
                    output: output.as_name()?,
                }
            }
            ("get_artifact", [entity, artifact, options @ ..]) if options.len() <= 2 => {
                if let Some(remove) = options.get(1) {
                    self.flag(remove, "the last argument of `get_artifact`");
                }
                let location = options.first().map(|location| self.term(location));
                Call::Artifact {
                    entity: entity.as_name()?,
                    artifact: artifact.as_name()?,
                    location,
                }
            }
            ("concat", [_, ..]) => Call::Concat(self.terms(arguments)),
            ("join", [list, delimiter @ ..]) if delimiter.len() <= 1 => Call::Join {
                list: self.term(list),
                delimiter: delimiter.first().map(|delimiter| self.term(delimiter)),
            },
            ("token", [text, separators, index]) => Call::Token {
                text: self.term(text),
                separators: self.term(separators),
                index: self.term(index),
            },
            _ => return None,
        })
    }

    /// `[ENTITY, NAME, ...]`.
    pub(super) fn path(&mut self, arguments: &[Node]) -> Option<Path> {
        let [entity, first, ..] = arguments else { return None };
        first.as_text()?;
        Some(Path { entity: entity.as_name()?, steps: self.steps(&arguments[1..])? })
    }

    fn steps(&mut self, steps: &[Node]) -> Option<Vec<Term>> {
        let is_step = |step: &Node| step.as_text().is_some() || is_call(step);
        (steps.len() <= MAX_DEPTH && steps.iter().all(is_step)).then(|| self.terms(steps))
    }
}
