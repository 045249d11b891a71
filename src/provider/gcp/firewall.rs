//! A Compute's rules, each as a firewall rule of its network that aims at the Compute's tag.

use serde_json::{Value as Json, json};

use super::names;
use crate::provider::cloud::{Guard, Net, Placement, Remote, Rule};
use crate::provider::expr::literals;
use crate::resource::Object;
use crate::value::{Expr, Value};

const ANY_PROTOCOL: &str = "all";

pub fn rules(at: &mut Placement, guard: &Guard) {
    let (net, mut rules) = (guard.net, guard.rules.clone());
    // A new network admits nothing. This is what a default group would admit elsewhere.
    if guard.keeps_default && net.owner.is_some() {
        rules.extend(net.cidrs.iter().map(|&own| Rule {
            is_inbound: true,
            protocol: ANY_PROTOCOL,
            ports: None,
            remote: Remote::Network(own),
        }));
    }
    for rule in &rules {
        let (role, field, remote) = match &rule.remote {
            Remote::Network(remote) => {
                let field = if rule.is_inbound { "source_ranges" } else { "destination_ranges" };
                (rule.role(&remote.to_string()), field, remote.to_string())
            }
            Remote::Compute(peer) => {
                let origin = &guard.peers[peer].0;
                (rule.role(origin.as_str()), "source_tags", names::tag(at, origin))
            }
            Remote::Subnets => continue,
        };
        let address = at.address(None, &role);
        let first_port = rule.ports.map_or_default(|(first, _)| first.to_string());
        let stem = at.fixed_name(&format!("{}_{first_port}", rule.protocol));
        let (protocol, ports) = (protocol(rule), rule.port_range().map(|range| [range]));
        let allowed = literals(json!({"IPProtocol": protocol, "ports": ports}));
        let mut properties = literals(json!({
            "name": names::kept(at, &address, &names::distinct(&stem, &role)),
            "direction": if rule.is_inbound { "INGRESS" } else { "EGRESS" },
            "protocol": protocol,
            "ports": ports,
            field: [remote],
            "target_tags": [names::tag(at, at.origin())],
            "disabled": false,
        }));
        // A source that someone adds has to show, whichever sort it is of.
        for sort in ["source_ranges", "source_tags"].into_iter().filter(|_| rule.is_inbound) {
            properties.entry(sort.into()).or_insert(Value::Null.into());
        }
        let allowed = Expr::List(vec![Expr::Map(allowed)]);
        properties.insert("allowed".into(), allowed);
        properties.extend(net.vpc.clone().map(|network| ("network".into(), network)));
        at.add(address, "Firewall", properties);
    }
}

fn protocol(rule: &Rule) -> &'static str {
    match (rule.protocol, &rule.remote) {
        ("icmp", Remote::Network(ipnet::IpNet::V6(_))) => "58",
        ("igmp", _) => "2",
        (other, _) => other,
    }
}

/// Whether a rule for all of a network's instances admits some range of addresses to a TCP port.
pub fn network_admits(at: &Placement, net: &Net, port: u16) -> bool {
    let holds_port = |range: &Json| {
        let mut bounds = range.as_str().unwrap_or_default().split('-').flat_map(str::parse::<u16>);
        bounds.next().is_some_and(|first| (first..=bounds.next().unwrap_or(first)).contains(&port))
    };
    let opens_port = |entry: &Json| {
        (entry["IPProtocol"] == "tcp" || entry["IPProtocol"] == ANY_PROTOCOL)
            && entry["ports"].as_array().is_none_or(|ranges| ranges.iter().any(holds_port))
    };
    let is_for_all = |rule: &&Object| {
        net.vpc == Some(rule.text("network").into())
            && rule.text("direction") == "INGRESS"
            && rule.at("disabled") != true
            && rule.at("sourceRanges").is_array()
            && rule.at("targetTags").is_null()
            && rule.at("targetServiceAccounts").is_null()
    };
    let rules = at.context.listed("firewall rules").iter().filter(is_for_all);
    rules.filter_map(|rule| rule.at("allowed").as_array()).flatten().any(opens_port)
}
