//! Networks, their routers, and floating IPs.

use std::net::IpAddr;

use ipnet::IpNet;
use serde_json::json;

use crate::address::ResourceAddr;
use crate::diagnostic::Span;
use crate::provider::Context;
use crate::provider::cloud::{Failure, NetworkWish, Placement, Wish, is_first};
use crate::provider::expr::{exprs, id_of, literals};
use crate::provider::fields::Written;
use crate::resource::Object;
use crate::value::{Expr, Value};

pub fn is_external(network: &Object) -> bool {
    network.at("is_router_external") == true
}

pub fn cidrs(context: &Context, network: &Object) -> Vec<IpNet> {
    let own = context.listed("subnets").iter().filter(|s| s.text("network_id") == network.id());
    own.filter_map(|subnet| subnet.text("cidr").parse().ok()).collect()
}

/// Returns the address of its subnet. As in Python Clouni, the two have one name.
pub fn network(at: &mut Placement, wish: &NetworkWish) -> ResourceAddr {
    let (network, subnet) = (at.address(None, "network"), at.address(None, "subnet"));
    let name = at.name(wish.usual_name());
    let properties = literals(json!({
        "name": name,
        "provider_network_type": wish.network_type,
        "provider_physical_network": wish.physical_network,
        "provider_segmentation_id": wish.segment,
    }));
    at.add(network.clone(), "Network", properties).is_primary = true;
    at.describe(exprs([(
        "segmentation_id",
        Expr::Resource(network.clone(), "segmentation_id".into()),
    )]));

    let cidr = wish.cidr.as_ref().expect("only a Network with a `cidr` is made").value;
    let mut properties = literals(json!({
        "name": name,
        "cidr": cidr.to_string(),
        "ip_version": if cidr.addr().is_ipv6() { 6 } else { 4 },
        "gateway_ip": wish.gateway,
        "allocation_pools": wish.pool.map(|(start, end)| [json!({"start": start, "end": end})]),
        "is_dhcp_enabled": wish.has_dhcp,
        "dns_nameservers": wish.nameservers,
    }));
    // Neutron cannot be told to go back to the default pool.
    let pools = at.chosen("subnet", "allocation_pools").filter(|_| wish.pool.is_none());
    let is_same = at.chosen("subnet", "cidr") == Some(&cidr.to_string().into());
    properties.extend(
        pools.filter(|_| is_same).map(|kept| ("allocation_pools".into(), kept.clone().into())),
    );
    properties.insert("network_id".into(), id_of(&network));
    at.add(subnet.clone(), "Subnet", properties);
    subnet
}

/// Returns the address of its interface on `subnet`.
pub fn router(
    at: &mut Placement,
    wish: &NetworkWish,
    users: &[&Wish],
    subnet: &ResourceAddr,
) -> Result<ResourceAddr, Failure> {
    let (router, interface) = (at.address(None, "router"), at.address(None, "router_interface"));
    let named = users.iter().find_map(|user| user.floating_network.as_ref());
    let named = wish.floating_network.as_ref().or(named);
    let address = users.iter().find_map(|user| user.public_address.as_ref()?.value);
    let chosen = match at.chosen("router", "external_gateway_info") {
        Some(Value::Map(gateway)) => gateway.get("network_id"),
        _ => None,
    };
    let outside = external(at, named, address, chosen, &at.node.span)?;
    let name = format!("{}_router", at.name(wish.usual_name()));
    let properties =
        literals(json!({"name": name, "external_gateway_info": {"network_id": outside.id()}}));
    let made = at.add(router.clone(), "Router", properties);
    made.notes.insert("external_gateway_info".into(), outside.value("name"));
    let properties = exprs([
        ("router_id", id_of(&router)),
        ("subnet_id", id_of(subnet)),
        ("interfaces", Expr::List(vec![id_of(subnet)])),
    ]);
    at.add(interface.clone(), "RouterInterfaces", properties);
    Ok(interface)
}

/// The floating IP with this address, if the project holds it.
fn held<'a>(at: &Placement<'a>, address: Option<IpAddr>) -> Option<&'a Object> {
    let mut all = at.context.listed("floating IPs").iter();
    address.and_then(|address| all.find(|ip| ip.text("floating_ip_address").parse() == Ok(address)))
}

/// The external network that is `named`, or that could give `address`, or the only one.
fn external<'a>(
    at: &Placement<'a>,
    named: Option<&Written<String>>,
    address: Option<IpAddr>,
    chosen: Option<&Value>,
    span: &Span,
) -> Result<&'a Object, Failure> {
    let mut all: Vec<_> = at.context.listed("networks").iter().filter(|n| is_external(n)).collect();
    if let Some(Written { value, span }) = named {
        let field = if all.iter().any(|network| network.id() == value) { "id" } else { "name" };
        all = vec![all[at.named(&all, "external network", (field, value), span)?]];
    }
    let held = held(at, address);
    all.retain(|network| match (held, address) {
        (Some(held), _) => held.text("floating_network_id") == network.id(),
        (None, Some(address)) => {
            // Projects often cannot see the subnets of an external network.
            let cidrs = cidrs(at.context, network);
            cidrs.is_empty() || cidrs.iter().any(|cidr| cidr.contains(&address))
        }
        (None, None) => true,
    });
    if let Some(address) = address.filter(|_| all.is_empty()) {
        let problem = format!("no external network that it may use holds the address {address}");
        return Err(at.error(span, &problem, "asked for here"));
    }
    match at.sole(&all, chosen, "external network", span) {
        Ok(position) => Ok(all[position]),
        Err(unclear) => {
            Err(Box::new(unclear.help("name one: `properties: {floating_network: NAME}`")))
        }
    }
}

pub fn floating_ip(
    at: &mut Placement,
    address: ResourceAddr,
    wish: &Wish,
    asked: &Written<Option<IpAddr>>,
    port: Expr,
) -> Result<(), Failure> {
    let chosen = at.chosen(&address.role, "floating_network_id");
    let network = external(at, wish.floating_network.as_ref(), asked.value, chosen, &asked.span)?;
    let named = asked.value.filter(|_| is_first(&address));
    match held(at, named) {
        Some(held) if at.borrows(held, &address, &asked.span)? => {
            let properties = exprs([("id", held.id().into()), ("port_id", port)]);
            let association = at.add(address, "FloatingIpAssociation", properties);
            association.notes.insert("id".into(), held.value("floating_ip_address"));
        }
        _ => {
            let mut properties =
                exprs([("floating_network_id", network.id().into()), ("port_id", port)]);
            let named = named.map(|named| named.to_string().into());
            properties.extend(at.pinned(&address, named, "floating_ip_address", |ip| ip));
            let made = at.add(address, "FloatingIp", properties);
            made.notes.insert("floating_network_id".into(), network.value("name"));
        }
    }
    Ok(())
}
