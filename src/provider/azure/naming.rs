//! Where each resource is: its resource group, its name, and the path that those make.
//!
//! Each node has a resource group of its own. So a node can be removed, orphaned or protected with
//! all its parts, and no group has to outlive the node that made it.

use serde_json::json;

use crate::provider::cloud::{Failure, Placement};
use crate::provider::expr::{literals, text};
use crate::provider::fields::{Reader, Written, warning};
use crate::resource::Resource;

/// The key of `metadata` that names a resource group which exists, and is only used.
pub const RESOURCE_GROUP: &str = "resource_group";
const ROLE: &str = "resource_group";
/// That of a virtual machine and of a network; the other kinds take more.
const LONGEST_NAME: usize = 64;

/// The kinds that have a name, each with its type in a path.
const TYPES: [(&str, &str); 8] = [
    ("VirtualNetwork", "microsoft.network/virtualnetworks"),
    ("Subnet", "microsoft.network/virtualnetworks"),
    ("SecurityGroup", "microsoft.network/networksecuritygroups"),
    ("ApplicationSecurityGroup", "microsoft.network/applicationsecuritygroups"),
    ("NetworkInterface", "microsoft.network/networkinterfaces"),
    ("PublicIp", "microsoft.network/publicipaddresses"),
    ("VirtualMachine", "microsoft.compute/virtualmachines"),
    ("Volume", "microsoft.compute/disks"),
];

/// Gives the node's resources their places, and the node its resource group if any is in that.
pub fn settle(at: &mut Placement) -> Result<(), Failure> {
    let own = at.address(None, ROLE);
    let own_name = match at.chosen(ROLE, "name").and_then(|name| name.text()) {
        Some(name) => name,
        None => valid_name(at, &at.fixed_name("rg"))?.to_lowercase(),
    };
    let given = given_group(at, &own_name)?;
    let groups = format!("/subscriptions/{}/resourcegroups", at.context.account("subscription"));
    let location = at.context.account("region");
    let mut resources = std::mem::take(&mut at.resources);
    let mut parent: Option<(String, String)> = None;
    for resource in &mut resources {
        let is_of = |(kind, _): &&(&str, &str)| at.terms.kind(kind) == resource.kind;
        let Some(&(kind, arm_type)) = TYPES.iter().find(is_of) else { continue };
        let (mut group, name) = place(at, resource, given.as_ref(), &own_name)?;
        let mut tail = name.clone();
        match (kind, parent.take()) {
            ("VirtualNetwork", _) => parent = Some((group.clone(), name.clone())),
            ("Subnet", Some((around, network))) => {
                (group, tail) = (around, format!("{network}/subnets/{name}"));
                resource.properties.insert("network_name".into(), network.into());
            }
            _ => {}
        }
        let path = format!("{groups}/{group}/providers/{arm_type}/{tail}").to_lowercase();
        resource.properties.extend(literals(
            json!({"name": name, "resource_group": group, "location": location, "path": path}),
        ));
        resource.notes.insert("path".into(), name.into());
        resource.after.extend((group == own_name).then(|| own.clone()));
    }
    at.resources = resources;
    if at.resources.iter().any(|resource| resource.after.contains(&own)) {
        let path = format!("{groups}/{own_name}");
        let properties = literals(json!({"name": own_name, "location": location, "path": path}));
        at.add(own, "ResourceGroup", properties).notes.insert("path".into(), own_name.into());
    }
    Ok(())
}

fn given_group(at: &Placement, own: &str) -> Result<Option<Written<String>>, Failure> {
    let given =
        Reader::new(at.node, &at.node.metadata, &mut Default::default()).text(RESOURCE_GROUP);
    let Some(Written { value, span }) = given else { return Ok(None) };
    let (value, all) = (value.to_lowercase(), Vec::from_iter(at.context.listed("resource groups")));
    let found = all[at.named(&all, "resource group", ("name", &value), &span)?];
    if value == own || at.context.holder(found.id()).is_some() {
        let problem = format!("the resource group `{value}` is one that a node makes and deletes");
        return Err(at.error(&span, &problem, "name one that is not the cluster's"));
    }
    Ok(Some(Written { value, span }))
}

/// The group and the name. Azure can change neither, so a resource keeps those that it has.
fn place(
    at: &mut Placement,
    resource: &Resource,
    given: Option<&Written<String>>,
    own_group: &str,
) -> Result<(String, String), Failure> {
    let name = resource.properties.get("name").and_then(text).unwrap_or_default();
    let group = given.map_or(own_group, |given| &given.value);
    let record = at.record(&resource.address).filter(|it| it.exists() && it.kind == resource.kind);
    let kept = |property| record?.properties.get(property)?.text();
    let Some((kept_group, kept_name)) = kept("resource_group").zip(kept("name")) else {
        return Ok((group.into(), valid_name(at, &name)?));
    };
    let asked_name = at.node.properties.get("tosca_name").filter(|name| !name.is_builtin_default);
    let unmet = [
        given.filter(|_| kept_group != group).map(|given| &given.span),
        asked_name
            .filter(|_| !kept_name.starts_with(&plain(&at.name(None))))
            .map(|name| &name.span),
    ];
    if let Some(span) = unmet.into_iter().flatten().next().filter(|_| resource.is_primary) {
        let problem = format!("`{kept_name}` keeps its name, and stays in `{kept_group}`");
        at.warnings.push(warning(at.node, &problem).label(span, "only for new resources"));
    }
    Ok((kept_group, kept_name))
}

fn plain(name: &str) -> String {
    name.replace(|c: char| !c.is_ascii_alphanumeric() && !"_.-".contains(c), "_")
}

fn valid_name(at: &Placement, wanted: &str) -> Result<String, Failure> {
    let name = plain(wanted);
    if name.len() <= LONGEST_NAME
        && name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && !name.ends_with(['.', '-'])
    {
        return Ok(name);
    }
    let problem = format!("`{name}` cannot be a name on Azure");
    Err(Box::new(at.error(&at.node.span, &problem, "named after this").help(format!(
        "it takes at most {LONGEST_NAME} characters, starts with a letter or a digit, and does not end in `.` or `-`"
    ))))
}
