//! Refusing a play that is aimed at no host or group, before the steps ahead of it change anything.
//!
//! Only what is certain from the text is refused here. The runner checks the rest as it plays.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::fields::list;
use crate::artifact::Form;
use crate::diagnostic::{Diagnostic, Diagnostics, closest};
use crate::resource::{Deployment, Node};
use crate::yaml;

const ALWAYS_KNOWN: [&str; 6] = ["all", "opera", "ungrouped", "localhost", "127.0.0.1", "::1"];
const ADDING_HOSTS: [&str; 2] = ["add_host", "group_by"];

pub fn check(deployment: &Deployment, diagnostics: &mut Diagnostics) {
    let artifacts =
        deployment.nodes.values().flat_map(Node::all_operations).flat_map(|op| &op.artifacts);
    let playbooks = artifacts.filter(|artifact| artifact.form == Form::Playbook);
    let playbooks: BTreeSet<_> = playbooks.map(|playbook| &playbook.path).collect();
    if playbooks.is_empty() {
        return;
    }
    let (groups, hosts) = names(deployment);
    let is_known =
        |name: &str| ALWAYS_KNOWN.contains(&name) || groups.contains(name) || hosts.contains(name);
    let may_add_hosts = || {
        let mut texts = deployment.project.files.keys().flat_map(|file| yaml::read_source(file));
        texts.any(|file| ADDING_HOSTS.iter().any(|word| file.text.contains(word)))
    };
    for playbook in playbooks {
        for (position, pattern) in patterns(playbook, &mut Vec::new()).iter().enumerate() {
            let Some(unknown) = plain_names(pattern).find(|name| !is_known(name)) else { continue };
            if position > 0 && may_add_hosts() {
                break;
            }
            let groups = || groups.iter().map(String::as_str);
            let help = match closest(unknown, groups()) {
                Some(close) => format!("did you mean `{close}`?"),
                None => format!("its groups are {}", list(groups())),
            };
            let problem =
                format!("a play is aimed at `{unknown}`, which is no host or group of the cluster");
            diagnostics.push(Diagnostic::error(problem).label(&pattern.span, "here").help(help));
        }
    }
}

/// The groups and the hosts of the cluster's inventory.
fn names(deployment: &Deployment) -> (BTreeSet<String>, BTreeSet<String>) {
    let (mut groups, mut hosts) = (BTreeSet::new(), BTreeSet::new());
    for (name, node) in &deployment.nodes {
        // A Compute with no instances is an empty group.
        if deployment.is_machine(&node.base) || deployment.keys(name).next().is_none() {
            groups.extend(node.aliases.iter().cloned().chain([name.to_string()]));
        }
        for instance in &node.instances {
            groups.extend(instance.machine.iter().flat_map(|m| m.entry.groups.iter().cloned()));
            hosts.insert(name.instance(&instance.key).host_name());
        }
    }
    (groups, hosts)
}

/// The `hosts` of each play, in order. `open` holds the playbooks that import this one.
fn patterns(playbook: &Path, open: &mut Vec<PathBuf>) -> Vec<yaml::Node> {
    let Ok(path) = playbook.canonicalize() else { return Vec::new() };
    let Some(plays) = yaml::read(&path).ok().filter(|_| !open.contains(&path)) else {
        return Vec::new();
    };
    open.push(path);
    let mut found = Vec::new();
    for play in plays.as_list().unwrap_or_default() {
        let import =
            ["import_playbook", "ansible.builtin.import_playbook"].map(|key| play.get(key));
        match import.into_iter().flatten().find_map(yaml::Node::as_text) {
            Some(name) => found.extend(patterns(&playbook.with_file_name("").join(name), open)),
            None => found.extend(play.get("hosts").cloned()),
        }
    }
    open.pop();
    found
}

/// The terms of a pattern that must each name a host or a group.
fn plain_names(pattern: &yaml::Node) -> impl Iterator<Item = &str> {
    let texts = pattern.as_list().unwrap_or(std::slice::from_ref(pattern)).iter();
    let is_plain = |text: &&str| !text.contains(['{', '[', '~', '*', '?']) && !text.contains("::");
    let terms =
        texts.filter_map(yaml::Node::as_text).filter(is_plain).flat_map(|t| t.split([',', ':']));
    terms
        .map(|term| term.trim().trim_start_matches('&'))
        .filter(|term| !term.is_empty() && !term.starts_with('!'))
}
