//! What can be told to be wrong before the Controller is asked.

use super::{
    CLUSTER_INVENTORY, EXISTING_INVENTORY, GROUP, HOST, INVENTORY, JOB, inventory_of, is_node,
};
use crate::diagnostic::Diagnostics;
use crate::provider::expr::text;
use crate::provider::fields::{Reader, error};
use crate::provider::nodes::instance_count;
use crate::topology::{Node, Topology};

const LONGEST_NAME: usize = 512;

pub fn check(topology: &Topology, diagnostics: &mut Diagnostics) {
    for node in topology.nodes.values().filter(|node| is_node(node)) {
        let is = |type_name: &str| node.lineage.is(type_name);
        let mut reject = |problem: &str| {
            diagnostics.push(error(&node.name, &node.span, problem, "this node"));
        };
        if ![INVENTORY, EXISTING_INVENTORY, GROUP, HOST, JOB].into_iter().any(is) {
            reject("its type only has others derived from it");
        } else if (is(GROUP) || is(HOST)) && inventory_of(node).is_none() {
            reject("it requires no `inventory`");
        } else if node.host.is_some() || instance_count(node, true, &mut Default::default()) != 1 {
            reject("it is one object in the Controller, so it cannot be hosted or scaled");
        }
        let mut reader = Reader::new(node, &node.properties, diagnostics);
        let early = [
            ("organization", is(INVENTORY) || is(EXISTING_INVENTORY) || is(JOB)),
            ("name", is(EXISTING_INVENTORY)),
            ("address", is(CLUSTER_INVENTORY)),
            ("timeout", is(JOB)),
        ];
        early.iter().filter(|(_, applies)| *applies).for_each(|(name, _)| _ = reader.text(name));
        check_name(node, diagnostics);
        check_groups(topology, node, diagnostics);
    }
}

/// The Controller would refuse such a name, or store another.
pub(super) fn flaw(name: &str, kind: &str) -> Option<&'static str> {
    match kind {
        _ if name.is_empty() || name.trim() != name => {
            Some("is empty, or has a space at one of its ends")
        }
        _ if name.chars().count() > LONGEST_NAME => Some("is longer than 512 characters"),
        HOST if name.matches(':').count() == 1 => {
            Some("holds a port, which belongs in the variable `ansible_port`")
        }
        GROUP if ["all", "_meta"].contains(&name) => Some("is one that Ansible keeps for itself"),
        _ => None,
    }
}

fn check_name(node: &Node, diagnostics: &mut Diagnostics) {
    let Some(kind) = [INVENTORY, GROUP, HOST].into_iter().find(|it| node.lineage.is(it)) else {
        return;
    };
    let (name, span) = match node.properties.get("name") {
        Some(field) => (text(&field.value), &field.span),
        None => (Some(node.name.group_name()), &node.span),
    };
    if let Some(flaw) = name.and_then(|name| flaw(&name, kind)) {
        diagnostics.push(error(&node.name, span, &format!("its name {flaw}"), "named here"));
    }
}

fn check_groups(topology: &Topology, node: &Node, diagnostics: &mut Diagnostics) {
    for it in &node.relationships {
        let target = &topology.nodes[&it.target];
        let is_inventory = [INVENTORY, EXISTING_INVENTORY].iter().any(|it| target.lineage.is(it));
        let problem = match it.requirement.as_str() {
            "inventory" if !is_inventory => "is no Controller's inventory",
            "group" if !target.lineage.is(GROUP) => "is no Controller's group",
            "group" if inventory_of(target) != inventory_of(node) => "is in another inventory",
            _ => continue,
        };
        let problem = format!("`{}` {problem}", it.target);
        diagnostics.push(error(&node.name, &it.span, &problem, "required here"));
    }
}
