//! Which of Azure's resources stand for each part of a normative template.

mod firewall;
mod machine;
mod naming;
mod network;

use std::net::IpAddr;

use serde_json::{Value as Json, json};

pub use self::network::add_default_network;
use super::cloud::{
    self, Cloud, Failure, Guard, Limits, Net, NetworkWish, Part, Placement, Port, Server, Terms,
    VolumeWish, Wish,
};
use super::expr::literals;
use super::fields::{Reader, Written};
use super::{Context, Provider};
use crate::address::ResourceAddr;
use crate::diagnostic::Diagnostics;
use crate::resource::{Exprs, Listing, Listings};
use crate::topology::Node;
use crate::value::Expr;

pub struct Azure;

const TERMS: Terms = Terms {
    provider: Provider::Azure,
    title: "Azure",
    vpc: "virtual network",
    limits: Some(Limits { prefix_lengths: 8..=29, has_nameservers: true }),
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

impl Cloud for Azure {
    fn terms(&self) -> &'static Terms {
        &TERMS
    }

    fn check(&self, node: &Node, diagnostics: &mut Diagnostics) {
        Reader::new(node, &node.metadata, diagnostics).text(naming::RESOURCE_GROUP);
        if node.lineage.is(cloud::COMPUTE) {
            machine::check(node, diagnostics);
        }
    }

    fn arguments_for_named(&self, usual: &Listing, names: &[&str]) -> Option<Json> {
        if usual.name == "flavors" {
            return Some(json!({"sizes": names}));
        }
        let image = |name| json!({"name": name, "os_admin_user": machine::ADMIN});
        Some(json!({"images": Vec::from_iter(names.iter().map(image))}))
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
