//! Inventories that are only read. What the Controller says of them becomes their attributes.

use super::{give, listed, organization};
use crate::diagnostic::Diagnostics;
use crate::provider::fields::{error, written};
use crate::resource::{Deployment, Listings, Object};
use crate::topology::Node;
use crate::value::{Expr, Map, Value};

/// Returns the inventory's id.
pub fn place(
    node: &Node,
    deployment: &mut Deployment,
    listings: &Listings,
    diagnostics: &mut Diagnostics,
) -> Option<Expr> {
    let inventory = find(node, listings, diagnostics)?;
    let within =
        |list| listed(listings, list).iter().filter(|it| it.text("inventory") == inventory.id());
    let named = |object: &Object, value| (object.text("name").to_owned(), value);
    let variables = |object: &Object| object.value("variables").with_named_secrets();
    let group = |group: &Object| {
        let members = |list| {
            let is_in_it = |it: &&Object| {
                it.at("groups").as_array().is_some_and(|ids| ids.contains(group.at("id")))
            };
            Value::List(within(list).filter(is_in_it).map(|it| it.value("name")).collect())
        };
        Value::Map(Map::from([
            ("hosts".into(), members("hosts")),
            ("children".into(), members("groups")),
            ("variables".into(), variables(group)),
        ]))
    };
    let attributes = [
        ("id", inventory.value("id")),
        ("url", inventory.value("url")),
        ("organization", inventory.value("organization_name")),
        ("description", inventory.value("description")),
        ("variables", variables(inventory)),
        ("hosts", Value::Map(within("hosts").map(|it| named(it, variables(it))).collect())),
        ("groups", Value::Map(within("groups").map(|it| named(it, group(it))).collect())),
    ];
    for (name, value) in attributes {
        give(deployment, &node.name, name, value.into());
    }
    Some(inventory.id().into())
}

fn find<'a>(
    node: &Node,
    listings: &'a Listings,
    diagnostics: &mut Diagnostics,
) -> Option<&'a Object> {
    let name = written(node, "name")?;
    let owner = match written(node, "organization") {
        Some(_) => Some(organization(node, listings, diagnostics)?.id()),
        None => None,
    };
    let all = listed(listings, "inventories").iter();
    let all = all.filter(|it| owner.is_none_or(|owner| it.text("organization") == owner));
    let reject = |problem: String| error(&node.name, &name.span, &problem, "named here");
    diagnostics.push(
        match all.clone().filter(|it| it.text("name") == name.value).collect::<Vec<_>>()[..] {
            [inventory] => return Some(inventory),
            [] => reject(format!("the Controller shows no inventory `{}`", name.value))
                .suggest(&name.value, all.map(|it| it.text("name"))),
            _ => reject(format!("several organizations have an inventory `{}`", name.value))
                .help("give it an `organization`"),
        },
    );
    None
}
