//! What a Compute asks of a cloud, read from the template alone.

use std::net::IpAddr;

use super::choose::GIB;
use crate::diagnostic::{Diagnostics, Span};
use crate::provider::fields::{Reader, Written, error, parse_pairs};
use crate::provider::{Provider, hosts};
use crate::topology::Node;
use crate::tosca::units;
use crate::value::{Map, Value};

#[derive(Debug)]
pub struct Wish {
    pub is_scalable: bool,
    /// Python Clouni's `meta`, as it is written and as pairs.
    pub meta: Option<Value>,
    pub metadata: Map,
    pub labels: Map,
    pub flavor: Option<Written<String>>,
    pub image: Option<Written<String>>,
    pub zone: Option<Written<String>>,
    pub user_data: Option<Value>,
    pub has_anti_affinity: bool,
    pub floating_network: Option<Written<String>>,
    pub size: Size,
    pub os: Os,
    pub public_address: Option<Written<Option<IpAddr>>>,
    pub private_address: Option<Written<IpAddr>>,
    pub nics: Vec<Written<NicWish>>,
}

#[derive(Debug)]
pub struct Size {
    pub span: Span,
    pub cpus: u64,
    pub memory: u64,
    pub disk: u64,
    /// It boots from its flavor's disk, not from a volume.
    pub has_own_disk: bool,
}

impl Size {
    /// Of its disk, if the template says.
    pub fn gibibytes(&self) -> Option<u64> {
        (self.disk > 0).then(|| self.disk.div_ceil(GIB))
    }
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
    pub fn read(node: &Node, provider: Provider, diagnostics: &mut Diagnostics) -> Self {
        refuse_given_addresses(node, diagnostics);
        let mut reader = Reader::new(node, &node.properties, diagnostics);
        let public_address =
            reader.parsed("public_address", "an IP address or `auto`", |text| match text {
                "auto" => Some(None),
                _ => text.parse().ok().map(Some),
            });
        let private_address =
            reader.parsed("private_address", "an IP address", |text| text.parse().ok());
        let meta = reader.scalar("meta");
        let metadata = meta.as_ref().filter(|_| provider == Provider::OpenStack).and_then(|_| {
            let expected = "of the form `key=value,key=value`";
            reader.maybe_secret("meta", expected, parse_pairs)?.into_entries()
        });
        reader.text("tosca_name");
        let nics =
            ["networks", "ports"].into_iter().flat_map(|name| nics(&mut reader, name)).collect();
        let has_own_disk = reader.flag("boot_from_volume").is_none_or(|flag| !flag.value);
        Self {
            meta,
            metadata: metadata.unwrap_or_default(),
            labels: labels(&mut reader),
            flavor: reader.text("flavor"),
            image: reader.text("image"),
            zone: reader.text("availability_zone"),
            user_data: reader.value("user_data").map(|data| data.value),
            has_anti_affinity: reader.flag("anti_affinity").is_some_and(|flag| flag.value),
            floating_network: reader.text("floating_network"),
            is_scalable: !Reader::capability(node, "scalable", diagnostics).is_empty(),
            size: size(node, provider, has_own_disk, diagnostics),
            os: os(node, diagnostics),
            public_address,
            private_address,
            nics,
        }
    }

    /// Its labels, and `meta` whole in the tag in which Python Clouni keeps it.
    pub fn tags(&self) -> Value {
        let meta = self.meta.clone().map(|meta| ("metadata".into(), meta));
        Value::Map(meta.into_iter().chain(self.labels.clone()).collect())
    }
}

fn refuse_given_addresses(node: &Node, diagnostics: &mut Diagnostics) {
    let help = "ask for an address under `properties`, or mark a host that exists with `metadata: {provider: hosts}`";
    for (name, field) in hosts::given_addresses(node) {
        if !node.properties.contains_key(name) {
            let problem = format!("the cloud sets the attribute `{name}`");
            diagnostics.push(error(&node.name, &field.span, &problem, "given here").help(help));
        }
    }
}

fn labels(reader: &mut Reader) -> Map {
    let Some(Written { value: labels, span }) = reader.map("labels") else {
        return Map::new();
    };
    // On AWS these tags hold a resource's name and the cluster's mark.
    if let Some(key) = labels.keys().find(|key| *key == "Name" || key.starts_with("clouni")) {
        reader.reject(&span, &format!("the label `{key}` is reserved"), "set here");
    }
    labels
}

/// The field and the value by which a `PortInfo` names a port.
pub fn port_reference(entry: &Map) -> Option<(&'static str, String)> {
    let keys = [("port_id", "id"), ("port_name", "name"), ("mac_address", "mac_address")];
    keys.into_iter().find_map(|(key, field)| Some((field, entry.get(key)?.text()?)))
}

fn capability_span(node: &Node, name: &str) -> Span {
    node.capabilities.get(name).map_or(&node.span, |capability| &capability.span).clone()
}

fn size(
    node: &Node,
    provider: Provider,
    has_own_disk: bool,
    diagnostics: &mut Diagnostics,
) -> Size {
    let mut reader = Reader::capability(node, "host", diagnostics);
    reader.refuse(&["cpu_frequency"], provider.name(), "flavors do not state one");
    let cpus = reader.parsed("num_cpus", "a number", |text| text.parse().ok());
    let [memory, disk] =
        ["mem_size", "disk_size"].map(|name| reader.parsed(name, "a size", units::bytes));
    let [cpus, memory, disk] =
        [cpus, memory, disk].map(|least| least.map_or(0, |least| least.value));
    Size { span: capability_span(node, "host"), cpus, memory, disk, has_own_disk }
}

fn os(node: &Node, diagnostics: &mut Diagnostics) -> Os {
    let mut reader = Reader::capability(node, "os", diagnostics);
    let names = ["architecture", "type", "distribution", "version"].into_iter();
    let wanted: Vec<_> =
        names.filter_map(|name| Some((name, reader.text(name)?.value.to_lowercase()))).collect();
    if reader.is_empty() && !node.properties.contains_key("image") {
        let unsaid = error(
            &node.name,
            &node.span,
            "nothing says which image to boot",
            "has no `os` capability, and no `image`",
        );
        diagnostics.push(unsaid.help(
            "add `capabilities: {os: {properties: {distribution: ubuntu, version: 24.04}}}`",
        ));
    }
    Os { span: capability_span(node, "os"), wanted }
}

fn nics(reader: &mut Reader, property: &str) -> Vec<Written<NicWish>> {
    let Some(Written { value: entries, span }) = reader.map(property) else {
        return Vec::new();
    };
    let mut nics = Vec::new();
    for (label, entry) in entries {
        let Value::Map(entry) = entry.revealed() else { continue };
        let text = |key: &str| entry.get(key)?.text();
        let port = port_reference(entry).map(|(field, wanted)| NicWish::Port(field, wanted));
        let network = [("network_id", "id"), ("network_name", "name")];
        let network =
            network.into_iter().find_map(|(key, field)| Some(NicWish::Network(field, text(key)?)));
        let around = match entry.get("addresses").map(Value::revealed) {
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
