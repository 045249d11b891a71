//! The object of a node that has one of the `kubernetes.nodes` types.

use super::manifest::{Manifest, dns_name, quantity};
use crate::diagnostic::Diagnostics;
use crate::provider::expr::text;
use crate::provider::fields::{Reader, error};
use crate::resource::Exprs;
use crate::topology::Node;
use crate::tosca::units;
use crate::value::{Expr, Value};

const ROOT: &str = "kubernetes.nodes.Root";
const RAW: &str = "kubernetes.nodes.Manifest";
const CONTAINERS: &str = "spec.template.spec.containers.*";

pub fn is_typed(node: &Node) -> bool {
    node.lineage.is(ROOT) || node.lineage.is(RAW)
}

/// `origin` is the name that the node had at its first deploy.
pub fn read(node: &Node, origin: &str, diagnostics: &mut Diagnostics) -> Option<Manifest> {
    let raw = node.properties.get("manifest").filter(|_| node.lineage.is(RAW));
    let mut manifest = match raw {
        Some(field) => Manifest::new(field.value.clone()),
        None => from_properties(node, origin, diagnostics),
    };
    let span = raw.map_or(&node.span, |field| &field.span);
    let namespace = manifest.get("metadata.namespace").map(|_| "metadata.namespace");
    // These go into the paths of requests.
    let is_usable = |path: &&str| {
        let banned: &[char] =
            if *path == "apiVersion" { &['%', '?', '#'] } else { &['%', '?', '#', '/'] };
        manifest.text(path).is_some_and(|text| !text.is_empty() && !text.contains(banned))
    };
    let mut identity = ["apiVersion", "kind", "metadata.name"].into_iter().chain(namespace);
    if let Some(path) = identity.find(|path| !is_usable(path)) {
        let problem = format!("its object needs a valid `{path}` that is known before the deploy");
        diagnostics.push(error(&node.name, span, &problem, "in this object"));
        return None;
    }
    if manifest.kind().ends_with("List") {
        let list = error(&node.name, span, "a node is one object", "this is a list");
        diagnostics.push(list.help("give each item a node of its own"));
        return None;
    }
    if manifest.qualified_kind() == "secret" {
        for path in ["data.*", "stringData.*"] {
            manifest.edit(path, &mut |value| {
                *value = match value.clone() {
                    Expr::Literal(text) => text.into_secret().into(),
                    other => Expr::Sensitive(other.into()),
                }
            });
        }
    }
    Some(manifest)
}

fn from_properties(node: &Node, origin: &str, diagnostics: &mut Diagnostics) -> Manifest {
    let names = &node.lineage.0;
    let below_root = names.iter().take_while(|name| *name != ROOT).last().unwrap_or(&names[0]);
    let kind = below_root.rsplit('.').next().unwrap_or_default();
    let property = |name: &str| text(&node.properties.get(name)?.value);
    let version = property("apiVersion").unwrap_or_default();
    let version = match property("apiGroup").filter(|group| !["", "core"].contains(&group.as_str()))
    {
        Some(group) if !version.contains('/') => format!("{group}/{version}"),
        _ => version,
    };
    let mut manifest = Manifest::new(Expr::Map(Exprs::new()));
    manifest.set("apiVersion", version);
    manifest.set("kind", kind);
    // A type that derives from a built-in kind may have properties for its own use.
    let is_built_in = ["Deployment", "Service", "Namespace"].contains(&kind);
    for (name, field) in &node.properties {
        let is_field = match is_built_in {
            true => ["metadata", "spec"].contains(&name.as_str()),
            false => !["apiVersion", "apiGroup", "tosca_name"].contains(&name.as_str()),
        };
        if is_field {
            manifest.set(name, field.value.clone());
        }
    }
    if manifest.get("metadata.name").is_none() {
        let given = Reader::new(node, &node.properties, diagnostics).text("name");
        let given = given.filter(|_| manifest.is_namespace());
        manifest.set("metadata.name", given.map_or(dns_name(origin), |name| name.value));
    }
    match kind {
        "Deployment" => mend_deployment(&mut manifest),
        "Service" => manifest.edit("spec.ports.*.protocol", &mut |protocol| {
            if let Expr::Literal(Value::String(text)) = protocol {
                *text = text.to_uppercase();
            }
        }),
        _ => {}
    }
    manifest
}

/// Python Clouni's types allow, and its saved templates hold, what Kubernetes refuses.
fn mend_deployment(manifest: &mut Manifest) {
    let labels = manifest.get("spec.template.metadata.labels").cloned();
    if let Some(labels) = labels.filter(|_| manifest.get("spec.selector").is_none()) {
        manifest.set("spec.selector.matchLabels", labels);
    }
    manifest.edit(&format!("{CONTAINERS}.ports.*"), &mut |port| {
        if let Expr::Map(port) = port
            && let Some(number) = port.shift_remove("port")
        {
            port.entry("containerPort".into()).or_insert(number);
        }
    });
    manifest.edit(&format!("{CONTAINERS}.resources.*.memory"), &mut |memory| {
        if let Expr::Literal(Value::String(text)) = memory {
            *text = units::bytes(text).map_or_else(|| text.replace(' ', ""), quantity);
        }
    });
}
