//! Placed objects in a generated playbook, which runs where there is no clouni.

use serde_json::json;

use super::LOCATOR;
use crate::resource::{Call, Deployment, Kind, Kinds, Projection, READY_TIMEOUT};

/// Gives each object a kind of its own that calls `kubernetes.core` alone, for a generated
/// playbook. Such a playbook deletes kind by kind, and so object by object, in order.
pub fn stock_kinds(deployment: &mut Deployment, kinds: &Kinds) -> Kinds {
    let mut stock = Kinds::new();
    for resource in deployment.nodes.values_mut().flat_map(|node| &mut node.resources) {
        let (own, locator) = (&kinds[&resource.kind], resource.notes[LOCATOR].to_json());
        let namespace = resource.properties["namespace"].evaluate_early().unwrap_or_default();
        let object = json!({
            "api_version": locator["apiVersion"],
            "kind": locator["kind"],
            "name": locator["name"],
            "namespace": namespace.to_json(),
            "hidden_fields": ["data"],
        });
        let mut read = Call {
            module: "kubernetes.core.k8s_info".into(),
            arguments: object,
            result: "resources".into(),
            ..own.create.clone()
        };
        read.fields.insert("name".into(), Projection::Path("metadata.name".into()));
        let mut kind = Kind {
            noun: locator["title"].as_str().unwrap_or_default().into(),
            before_delete: None,
            readiness: None,
            ..own.clone()
        };
        kind.attributes.values_mut().for_each(|path| *path = path.replacen("manifest.", "", 1));
        (kind.list.name, kind.list.call) = (kind.noun.clone(), read.clone());
        let seconds = resource.notes[READY_TIMEOUT].to_json();
        for call in [&mut read, &mut kind.delete] {
            (call.arguments["wait"], call.arguments["wait_sleep"]) = (json!(true), json!(1));
        }
        (read.arguments["wait_timeout"], kind.delete.arguments["wait_timeout"]) =
            (seconds, json!(1200));
        kind.wait = Some(read);
        // The playbook's record keeps what a delete reads, which must not be a Secret's content.
        kind.delete.arguments["definition"] = json!("$reference");
        let reference = json!({"apiVersion": locator["apiVersion"], "kind": locator["kind"], "metadata": {"name": locator["name"]}});
        resource.properties.extend([
            ("reference".into(), reference.into()),
            ("name".into(), locator["name"].clone().into()),
        ]);
        resource.kind = format!("kubernetes.{}", resource.address);
        stock.insert(resource.kind.clone(), kind);
    }
    stock
}
