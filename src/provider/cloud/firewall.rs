//! Endpoints as rules of a firewall: a Compute's own, read as Python Clouni reads it, and those of
//! the software on it.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::iter::successors;
use std::net::IpAddr;

use ipnet::{IpNet, Ipv4Net};

use super::{COMPUTE, Terms};
use crate::address::NodeName;
use crate::diagnostic::{Diagnostics, Span};
use crate::provider::fields::{Reader, Written};
use crate::provider::hosts::given_addresses;
use crate::topology::{Node, Topology};
use crate::value::{Map, Value};

const ENDPOINT: &str = "tosca.capabilities.Endpoint";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rule {
    pub is_inbound: bool,
    pub protocol: &'static str,
    /// The first and the last; `None` for ICMP.
    pub ports: Option<(u16, u16)>,
    pub remote: Remote,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Remote {
    /// The server's own.
    Subnets,
    Network(IpNet),
    /// All its instances, by their security group.
    Compute(NodeName),
}

#[derive(Default)]
pub struct Firewalls {
    /// Of the Computes that have an endpoint, or software with one.
    pub rules: HashMap<NodeName, Written<Vec<Rule>>>,
    /// The Computes that a rule admits.
    pub sources: BTreeSet<NodeName>,
}

impl Rule {
    pub fn admits(&self, port: u16) -> bool {
        self.is_inbound
            && self.protocol == "tcp"
            && self.ports.is_some_and(|(a, b)| (a..=b).contains(&port))
    }

    /// Such as `22` or `8000-8099`.
    pub fn port_range(&self) -> Option<String> {
        let (first, last) = self.ports?;
        Some(if first == last { first.to_string() } else { format!("{first}-{last}") })
    }

    /// Its role among the node's resources. It says all, so editing a list shifts no rule.
    pub fn role(&self, remote: &str) -> String {
        let ports = self.port_range().map_or_default(|range| format!("/{range}"));
        let direction = if self.is_inbound { "from" } else { "to" };
        format!("rule({}{ports} {direction} {remote})", self.protocol)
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

/// A node and those under it, down to a Compute if there is one.
fn stack<'a>(topology: &'a Topology, node: &'a Node) -> impl Iterator<Item = &'a Node> {
    let under = |node: &&'a Node| {
        topology.nodes.get(node.host.as_ref().filter(|_| !node.lineage.is(COMPUTE))?)
    };
    successors(Some(node), under)
}

impl Firewalls {
    pub fn read(terms: &Terms, topology: &Topology, diagnostics: &mut Diagnostics) -> Self {
        let base = |node| stack(topology, node).last().expect("a stack starts with its node");
        let is_server = |node: &Node| node.lineage.is(COMPUTE) && terms.makes(node);
        // Each endpoint by its node and name, with those that connect to it.
        let mut endpoints: BTreeMap<_, (&Span, BTreeSet<Remote>)> = BTreeMap::new();
        for node in topology.nodes.values() {
            for (name, own) in node.capabilities.iter().filter(|(_, c)| c.lineage.is(ENDPOINT)) {
                endpoints.entry((&node.name, name)).or_insert((&own.span, BTreeSet::new())).0 =
                    &own.span;
            }
            for link in
                node.relationships.iter().filter(|r| r.lineage.is("tosca.relationships.ConnectsTo"))
            {
                let Some(name) = &link.capability else { continue };
                let (_, sources) =
                    endpoints.entry((&link.target, name)).or_insert((&link.span, BTreeSet::new()));
                match base(node) {
                    server if is_server(server) => {
                        _ = sources.insert(Remote::Compute(server.name.clone()))
                    }
                    other => sources.extend(outsider(other)),
                }
            }
        }
        let mut firewalls = Self::default();
        for ((node, name), (span, sources)) in endpoints {
            let node = &topology.nodes[node];
            let server = base(node);
            if !is_server(server) {
                continue;
            }
            let endpoint = Endpoint { node, name, span, sources };
            let rules = endpoint.rules(terms, topology, diagnostics);
            firewalls.sources.extend(rules.iter().filter_map(|rule| match &rule.remote {
                Remote::Compute(source) => Some(source.clone()),
                _ => None,
            }));
            if !rules.is_empty() {
                let none = || Written { value: Vec::new(), span: span.clone() };
                firewalls.rules.entry(server.name.clone()).or_insert_with(none).value.extend(rules);
            }
        }
        firewalls
    }
}

/// Where a source is that the cloud does not make: at its addresses, if the template gives any.
fn outsider(node: &Node) -> Vec<Remote> {
    let given = given_addresses(node).filter_map(|(_, field)| field.value.evaluate_early().ok());
    let addresses = given.filter_map(|value| value.as_str()?.parse::<IpAddr>().ok());
    let known: Vec<_> = addresses.map(|address| Remote::Network(address.into())).collect();
    if known.is_empty() { vec![Remote::Subnets] } else { known }
}

struct Endpoint<'a> {
    node: &'a Node,
    name: &'a str,
    span: &'a Span,
    sources: BTreeSet<Remote>,
}

impl Endpoint<'_> {
    fn rules(self, terms: &Terms, topology: &Topology, diagnostics: &mut Diagnostics) -> Vec<Rule> {
        let Self { node, name, span, mut sources } = self;
        let is_own = node.lineage.is(COMPUTE) && name == "endpoint";
        // A Database has its port, or its DBMS's, as a property.
        let inherited =
            stack(topology, node).filter(|_| !is_own && !sources.is_empty()).find_map(|node| {
                let ignored = &mut Diagnostics::default();
                Reader::new(node, &node.properties, ignored).parsed("port", "", |t| t.parse().ok())
            });
        let mut reader = Reader::capability(node, name, diagnostics);
        let mut directions: &[bool] = &[true];
        let protocol = if is_own {
            let unmapped = ["secure", "url_path", "port_name", "network_name"];
            let help = "a Compute's endpoint describes rules of its firewall";
            reader.refuse(&unmapped, terms.provider.name(), help);
            directions = match reader.text("initiator").as_ref().map(|i| i.value.as_str()) {
                Some("source") => &[false],
                Some("peer") => &[true, false],
                _ => directions,
            };
            let expected = "`tcp`, `udp`, `icmp`, `ssh`, `http` or `https`";
            reader.parsed("protocol", expected, parse_protocol).map(|protocol| protocol.value)
        } else {
            // Software may name any protocol that runs over TCP.
            reader.text("protocol").and_then(|protocol| parse_protocol(&protocol.value))
        };
        let (protocol, usual_port) = protocol.unwrap_or(("tcp", None));
        let port = reader.parsed("port", "a port", |text| text.parse().ok()).or(inherited);
        let port = port.map(|port| port.value).or(usual_port);

        let is_public = node.capabilities.get(name).is_some_and(|capability| {
            let network = capability.properties.get("network_name");
            network.is_some_and(|field| field.value == "PUBLIC".into())
        });
        let admitted = reader.parsed("ip_address", "an address or a CIDR", parse_remote);
        let admitted =
            admitted.map(|net| net.value).or(is_public.then(|| Ipv4Net::default().into()));
        let outward = admitted.map_or(Remote::Subnets, Remote::Network);
        if admitted.is_some() || sources.is_empty() {
            sources.insert(outward.clone());
        }

        let mut openings: Vec<_> =
            directions.iter().map(|&inbound| (inbound, protocol, port.map(|p| (p, p)))).collect();
        if let Some(Written { value: entries, .. }) = reader.map("ports") {
            for spec in entries.values() {
                let Value::Map(spec) = spec.revealed() else { continue };
                let named = spec.get("protocol").and_then(Value::as_str).and_then(parse_protocol);
                let protocol = named.map_or(protocol, |(protocol, _)| protocol);
                openings.push((true, protocol, port_range(spec, "target")));
                let source = port_range(spec, "source").filter(|_| is_own);
                openings.extend(source.map(|ports| (false, protocol, Some(ports))));
            }
        }
        let mut rules = Vec::new();
        for (is_inbound, protocol, ports) in openings {
            let has_ports = matches!(protocol, "tcp" | "udp");
            let rule =
                |remote| Rule { is_inbound, protocol, ports: ports.filter(|_| has_ports), remote };
            match is_inbound {
                _ if has_ports && ports.is_none() => {}
                true => rules.extend(sources.iter().cloned().map(rule)),
                false => rules.push(rule(outward.clone())),
            }
        }
        if is_own && rules.is_empty() && !reader.is_empty() {
            reader.reject(span, "its endpoint opens no port", "needs `port` or `ports`");
        }
        rules
    }
}

fn port_range(spec: &Map, end: &str) -> Option<(u16, u16)> {
    let port = |value: &Value| value.text()?.parse().ok();
    match (spec.get(end), spec.get(&format!("{end}_range")).map(Value::revealed)) {
        (_, Some(Value::List(range))) => {
            Some((port(range.first()?)?, port(range.last()?).unwrap_or(u16::MAX)))
        }
        (single, _) => port(single?).map(|port| (port, port)),
    }
}
