//! What a Compute asks of OpenStack, read from the template alone.

use std::net::IpAddr;

use crate::diagnostic::{Diagnostics, Span};
use crate::provider::fields::{Reader, Written, error};
use crate::provider::hosts;
use crate::provider::openstack::firewall::{self, Rule};
use crate::topology::Node;
use crate::tosca::units;
use crate::value::{Map, Value};

#[derive(Debug)]
pub struct Wish {
    pub name: Option<String>,
    pub is_scalable: bool,
    pub metadata: Map,
    pub size: Size,
    pub os: Os,
    pub public_address: Option<Written<Option<IpAddr>>>,
    pub private_address: Option<Written<IpAddr>>,
    pub nics: Vec<Written<NicWish>>,
    /// `None` leaves the server in the project's default security group.
    pub rules: Option<Written<Vec<Rule>>>,
}

#[derive(Debug)]
pub struct Size {
    pub span: Span,
    pub cpus: u64,
    pub memory: u64,
    pub disk: u64,
}

#[derive(Debug)]
pub struct Os {
    pub span: Span,
    /// In lower case, under the names `architecture`, `type`, `distribution` and `version`.
    pub wanted: Vec<(&'static str, String)>,
}

#[derive(Debug)]
pub enum NicWish {
    /// A new port on the network that has this value in this field.
    Network(&'static str, String),
    /// A new port on the network that holds this address.
    Around(IpAddr),
    /// The port that has this value in this field.
    Port(&'static str, String),
}

impl Wish {
    pub fn read(node: &Node, diagnostics: &mut Diagnostics) -> Self {
        for (name, field) in
            hosts::given_addresses(node).filter(|(name, _)| !node.properties.contains_key(*name))
        {
            let given = error(
                &node.name,
                &field.span,
                &format!("the cloud sets the attribute `{name}`"),
                "given here",
            );
            diagnostics.push(given.help("ask for an address under `properties`, or mark a host that exists with `metadata: {provider: hosts}`"));
        }
        let mut reader = Reader::new(node, &node.properties, diagnostics);
        let public_address =
            reader.parsed("public_address", "an IP address or `auto`", |text| match text {
                "auto" => Some(None),
                _ => text.parse().ok().map(Some),
            });
        let private_address =
            reader.parsed("private_address", "an IP address", |text| text.parse().ok());
        let metadata = reader.parsed("meta", "of the form `key=value,key=value`", |text| {
            let pairs = text.split(',').map(|pair| pair.split_once('='));
            pairs
                .map(|pair| pair.map(|(key, value)| (key.trim().into(), value.trim().into())))
                .collect()
        });
        let name = reader
            .text("tosca_name")
            .map(|name| name.value)
            .filter(|name| name != node.name.as_str());
        let nics =
            ["networks", "ports"].into_iter().flat_map(|name| nics(&mut reader, name)).collect();
        Self {
            name,
            is_scalable: !Reader::capability(node, "scalable", diagnostics).is_empty(),
            metadata: metadata.map(|metadata| metadata.value).unwrap_or_default(),
            size: size(node, diagnostics),
            os: os(node, diagnostics),
            public_address,
            private_address,
            nics,
            rules: firewall::read(node, diagnostics),
        }
    }
}

fn capability_span(node: &Node, name: &str) -> Span {
    node.capabilities.get(name).map_or(&node.span, |capability| &capability.span).clone()
}

fn size(node: &Node, diagnostics: &mut Diagnostics) -> Size {
    let mut reader = Reader::capability(node, "host", diagnostics);
    reader.refuse(&["cpu_frequency"], "openstack", "flavors do not state one");
    let cpus = reader.parsed("num_cpus", "a number", |text| text.parse().ok());
    let [memory, disk] =
        ["mem_size", "disk_size"].map(|name| reader.parsed(name, "a size", units::bytes));
    let [cpus, memory, disk] =
        [cpus, memory, disk].map(|least| least.map_or(0, |least| least.value));
    Size { span: capability_span(node, "host"), cpus, memory, disk }
}

fn os(node: &Node, diagnostics: &mut Diagnostics) -> Os {
    let mut reader = Reader::capability(node, "os", diagnostics);
    let names = ["architecture", "type", "distribution", "version"].into_iter();
    let wanted: Vec<_> =
        names.filter_map(|name| Some((name, reader.text(name)?.value.to_lowercase()))).collect();
    if reader.is_empty() {
        let unsaid = error(
            &node.name,
            &node.span,
            "nothing says which image to boot",
            "has no `os` capability",
        );
        diagnostics.push(unsaid.help(
            "add `capabilities: {os: {properties: {distribution: ubuntu, version: 24.04}}}`",
        ));
    }
    Os { span: capability_span(node, "os"), wanted }
}

fn nics(reader: &mut Reader, property: &str) -> Vec<Written<NicWish>> {
    let Some(Written { value: Value::Map(entries), span }) = reader.value(property) else {
        return Vec::new();
    };
    let mut nics = Vec::new();
    for (label, entry) in entries {
        let Value::Map(entry) = entry else { continue };
        let text = |key: &str| entry.get(key)?.text();
        let port = [("port_id", "id"), ("port_name", "name"), ("mac_address", "mac_address")];
        let port = port.into_iter().find_map(|(key, field)| Some(NicWish::Port(field, text(key)?)));
        let network = [("network_id", "id"), ("network_name", "name")];
        let network =
            network.into_iter().find_map(|(key, field)| Some(NicWish::Network(field, text(key)?)));
        let around = match entry.get("addresses") {
            Some(Value::List(addresses)) => {
                addresses.first().and_then(|first| first.as_str()?.parse().ok())
            }
            _ => None,
        };
        match port.or(network).or(around.map(NicWish::Around)) {
            Some(value) => nics.push(Written { value, span: span.clone() }),
            None => reader.reject(
                &span,
                &format!("entry `{label}` of `{property}` names no network or port"),
                "here",
            ),
        }
    }
    nics
}
