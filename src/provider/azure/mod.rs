//! Which of Azure's resources stand for each part of a normative template.

mod firewall;
mod machine;
mod naming;
mod network;

use std::net::IpAddr;

use serde_json::json;

pub use self::network::add_default_network;
use super::cloud::{
    self, Cloud, Failure, Guard, Net, NetworkWish, Part, Placement, Port, Server, Terms,
    VolumeWish, Wish, literals,
};
use super::fields::{Reader, Written};
use super::{Context, Provider};
use crate::address::ResourceAddr;
use crate::diagnostic::Diagnostics;
use crate::resource::{Exprs, Listing, Listings};
use crate::topology::Node;
use crate::value::{Expr, Value};

pub struct Azure;

const TERMS: Terms = Terms {
    provider: Provider::Azure,
    types: &[
        (cloud::COMPUTE, &[]),
        (cloud::NETWORK, &["VirtualNetwork"]),
        (cloud::PORT, &[]),
        (cloud::VOLUME, &["Volume"]),
    ],
    key: None,
    key_material: "public_key",
    network_role: "subnet",
    network_property: "subnet_id",
    port: Part { role: "nic", kind: "NetworkInterface" },
    ports: "network interfaces",
    port_address: "private_ip_address",
    port_server: "attachment.server_id",
    server: Part { role: "vm", kind: "VirtualMachine" },
    flavor_property: "vm_size",
    public_address_role: "public_ip",
    public_addresses: "public IPs",
    public_address_port: "interface_id",
    volume_size: "disk_size_gb",
    devices: &[
        "0", "1", "2", "3", "4", "5", "6", "7", "8", "9", "10", "11", "12", "13", "14", "15",
    ],
    logins: &[],
};

const FOR_OPENSTACK: &str = "it is for OpenStack";

/// The cluster's `subscription` or `region`.
fn account<'a>(context: &Context<'a>, field: &str) -> &'a str {
    let account = context.state.cluster.account.as_ref();
    account.and_then(|account| account.get(field)?.as_str()).unwrap_or_default()
}

impl Cloud for Azure {
    fn terms(&self) -> &'static Terms {
        &TERMS
    }

    fn check(&self, node: &Node, diagnostics: &mut Diagnostics) {
        Reader::new(node, &node.metadata, diagnostics).text(naming::RESOURCE_GROUP);
        if node.lineage.is(cloud::TRUNK) {
            let (problem, label) =
                ("provider `azure` cannot make a trunk", "only OpenStack has them");
            Reader::new(node, &node.properties, diagnostics).reject(&node.span, problem, label);
        } else if node.lineage.is(cloud::COMPUTE) {
            machine::check(node, diagnostics);
        } else if node.lineage.is(cloud::NETWORK) {
            network::check(node, diagnostics);
        }
    }

    /// An image or a size that a template names may be outside the usual listings.
    fn lookups(&self, wishes: &[Wish]) -> Vec<Listing> {
        let images = wishes.iter().flat_map(|wish| &wish.image);
        let images =
            images.map(|name| json!({"name": name.value, "os_admin_user": machine::ADMIN}));
        let sizes = wishes.iter().flat_map(|wish| &wish.flavor).map(|name| json!(name.value));
        let facts = TERMS.provider.catalog().facts;
        let asked = [("images", "images", images.collect()), ("flavors", "sizes", sizes.collect())];
        let listing = |(name, option, values): (&str, &str, Vec<_>)| {
            let mut listing = facts.iter().find(|fact| fact.name == name)?.clone();
            listing.name = format!("named {name}");
            listing.call.arguments = json!({option: values});
            (!values.is_empty()).then_some(listing)
        };
        asked.into_iter().filter_map(listing).collect()
    }

    fn existing_nets<'a>(&self, context: &Context<'a>) -> Vec<Net<'a>> {
        network::subnets_in_region(context)
    }

    /// Azure has no default network, and a subnet that happens to be there is somebody's.
    fn default_nets(&self, _: &[Net], _: &Wish) -> (Vec<usize>, bool) {
        (Vec::new(), false)
    }

    fn network(
        &self,
        at: &mut Placement,
        wish: &NetworkWish,
        _: &[&Wish],
        net: &mut Net,
    ) -> Result<(), Failure> {
        network::virtual_network(at, wish, net);
        Ok(())
    }

    fn port(&self, at: &Placement, port: &Port) -> Exprs {
        network::interface(at, port)
    }

    fn groups(&self, at: &mut Placement, guard: &Guard) -> Result<Vec<Expr>, Failure> {
        firewall::groups(at, guard)
    }

    fn admits_by_default(&self, _: &Placement, _: &Guard, _: u16) -> bool {
        false
    }

    fn public_address(
        &self,
        at: &mut Placement,
        address: ResourceAddr,
        _: &Wish,
        asked: &Written<Option<IpAddr>>,
        port: Expr,
    ) -> Result<(), Failure> {
        network::public_ip(at, address, asked, port)
    }

    fn server(&self, at: &mut Placement, server: &mut Server) -> Result<Exprs, Failure> {
        if let Some(borrowed) = network::borrowed_address(at, &server.address) {
            server.public_address = Some(borrowed);
        }
        machine::properties(at, server)
    }

    fn volume(
        &self,
        at: &Placement,
        wish: &VolumeWish,
        net: Option<&Net>,
    ) -> Result<Exprs, Failure> {
        Ok(literals(json!({
            "name": at.name(wish.name.as_deref()),
            "zone": machine::zone_of_disk(at, net)?,
            "create_option": wish.snapshot.as_ref().map(|_| "copy"),
            "source_resource_id": wish.snapshot,
        })))
    }

    fn complete(&self, at: &mut Placement) -> Result<(), Failure> {
        naming::settle(at)?;
        machine::complete(at);
        Ok(())
    }

    fn companions(
        &self,
        server: &ResourceAddr,
        id: &str,
        listings: &Listings,
    ) -> Vec<(ResourceAddr, String)> {
        let mut found = cloud::companions(&TERMS, server, id, listings);
        let public = found.iter().find(|(address, _)| address.role == TERMS.public_address_role);
        let attachment = ResourceAddr { role: network::ATTACHMENT.into(), ..server.clone() };
        found.extend(public.map(|(_, id)| (attachment, id.clone())));
        found
    }
}

fn text_of(properties: &Exprs, name: &str) -> Option<String> {
    properties.get(name)?.evaluate_early().ok().as_ref().and_then(Value::text)
}
