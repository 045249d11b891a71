//! A Compute's `endpoint`, read as Python Clouni reads it: as rules of a firewall.

use std::fmt;
use std::net::IpAddr;

use ipnet::IpNet;

use crate::diagnostic::Diagnostics;
use crate::provider::fields::{Reader, Written};
use crate::topology::Node;
use crate::value::{Map, Value};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rule {
    pub is_inbound: bool,
    pub protocol: &'static str,
    /// The first and the last; `None` for ICMP.
    pub ports: Option<(u16, u16)>,
    /// `None` stands for the server's own subnets.
    pub remote: Option<IpNet>,
}

impl Rule {
    pub fn admits(&self, port: u16) -> bool {
        self.is_inbound
            && self.protocol == "tcp"
            && self.ports.is_some_and(|(a, b)| (a..=b).contains(&port))
    }
}

/// A rule's role among the node's resources. It says all, so editing a list shifts no rule.
impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "rule({}", self.protocol)?;
        match self.ports {
            Some((first, last)) if first == last => write!(f, "/{first}")?,
            Some((first, last)) => write!(f, "/{first}-{last}")?,
            None => {}
        }
        let remote = self.remote.map(|remote| remote.to_string()).unwrap_or_default();
        write!(f, " {} {remote})", if self.is_inbound { "from" } else { "to" })
    }
}

/// A bare address is that host alone, but Clouni's manual writes `0.0.0.0` for anywhere.
pub fn parse_remote(text: &str) -> Option<IpNet> {
    match text.parse::<IpAddr>() {
        Ok(address) if address.is_unspecified() => IpNet::new(address, 0).ok(),
        Ok(address) => Some(address.into()),
        Err(_) => text.parse::<IpNet>().ok().map(|network| network.trunc()),
    }
}

/// The IP protocol, and the usual port of an application's protocol.
fn parse_protocol(name: &str) -> Option<(&'static str, Option<u16>)> {
    Some(match &*name.to_lowercase() {
        "tcp" => ("tcp", None),
        "udp" => ("udp", None),
        "icmp" => ("icmp", None),
        "igmp" => ("igmp", None),
        "ssh" => ("tcp", Some(22)),
        "http" => ("tcp", Some(80)),
        "https" => ("tcp", Some(443)),
        _ => return None,
    })
}

pub fn read(node: &Node, diagnostics: &mut Diagnostics) -> Option<Written<Vec<Rule>>> {
    let span = node.capabilities.get("endpoint")?.span.clone();
    let mut reader = Reader::capability(node, "endpoint", diagnostics);
    if reader.is_empty() {
        return None;
    }
    let unmapped = ["secure", "url_path", "port_name", "network_name"];
    reader.refuse(&unmapped, "openstack", "a Compute's endpoint describes rules of its firewall");
    let remote = reader
        .parsed("ip_address", "an address or a CIDR", parse_remote)
        .map(|remote| remote.value);
    let protocol =
        reader.parsed("protocol", "`tcp`, `udp`, `icmp`, `ssh`, `http` or `https`", parse_protocol);
    let (protocol, usual_port) = protocol.map_or(("tcp", None), |protocol| protocol.value);
    let port = reader
        .parsed("port", "a port", |text| text.parse().ok())
        .map(|port| port.value)
        .or(usual_port);
    let directions: &[bool] = match reader.text("initiator").as_ref().map(|i| i.value.as_str()) {
        Some("source") => &[false],
        Some("peer") => &[true, false],
        _ => &[true],
    };
    let rule = |is_inbound, protocol, ports: Option<(u16, u16)>| {
        let has_ports = matches!(protocol, "tcp" | "udp");
        (ports.is_some() || !has_ports).then(|| Rule {
            is_inbound,
            protocol,
            ports: ports.filter(|_| has_ports),
            remote,
        })
    };
    let own = directions
        .iter()
        .flat_map(|&inbound| rule(inbound, protocol, port.map(|port| (port, port))));
    let mut rules: Vec<_> = own.collect();
    if let Some(Written { value: Value::Map(entries), .. }) = reader.value("ports") {
        for spec in entries.values() {
            let Value::Map(spec) = spec else { continue };
            let named = spec.get("protocol").and_then(Value::as_str).and_then(parse_protocol);
            let protocol = named.map_or(protocol, |(protocol, _)| protocol);
            rules.extend(rule(true, protocol, port_range(spec, "target")));
            rules.extend(
                port_range(spec, "source").and_then(|ports| rule(false, protocol, Some(ports))),
            );
        }
    }
    if rules.is_empty() {
        reader.reject(&span, "its endpoint opens no port", "needs `port` or `ports`");
    }
    Some(Written { value: rules, span })
}

fn port_range(spec: &Map, end: &str) -> Option<(u16, u16)> {
    let port = |value: &Value| value.text()?.parse().ok();
    match (spec.get(end), spec.get(&format!("{end}_range"))) {
        (_, Some(Value::List(range))) => {
            Some((port(range.first()?)?, port(range.last()?).unwrap_or(u16::MAX)))
        }
        (single, _) => port(single?).map(|port| (port, port)),
    }
}
