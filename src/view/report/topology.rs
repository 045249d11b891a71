//! A run's nodes as SVG, each in a layer below all that it requires.

use std::collections::{BTreeMap, HashMap};
use std::fmt::Write;

use super::{class, text};
use crate::address::NodeName;
use crate::schedule::{Dag, Step};
use crate::state::{Outline, StepEntry};

const WIDTH: usize = 1040;
const LAYER_GAP: usize = 26;
const GAP: usize = 8;

/// The size of a node's box.
struct Scale {
    name: &'static str,
    width: usize,
    height: usize,
    letters: usize,
}

const ROOMY: Scale = Scale { name: "roomy", width: 196, height: 42, letters: 22 };
const DENSE: Scale = Scale { name: "dense", width: 106, height: 20, letters: 14 };
const MOST_ROOMY_NODES: usize = 30;

/// Each node's top left corner. A layer wraps, and its nodes are ordered by what they require.
fn corners(dag: &Dag, scale: &Scale) -> BTreeMap<Step, (usize, usize)> {
    let (mut depths, mut layers) = (HashMap::new(), BTreeMap::<usize, Vec<Step>>::new());
    for node in dag.sorted().unwrap_or_default() {
        let depth = dag.predecessors(node).map(|required| depths[&required] + 1).max().unwrap_or(0);
        depths.insert(node, depth);
        layers.entry(depth).or_default().push(node);
    }
    let (mut corners, mut y) = (BTreeMap::<Step, (usize, usize)>::new(), GAP);
    let pitch = scale.width + GAP;
    for mut layer in layers.into_values() {
        layer.sort_by_cached_key(|&node| {
            dag.predecessors(node).map(|it| corners[&it]).map(|(x, y)| (y, x)).max()
        });
        for row in layer.chunks(WIDTH / pitch) {
            let left = (WIDTH + GAP - row.len() * pitch) / 2;
            corners
                .extend(row.iter().enumerate().map(|(at, &node)| (node, (left + at * pitch, y))));
            y += scale.height + GAP;
        }
        y += LAYER_GAP - GAP;
    }
    corners
}

/// A node takes the colour of its step in `steps`, and links to it.
pub fn svg(outline: &Outline, steps: &HashMap<&NodeName, &StepEntry>) -> String {
    let (nodes, mut dag) = (&outline.nodes, Dag::default());
    nodes.iter().for_each(|_| _ = dag.add_step());
    for (at, node) in nodes.values().enumerate() {
        let required = node.requires.iter().filter_map(|name| nodes.get_index_of(name));
        required.for_each(|required| dag.order(required, at));
    }
    let is_roomy = nodes.len() <= MOST_ROOMY_NODES;
    let scale = if is_roomy { &ROOMY } else { &DENSE };
    let Scale { width, height, letters, .. } = *scale;
    let corners = corners(&dag, scale);
    let mut placed = Vec::from_iter(&corners);
    // From the bottom up, so that a node's edges pass behind the boxes above it.
    placed.sort_by_key(|(_, (x, y))| (std::cmp::Reverse(*y), *x));
    let bottom = placed.first().map_or(0, |(_, (_, y))| y + height + GAP);
    let margin = corners.values().map(|(x, _)| x.saturating_sub(1)).min().unwrap_or(0);
    let mut svg = format!(
        r#"<svg class="{}" width="{used}" viewBox="{margin} 0 {used} {bottom}">"#,
        scale.name,
        used = WIDTH - 2 * margin
    );
    for (&at, &(x, y)) in placed {
        let (name, node) = nodes.get_index(at).expect("each step of the graph is a node");
        let middle = x + width / 2;
        match steps.get(name) {
            Some(step) => {
                _ = write!(svg, r##"<a class="{}" href="#step{}">"##, class(step), step.number)
            }
            None => svg += "<a>",
        }
        _ = write!(svg, "<title>{}: {}</title>", text(name.as_str()), text(&node.type_name));
        let is_implied = |&far: &Step| {
            dag.predecessors(at).any(|near| dag.predecessors(near).any(|it| it == far))
        };
        for (from_x, from_y) in
            dag.predecessors(at).filter(|it| !is_implied(it)).map(|it| corners[&it])
        {
            let (from_x, from_y) = (from_x + width / 2, from_y + height);
            let bend = (from_y + y) / 2;
            _ = write!(
                svg,
                r#"<path d="M{from_x} {from_y}C{from_x} {bend} {middle} {bend} {middle} {y}"/>"#
            );
        }
        let count =
            if node.instances == 1 { String::new() } else { format!(" ×{}", node.instances) };
        let short = |full: &str, letters| text(&console::truncate_str(full, letters, "…"));
        _ = write!(
            svg,
            r#"<rect x="{x}" y="{y}" width="{width}" height="{height}" rx="5"/><text x="{middle}" y="{}">{}{count}</text>"#,
            y + if is_roomy { 18 } else { 14 },
            short(name.as_str(), letters - count.chars().count()),
        );
        if is_roomy {
            let kind = short(node.type_name.rsplit('.').next().unwrap_or_default(), letters);
            _ = write!(svg, r#"<text class="type" x="{middle}" y="{}">{kind}</text>"#, y + 34);
        }
        svg += "</a>\n";
    }
    svg + "</svg>"
}
