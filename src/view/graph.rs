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

/// The steps of each node that are drawn, with their labels.
type Nodes<'a> = IndexMap<&'a NodeName, Vec<(Step, String)>>;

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
    let mut nodes = Nodes::new();
    for &step in graph.sorted() {
        nodes
            .entry(graph.step(step).0)
            .or_default()
            .extend(label(graph, step).map(|label| (step, label)));
    }
    let steps = nodes.values().flatten().map(|&(step, _)| step);
    let edges = steps.flat_map(|step| followers(graph, step).into_iter().map(move |to| (step, to)));
    match notation {
        Notation::Dot => dot(&nodes, edges),
        Notation::Mermaid => mermaid(&nodes, edges),
    }
}

fn dot(nodes: &Nodes, edges: impl Iterator<Item = (Step, Step)>) -> String {
    let escaped = |text: &str| text.replace('\\', "\\\\").replace('"', "\\\"");
    let mut text = String::from("digraph {\n  rankdir=LR\n  node [shape=box]\n");
    for (number, (name, steps)) in nodes.iter().enumerate() {
        _ = writeln!(text, "  subgraph cluster_{number} {{");
        _ = writeln!(text, r#"    label="{}""#, escaped(name.as_str()));
        for (step, label) in steps {
            _ = writeln!(text, r#"    s{step} [label="{}"]"#, escaped(label));
        }
        text += "  }\n";
    }
    text.extend(edges.map(|(from, to)| format!("  s{from} -> s{to}\n")));
    text + "}\n"
}

fn mermaid(nodes: &Nodes, edges: impl Iterator<Item = (Step, Step)>) -> String {
    let escaped =
        |text: &str| text.replace('#', "#35;").replace('"', "#quot;").replace('<', "#lt;");
    let mut text = String::from("flowchart LR\n");
    for (number, (name, steps)) in nodes.iter().enumerate() {
        _ = writeln!(text, r#"  subgraph n{number}["{}"]"#, escaped(name.as_str()));
        for (step, label) in steps {
            _ = writeln!(text, r#"    s{step}["{}"]"#, escaped(label));
        }
        text += "  end\n";
    }
    text.extend(edges.map(|(from, to)| format!("  s{from} --> s{to}\n")));
    text
}
