//! Which of Google Cloud's resources stand for each part of a normative template.

mod address;
mod check;
mod firewall;
mod instance;
mod names;
mod stock;

use std::borrow::Cow;
use std::net::IpAddr;

use serde_json::{Value as Json, json};

pub use stock::stock_kinds;

use super::cloud::{
    self, Cloud, Failure, Guard, Limits, Net, NetworkWish, Part, Placement, Port, Server, Terms,
    VolumeWish, Wish,
};
use super::expr::literals;
use super::fields::{Written, written};
use super::{Context, Provider};
use crate::address::ResourceAddr;
use crate::diagnostic::Diagnostics;
use crate::resource::{Exprs, Listing, Listings, Object};
use crate::topology::Node;
use crate::value::Expr;

pub struct Gcp;

/// An interface is part of its instance, so what stands for a port is its reserved address.
const TERMS: Terms = Terms {
    provider: Provider::Gcp,
    title: "GCP",
    vpc: "network",
    limits: Some(Limits { prefix_lengths: 4..=29, has_nameservers: false }),
    types: &[
        (cloud::COMPUTE, &[]),
        (cloud::NETWORK, &[]),
        (cloud::PORT, &[]),
        (cloud::VOLUME, &["Volume"]),
        (cloud::BUCKET, &["Bucket"]),
    ],
    key: None,
    key_material: "public_key",
    network_role: "subnetwork",
    network_property: "subnetwork",
    port: Part { role: "private_address", kind: "Address" },
    ports: "addresses",
    port_address: "address",
    port_server: "users.0",
    server: Part { role: "instance", kind: "Instance" },
    flavor_property: "machine_type",
    public_address_role: "public_address",
    public_addresses: "addresses",
    public_address_port: "users.0",
    volume_size: "size_gb",
    devices: &[],
    logins: &[],
};

fn link_of(address: &ResourceAddr) -> Expr {
    Expr::Resource(address.clone(), "link".into())
}

impl Cloud for Gcp {
    fn terms(&self) -> &'static Terms {
        &TERMS
    }

    fn check(&self, node: &Node, diagnostics: &mut Diagnostics) {
        check::node(node, diagnostics);
    }

    fn arguments_for_named(&self, usual: &Listing, names: &[&str]) -> Option<Json> {
        let mut arguments = usual.call.arguments.clone();
        arguments["names"] = json!(names);
        Some(arguments)
    }

    /// The region's ordinary subnetworks. Others refer to one by its URL, so that is its id here.
    fn existing_nets<'a>(&self, context: &Context<'a>) -> Vec<Net<'a>> {
        let is_usable = |subnet: &&Object| {
            subnet.text("region") == context.account("region")
                && ["", "PRIVATE", "PRIVATE_RFC_1918"].contains(&subnet.text("purpose"))
                && context.holder(subnet.id()).is_none()
        };
        let subnets = context.listed("subnetworks").iter().filter(is_usable).map(|subnet| {
            let link = subnet.text("selfLink");
            Net {
                object: Cow::Owned(Object(json!({"id": link, "name": subnet.text("name")}))),
                id: link.into(),
                vpc: Some(subnet.text("network").into()),
                ..Net::existing(subnet, Vec::from_iter(subnet.text("ipCidrRange").parse().ok()))
            }
        });
        subnets.collect()
    }

    fn default_nets(&self, nets: &[Net], _: &Wish) -> (Vec<usize>, bool) {
        let is_default = |net: &Net| net.owner.is_none() && net.object.text("name") == "default";
        ((0..nets.len()).filter(|&at| is_default(&nets[at])).collect(), true)
    }

    fn network(
        &self,
        at: &mut Placement,
        wish: &NetworkWish,
        _: &[&Wish],
        net: &mut Net,
    ) -> Result<(), Failure> {
        let [network, subnet] = ["network", TERMS.network_role].map(|role| at.address(None, role));
        let name = |address| names::kept(at, address, &at.name(wish.usual_name()));
        let own = literals(json!({"name": name(&network)}));
        let mut properties = literals(json!({
            "name": name(&subnet),
            "region": at.context.account("region"),
            "ip_cidr_range": net.cidrs[0].to_string(),
        }));
        properties.insert("network".into(), link_of(&network));
        (net.id, net.vpc) = (link_of(&subnet), Some(link_of(&network)));
        at.add(network, "Network", own);
        at.add(subnet, "Subnetwork", properties).is_primary = true;
        Ok(())
    }

    fn port(&self, at: &Placement, port: &Port) -> Exprs {
        address::private(at, port)
    }

    /// There are no groups: rules name an instance's tag.
    fn groups(&self, at: &mut Placement, guard: &Guard) -> Result<Vec<Expr>, Failure> {
        firewall::rules(at, guard);
        Ok(Vec::new())
    }

    fn admits_by_default(&self, at: &Placement, guard: &Guard, port: u16) -> bool {
        firewall::network_admits(at, guard.net, port)
    }

    fn public_address(
        &self,
        at: &mut Placement,
        address: ResourceAddr,
        _: &Wish,
        asked: &Written<Option<IpAddr>>,
        _: Expr,
    ) -> Result<(), Failure> {
        address::public(at, address, asked)
    }

    fn server(&self, at: &mut Placement, server: &mut Server) -> Result<Exprs, Failure> {
        instance::properties(at, server)
    }

    fn volume(
        &self,
        at: &Placement,
        wish: &VolumeWish,
        net: Option<&Net>,
    ) -> Result<Exprs, Failure> {
        let zone = at.volume_zone(net)?.map_or_else(|| instance::usual_zone(at), Ok)?;
        let snapshot = wish.snapshot.as_ref().map(|name| match name.contains('/') {
            true => name.clone(),
            false => format!("global/snapshots/{name}"),
        });
        Ok(literals(json!({
            "name": names::kept(at, &at.address(None, "volume"), &at.name(wish.name.as_deref())),
            "zone": zone,
            "snapshot": snapshot,
        })))
    }

    fn complete(&self, at: &mut Placement) -> Result<(), Failure> {
        address::order_before_instances(&mut at.resources);
        Ok(())
    }

    /// What the template leaves unsaid stays as it is.
    fn bucket(&self, at: &Placement) -> Exprs {
        let setting = |name: &str, usual: &str| {
            let given = written(at.node, name);
            let kept = || at.recorded(&at.address(None, "bucket"), name)?.text();
            given.map(|given| given.value).or_else(kept).unwrap_or(usual.into()).to_uppercase()
        };
        literals(json!({
            "location": setting("location", at.context.account("region")),
            "storage_class": setting("storage_class", "standard"),
        }))
    }

    fn companions(
        &self,
        server: &ResourceAddr,
        id: &str,
        listings: &Listings,
    ) -> Vec<(ResourceAddr, String)> {
        address::of_instance(server, id, listings)
    }
}
