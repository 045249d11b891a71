//! A Network as a virtual network with one subnet, and a machine's interfaces and public IP.

use std::net::IpAddr;

use serde_json::json;

use super::{TERMS, firewall};
use crate::address::ResourceAddr;
use crate::diagnostic::Diagnostics;
use crate::provider::Context;
use crate::provider::cloud::{self, Failure, Net, NetworkWish, Placement, Port, is_first};
use crate::provider::expr::{exprs, id_of, literals};
use crate::provider::fields::Written;
use crate::resource::Exprs;
use crate::topology::{Field, Lineage, Node, Topology};
use crate::value::{Expr, Value};

/// The role of what joins a public IP to its interface.
pub const ATTACHMENT: &str = "public_ip_attachment";
const DEFAULT_NAME: &str = "default_network";
const DEFAULT_CIDR: &str = "10.0.0.0/24";

/// Gives a template that has no Network one, if a Compute in it says nothing of where it is.
pub fn add_default_network(topology: &mut Topology) {
    let made = || topology.nodes.values().filter(|node| TERMS.makes(node));
    let is_bound = |compute: &Node| {
        let ports = made().filter(|node| node.lineage.is(cloud::PORT));
        ports.flat_map(|port| &port.relationships).any(|link| link.target == compute.name)
    };
    let names_no_network = |node: &&Node| {
        let wish = cloud::Wish::read(node, TERMS.provider, &mut Diagnostics::default());
        wish.nics.is_empty() && wish.private_address.is_none() && !is_bound(node)
    };
    let name = DEFAULT_NAME.parse().expect("it is a valid name");
    let Some(first) = made().filter(|node| node.lineage.is(cloud::COMPUTE)).find(names_no_network)
    else {
        return;
    };
    if made().any(|node| node.lineage.is(cloud::NETWORK)) || topology.nodes.contains_key(&name) {
        return;
    }
    let span = first.span.clone();
    let cidr = Field { value: DEFAULT_CIDR.into(), span: span.clone(), is_builtin_default: false };
    let network = Node {
        name,
        span,
        lineage: Lineage(vec![cloud::NETWORK.into()]),
        metadata: Default::default(),
        properties: [("cidr".into(), cidr)].into(),
        attributes: Default::default(),
        capabilities: Default::default(),
        host: None,
        relationships: Vec::new(),
        lookups: Vec::new(),
        operations: Vec::new(),
        artifacts: Vec::new(),
    };
    topology.nodes.insert(network.name.clone(), network);
}

pub fn subnets_in_region<'a>(context: &Context<'a>) -> Vec<Net<'a>> {
    let region = context.account("region");
    let subnets = context.listed("subnets").iter().filter(|it| it.text("location") == region);
    let nets = subnets.map(|subnet| {
        let cidrs = subnet.at("cidrs").as_array().into_iter().flatten();
        let cidrs = cidrs.filter_map(|cidr| cidr.as_str()?.parse().ok()).collect();
        Net { vpc: Some(subnet.text("network_id").into()), ..Net::existing(subnet, cidrs) }
    });
    nets.collect()
}

pub fn virtual_network(at: &mut Placement, wish: &NetworkWish, net: &mut Net) {
    let [network, subnet] = ["vnet", TERMS.network_role].map(|role| at.address(None, role));
    let both =
        literals(json!({"name": at.name(wish.usual_name()), "cidr": net.cidrs[0].to_string()}));
    let servers = Some(&wish.nameservers).filter(|servers| !servers.is_empty());
    let outer = &mut at.add(network.clone(), "VirtualNetwork", both.clone()).properties;
    outer.extend(literals(
        json!({"dns_servers": servers, "purge_dns_servers": servers.is_none().then_some(true)}),
    ));
    let inner = at.add(subnet, "Subnet", both);
    inner
        .properties
        .insert("network_serial".into(), Expr::Resource(network.clone(), "serial".into()));
    inner.is_primary = true;
    net.vpc = Some(id_of(&network));
}

/// A field of what `id` names: a resource of the cluster's, or else an object of `listing`.
fn field_of(at: &Placement, id: &Expr, attribute: &str, (listing, field): (&str, &str)) -> Expr {
    if let Expr::Resource(address, _) = id {
        return Expr::Resource(address.clone(), attribute.into());
    }
    let object = at.context.listed(listing).iter().find(|object| *id == object.id().into());
    object.map_or(Value::Null, |object| object.value(field)).into()
}

pub fn interface(at: &Placement, port: &Port) -> Exprs {
    let (memberships, guards): (Vec<_>, Vec<_>) =
        port.groups.iter().cloned().partition(firewall::is_application_group);
    let mut properties = exprs([
        ("name", port.name.as_str().into()),
        ("subnet_name", field_of(at, &port.net.id, "name", ("subnets", "subnet_name"))),
        ("is_guarded", Value::Bool(!guards.is_empty()).into()),
        ("application_group_ids", Expr::List(memberships)),
    ]);
    properties.extend(guards.into_iter().map(|id| ("security_group_id".into(), id)));
    if let Some(fixed) = at.pinned(&port.address, port.fixed.clone(), "private_ip_address", |ip| ip)
    {
        properties.extend([fixed, ("private_ip_allocation_method".into(), "Static".into())]);
    }
    properties
}

/// The public address of a server, if that is one which the cluster only borrows.
pub fn borrowed_address(at: &Placement, server: &ResourceAddr) -> Option<Expr> {
    let attachment = at.added(&at.address(server.key.as_ref(), ATTACHMENT))?;
    attachment.notes.get("id").cloned().map(Expr::from)
}

pub fn public_ip(
    at: &mut Placement,
    address: ResourceAddr,
    asked: &Written<Option<IpAddr>>,
    port: Expr,
) -> Result<(), Failure> {
    let serial = field_of(at, &port, "serial", (TERMS.ports, "serial"));
    let attachment = |id| exprs([("id", id), ("interface_id", port), ("interface_serial", serial)]);
    let joint = at.address(address.key.as_ref(), ATTACHMENT);
    if let Some(named) = asked.value.filter(|_| is_first(&address)).map(|ip| ip.to_string()) {
        let mut all = at.context.listed(TERMS.public_addresses).iter();
        match all.find(|held| held.text("address") == named) {
            Some(held) if at.borrows(held, &address, &asked.span)? => {
                let made = at.add(joint, "PublicIpAttachment", attachment(held.id().into()));
                made.notes.insert("id".into(), named.into());
                return Ok(());
            }
            Some(_) => {}
            None => {
                let lack = format!("the subscription holds no public IP {named}");
                at.warn_of_unheld(&asked.span, &lack);
            }
        }
    }
    let number = address.key.as_ref().map_or_default(|key| format!("_{key}"));
    let name = format!("{}{number}_ip", at.name(None));
    at.add(address.clone(), "PublicIp", exprs([("name", name.into())]));
    at.add(joint, "PublicIpAttachment", attachment(id_of(&address)));
    Ok(())
}
