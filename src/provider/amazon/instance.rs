//! An instance, and the security groups that guard its interfaces.

use serde_json::json;

use crate::address::ResourceAddr;
use crate::provider::cloud::{Failure, Guard, Net, Placement, Remote, Rule, Server};
use crate::provider::expr::{exprs, id_of, literals};
use crate::resource::{Exprs, Object};
use crate::value::{Expr, Value};

const GROUP: &str = "group";
/// Rules that admit other Computes are in a group apart, so that two may admit each other.
const PEERS: &str = "peers_group";
const ANY_PROTOCOL: &str = "-1";

pub fn properties(at: &Placement, server: &mut Server) -> Result<Exprs, Failure> {
    let (wish, first) = (server.wish, server.ports[0].1);
    if server.ports.iter().any(|(_, net)| (&net.vpc, &net.zone) != (&first.vpc, &first.zone)) {
        let problem = "on AWS all its networks have to be in one VPC and one zone";
        return Err(at.error(&at.node.span, problem, "each Network with a `cidr` is a VPC"));
    }
    if let Some((asked, zone)) = wish.zone.as_ref().zip(first.zone.as_ref())
        && asked.value != *zone
    {
        return Err(at.error(&asked.span, &format!("its network is in `{zone}`"), "another zone"));
    }
    let interfaces = server.ports.iter().zip(0..).map(|((id, _), position)| {
        Expr::Map(exprs([("id", id.clone()), ("device_index", Value::Integer(position).into())]))
    });
    let mut properties = exprs([
        ("image_id", server.image.id.clone().into()),
        ("network_interfaces_ids", Expr::List(interfaces.collect())),
        ("tags", wish.tags().into()),
    ]);
    properties.extend(wish.user_data.clone().map(|data| ("user_data".into(), data.into())));
    let least = server.least_disk(at).unwrap_or(0);
    let device = server.image_fact(at, "root_device_name");
    if let Some(size) = wish.size.gibibytes() {
        let disk = json!({"volume_size": size.max(least), "volume_type": "gp3", "delete_on_termination": true});
        properties.extend(literals(json!({"volumes": [{"device_name": device, "ebs": disk}]})));
    }
    Ok(properties)
}

pub fn default_group<'a>(at: &Placement<'a>, net: &Net) -> Option<&'a Object> {
    let vpc = match net.vpc.as_ref()? {
        Expr::Resource(own, _) => at.record(own)?.id()?.into(),
        other => other.evaluate_early().ok()?,
    };
    let mut groups = at.context.listed("security groups").iter();
    groups.find(|group| group.text("name") == "default" && group.value("vpc_id") == vpc)
}

/// In the form in which it is read back.
fn permission(rule: &Rule, remote: (&str, Expr)) -> Expr {
    let protocol = match (rule.protocol, remote.0) {
        ("icmp", "cidr_ipv6") => "icmpv6",
        ("igmp", _) => "2",
        (other, _) => other,
    };
    let ports = rule.ports.map(|(first, last)| (i32::from(first), i32::from(last)));
    let (first, last) = ports.or((rule.protocol == "icmp").then_some((-1, -1))).unzip();
    let mut permission = literals(json!({"proto": protocol, "from_port": first, "to_port": last}));
    permission.extend(exprs([remote]));
    Expr::Map(permission)
}

pub fn groups(at: &mut Placement, guard: &Guard) -> Vec<Expr> {
    let (net, mut groups) = (guard.net, Vec::new());
    let all = |is_inbound, net| Rule {
        is_inbound,
        protocol: ANY_PROTOCOL,
        ports: None,
        remote: Remote::Network(net),
    };
    let mut rules = guard.rules.clone();
    match net.owner {
        _ if !guard.keeps_default => {}
        // A new VPC's default group has no id yet. This is what it would admit.
        Some(_) => rules.extend(net.cidrs.iter().map(|&own| all(true, own))),
        None => groups.extend(default_group(at, net).map(|group| group.id().into())),
    }
    if rules.is_empty() && !guard.is_source {
        return groups;
    }
    // As on OpenStack, an outbound rule adds to what a new group allows.
    rules.insert(all(false, ipnet::Ipv4Net::default().into()));
    let (mut inbound, mut outbound, mut peers) = (Vec::new(), Vec::new(), Vec::new());
    for rule in &rules {
        match &rule.remote {
            Remote::Network(remote) => {
                let key = if remote.addr().is_ipv6() { "cidr_ipv6" } else { "cidr_ip" };
                let list = if rule.is_inbound { &mut inbound } else { &mut outbound };
                list.push(permission(rule, (key, remote.to_string().into())));
            }
            Remote::Compute(peer) => {
                let theirs = ResourceAddr { node: peer.clone(), key: None, role: GROUP.into() };
                peers.push(permission(rule, ("group_id", id_of(&theirs))));
            }
            Remote::Subnets => {}
        }
    }
    let mut add = |role: &str, mut properties: Exprs| {
        // AWS cannot rename a group.
        properties.insert("name".into(), at.fixed_name(role).into());
        properties.extend(net.vpc.clone().map(|vpc| ("vpc_id".into(), vpc)));
        groups.push(id_of(&at.add(at.address(None, role), "Group", properties).address));
    };
    add(GROUP, exprs([("rules", Expr::List(inbound)), ("rules_egress", Expr::List(outbound))]));
    if !peers.is_empty() {
        add(PEERS, exprs([("rules", Expr::List(peers))]));
    }
    groups
}
