//! A run of a job template. It is a resource whose properties are all that the job reads.

use std::collections::BTreeSet;

use super::member::{Contents, Member};
use super::{JOB, give, listed, property};
use crate::address::{InstanceKey, NodeName, ResourceAddr};
use crate::diagnostic::Diagnostics;
use crate::provider::fields::warning;
use crate::resource::{Deployment, Exprs, Kind, Listings, Resource};
use crate::topology::Node;
use crate::value::{AttributeRef, Expr, Value};

const SENT: [&str; 6] =
    ["job_template", "organization", "extra_vars", "limit", "tags", "skip_tags"];
const CONTENTS: &str = "inventory_contents";

fn timeout(node: &Node) -> Value {
    property(node, "timeout").and_then(|it| it.evaluate_early().ok()).unwrap_or_default()
}

fn kind_name(node: &Node) -> String {
    format!("{JOB}@{}", timeout(node))
}

/// The timeout belongs to the kind, as a property's change would run the job again.
pub fn kind(node: &Node, general: &Kind) -> (String, Kind) {
    let mut kind = general.clone();
    kind.create.arguments["$merge"][1]["timeout"] = timeout(node).to_json();
    (kind_name(node), kind)
}

pub fn place(
    node: &Node,
    inventory: Option<&Contents>,
    deployment: &mut Deployment,
    listings: &Listings,
    diagnostics: &mut Diagnostics,
) {
    check_template(node, listings, diagnostics);
    let given = SENT.into_iter().filter_map(|name| Some((name.into(), property(node, name)?)));
    let mut properties: Exprs = given.collect();
    let triggers = property(node, "triggers").unwrap_or_else(super::no_variables);
    properties.insert("triggers".into(), triggers);
    if let Some(inventory) = inventory {
        let earlier = earlier_nodes(&node.name, inventory, deployment);
        let digest = inventory.digest(|member| earlier.contains(&member.address.node));
        // Read through an attribute, the machines are not what the job needs: one that is scaled
        // away would otherwise stay, and stay in the inventory, until the job had run.
        give(deployment, &node.name, CONTENTS, digest);
        let contents = AttributeRef { node: node.name.clone(), name: CONTENTS.into() };
        properties.insert(CONTENTS.into(), Expr::Attribute(contents));
        properties.insert("inventory".into(), inventory.id.clone());
        let requires = &mut deployment.nodes[&node.name].requires;
        let added: Vec<_> = earlier.into_iter().filter(|it| !requires.contains(it)).collect();
        requires.extend(added);
    }
    let key = Some(InstanceKey::Number(1));
    let address = ResourceAddr { node: node.name.clone(), key, role: "job".into() };
    deployment.nodes[&node.name].resources.push(Resource::primary(
        address,
        kind_name(node),
        properties,
    ));
}

/// The nodes that fill the inventory, but for those that themselves wait for the job.
fn earlier_nodes(
    job: &NodeName,
    inventory: &Contents,
    deployment: &Deployment,
) -> BTreeSet<NodeName> {
    let nodes = |Member { address, machine, .. }: &Member| {
        [Some(address.node.clone()), machine.as_ref().map(|(compute, _)| compute.clone())]
    };
    let mut nodes: BTreeSet<_> = inventory.members.iter().flat_map(nodes).flatten().collect();
    nodes.retain(|node| !deployment.with_needs([node.clone()]).contains(job));
    nodes
}

/// Only a warning: the job may not have to run, or the template may be made during the deploy.
fn check_template(node: &Node, listings: &Listings, diagnostics: &mut Diagnostics) {
    let Some(field) = node.properties.get("job_template") else { return };
    let Ok(Value::String(wanted)) = field.value.evaluate_early() else { return };
    let all = listed(listings, "job_templates");
    if !all.iter().any(|it| it.text("name") == wanted || it.id() == wanted) {
        let problem = format!("the Controller shows no job template `{wanted}`");
        let unknown = warning(node, &problem).label(&field.span, "named here");
        diagnostics.push(unknown.suggest(&wanted, all.iter().map(|it| it.text("name"))));
    }
}
