//! The kinds as a generated playbook has them, with nothing but the modules of `google.cloud`.

use std::collections::BTreeSet;

use serde_json::json;

use super::TERMS;
use crate::provider::expr::text;
use crate::resource::{Deployment, Kinds};

/// Each kind with the module that lists it in one place, and the property that names the place.
const LISTINGS: [(&str, &str, &str); 4] = [
    ("Subnetwork", "gcp_compute_subnetwork_info", "region"),
    ("Address", "gcp_compute_address_info", "region"),
    ("Instance", "gcp_compute_instance_info", "zone"),
    ("Volume", "gcp_compute_disk_info", "zone"),
];

/// A kind that is in several zones keeps clouni's own module, for which the playbook is refused.
pub fn stock_kinds(deployment: &Deployment, kinds: &Kinds) -> Kinds {
    let mut kinds = kinds.clone();
    for (short_name, module, property) in LISTINGS {
        let name = TERMS.kind(short_name);
        let resources = deployment.resources().filter(|resource| resource.kind == name);
        let places: BTreeSet<_> =
            resources.filter_map(|resource| text(resource.properties.get(property)?)).collect();
        let (Some(kind), [place]) = (kinds.get_mut(&name), &Vec::from_iter(places)[..]) else {
            continue;
        };
        kind.list.call.module = format!("google.cloud.{module}");
        kind.list.call.arguments = json!({property: place});
        kind.claim.iter_mut().for_each(|claim| claim.within = None);
        // The modules wait by themselves.
        kind.readiness = None;
    }
    kinds
}
