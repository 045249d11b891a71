//! Which of AWS's resources stand for each part of a normative template.

mod instance;
mod network;

use std::net::IpAddr;

use serde_json::{Value as Json, json};

use super::cloud::{
    self, Cloud, Failure, Guard, Limits, Net, NetworkWish, Part, Placement, Port, Server, Terms,
    VolumeWish, Wish, is_first,
};
use super::expr::{exprs, literals};
use super::fields::{Reader, Written};
use super::{Context, Provider};
use crate::address::ResourceAddr;
use crate::diagnostic::Diagnostics;
use crate::resource::{Exprs, Listing};
use crate::topology::Node;
use crate::value::{Expr, Value};

pub struct Amazon;

const TERMS: Terms = Terms {
    provider: Provider::Amazon,
    title: "AWS",
    vpc: "VPC",
    limits: Some(Limits { prefix_lengths: 16..=28, has_nameservers: false }),
    types: &[
        (cloud::COMPUTE, &[]),
        (cloud::NETWORK, &[]),
        (cloud::PORT, &[]),
        (cloud::VOLUME, &["Volume"]),
        (cloud::BUCKET, &["Bucket"]),
    ],
    key: Some(Part { role: "key", kind: "Key" }),
    key_material: "key_material",
    network_role: "vpc_subnet",
    network_property: "subnet_id",
    port: Part { role: "eni", kind: "Eni" },
    ports: "network interfaces",
    port_address: "private_ip_address",
    port_server: "attachment.instance_id",
    server: Part { role: "instance", kind: "Instance" },
    flavor_property: "instance_type",
    public_address_role: "eip",
    public_addresses: "Elastic IPs",
    public_address_port: "interface_id",
    volume_size: "volume_size",
    devices: &[
        "/dev/sdf", "/dev/sdg", "/dev/sdh", "/dev/sdi", "/dev/sdj", "/dev/sdk", "/dev/sdl",
        "/dev/sdm", "/dev/sdn", "/dev/sdo", "/dev/sdp",
    ],
    logins: &[("debian", "admin"), ("cloud-user", "ec2-user"), ("almalinux", "ec2-user")],
};

/// What AWS shows as a resource's name.
fn name_tag(name: &str) -> Exprs {
    literals(json!({"tags": {"Name": name}}))
}

impl Cloud for Amazon {
    fn terms(&self) -> &'static Terms {
        &TERMS
    }

    fn check(&self, node: &Node, diagnostics: &mut Diagnostics) {
        if node.lineage.is(cloud::BUCKET) {
            let mut reader = Reader::new(node, &node.properties, diagnostics);
            reader.refuse(&["size", "maxsize"], "amazon", "a bucket has no size");
            reader.refuse(&["location", "storage_class"], "amazon", "it is for GCP");
        }
    }

    fn arguments_for_named(&self, usual: &Listing, names: &[&str]) -> Option<Json> {
        if usual.name == "flavors" {
            return Some(json!({"filters": {"instance-type": names}}));
        }
        // Anyone can publish an image under any name, so only an id is looked for further.
        let ids: Vec<_> = names.iter().filter(|name| name.starts_with("ami-")).collect();
        (!ids.is_empty()).then(|| json!({"filters": {"image-id": ids}}))
    }

    fn existing_nets<'a>(&self, context: &Context<'a>) -> Vec<Net<'a>> {
        let subnets = context.listed("subnets").iter().map(|subnet| Net {
            zone: Some(subnet.text("availability_zone").into()),
            vpc: Some(subnet.text("vpc_id").into()),
            ..Net::existing(subnet, Vec::from_iter(subnet.text("cidr").parse().ok()))
        });
        subnets.collect()
    }

    /// The subnets of the default VPC.
    fn default_nets(&self, nets: &[Net], wish: &Wish) -> (Vec<usize>, bool) {
        let suits = |net: &Net| {
            net.object.at("default_for_az") == true
                && wish.zone.iter().all(|zone| net.zone.as_ref() == Some(&zone.value))
        };
        let mut found: Vec<_> = (0..nets.len()).filter(|&at| suits(&nets[at])).collect();
        found.sort_by_key(|&at| {
            (nets[at].object.text("availability_zone_id") == network::OUTDATED_ZONE, &nets[at].zone)
        });
        (found, true)
    }

    fn network(
        &self,
        at: &mut Placement,
        wish: &NetworkWish,
        users: &[&Wish],
        net: &mut Net,
    ) -> Result<(), Failure> {
        network::vpc(at, wish, users, net)
    }

    fn port(&self, at: &Placement, port: &Port) -> Exprs {
        let mut properties = name_tag(&port.name);
        // Left out, the groups would stay, and so could not be deleted.
        let groups = match port.groups {
            [] if at.chosen(&port.address.role, "security_groups").is_some() => {
                Vec::from_iter(instance::default_group(at, port.net).map(|group| group.id().into()))
            }
            groups => groups.into(),
        };
        if !groups.is_empty() {
            properties.insert("security_groups".into(), Expr::List(groups));
        }
        properties.extend(at.pinned(
            &port.address,
            port.fixed.clone(),
            "private_ip_address",
            |ip| ip,
        ));
        properties
    }

    fn groups(&self, at: &mut Placement, guard: &Guard) -> Result<Vec<Expr>, Failure> {
        Ok(instance::groups(at, guard))
    }

    fn admits_by_default(&self, at: &Placement, guard: &Guard, port: u16) -> bool {
        let is_kept = guard.keeps_default && guard.net.owner.is_none();
        let group = instance::default_group(at, guard.net).filter(|_| is_kept);
        group.and_then(|group| group.at("rules").as_array()).into_iter().flatten().any(|rule| {
            let bound = |field| rule.get(field).and_then(|n| n.as_u64()).unwrap_or(port.into());
            (rule["proto"] == "tcp" || rule["proto"] == "-1")
                && rule.get("group_id").is_none()
                && (bound("from_port")..=bound("to_port")).contains(&port.into())
        })
    }

    fn public_address(
        &self,
        at: &mut Placement,
        address: ResourceAddr,
        _: &Wish,
        asked: &Written<Option<IpAddr>>,
        port: Expr,
    ) -> Result<(), Failure> {
        if let Some(named) = asked.value.filter(|_| is_first(&address)).map(|ip| ip.to_string()) {
            match at.context.listed("Elastic IPs").iter().find(|held| held.id() == named) {
                Some(held) if at.borrows(held, &address, &asked.span)? => {
                    at.add(
                        address,
                        "EipAssociation",
                        exprs([("id", named.into()), ("interface_id", port)]),
                    );
                    return Ok(());
                }
                Some(_) => {}
                None => at.warn_of_unheld(
                    &asked.span,
                    &format!("the account holds no Elastic IP {named}"),
                ),
            }
        }
        let number = address.key.as_ref().map_or_default(|key| format!("_{key}"));
        let mut properties = name_tag(&format!("{}{number}", at.name(None)));
        properties.insert("device_id".into(), port);
        at.add(address, "Eip", properties);
        Ok(())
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
        let kept = at.recorded(&at.address(None, "volume"), "volume_type").and_then(Value::text);
        let zone = at.volume_zone(net)?.map_or_else(|| network::usual_zone(at), Ok)?;
        let mut properties = name_tag(&at.name(wish.name.as_deref()));
        properties.extend(literals(json!({
            "zone": zone,
            "volume_type": kept.unwrap_or("gp3".into()),
            "snapshot": wish.snapshot,
        })));
        Ok(properties)
    }
}
