//! Which of AWS's resources stand for each part of a normative template.

mod instance;
mod network;

use std::net::IpAddr;

use serde_json::json;

use super::cloud::{
    self, Cloud, Failure, Guard, Net, NetworkWish, Part, Placement, Port, Server, Terms,
    VolumeWish, Wish, exprs, is_first, literals, warning,
};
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
        let mut reader = Reader::new(node, &node.properties, diagnostics);
        if node.lineage.is(cloud::TRUNK) {
            reader.reject(
                &node.span,
                "provider `amazon` cannot make a trunk",
                "only OpenStack has them",
            );
        } else if node.lineage.is(cloud::BUCKET) {
            reader.refuse(&["size", "maxsize"], "amazon", "a bucket has no size");
            reader.refuse(&["location", "storage_class"], "amazon", "it is for GCP");
        } else if node.lineage.is(cloud::COMPUTE) {
            reader.refuse(&["floating_network"], "amazon", "it is for OpenStack");
            if node
                .properties
                .get("anti_affinity")
                .is_some_and(|f| f.value != Value::Bool(false).into())
            {
                reader.refuse(&["anti_affinity"], "amazon", "it is for OpenStack");
            }
        } else if node.lineage.is(cloud::NETWORK) {
            reader.refuse(
                &["floating_network", "dns_nameservers"],
                "amazon",
                "it is for OpenStack",
            );
            let expected = "an IPv4 network from /16 to /28 on AWS";
            reader.parsed("cidr", expected, |text| match text.parse() {
                Ok(ipnet::IpNet::V4(net)) => (16..=28).contains(&net.prefix_len()).then_some(()),
                Ok(ipnet::IpNet::V6(_)) => None,
                // That is reported for every cloud.
                Err(_) => Some(()),
            });
            cloud::ignore_neutron_properties(node, "AWS", diagnostics);
        }
    }

    /// An image or an instance type that a template names may be outside the usual listings.
    fn lookups(&self, wishes: &[Wish]) -> Vec<Listing> {
        let images = wishes.iter().flat_map(|wish| &wish.image).map(|name| &name.value);
        let ids: Vec<_> = images.filter(|name| name.starts_with("ami-")).collect();
        let types = wishes.iter().flat_map(|wish| &wish.flavor).map(|name| &name.value).collect();
        let facts = TERMS.provider.catalog().facts;
        let asked = [("images", "image-id", ids), ("flavors", "instance-type", types)];
        let listing = |(name, filter, values): (&str, &str, Vec<&String>)| {
            let mut listing = facts.iter().find(|fact| fact.name == name)?.clone();
            listing.name = format!("named {name}");
            listing.call.arguments = json!({"filters": {filter: values}});
            (!values.is_empty()).then_some(listing)
        };
        asked.into_iter().filter_map(listing).collect()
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
        instance::groups(at, guard)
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
                // As in Python Clouni, whose users' templates name OpenStack's addresses.
                None => {
                    let problem =
                        format!("the account holds no Elastic IP {named}, so it gets another");
                    let other =
                        warning(at.node, &problem).label(&asked.span, "AWS chooses new addresses");
                    at.warnings.push(other.help("write `public_address: auto`"));
                }
            }
        }
        let number = address.key.as_ref().map(|key| format!("_{key}")).unwrap_or_default();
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
        let record = at.record(&at.address(None, "volume")).filter(|record| record.exists());
        let kept = |name: &str| record.and_then(|record| record.properties.get(name)?.text());
        let zone = at.volume_zone(net)?.map_or_else(|| network::usual_zone(at), Ok)?;
        let mut properties = name_tag(&at.name(wish.name.as_deref()));
        properties.extend(literals(json!({
            "zone": zone,
            "volume_type": kept("volume_type").unwrap_or("gp3".into()),
            "snapshot": wish.snapshot,
        })));
        Ok(properties)
    }
}
