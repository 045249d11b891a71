//! An instance's private and public address, each reserved so that it outlives the instance.

use std::net::IpAddr;

use serde_json::json;

use super::{TERMS, names};
use crate::address::ResourceAddr;
use crate::provider::cloud::{Failure, Placement, Port, is_first};
use crate::provider::expr::literals;
use crate::provider::fields::Written;
use crate::resource::{Exprs, Listings, Object, Resource};
use crate::value::{Expr, Value};

fn server_of(address: &ResourceAddr) -> ResourceAddr {
    ResourceAddr { role: TERMS.server.role.into(), ..address.clone() }
}

fn listed<'a>(at: &Placement<'a>, ip: &str) -> Option<&'a Object> {
    let region = at.context.account("region");
    let mut all = at.context.listed(TERMS.public_addresses).iter();
    all.find(|held| held.text("address") == ip && held.text("region") == region)
}

/// The address that an imported instance has, and that nothing has reserved. Reserving that very
/// one leaves the instance as it is. `property` is the instance's for it.
pub fn unreserved(at: &Placement, address: &ResourceAddr, property: &str) -> Option<Value> {
    let present = at.recorded(&server_of(address), property)?;
    let is_reserved = at.record(address).is_some_and(|record| record.exists())
        || listed(at, present.as_str()?).is_some();
    (!is_reserved).then(|| present.clone())
}

fn reservation(at: &Placement, address: &ResourceAddr, name: &str, sort: &str) -> Exprs {
    let name = names::kept(at, address, name);
    literals(json!({"name": name, "region": at.context.account("region"), "address_type": sort}))
}

/// Such as `web_1_private`, whether or not the Compute is scalable.
fn usual_name(at: &Placement, address: &ResourceAddr, side: &str) -> Option<String> {
    Some(format!("{}_{}_{side}", at.name(None), address.key.as_ref()?))
}

pub fn private(at: &Placement, port: &Port) -> Exprs {
    let name = usual_name(at, &port.address, "private").unwrap_or_else(|| port.name.clone());
    let mut properties = reservation(at, &port.address, &name, "INTERNAL");
    let asked = port.fixed.clone().or_else(|| unreserved(at, &port.address, "network_ip"));
    properties.extend(at.pinned(&port.address, asked, "address", |ip| ip));
    properties
}

/// Adds no resource for an address that the project holds: the instance just names it.
pub fn public(
    at: &mut Placement,
    address: ResourceAddr,
    asked: &Written<Option<IpAddr>>,
) -> Result<(), Failure> {
    if let Some(named) = asked.value.filter(|_| is_first(&address)).map(|ip| ip.to_string()) {
        let server = at.record(&server_of(&address));
        let own = server.and_then(|record| record.attributes.get("link")?.as_str());
        let has_it = server.and_then(|record| record.properties.get("public_address")?.as_str());
        match listed(at, &named) {
            Some(held) if at.borrows(held, &address, &asked.span)? => {
                return match held.at("users.0").as_str().filter(|&user| Some(user) != own) {
                    Some(user) => {
                        let problem = format!("the address {named} is in use, by {user}");
                        Err(at.error(&asked.span, &problem, "asked for here"))
                    }
                    None => Ok(()),
                };
            }
            Some(_) => {}
            // `--no-refresh` lists no addresses.
            None if has_it == Some(&named) && at.record(&address).is_none() => return Ok(()),
            None if has_it == Some(&named) => {}
            None => at.warn_of_unheld(&asked.span, &format!("the region holds no address {named}")),
        }
    }
    let name = usual_name(at, &address, "public").unwrap_or_default();
    let mut properties = reservation(at, &address, &name, "EXTERNAL");
    let present = unreserved(at, &address, "public_address");
    properties.extend(at.pinned(&address, present, "address", |ip| ip));
    at.add(address, "Address", properties);
    Ok(())
}

/// The value to give an instance for its address. One that it has already is known beforehand.
pub fn for_instance(at: &Placement, planned: &Expr, property: &str) -> Expr {
    let Expr::Resource(address, _) = planned else { return planned.clone() };
    let reserving = at.added(address).and_then(|it| it.properties.get("address"));
    let present = unreserved(at, address, property).map(Expr::from);
    present.filter(|present| Some(present) == reserving).unwrap_or_else(|| planned.clone())
}

/// An instance needs its addresses, even where [`for_instance`] has left no reference to them.
pub fn order_before_instances(resources: &mut [Resource]) {
    let kind = TERMS.kind(TERMS.port.kind);
    let reserved = resources.iter().filter(|resource| resource.kind == kind);
    let reserved: Vec<_> = reserved.map(|resource| resource.address.clone()).collect();
    for server in resources.iter_mut().filter(|it| it.address.role == TERMS.server.role) {
        server.after.extend(reserved.iter().filter(|it| it.key == server.address.key).cloned());
    }
}

/// The reserved addresses that the instance `id` has.
pub fn of_instance(
    server: &ResourceAddr,
    id: &str,
    listings: &Listings,
) -> Vec<(ResourceAddr, String)> {
    let listed = |name: &str| listings.get(name).into_iter().flatten();
    let Some(instance) = listed("instances").find(|it| it.id() == id) else { return Vec::new() };
    let sides =
        [(TERMS.port.role, "networkIP"), (TERMS.public_address_role, "accessConfigs.0.natIP")];
    let reserved = |(role, path): (&str, &str)| {
        let ip = instance.text(&format!("networkInterfaces.0.{path}"));
        let found = listed(TERMS.ports).find(|held| {
            held.text("address") == ip && held.text("users.0") == instance.text("selfLink")
        })?;
        Some((ResourceAddr { role: role.into(), ..server.clone() }, found.id().into()))
    };
    sides.into_iter().filter_map(reserved).collect()
}
