//! Which of OpenStack's resources stand for each part of a normative template.

mod network;
mod server;

use std::net::IpAddr;

use super::cloud::{
    self, Cloud, Failure, Guard, Net, NetworkWish, Part, Placement, Port, Server, Subport, Terms,
    VolumeWish, Wish,
};
use super::expr::{exprs, id_of};
use super::fields::Written;
use super::{Context, Provider};
use crate::address::ResourceAddr;
use crate::resource::Exprs;
use crate::value::{Expr, Map, Value};

pub struct OpenStack;

const TERMS: Terms = Terms {
    provider: Provider::OpenStack,
    title: "OpenStack",
    vpc: "network",
    limits: None,
    types: &[
        (cloud::COMPUTE, &[]),
        (cloud::NETWORK, &["Router"]),
        (cloud::PORT, &[]),
        (cloud::TRUNK, &["Trunk"]),
        (cloud::VOLUME, &["Volume"]),
    ],
    key: Some(Part { role: "keypair", kind: "Keypair" }),
    key_material: "public_key",
    network_role: "network",
    network_property: "network_id",
    port: Part { role: "port", kind: "Port" },
    ports: "ports",
    port_address: "fixed_ips.0.ip_address",
    port_server: "device_id",
    server: Part { role: "server", kind: "Server" },
    flavor_property: "flavor_id",
    public_address_role: "floating_ip",
    public_addresses: "floating IPs",
    public_address_port: "port_id",
    volume_size: "size",
    devices: &[],
    logins: &[],
};

impl Cloud for OpenStack {
    fn terms(&self) -> &'static Terms {
        &TERMS
    }

    fn optional_kinds(&self, wish: &Wish) -> &'static [&'static str] {
        if wish.has_anti_affinity { &["ServerGroup"] } else { &[] }
    }

    fn existing_nets<'a>(&self, context: &Context<'a>) -> Vec<Net<'a>> {
        let networks = context.listed("networks").iter();
        networks.map(|network| Net::existing(network, network::cidrs(context, network))).collect()
    }

    fn default_nets(&self, nets: &[Net], _: &Wish) -> (Vec<usize>, bool) {
        ((0..nets.len()).filter(|&at| !network::is_external(&nets[at].object)).collect(), false)
    }

    fn network(
        &self,
        at: &mut Placement,
        wish: &NetworkWish,
        users: &[&Wish],
        net: &mut Net,
    ) -> Result<(), Failure> {
        let subnet = network::network(at, wish);
        if wish.needs_gateway(users) {
            net.after.push(network::router(at, wish, users, &subnet)?);
        }
        net.after.push(subnet);
        Ok(())
    }

    fn port(&self, at: &Placement, port: &Port) -> Exprs {
        let mut properties = exprs([("name", port.name.as_str().into())]);
        // Left out of an update, the groups would be neither kept nor the default one.
        let had_groups = at.chosen(&port.address.role, "security_group_ids").is_some();
        let default = server::default_group(at).filter(|_| had_groups && port.net.is_filtered());
        let groups = match port.groups {
            [] => Vec::from_iter(default.map(|group| group.id().into())),
            groups => groups.into(),
        };
        if !groups.is_empty() {
            properties.insert("security_group_ids".into(), Expr::List(groups));
        }
        let fixed = |ip| Value::List(vec![Value::Map(Map::from([("ip_address".into(), ip)]))]);
        properties.extend(at.pinned(&port.address, port.fixed.clone(), "fixed_ips", fixed));
        properties
    }

    fn trunk(&self, at: &mut Placement, port: &ResourceAddr, subports: &[Subport]) {
        let subports = subports.iter().map(|subport| {
            Expr::Map(exprs([
                ("port", subport.port.clone()),
                ("segmentation_type", "vlan".into()),
                ("segmentation_id", Value::Integer(subport.vlan.into()).into()),
            ]))
        });
        let properties = exprs([
            ("name", at.name(None).into()),
            ("port_id", id_of(port)),
            ("sub_ports", Expr::List(subports.collect())),
        ]);
        at.add(at.address(None, "trunk"), "Trunk", properties);
    }

    fn groups(&self, at: &mut Placement, guard: &Guard) -> Result<Vec<Expr>, Failure> {
        Ok(server::groups(at, guard))
    }

    fn admits_by_default(&self, at: &Placement, guard: &Guard, port: u16) -> bool {
        let default = server::default_group(at).filter(|_| guard.keeps_default);
        at.context.listed("security group rules").iter().any(|rule| {
            let bound = |field| rule.at(field).as_u64().unwrap_or(port.into());
            default.is_some_and(|group| rule.text("security_group_id") == group.id())
                && rule.text("direction") == "ingress"
                && ["", "tcp", "6"].contains(&rule.text("protocol"))
                && rule.text("remote_group_id").is_empty()
                && (bound("port_range_min")..=bound("port_range_max")).contains(&port.into())
        })
    }

    fn public_address(
        &self,
        at: &mut Placement,
        address: ResourceAddr,
        wish: &Wish,
        asked: &Written<Option<IpAddr>>,
        port: Expr,
    ) -> Result<(), Failure> {
        network::floating_ip(at, address, wish, asked, port)
    }

    fn server(&self, at: &mut Placement, server: &mut Server) -> Result<Exprs, Failure> {
        Ok(server::properties(at, server))
    }

    fn volume(&self, at: &Placement, wish: &VolumeWish, _: Option<&Net>) -> Result<Exprs, Failure> {
        let mut properties = exprs([("name", at.name(wish.name.as_deref()).into())]);
        properties.extend(wish.snapshot.clone().map(|id| ("snapshot_id".into(), id.into())));
        Ok(properties)
    }
}
