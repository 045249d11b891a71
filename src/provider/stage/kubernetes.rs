//! Objects of Kubernetes as nodes of its own types.

use super::{Writer, Written, map, sections};
use crate::address::NodeName;
use crate::provider::expr::{opened, text};
use crate::resource::{Exprs, Resource};
use crate::topology::Node;
use crate::value::{Expr, Value};

pub fn is_object(resource: &Resource) -> bool {
    resource.kind.starts_with("kubernetes.")
}

/// Python Clouni's types where they can hold all of the manifest.
fn typed(manifest: &Expr) -> (String, Exprs) {
    if let Expr::Map(mut fields) = opened(manifest.clone()) {
        let [version, kind] = ["apiVersion", "kind"].map(|key| text(&fields.shift_remove(key)?));
        let (keys, kind) =
            (Vec::from_iter(fields.keys().map(String::as_str)), kind.unwrap_or_default());
        if let (Some("apps/v1"), "Deployment", ["metadata", "spec"])
        | (Some("v1"), "Service", ["metadata", "spec"])
        | (Some("v1"), "Namespace", ["metadata"]) = (version.as_deref(), &*kind, &keys[..])
        {
            return (format!("kubernetes.nodes.{kind}"), fields);
        }
    }
    ("kubernetes.nodes.Manifest".into(), Exprs::from([("manifest".into(), manifest.clone())]))
}

impl<'a> Writer<'a> {
    pub(super) fn object_node(&mut self, node: &'a Node, key: &(&'a NodeName, &'a str)) -> Written {
        let (resource, is_heir) = (self.families[key].members[0], self.families[key].is_heir);
        let (type_name, properties) = typed(&resource.properties["manifest"]);
        let mut template = sections([
            ("type", type_name.as_str().into()),
            ("properties", self.value(&Expr::Map(properties), &node.name)?),
        ]);
        if !is_heir {
            template.extend(sections([("metadata", self.deletion_policy(node))]));
            return Ok(Value::Map(template));
        }
        // A runtime has passed on its size and number, and is now only something that comes first.
        let host = node.host.iter().filter_map(|host| self.heirs.get(host));
        let host = host.map(|host| map([("dependency", host.as_str().into())])).collect();
        self.inherit(node, &type_name, &mut template, host, &|name| name == "host")?;
        // It was the image, which the manifest names now.
        if node.lineage.is("tosca.nodes.Container.Application")
            && !node.properties.contains_key("image")
        {
            template.shift_remove("artifacts");
        }
        Ok(Value::Map(template))
    }
}
