//! A deployment's nodes as SVG, each in a column to the right of all that it requires.

use std::collections::HashMap;
use std::fmt::Write;

use html_escape::encode_text;

use crate::address::NodeName;
use crate::resource::Deployment;
use crate::schedule::Dag;

const BOX: (usize, usize) = (170, 28);
const CELL: (usize, usize) = (220, 40);

/// `class` gives the style of a node's box.
pub fn svg(deployment: &Deployment, class: impl Fn(&NodeName) -> &'static str) -> String {
    let nodes = &deployment.nodes;
    let mut dag = Dag::default();
    nodes.iter().for_each(|_| _ = dag.add_step());
    for (at, node) in nodes.values().enumerate() {
        node.requires
            .iter()
            .filter_map(|name| nodes.get_index_of(name))
            .for_each(|required| dag.order(required, at));
    }
    let (mut cells, mut heights) = (vec![(0, 0); nodes.len()], HashMap::new());
    let (mut edges, mut boxes) = (String::new(), String::new());
    for at in dag.sorted().unwrap_or_default() {
        let column = dag.predecessors(at).map(|required| cells[required].0 + 1).max().unwrap_or(0);
        let height: &mut usize = heights.entry(column).or_default();
        cells[at] = (column, *height);
        *height += 1;
        let corner = |at: usize| (cells[at].0 * CELL.0 + 1, cells[at].1 * CELL.1 + 1);
        let (x, y) = corner(at);
        for (from_x, from_y) in dag.predecessors(at).map(corner) {
            let (from_x, from_y, to_y) = (from_x + BOX.0, from_y + BOX.1 / 2, y + BOX.1 / 2);
            _ = write!(
                edges,
                r#"<path d="M{from_x} {from_y}C{0} {from_y} {0} {to_y} {x} {to_y}"/>"#,
                (from_x + x) / 2
            );
        }
        let (name, node) = nodes.get_index(at).expect("each step is a node");
        let count = Some(deployment.keys(name).count())
            .filter(|&count| count != 1)
            .map(|count| format!(" ×{count}"));
        let (short, count) =
            (console::truncate_str(name.as_str(), 19, "…"), count.unwrap_or_default());
        _ = write!(
            boxes,
            r#"<g class="{}"><title>{}: {}</title><rect x="{x}" y="{y}" width="{}" height="{}" rx="4"/><text x="{}" y="{}">{}{count}</text></g>"#,
            class(name),
            encode_text(name.as_str()),
            encode_text(&node.type_name),
            BOX.0,
            BOX.1,
            x + BOX.0 / 2,
            y + 19,
            encode_text(&short)
        );
    }
    let (width, height) = (heights.len() * CELL.0, heights.values().max().unwrap_or(&0) * CELL.1);
    format!(r#"<svg width="{width}" height="{height}">{edges}{boxes}</svg>"#)
}
