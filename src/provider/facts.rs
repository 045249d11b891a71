//! What a template wants to know of hosts that exist, and what Ansible's facts say to it.

use std::collections::BTreeSet;

use serde_json::Value as Json;

use super::fields::{Reader, Written, error};
use super::nodes::is_compute;
use super::{Provider, hosts};
use crate::address::{InstanceAddr, NodeName};
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::resource::{Deployment, Instance};
use crate::topology::Topology;
use crate::tosca::units;
use crate::value::{Expr, Map, Value};

const PRIVATE_ADDRESS: &str = "private_address";
/// What a node's attributes put before a key such as `os.type`.
const OF_CAPABILITY: &str = "capabilities.";

/// The attributes that have a fact under another name, each with where that is.
const FROM_FACTS: [(&str, &str); 6] = [
    (PRIVATE_ADDRESS, "/default_ipv4/address"),
    ("host.num_cpus", "/processor_vcpus"),
    ("os.architecture", "/architecture"),
    ("os.type", "/system"),
    ("os.distribution", "/distribution"),
    ("os.version", "/distribution_version"),
];
const SIZES: [&str; 2] = ["host.mem_size", "host.disk_size"];

/// The kernel, and a file system, keep part of the size that a machine is sold with.
const USABLE_SHARE: f64 = 0.85;

const SYNONYMS: [[&str; 2]; 5] = [
    ["amd64", "x86_64"],
    ["arm64", "aarch64"],
    ["rhel", "redhat"],
    ["macos", "macosx"],
    ["amazonlinux", "amazon"],
];

/// The questions about one Compute's hosts.
#[derive(Debug)]
pub struct Inquiry {
    pub node: NodeName,
    /// The values that its `host` and `os` demand, by attribute.
    demands: Vec<(&'static str, Written<String>)>,
    /// The attributes that something reads, and that only facts can fill.
    reads: BTreeSet<String>,
}

impl Provider {
    /// One for each Compute that exists already and that the template has questions about.
    pub fn inquiries(
        self,
        topology: &Topology,
        deployment: &mut Deployment,
        diagnostics: &mut Diagnostics,
    ) -> Vec<Inquiry> {
        let mut read = BTreeSet::new();
        // Not the addresses at which machines are reached, which must be known before any facts.
        let mut note = |expr: &mut Expr| read.extend(expr.attributes().into_iter().cloned());
        deployment.values_mut(&mut note);
        let mut inquiries = Vec::new();
        for node in topology.nodes.values().filter(|node| is_compute(node)) {
            let lowered = &deployment.nodes[&node.name];
            let is_listed = lowered.instances.iter().any(|instance| instance.key.is_host());
            if self.for_node(node).is_cloud() || !(is_listed || hosts::has_address(node)) {
                continue;
            }
            let known = || FROM_FACTS.iter().map(|(name, _)| *name).chain(SIZES);
            let demands = known().filter_map(|key| {
                let (capability, name) = key.split_once('.')?;
                Some((key, Reader::capability(node, capability, diagnostics).text(name)?))
            });
            let open_key = |name: &String| {
                lowered.attributes.get(name).filter(|attribute| attribute.given.is_none())?;
                let key = name.trim_prefix(OF_CAPABILITY);
                (name.starts_with("ansible_") || known().any(|it| it == key)).then(|| key.into())
            };
            let own = read.iter().filter(|read| read.node == node.name).map(|read| &read.name);
            let inquiry = Inquiry {
                node: node.name.clone(),
                demands: demands.collect(),
                reads: own.filter_map(open_key).collect(),
            };
            if !inquiry.demands.is_empty() || !inquiry.reads.is_empty() {
                inquiries.push(inquiry);
            }
        }
        inquiries
    }
}

impl Inquiry {
    fn keys(&self) -> impl Iterator<Item = &str> {
        self.demands.iter().map(|(key, _)| *key).chain(self.reads.iter().map(String::as_str))
    }

    /// Picks the answers out of a host's facts. One that they lack is null.
    pub fn answers(&self, facts: &Json) -> Map {
        let megabytes = |bytes: u64| Value::from(format!("{} MiB", bytes >> 20));
        let answer = |key: &str| match key {
            "host.mem_size" => Some(megabytes(facts["memtotal_mb"].as_u64()? << 20)),
            "host.disk_size" => {
                let mounts = facts["mounts"].as_array()?.iter();
                let disks =
                    mounts.filter_map(|m| Some((m["device"].as_str()?, m["size_total"].as_u64()?)));
                let disks: BTreeSet<_> = disks.collect();
                (!disks.is_empty()).then(|| megabytes(disks.iter().map(|(_, size)| size).sum()))
            }
            _ => match FROM_FACTS.iter().find(|(name, _)| *name == key) {
                Some((_, pointer)) => facts.pointer(pointer),
                None => facts.get(key.strip_prefix("ansible_")?),
            }
            .cloned()
            .map(Value::from),
        };
        self.keys().map(|key| (key.into(), answer(key).unwrap_or_default())).collect()
    }

    /// Whether answers from an earlier run are all there, and meet the demands.
    pub fn is_satisfied_by(&self, answers: &Map) -> bool {
        let meets = |(key, wanted): &(&str, Written<String>)| {
            meets(key, &wanted.value, &answers[*key]) != Some(false)
        };
        self.keys().all(|key| answers.contains_key(key)) && self.demands.iter().all(meets)
    }

    /// An attribute that is read, and that no host can do without.
    pub fn lacking(&self, answers: &Map) -> Option<&str> {
        let mut reads = self.reads.iter().map(String::as_str);
        reads.find(|key| *key != PRIVATE_ADDRESS && !answers.contains_key(*key))
    }

    pub fn check(&self, host: &InstanceAddr, answers: &Map, diagnostics: &mut Diagnostics) {
        for (key, wanted) in &self.demands {
            let Some(found) = answers.get(*key) else { continue };
            match meets(key, &wanted.value, found) {
                Some(true) => {}
                Some(false) => diagnostics.push(error(
                    &self.node,
                    &wanted.span,
                    &format!("`{host}` does not meet `{key}`"),
                    &format!("it has {}", found.text().unwrap_or_default()),
                )),
                None => diagnostics.push(
                    Diagnostic::warning(format!("the facts of `{host}` do not tell its `{key}`"))
                        .label(&wanted.span, "not checked"),
                ),
            }
        }
    }

    /// `address` is where the instance is reached, which facts never change.
    pub fn fill(&self, instance: &mut Instance, address: &Value, answers: Map) {
        let Some(machine) = &mut instance.machine else { return };
        for key in &self.reads {
            let answer = answers.get(key).filter(|answer| **answer != Value::Null);
            let answer = answer.or((key == PRIVATE_ADDRESS).then_some(address));
            let name =
                if key.contains('.') { format!("{OF_CAPABILITY}{key}") } else { key.clone() };
            instance.attributes.extend(answer.map(|answer| (name, answer.clone().into())));
        }
        let is_filled =
            |read: &Expr| matches!(read, Expr::Attribute(it) if self.reads.contains(&it.name));
        machine.addresses.retain(|address| !is_filled(address));
        machine.facts = answers;
    }
}

/// `None` if the facts do not tell.
fn meets(key: &str, wanted: &str, found: &Value) -> Option<bool> {
    let found = found.text()?;
    let word = |text: &str| {
        let word = text.to_lowercase().replace(' ', "");
        SYNONYMS.iter().find(|[alias, _]| *alias == word).map_or(word, |[_, name]| (*name).into())
    };
    Some(match key {
        "host.num_cpus" => found.parse::<u64>().ok()? >= wanted.parse().ok()?,
        _ if SIZES.contains(&key) => {
            units::bytes(&found)? as f64 >= units::bytes(wanted)? as f64 * USABLE_SHARE
        }
        "os.version" => {
            let parts = |text: &str| {
                text.split('.')
                    .map(|part| part.trim_start_matches('0').to_owned())
                    .collect::<Vec<_>>()
            };
            // `12` stands for any `12.x`, and a host may name no more than that itself.
            parts(&found).iter().zip(&parts(wanted)).all(|(found, wanted)| found == wanted)
        }
        _ => word(&found) == word(wanted),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_are_minimums_and_the_rest_must_match() {
        for (key, wanted, found, verdict) in [
            ("host.num_cpus", "2", "16", true),
            ("host.num_cpus", "16", "2", false),
            ("host.mem_size", "4 GiB", "3800 MiB", true),
            ("host.mem_size", "4 GiB", "3000 MiB", false),
            ("os.architecture", "amd64", "x86_64", true),
            ("os.distribution", "Red Hat", "RedHat", true),
            ("os.distribution", "ubuntu", "Debian", false),
            ("os.version", "12", "12.5", true),
            ("os.version", "8.04", "18.04", false),
            ("os.version", "22.04", "22.10", false),
        ] {
            assert_eq!(meets(key, wanted, &found.into()), Some(verdict), "{wanted}, {found}");
        }
        assert_eq!(meets("host.disk_size", "1 GB", &Value::Null), None);
    }
}
