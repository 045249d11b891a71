//! The steps of a deployment as a drawing, in Graphviz's language or Mermaid's.

use std::collections::BTreeSet;
use std::fmt::Write;

use indexmap::IndexMap;

use crate::address::NodeName;
use crate::plan::{Graph, Vertex};
use crate::resource::Stage;
use crate::schedule::Step;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Notation {
    #[default]
    Dot,
    Mermaid,
}

/// A step's label; `None` for one that only orders others.
fn label(graph: &Graph, step: Step) -> Option<String> {
    match graph.step(step) {
        (_, _, Vertex::Resource(resource)) => Some(resource.address.to_string()),
        (_, _, Vertex::Operation(operation)) if operation.stage != Stage::Stop => {
            Some(operation.id.to_string())
        }
        (name, node, Vertex::Done) if node.operations.is_empty() && node.resources.is_empty() => {
            Some(name.to_string())
        }
        _ => None,
    }
}

/// The labelled steps that wait for this one, directly or through unlabelled ones.
fn followers(graph: &Graph, step: Step) -> BTreeSet<Step> {
    let (mut found, mut seen) = (BTreeSet::new(), BTreeSet::new());
    let mut pending: Vec<_> = graph.dag.successors(step).collect();
    while let Some(next) = pending.pop() {
        if label(graph, next).is_some() {
            found.insert(next);
        } else if seen.insert(next) {
            pending.extend(graph.dag.successors(next));
        }
    }
    found
}

pub fn graph_text(graph: &Graph, notation: Notation) -> String {
    let mut nodes: IndexMap<&NodeName, Vec<(Step, String)>> = IndexMap::new();
    for &step in graph.sorted() {
        nodes
            .entry(graph.step(step).0)
            .or_default()
            .extend(label(graph, step).map(|label| (step, label)));
    }
    let is_dot = notation == Notation::Dot;
    let quoted = |text: &str| match notation {
        Notation::Dot => format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"")),
        Notation::Mermaid => {
            format!("\"{}\"", text.replace('#', "#35;").replace('"', "#quot;").replace('<', "#lt;"))
        }
    };
    let mut text = String::from(if is_dot {
        "digraph {\n  rankdir=LR\n  node [shape=box]\n"
    } else {
        "flowchart LR\n"
    });
    for (number, (name, steps)) in nodes.iter().enumerate() {
        let name = quoted(name.as_str());
        _ = if is_dot {
            writeln!(text, "  subgraph cluster_{number} {{\n    label={name}")
        } else {
            writeln!(text, "  subgraph n{number}[{name}]")
        };
        for (step, label) in steps {
            _ = writeln!(
                text,
                "    s{step}{}{}]",
                if is_dot { " [label=" } else { "[" },
                quoted(label)
            );
        }
        text += if is_dot { "  }\n" } else { "  end\n" };
    }
    for &(step, _) in nodes.values().flatten() {
        for next in followers(graph, step) {
            _ = writeln!(text, "  s{step} {} s{next}", if is_dot { "->" } else { "-->" });
        }
    }
    text + if is_dot { "}\n" } else { "" }
}
