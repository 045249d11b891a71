//! The keys of a node's `metadata` that clouni acts on.

use super::fields::{Reader, error};
use crate::address::NodeName;
use crate::diagnostic::Diagnostics;
use crate::resource::{Become, Deletion, Machine, Rerun};
use crate::topology::{Node, Topology};

/// Ignoring a misspelling of one of these could cost a server.
const GUARDED_KEYS: [&str; 2] = ["deletion_policy", "renamed_from"];

#[derive(Debug, Default)]
pub struct Metadata {
    pub escalation: Option<Become>,
    pub rerun: Rerun,
    pub deletion: Deletion,
    pub batch: Option<usize>,
    pub ssh_user: Option<String>,
    pub ssh_port: Option<u16>,
}

impl Metadata {
    pub fn machine(&self) -> Machine {
        Machine { user: self.ssh_user.clone(), port: self.ssh_port, ..Machine::default() }
    }

    pub fn read(node: &Node, diagnostics: &mut Diagnostics) -> Self {
        for (key, field) in
            node.metadata.iter().filter(|(key, _)| !GUARDED_KEYS.contains(&key.as_str()))
        {
            if let Some(meant) =
                GUARDED_KEYS.iter().find(|meant| strsim::osa_distance(key, meant) <= 2)
            {
                let unknown =
                    error(&node.name, &field.span, &format!("`{key}` has no effect"), "ignored");
                diagnostics.push(unknown.help(format!("did you mean `{meant}`?")));
            }
        }
        let mut reader = Reader::new(node, &node.metadata, diagnostics);
        let becomes =
            reader.parsed("become", "`true` or `false`", |text| match &*text.to_lowercase() {
                "true" | "yes" => Some(true),
                "false" | "no" => Some(false),
                _ => None,
            });
        let user_name = |text: &str| crate::ssh::is_user_name(text).then(|| text.to_owned());
        let user = reader.parsed("become_user", "a user's name", user_name).map(|user| user.value);
        let rerun = reader.parsed("rerun", "`changed` or `always`", |text| match text {
            "changed" => Some(Rerun::Changed),
            "always" => Some(Rerun::Always),
            _ => None,
        });
        let deletion = reader.parsed(
            "deletion_policy",
            "`delete`, `orphan` or `protect`",
            |text| match text {
                "delete" => Some(Deletion::Delete),
                "orphan" => Some(Deletion::Orphan),
                "protect" => Some(Deletion::Protect),
                _ => None,
            },
        );
        let batch =
            reader.parsed("batch", "a number from 1", |text| text.parse().ok().filter(|&n| n > 0));
        let ssh_port =
            reader.parsed("ssh_port", "a port", |text| text.parse().ok().filter(|&n| n > 0));
        let ssh_user = reader.parsed("ssh_user", "a user's name", user_name);
        Self {
            escalation: becomes.map_or(user.is_some(), |b| b.value).then_some(Become { user }),
            rerun: rerun.map_or_default(|rerun| rerun.value),
            deletion: deletion.map_or_default(|deletion| deletion.value),
            batch: batch.map(|batch| batch.value),
            ssh_user: ssh_user.map(|user| user.value),
            ssh_port: ssh_port.map(|port| port.value),
        }
    }
}

/// `provider: hosts` marks a Compute that exists already, in a template for a cloud.
pub fn is_existing_host(node: &Node) -> bool {
    node.metadata.get("provider").is_some_and(|field| field.value == "hosts".into())
}

/// Each old name that a node claims, with the node's name.
pub fn renames(topology: &Topology, diagnostics: &mut Diagnostics) -> Vec<(NodeName, NodeName)> {
    let mut renames: Vec<(NodeName, NodeName)> = Vec::new();
    for node in topology.nodes.values() {
        let mut reader = Reader::new(node, &node.metadata, diagnostics);
        let Some(old) = reader.parsed("renamed_from", "a node's name", |text| text.parse().ok())
        else {
            continue;
        };
        if topology.nodes.contains_key(&old.value) {
            reader.reject(
                &old.span,
                &format!("`{}` is still in the template", old.value),
                "cannot be the old name",
            );
        } else if let Some((_, other)) = renames.iter().find(|(claimed, _)| *claimed == old.value) {
            reader.reject(
                &old.span,
                &format!("`{other}` is renamed from `{}` too", old.value),
                "claimed twice",
            );
        } else {
            renames.push((old.value, node.name.clone()));
        }
    }
    renames
}
