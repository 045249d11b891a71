//! What a Network, a Port and a BlockStorage ask of a cloud, read from the template alone.

use std::net::IpAddr;

use ipnet::IpNet;

use super::wish::port_reference;
use super::{TRUNK, choose::GIB};
use crate::address::NodeName;
use crate::diagnostic::Diagnostics;
use crate::provider::Provider;
use crate::provider::fields::{Reader, Written};
use crate::topology::{Node, Relationship};
use crate::tosca::units;
use crate::value::Value;

#[derive(Debug)]
pub struct NetworkWish {
    pub name: Option<Written<String>>,
    pub id: Option<Written<String>>,
    pub cidr: Option<Written<IpNet>>,
    pub pool: Option<(IpAddr, IpAddr)>,
    pub gateway: Option<IpAddr>,
    pub has_dhcp: bool,
    pub nameservers: Vec<String>,
    /// `None` leaves it to whether a server on it has a public address.
    pub is_routed: Option<Written<bool>>,
    pub floating_network: Option<Written<String>>,
    pub network_type: Option<String>,
    pub physical_network: Option<String>,
    pub segment: Option<u32>,
}

/// These shape a network, and so mean nothing for one that exists.
const SHAPING: [&str; 10] = [
    "start_ip",
    "end_ip",
    "gateway_ip",
    "dhcp_enabled",
    "dns_nameservers",
    "routed",
    "floating_network",
    "network_type",
    "physical_network",
    "segmentation_id",
];

impl NetworkWish {
    pub fn read(node: &Node, diagnostics: &mut Diagnostics) -> Self {
        let mut reader = Reader::new(node, &node.properties, diagnostics);
        let exact = |text: &str| text.parse().ok().filter(|net: &IpNet| *net == net.trunc());
        let cidr = reader.parsed("cidr", "a network, such as `10.0.1.0/24`", exact);
        let [start, end, gateway] = ["start_ip", "end_ip", "gateway_ip"].map(|name| {
            let within = |text: &str| {
                text.parse()
                    .ok()
                    .filter(|ip| cidr.iter().all(|cidr| cidr.value.contains(ip as &IpAddr)))
            };
            reader.parsed(name, "an address within `cidr`", within)
        });
        let pool = match (start, end) {
            (Some(start), Some(end)) if start.value <= end.value => Some((start.value, end.value)),
            (Some(one), _) | (_, Some(one)) => {
                reader.reject(
                    &one.span,
                    "`start_ip` and `end_ip` make no range",
                    "give both, in order",
                );
                None
            }
            _ => None,
        };
        let version = cidr.as_ref().map(|cidr| if cidr.value.addr().is_ipv6() { "6" } else { "4" });
        reader.public("dns_nameservers");
        reader.parsed("ip_version", "that of `cidr`", |text| {
            version.is_none_or(|version| version == text).then_some(())
        });
        let wish = Self {
            name: reader.text("network_name"),
            id: reader.text("network_id"),
            cidr,
            pool,
            gateway: gateway.map(|gateway| gateway.value),
            has_dhcp: reader.flag("dhcp_enabled").is_none_or(|flag| flag.value),
            nameservers: reader
                .texts("dns_nameservers", "an IP address", |text| text.parse::<IpAddr>().is_ok()),
            is_routed: reader.flag("routed"),
            floating_network: reader.text("floating_network"),
            network_type: reader.text("network_type").map(|text| text.value),
            physical_network: reader.text("physical_network").map(|text| text.value),
            segment: reader
                .parsed("segmentation_id", "a number", |t| t.parse().ok())
                .map(|n| n.value),
        };
        let is_written = |name: &str| node.properties.get(name).filter(|f| !f.is_builtin_default);
        if wish.id.is_some() || is_written("cidr").is_none() {
            if wish.reference().is_none() {
                let problem = "it needs a `cidr` to be made, or a `network_name` to be found";
                reader.reject(&node.span, problem, "has neither");
            } else if let Some((name, field)) =
                SHAPING.iter().find_map(|n| Some((n, is_written(n)?)))
            {
                let problem = format!("`{name}` cannot be honoured on a network that exists");
                reader.reject(
                    &field.span,
                    &problem,
                    "to make one, give `cidr` and no `network_id`",
                );
            }
        }
        wish
    }

    /// The field and value by which it is found, if it exists and is only referred to.
    pub fn reference(&self) -> Option<(&'static str, &Written<String>)> {
        let by_name = self.name.as_ref().filter(|_| self.cidr.is_none());
        self.id.as_ref().map(|id| ("id", id)).or(by_name.map(|name| ("name", name)))
    }

    pub fn usual_name(&self) -> Option<&str> {
        self.name.as_ref().map(|name| name.value.as_str())
    }

    pub fn needs_gateway(&self, users: &[&super::Wish]) -> bool {
        self.is_routed.as_ref().is_some_and(|routed| routed.value)
            || users.iter().any(|user| user.public_address.is_some())
    }
}

#[derive(Debug)]
pub struct PortWish {
    pub address: Option<Written<IpAddr>>,
    pub order: u32,
    pub is_default: bool,
    pub link: Option<Written<NodeName>>,
    pub binding: Option<Written<NodeName>>,
    /// Only a Trunk has them.
    pub segments: Option<Vec<Written<Segment>>>,
}

#[derive(Debug)]
pub struct Segment {
    /// The field and the value that name the subport.
    pub port: (&'static str, String),
    pub vlan: u16,
}

impl PortWish {
    pub fn read(node: &Node, provider: Provider, diagnostics: &mut Diagnostics) -> Self {
        let mut reader = Reader::new(node, &node.properties, diagnostics);
        let help = "give `ip_address`, or the network's `start_ip` and `end_ip`";
        reader.refuse(&["ip_range_start", "ip_range_end"], provider.name(), help);
        let target = |type_name: &str| {
            let is_of_type = |r: &&Relationship| r.lineage.is(type_name);
            let found = node.relationships.iter().find(is_of_type)?;
            Some(Written { value: found.target.clone(), span: found.span.clone() })
        };
        Self {
            address: reader.parsed("ip_address", "an IP address", |text| text.parse().ok()),
            order: reader.parsed("order", "a number", |t| t.parse().ok()).map_or(0, |n| n.value),
            is_default: reader.flag("is_default").is_some_and(|flag| flag.value),
            link: target("tosca.relationships.network.LinksTo"),
            binding: target("tosca.relationships.network.BindsTo"),
            segments: node.lineage.is(TRUNK).then(|| segments(&mut reader)),
        }
    }

    /// Python Clouni names a port by its address, and templates rely on that.
    pub fn usual_name(&self) -> Option<String> {
        self.address.as_ref().map(|address| address.value.to_string())
    }
}

fn segments(reader: &mut Reader) -> Vec<Written<Segment>> {
    let Some(Written { value: entries, span }) = reader.map("segmentations") else {
        return Vec::new();
    };
    let mut segments = Vec::new();
    for (label, entry) in entries {
        let Value::Map(entry) = entry.revealed() else { continue };
        let vlan = entry.get("segmentation_id").and_then(|id| id.text()?.parse().ok());
        match port_reference(entry).zip(vlan.filter(|vlan| (1..4095).contains(vlan))) {
            Some((port, vlan)) => {
                segments.push(Written { value: Segment { port, vlan }, span: span.clone() })
            }
            None => {
                let problem = format!("entry `{label}` needs a port, and a VLAN from 1 to 4094");
                reader.reject(&span, &problem, "here");
            }
        }
    }
    segments
}

#[derive(Debug)]
pub struct VolumeWish {
    pub name: Option<String>,
    pub gibibytes: Option<Written<u64>>,
    /// That of a volume that exists, and is only attached.
    pub id: Option<Written<String>>,
    pub snapshot: Option<String>,
}

impl VolumeWish {
    pub fn read(node: &Node, diagnostics: &mut Diagnostics) -> Self {
        let mut reader = Reader::new(node, &node.properties, diagnostics);
        let (id, snapshot) = (reader.text("volume_id"), reader.text("snapshot_id"));
        if let (Some(_), Some(snapshot)) = (&id, &snapshot) {
            reader.reject(
                &snapshot.span,
                "it has both `volume_id` and `snapshot_id`",
                "remove one",
            );
        }
        Self {
            name: reader.text("name").map(|name| name.value),
            gibibytes: reader.parsed("size", "a size", |t| Some(units::bytes(t)?.div_ceil(GIB))),
            id,
            snapshot: snapshot.map(|snapshot| snapshot.value),
        }
    }
}
