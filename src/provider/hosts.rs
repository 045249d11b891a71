//! Computes that exist already: the template, or one of their own operations, gives the address.

use super::Context;
use super::fields::{Reader, error};
use super::nodes::instance_count;
use crate::diagnostic::Diagnostics;
use crate::resource::Node;
use crate::ssh::{LOCAL, is_address};
use crate::topology::{self, Field};
use crate::value::{AttributeRef, Expr};

pub const ADDRESSES: [&str; 2] = ["public_address", "private_address"];

pub fn given_addresses(node: &topology::Node) -> impl Iterator<Item = (&'static str, &Field)> {
    let given = ADDRESSES
        .into_iter()
        .filter_map(|name| Some((name, node.attributes.get(name)?.given.as_ref()?)));
    given.filter(|(_, field)| field.value != "".into())
}

pub fn has_address(node: &topology::Node) -> bool {
    given_addresses(node).next().is_some()
}

pub fn check(node: &topology::Node, diagnostics: &mut Diagnostics) {
    let for_clouds = "only a cloud can: give `--provider`";
    Reader::new(node, &node.properties, diagnostics).refuse(
        &[&["meta", "networks", "ports"][..], &super::cloud::SERVER_PROPERTIES].concat(),
        "hosts",
        for_clouds,
    );
    let is_scaled = instance_count(node, true, &mut Diagnostics::default()) > 1;
    for (name, field) in given_addresses(node) {
        let value = field.value.evaluate_early().unwrap_or_default();
        let reject = |problem: &str, label: &str| error(&node.name, &field.span, problem, label);
        match value.as_str() {
            Some("auto") => diagnostics
                .push(reject("provider `hosts` cannot choose an address", "here").help(for_clouds)),
            Some(text) if !is_address(text) => {
                diagnostics.push(reject(
                    &format!("`{name}` is not a host name or an IP address"),
                    &format!("is {value}"),
                ));
            }
            _ if is_scaled => {
                diagnostics.push(reject("several instances cannot share one address", "given here"))
            }
            _ => {}
        }
    }
}

pub fn place(node: &topology::Node, lowered: &mut Node, context: &Context) {
    let read =
        |name: &str| Expr::Attribute(AttributeRef { node: node.name.clone(), name: name.into() });
    // An inventory has given its own hosts their addresses.
    let unlisted = lowered.instances.iter_mut().filter(|instance| !instance.key.is_host());
    for machine in unlisted.flat_map(|instance| &mut instance.machine) {
        machine.addresses = context.by_preference(ADDRESSES.map(|name| Some(read(name))));
    }
}

impl Context<'_> {
    /// Orders a public and a private address by `--host-parameter`.
    pub(super) fn by_preference(&self, mut addresses: [Option<Expr>; 2]) -> Vec<Expr> {
        if self.state.cluster.settings.prefers_private_address {
            addresses.reverse();
        }
        addresses.into_iter().flatten().collect()
    }
}

/// Whether the template says that the Compute is this machine.
pub fn is_local(node: &topology::Node) -> bool {
    given_addresses(node).any(|(_, at)| at.value == LOCAL.into())
}
