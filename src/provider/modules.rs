//! Nodes of the types that are generated from Ansible's modules. Each instance is one resource, on
//! every provider.

use std::collections::BTreeSet;

use super::fields::{Reader, error};
use super::hosts::is_local;
use super::nodes::is_compute;
use crate::address::{NodeName, ResourceAddr};
use crate::artifact::Digest;
use crate::description::{ABSENT, Description, Descriptions, STATE, module_of, only_reads};
use crate::diagnostic::Diagnostics;
use crate::resource::{Deletion, Deployment, Exprs, Kind, Kinds, Probe, Resource};
use crate::topology::{Field, Node, Topology};
use crate::value::Expr;

/// Options that no description says a module refuses together with `state: absent`.
const OMIT_ON_DELETE: [(&str, &str); 1] = [("ansible.builtin.file", "src")];

/// The module that the node's type is, or derives from.
pub fn module(node: &Node) -> Option<&str> {
    let is_generated = node.lineage.is(crate::tosca::MODULE_ROOT);
    node.lineage.0.iter().rev().find_map(|name| module_of(name)).filter(|_| is_generated)
}

/// Gives each such node its resources, and returns their kinds.
pub fn place(
    topology: &Topology,
    descriptions: &Descriptions,
    deployment: &mut Deployment,
    diagnostics: &mut Diagnostics,
) -> Kinds {
    let (mut kinds, mut placed) = (Kinds::new(), BTreeSet::new());
    for node in topology.nodes.values() {
        let described = module(node).and_then(|it| Some((it, descriptions.get(it)?.found()?)));
        let Some((module, description)) = described else { continue };
        check_host(topology, deployment, node, diagnostics);
        let kind = kind(node, module, description, diagnostics);
        check_paths(topology, deployment, node, description, &kind, diagnostics);
        // Nodes may state different identities, and a collection may change between runs.
        let content = serde_json::to_vec(&kind).expect("a kind is plain data");
        let name = format!("{module}@{}", Digest::of(content));
        let properties = properties(node, description, diagnostics);
        let resources = deployment.keys(&node.name).map(|key| {
            let (node, key) = (node.name.clone(), Some(key.clone()));
            let address = ResourceAddr { node, key, role: kind.noun.clone() };
            Resource::primary(address, &name, properties.clone())
        });
        let resources = resources.collect();
        let lowered = &mut deployment.nodes[&node.name];
        lowered.resources = resources;
        let is_decided = node.metadata.contains_key("deletion_policy")
            && (kind.can_delete() || lowered.deletion != Deletion::Delete);
        if !is_decided && kind.probe.as_ref().and_then(Probe::shortcoming).is_some() {
            lowered.deletion = Deletion::Undecided;
        }
        kinds.insert(name, kind);
        placed.insert(&node.name);
    }
    placed.iter().for_each(|name| tie(name, &placed, deployment));
    kinds
}

fn check_host(
    topology: &Topology,
    deployment: &Deployment,
    node: &Node,
    diagnostics: &mut Diagnostics,
) {
    let base = &deployment.nodes[&node.name].base;
    let has_instances = deployment.keys(base).next().is_some();
    if is_compute(&topology.nodes[base]) && has_instances && !deployment.is_machine(base) {
        let problem = format!("`{base}` is a set of pods, in which no module can run");
        let inside = error(&node.name, &node.span, &problem, "would run there");
        diagnostics.push(inside.help("with no `host`, it runs on the orchestrator"));
    }
}

/// On this machine each call runs in a new folder, so what a relative path names would be lost.
fn check_paths(
    topology: &Topology,
    deployment: &Deployment,
    node: &Node,
    description: &Description,
    kind: &Kind,
    diagnostics: &mut Diagnostics,
) {
    let base = &topology.nodes[&deployment.nodes[&node.name].base];
    if is_compute(base) && !is_local(base) {
        return;
    }
    for (name, field) in &node.properties {
        let is_path = description.options.get(name).is_some_and(|it| it.type_name == "path");
        let is_identity = kind.identified_by.contains(name) || ["path", "dest"].contains(&&**name);
        if is_path
            && is_identity
            && let Ok(value) = field.value.evaluate_early()
            && value.as_str().is_some_and(|path| !path.starts_with(['/', '~', '$']))
        {
            let problem = format!("`{name}` must be an absolute path");
            let relative = error(&node.name, &field.span, &problem, "relative");
            diagnostics.push(relative.help("start it with `/` or `~/`"));
        }
    }
}

fn kind(
    node: &Node,
    module: &str,
    description: &Description,
    diagnostics: &mut Diagnostics,
) -> Kind {
    let mut reader = Reader::new(node, &node.metadata, diagnostics);
    let stated = option_names(&mut reader, node, "identity", description);
    let mut omit_on_delete =
        option_names(&mut reader, node, "omit_on_delete", description).unwrap_or_default();
    let known = OMIT_ON_DELETE.iter().filter(|(known, _)| *known == module);
    omit_on_delete.extend(known.map(|(_, option)| option.to_string()));
    let trusted = reader.flag("check_mode");
    let only_reads = only_reads(module);
    let probe = Probe {
        has_check_mode: trusted.map_or(description.has_check_mode, |it| it.value),
        can_delete: description.can_delete() && !only_reads,
        only_reads,
        is_identity_guessed: stated.is_none(),
        omit_on_delete,
    };
    let early = |(name, it): (&String, &Field)| {
        (name.clone(), it.value.evaluate_early().unwrap_or_default())
    };
    let guess = || match only_reads {
        true => Vec::new(),
        false => description.guess_identity(&node.properties.iter().map(early).collect()),
    };
    Kind::of_module(module, stated.unwrap_or_else(guess), probe)
}

/// A key of the metadata that names options, or parts such as `data.name`, with commas between them.
fn option_names(
    reader: &mut Reader,
    node: &Node,
    key: &str,
    description: &Description,
) -> Option<Vec<String>> {
    let written = reader.parsed(key, "options' names in one string", |it| Some(it.to_owned()))?;
    let names = written.value.split([',', ' ']).filter(|name| !name.is_empty());
    let options = names.clone().filter_map(|path| path.split('.').next());
    for name in options.filter(|name| !description.options.contains_key(*name)) {
        let problem = format!("`{key}` names `{name}`, which is no option of its module");
        let unknown = error(&node.name, &written.span, &problem, "here");
        let options = description.options.keys().map(String::as_str);
        reader.diagnostics.push(unknown.suggest(name, options));
    }
    Some(names.map(String::from).collect())
}

/// A derived type may add properties of its own, which are not the module's to see.
fn properties(node: &Node, description: &Description, diagnostics: &mut Diagnostics) -> Exprs {
    let sent = node.properties.iter().filter(|(name, _)| description.options.contains_key(*name));
    let mut sent: Exprs = sent.map(|(name, field)| (name.clone(), field.value.clone())).collect();
    match (node.properties.get(STATE), description.implied_state()) {
        (Some(state), _) if state.value == ABSENT.into() => {
            let absent = error(&node.name, &state.span, "a node cannot be `absent`", "here");
            diagnostics.push(absent.help("remove it from the template, and it is deleted"));
        }
        (None, Some(implied)) => _ = sent.insert(STATE.into(), implied.into()),
        _ => {}
    }
    sent
}

/// Notes which other modules' resources a node's use, so that one that leaves the template stays
/// until they have let go of it.
fn tie(name: &NodeName, modules: &BTreeSet<&NodeName>, deployment: &mut Deployment) {
    let node = &deployment.nodes[name];
    let Some(first) = node.resources.first() else { return };
    let read = first.properties.values().flat_map(Expr::attributes).map(|read| &read.node);
    let mut used: BTreeSet<_> = read.filter(|read| modules.contains(read)).collect();
    // What the template gives may be read in a cycle, which an order cannot have.
    used.retain(|&read| !deployment.with_needs([read.clone()]).contains(name));
    used.extend(node.requires.iter().filter(|required| modules.contains(required)));
    let after = |resource: &Resource| -> Vec<ResourceAddr> {
        let others = used.iter().map(|&used| &deployment.nodes[used]);
        let theirs = others.flat_map(|other| {
            let is_meant =
                |it: &&Resource| other.base != node.base || it.address.key == resource.address.key;
            other.resources.iter().filter(is_meant)
        });
        theirs.map(|it| it.address.clone()).collect()
    };
    let afters: Vec<_> = node.resources.iter().map(after).collect();
    let resources = deployment.nodes[name].resources.iter_mut();
    resources.zip(afters).for_each(|(resource, after)| resource.after = after);
}
