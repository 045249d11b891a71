//! A server, and the security group that guards its ports.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use crate::address::ResourceAddr;
use crate::provider::cloud::{Guard, Placement, Remote, Server, is_first};
use crate::provider::expr::{exprs, id_of, literals};
use crate::resource::{Exprs, Object};
use crate::value::{Expr, Value};

const GROUP: &str = "security_group";
/// For a root volume whose size nothing asks for. Images often state no least size.
const USUAL_ROOT_GIB: u64 = 10;

pub fn properties(at: &mut Placement, server: &mut Server) -> Exprs {
    let wish = server.wish;
    let networks = server.ports.iter().map(|(id, _)| Expr::Map(exprs([("port", id.clone())])));
    let mut metadata = wish.metadata.clone();
    metadata.extend(wish.labels.clone());
    let mut properties = exprs([
        ("networks", Expr::List(networks.collect())),
        ("metadata", Value::Map(metadata).into()),
        ("has_config_drive", Value::Bool(true).into()),
    ]);
    if wish.size.has_own_disk {
        properties.insert("image_id".into(), server.image.id.clone().into());
    } else {
        let least = server.least_disk(at).unwrap_or(0);
        let size = wish.size.gibibytes().unwrap_or(USUAL_ROOT_GIB).max(least);
        properties.extend(literals(json!({"block_device_mapping": [{
            "boot_index": 0,
            "source_type": "image",
            "uuid": server.image.id.to_json(),
            "destination_type": "volume",
            "volume_size": size,
            "delete_on_termination": true,
        }]})));
    }
    properties
        .extend(literals(json!({"availability_zone": wish.zone.as_ref().map(|zone| &zone.value)})));
    if let Some(data) = &wish.user_data {
        let encoded = Value::from(BASE64_STANDARD.encode(data.as_str().unwrap_or_default()));
        let encoded = if data.has_secret() { encoded.into_secret() } else { encoded };
        properties.insert("user_data".into(), encoded.into());
    }
    if wish.has_anti_affinity {
        let group = at.address(None, "server_group");
        let policy = json!({"name": at.fixed_name(&group.role), "policy": "anti-affinity"});
        properties.insert("scheduler_hints".into(), Expr::Map(exprs([("group", id_of(&group))])));
        if is_first(&server.address) {
            at.add(group, "ServerGroup", literals(policy));
        }
    }
    properties
}

pub fn default_group<'a>(at: &Placement<'a>) -> Option<&'a Object> {
    at.context.listed("security groups").iter().find(|group| group.text("name") == "default")
}

pub fn groups(at: &mut Placement, guard: &Guard) -> Vec<Expr> {
    let default = default_group(at).filter(|_| guard.keeps_default);
    let mut groups = Vec::from_iter(default.map(|group| group.id().into()));
    if !guard.needs_group() {
        return groups;
    }
    let group = at.address(None, GROUP);
    let name = format!("{}_{GROUP}", at.name(None));
    at.add(group.clone(), "SecurityGroup", exprs([("name", name.into())]));
    groups.push(id_of(&group));
    for rule in &guard.rules {
        let (remote, label, is_v6) = match &rule.remote {
            Remote::Network(net) => (
                ("remote_ip_prefix", net.to_string().into()),
                net.to_string(),
                net.addr().is_ipv6(),
            ),
            Remote::Compute(peer) => {
                let (origin, net) = &guard.peers[peer];
                let theirs = id_of(&ResourceAddr { node: peer.clone(), ..group.clone() });
                let is_v6 = !net.cidrs.is_empty() && net.cidrs.iter().all(|c| c.addr().is_ipv6());
                (("remote_group_id", theirs), origin.to_string(), is_v6)
            }
            Remote::Subnets => continue,
        };
        let mut properties = exprs([("security_group_id", id_of(&group)), remote]);
        properties.extend(literals(json!({
            "direction": if rule.is_inbound { "ingress" } else { "egress" },
            "ether_type": if is_v6 { "IPv6" } else { "IPv4" },
            "protocol": if is_v6 && rule.protocol == "icmp" { "ipv6-icmp" } else { rule.protocol },
            "port_range_min": rule.ports.map(|(first, _)| first),
            "port_range_max": rule.ports.map(|(_, last)| last),
        })));
        at.add(at.address(None, &rule.role(&label)), "SecurityGroupRule", properties);
    }
    groups
}
