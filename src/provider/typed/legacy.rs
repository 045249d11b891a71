//! What Python Clouni's saved templates hold beside their types: `add_host.yaml`, and Jinja.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;

use super::mapping;
use crate::address::{InstanceAddr, NodeName};
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::provider::expr::{closed, opened, text};
use crate::provider::fields::error;
use crate::resource::Deployment;
use crate::topology::{Field, Node, Topology};
use crate::value::{AttributeRef, Expr, Value};
use crate::yaml;

/// Each instance keeps the value of a piece of Jinja in an attribute that is named so, and then by it.
const JINJA: &str = "jinja:";

/// The key of a server's metadata that lists further inventory groups, with commas between them.
pub const GROUPS: &str = "inventory_groups";

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("it is a valid pattern")
}

static ITEM: LazyLock<Regex> = LazyLock::new(|| pattern(r"\{\{\s*item\s*\}\}"));
static READS_ITEM: LazyLock<Regex> = LazyLock::new(|| pattern(r"\{[{%][^}]*\bitem\b"));
static RULE_LIST: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\b(initiator|port|protocol)\[\s*item"));
static USUAL_KEY: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"^\{\{\s*lookup\(['"]file['"],\s*['"]~/\.ssh/id_rsa\.pub['"]\)\s*\}\}$"#)
});

fn is_jinja(text: &str) -> bool {
    text.contains("{{") || text.contains("{%")
}

/// clouni fills the inventory itself. Of those two operations it takes the login and the group.
pub fn absorb_host_operations(topology: &mut Topology) {
    let mut said: Vec<(NodeName, &str, Field)> = Vec::new();
    for node in topology.nodes.values_mut().filter(|node| mapping::of(node).is_some()) {
        let server = node
            .relationships
            .iter()
            .find(|it| ["server", "device_id"].contains(&&*it.requirement));
        let server = server.map_or(&node.name, |server| &server.target).clone();
        node.operations.retain_mut(|operation| {
            let before = operation.primaries.len();
            operation
                .primaries
                .retain(|file| !["add_host.yaml", "delete_host.yaml"].contains(&&*file.name));
            if operation.primaries.len() < before {
                for (input, key) in [("ansible_user", "ssh_user"), ("group", GROUPS)] {
                    said.extend(
                        operation
                            .inputs
                            .get(input)
                            .map(|field| (server.clone(), key, field.clone())),
                    );
                }
                operation.inputs.shift_remove("host_ip");
            }
            !operation.primaries.is_empty()
        });
    }
    for (server, key, field) in said {
        // Python Clouni leaves a placeholder of its own where it could not tell the login.
        let Some(new) = text(&field.value).filter(|text| !text.contains('{')) else { continue };
        let metadata = &mut topology.nodes[&server].metadata;
        match metadata.get_mut(key) {
            Some(old) if key == GROUPS => {
                old.value = format!("{},{new}", text(&old.value).unwrap_or_default()).into()
            }
            Some(_) => {}
            None => _ = metadata.insert(key.into(), field),
        }
    }
}

/// The Jinja that is written in a node template itself, and not tagged `!unsafe`.
fn written_jinja(node: &yaml::Node, found: &mut Vec<yaml::Name>) {
    let is_tagged = node.span.source.text[..node.span.range.start]
        .trim_end_matches(|c: char| c.is_whitespace() || "|>-+".contains(c))
        .ends_with("!unsafe");
    found.extend(node.as_name().filter(|text| is_jinja(text) && !is_tagged));
    let values = node.as_map().unwrap_or_default().iter().map(|entry| &entry.value);
    node.as_list()
        .unwrap_or_default()
        .iter()
        .chain(values)
        .for_each(|part| written_jinja(part, found));
}

/// Turns each piece of Jinja on a provider-typed node into a read of the attribute for it.
pub fn mark_jinja(topology: &mut Topology, is_evaluated: bool, diagnostics: &mut Diagnostics) {
    let scaled = super::instances::counts(topology, &mut Diagnostics::default());
    let mut files = BTreeMap::new();
    for node in topology.nodes.values_mut().filter(|node| mapping::of(node).is_some()) {
        let source = &node.span.source;
        let root =
            files.entry(source.path.clone()).or_insert_with(|| yaml::parse(source.clone()).ok());
        let template = root.as_ref().and_then(|root| {
            root.get("topology_template")?.get("node_templates")?.get(node.name.as_str())
        });
        let mut written = Vec::new();
        template.iter().for_each(|template| written_jinja(template, &mut written));
        let (name, is_scaled) = (node.name.clone(), scaled.contains_key(&node.name));
        let mut met = BTreeMap::new();
        for field in fields(node) {
            let mut value = opened(field.value.clone());
            value.walk_mut(&mut |part| {
                let Expr::Literal(Value::String(text)) = part else { return };
                let Some(jinja) = written.iter().find(|jinja| *jinja.text == **text) else {
                    return;
                };
                met.insert(jinja.span.range.start, jinja);
                if is_evaluated {
                    *part = Expr::Attribute(AttributeRef {
                        node: name.clone(),
                        name: format!("{JINJA}{text}"),
                    });
                }
            });
            field.value = closed(value);
        }
        let lost_list = met.values().find(|jinja| RULE_LIST.is_match(jinja));
        let lost_count = met.values().find(|jinja| !is_scaled && READS_ITEM.is_match(jinja));
        match (met.values().next(), lost_list, lost_count) {
            (Some(first), ..) if !is_evaluated => diagnostics.push(
                Diagnostic::warning(format!("node `{name}` has Jinja, which only `configuration_tool` evaluates"))
                    .label(&first.span, "taken as text")
                    .help("tag it `!unsafe` if that is meant"),
            ),
            (_, Some(jinja), _) => diagnostics.push(
                error(&name, &jinja.span, "Python Clouni did not save the lists of its rules", "reads one of them")
                    .help("write `direction`, `protocol`, `port_range_min` and `port_range_max` out, with a node for each rule"),
            ),
            (_, _, Some(jinja)) => diagnostics.push(
                error(&name, &jinja.span, "it numbers its instances, and nothing says how many there are", "reads `item`")
                    .help("add `capabilities: {scalable: {properties: {default_instances: N}}}`"),
            ),
            _ => {}
        }
    }
}

fn fields(node: &mut Node) -> impl Iterator<Item = &mut Field> {
    let inputs = node.operations.iter_mut().flat_map(|operation| operation.inputs.values_mut());
    let filters = node.lookups.iter_mut().flat_map(|lookup| lookup.filter.values_mut());
    let given = node.attributes.values_mut().flat_map(|attribute| &mut attribute.given);
    node.properties.values_mut().chain(inputs).chain(filters).chain(given)
}

/// A piece of Jinja, for one instance.
pub struct Jinja {
    pub instance: InstanceAddr,
    pub text: String,
}

impl Jinja {
    /// All that [`mark_jinja`] has marked.
    pub fn all(topology: &mut Topology, deployment: &Deployment) -> Vec<Self> {
        let mut all = Vec::new();
        for node in topology.nodes.values_mut().filter(|node| mapping::of(node).is_some()) {
            let name = node.name.clone();
            let reads = fields(node).flat_map(|field| {
                field.value.attributes().into_iter().cloned().collect::<Vec<_>>()
            });
            let texts: indexmap::IndexSet<_> =
                reads.filter_map(|read| Some(read.name.strip_prefix(JINJA)?.to_owned())).collect();
            for instance in deployment.instances_of(&name) {
                all.extend(
                    texts
                        .iter()
                        .map(|text| Self { instance: instance.clone(), text: text.clone() }),
                );
            }
        }
        all
    }

    /// Its value, if that takes no Ansible. Python Clouni's default key stands for the cluster's.
    pub fn plain_value(&self) -> Option<Value> {
        let filled = ITEM.replace_all(&self.text, self.instance.key.to_string());
        match () {
            () if USUAL_KEY.is_match(&self.text) => Some(Value::Null),
            () => (!is_jinja(&filled)).then(|| Value::from(&*filled)),
        }
    }

    pub fn failure(&self, topology: &Topology, cause: &str) -> Diagnostic {
        let node = &topology.nodes[&self.instance.node];
        error(&node.name, &node.span, &format!("cannot evaluate `{}`", self.text), cause)
            .help("Jinja is evaluated before anything is made. Read results with `get_attribute`")
    }

    pub fn store(&self, value: Value, deployment: &mut Deployment) {
        let instances = deployment.nodes[&self.instance.node].instances.iter_mut();
        for instance in instances.filter(|instance| instance.key == self.instance.key) {
            instance.attributes.insert(format!("{JINJA}{}", self.text), value.clone().into());
        }
    }
}

/// Whether a value reads Jinja that numbers instances.
pub fn is_numbered(expr: &Expr) -> bool {
    expr.attributes()
        .iter()
        .any(|read| read.name.starts_with(JINJA) && READS_ITEM.is_match(&read.name))
}
