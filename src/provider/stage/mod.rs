//! The first stage: a placed deployment, written as a template of the provider's own types.

mod kubernetes;
mod resources;
mod software;
mod values;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::Path;

use indexmap::IndexMap;

use super::fields::error;
use super::typed::mapping;
use super::{StandIns, nodes};
use crate::address::{NodeName, ResourceAddr};
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::resource::{Deployment, Resource, snake_case};
use crate::topology::{self, Topology};
use crate::tosca::Template;
use crate::value::{AttributeRef, Map, Value};

pub struct Stage<'a> {
    pub template: &'a Template,
    pub topology: &'a Topology,
    pub deployment: &'a Deployment,
    pub context: &'a super::Context<'a>,
    pub stand_ins: Option<&'a StandIns>,
    /// Where the result is saved, if that is known.
    pub folder: Option<&'a Path>,
}

type Written<T = Value> = Result<T, Box<Diagnostic>>;

/// The resources that one node of the result stands for: one for each instance.
struct Family<'a> {
    name: String,
    members: Vec<&'a Resource>,
    /// It takes over the operations and requirements of the node that it was made from.
    is_heir: bool,
}

struct Writer<'a> {
    stage: &'a Stage<'a>,
    /// By the node and the role of their members.
    families: IndexMap<(&'a NodeName, &'a str), Family<'a>>,
    /// The name of each node's heir. One that only refers to something in the cloud has none.
    heirs: BTreeMap<&'a NodeName, String>,
    attributes_used: BTreeSet<AttributeRef>,
    inputs: Map,
    node_types: Map,
    relationship_types: Map,
}

fn map<const N: usize>(entries: [(&str, Value); N]) -> Value {
    Value::Map(sections(entries))
}

/// The `capabilities` of a node with this many instances.
fn scalable(count: usize) -> Value {
    let properties = map([("default_instances", Value::Integer(count as i64))]);
    map([("scalable", map([("properties", properties)]))])
}

/// Without those that are empty.
fn sections<const N: usize>(entries: [(&str, Value); N]) -> Map {
    let is_empty = |value: &Value| {
        [Value::Null, Value::Map(Map::new()), Value::List(Vec::new())].contains(value)
    };
    entries
        .into_iter()
        .filter(|(_, value)| !is_empty(value))
        .map(|(key, value)| (key.into(), value))
        .collect()
}

impl Stage<'_> {
    /// In the result, only [`Value::Jinja`] is meant as Jinja. `None` if there are errors.
    pub fn write(&self, diagnostics: &mut Diagnostics) -> Option<Value> {
        let called = self.topology.workflows.keys().map(String::as_str);
        for name in called.chain(self.topology.triggers.first().map(|_| "triggers")) {
            diagnostics.push(Diagnostic::warning(format!(
                "a provider template has no workflows or policies, so `{name}` is left out"
            )));
        }
        Writer::new(self).template().map_err(|failure| diagnostics.push(*failure)).ok()
    }
}

impl<'a> Writer<'a> {
    fn new(stage: &'a Stage<'a>) -> Self {
        let (families, heirs, inputs, node_types, relationship_types) = Default::default();
        let attributes_used = software::attributes_used(stage.deployment);
        let mut writer = Self {
            stage,
            families,
            heirs,
            attributes_used,
            inputs,
            node_types,
            relationship_types,
        };
        let mut taken = HashSet::new();
        let mut unique = |name: String| {
            let numbered = (2..).map(|number| format!("{name}_{number}"));
            [name.clone()]
                .into_iter()
                .chain(numbered)
                .find(|name| taken.insert(name.clone()))
                .unwrap_or(name)
        };
        for (name, node) in &stage.deployment.nodes {
            let source = &stage.topology.nodes[name];
            let is_typed = mapping::of(source).is_some() || super::kubernetes::is_typed(source);
            let heir = node.resources.iter().find(|it| it.is_primary).or(node.resources.first());
            for resource in &node.resources {
                let is_heir = heir.is_some_and(|heir| heir.address.role == resource.address.role);
                let family =
                    writer.families.entry((name, &resource.address.role)).or_insert_with(|| {
                        let name = unique(if is_typed && is_heir {
                            name.to_string()
                        } else {
                            stage.deployment.provider_node_name(&resource.address, &resource.kind)
                        });
                        Family { name, members: Vec::new(), is_heir }
                    });
                family.members.push(resource);
                writer.heirs.extend(is_heir.then(|| (name, family.name.clone())));
            }
            if heir.is_none()
                && !(node.all_operations().next().is_none()
                    && (is_typed || nodes::is_infrastructure(source)))
            {
                let short = node.type_name.rsplit('.').next().unwrap_or_default();
                let is_machine = stage.deployment.is_machine(name);
                writer.heirs.insert(
                    name,
                    unique(if is_machine {
                        name.to_string()
                    } else {
                        format!("{name}_{}", snake_case(short))
                    }),
                );
            }
        }
        writer
    }

    fn fail<T>(&self, node: &NodeName, problem: &str, help: &str) -> Written<T> {
        let span = &self.stage.topology.nodes[node].span;
        Err(Box::new(
            error(node, span, problem, "cannot be written as a provider template").help(help),
        ))
    }

    fn family(&self, address: &ResourceAddr) -> &Family<'a> {
        let found = self
            .families
            .iter()
            .find(|((node, role), _)| **node == address.node && *role == address.role);
        found.expect("a resource needs only those of its deployment").1
    }

    fn template(mut self) -> Written {
        let (topology, mut templates) = (self.stage.topology, Map::new());
        for node in topology.nodes.values() {
            let own: Vec<_> =
                self.families.keys().copied().filter(|(name, _)| **name == node.name).collect();
            for key in &own {
                let template = match kubernetes::is_object(self.families[key].members[0]) {
                    true => self.object_node(node, key)?,
                    false => self.cloud_node(node, key)?,
                };
                templates.insert(self.families[key].name.clone(), template);
            }
            if let Some(name) = self.heirs.get(&node.name).cloned().filter(|_| own.is_empty()) {
                templates.insert(name, self.software_node(node)?);
            }
        }
        let mut outputs = Map::new();
        for (name, topology::Field { value, .. }) in &topology.outputs {
            let Some(any) = topology.nodes.keys().next() else { break };
            outputs.insert(
                name.clone(),
                Value::Map(Map::from([("value".into(), self.value(value, any)?)])),
            );
        }
        let content = [
            ("inputs", Value::Map(self.inputs)),
            ("node_templates", Value::Map(templates)),
            ("outputs", Value::Map(outputs)),
        ];
        Ok(map([
            ("tosca_definitions_version", "tosca_simple_yaml_1_3".into()),
            ("relationship_types", Value::Map(self.relationship_types)),
            ("node_types", Value::Map(self.node_types)),
            ("topology_template", map(content)),
        ]))
    }
}
