//! Volumes and their attachments, and buckets. A volume is a resource of its own node, and so
//! outlives the server that has it.

use std::collections::HashMap;

use super::network::Wiring;
use super::{BUCKET, Cloud, Failure, Net, Placement, Site, VolumeWish, Wishes};
use crate::address::{InstanceKey, NodeName};
use crate::diagnostic::Diagnostics;
use crate::provider::expr::{exprs, id_of, text};
use crate::provider::fields::{Reader, Written, written};
use crate::topology::Relationship;
use crate::value::{Expr, Value};

impl<'a> Site<'a> {
    pub(super) fn storage(&mut self, wishes: &Wishes<'a>, wiring: &Wiring) {
        let cloud = self.cloud;
        let mut users: HashMap<_, Vec<_>> = HashMap::new();
        for &(compute, _) in &wishes.computes {
            let all = compute.relationships.iter();
            for link in all.filter(|link| link.lineage.is("tosca.relationships.AttachesTo")) {
                users.entry(&link.target).or_default().push((compute, link));
            }
        }
        let mut devices: HashMap<_, Vec<_>> = HashMap::new();
        for (node, wish) in &wishes.volumes {
            let users = users.remove(&node.name).unwrap_or_default();
            let net = users.first().map(|(compute, _)| self.net_in_zone(&compute.name, wiring));
            let id = self.at(node, |at| at.volume(cloud, wish, net.as_ref()));
            let Some(id) = id else { continue };
            let origin = self.origin(&node.name);
            for (position, (compute, link)) in users.into_iter().enumerate() {
                self.at(compute, |at| {
                    if position > 0 || at.instances.len() > 1 {
                        let problem =
                            format!("several servers cannot share the volume `{}`", node.name);
                        return Err(at.error(&link.span, &problem, "attached here"));
                    }
                    at.attach(link, &origin, id.clone(), devices.entry(&compute.name).or_default());
                    Ok(())
                });
            }
        }
        for node in self.terms.nodes(self.topology, BUCKET) {
            self.at(node, |at| at.bucket(cloud));
        }
    }

    /// A Compute's network, narrowed to its server's zone.
    fn net_in_zone<'w>(&self, compute: &NodeName, wiring: &Wiring<'w>) -> Net<'w> {
        let net = wiring.main_net(compute).clone();
        let server = self.deployment.nodes[compute].resources.iter().find(|it| it.is_primary);
        let zone = || text(server?.properties.get("zone")?);
        Net { zone: net.zone.or_else(zone), ..net }
    }
}

impl Placement<'_> {
    /// The zone that this node's volume is in, or else has to be in for its server on `net`.
    pub fn volume_zone(&self, net: Option<&Net>) -> Result<Option<String>, Failure> {
        let kept = self.recorded(&self.address(None, "volume"), "zone").and_then(Value::text);
        match (kept, net.and_then(|net| net.zone.clone())) {
            (Some(kept), Some(needed)) if kept != needed => {
                let problem =
                    format!("its volume is in `{kept}`, and its server would be in `{needed}`");
                Err(self.error(&self.node.span, &problem, "cannot move"))
            }
            (kept, needed) => Ok(kept.or(needed)),
        }
    }

    /// Returns its id.
    fn volume(
        &mut self,
        cloud: &dyn Cloud,
        wish: &VolumeWish,
        net: Option<&Net>,
    ) -> Result<Expr, Failure> {
        let address = self.address(None, "volume");
        if let Some(Written { value: id, span }) = &wish.id {
            match self.context.holder(id) {
                Some((maker, _)) if maker.role == address.role => {
                    let own = self.error(span, &format!("this volume is `{maker}`"), "named here");
                    return Err(Box::new(
                        own.help("to keep it without owning it, `forget` that first"),
                    ));
                }
                Some(_) => {}
                None => {
                    let all = Vec::from_iter(self.context.listed("volumes"));
                    self.named(&all, "volume", ("id", id), span)?;
                }
            }
            self.describe(exprs([("tosca_id", id.as_str().into())]));
            return Ok(id.as_str().into());
        }
        let mut properties = cloud.volume(self, wish, net)?;
        let present = self.recorded(&address, self.terms.volume_size);
        let present = present.and_then(|size| size.text()?.parse().ok());
        if let Some((present, wanted)) = present.zip(wish.gibibytes.as_ref())
            && wanted.value < present
        {
            let problem = format!("its volume has {present} GiB, and cannot shrink");
            return Err(self.error(&wanted.span, &problem, "smaller than that"));
        }
        let least = wish.snapshot.is_none().then_some(1);
        let size = wish.gibibytes.as_ref().map(|size| size.value).or(present).or(least);
        properties.extend(size.map(|size| {
            (self.terms.volume_size.into(), Value::from(serde_json::json!(size)).into())
        }));
        self.add(address.clone(), "Volume", properties).is_primary = true;
        let (id, name) = (id_of(&address), self.name(wish.name.as_deref()));
        self.describe(exprs([
            ("tosca_id", id.clone()),
            ("volume_id", id.clone()),
            ("tosca_name", name.into()),
        ]));
        Ok(id)
    }

    /// `taken` has the devices that this run has given to the server's other volumes.
    fn attach(&mut self, link: &Relationship, origin: &NodeName, id: Expr, taken: &mut Vec<Value>) {
        if self.instances.is_empty() {
            return;
        }
        let role = format!("attachment({origin})");
        let address = self.address(Some(&InstanceKey::FIRST), &role);
        let server = self.address(Some(&InstanceKey::FIRST), self.terms.server.role);
        let device_of = |link: &Relationship| {
            Reader::new(self.node, &link.properties, &mut Diagnostics::default()).value("device")
        };
        let recorded =
            self.records().filter_map(|(_, record)| record.properties.get("device").cloned());
        let named = self.node.relationships.iter().filter_map(device_of).map(|device| device.value);
        let unfree: Vec<_> = recorded.chain(named).chain(taken.iter().cloned()).collect();
        let free = self.terms.devices.iter().map(|&name| name.into()).find(|d| !unfree.contains(d));
        let device = device_of(link).map(|device| device.value);
        let device = device.or_else(|| self.chosen(&role, "device").cloned()).or(free);
        taken.extend(device.clone());
        let mut properties = exprs([("id", id), ("server_id", id_of(&server))]);
        properties.extend(device.map(|device| ("device".into(), device.into())));
        self.add(address, "VolumeAttachment", properties);
    }

    fn bucket(&mut self, cloud: &dyn Cloud) -> Result<(), Failure> {
        let given = written(self.node, "name");
        let name = self.name(given.as_ref().map(|name| name.value.as_str()));
        let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
        let is_valid = (3..=63).contains(&name.len())
            && name.chars().all(|c| is_plain(c) || ".-".contains(c))
            && name.starts_with(is_plain)
            && name.ends_with(is_plain);
        if !is_valid {
            let span = given.as_ref().map_or(&self.node.span, |name| &name.span);
            let bad =
                self.error(span, &format!("`{name}` cannot be a bucket's name"), "named here");
            return Err(Box::new(bad.help("use 3 to 63 lower-case letters, digits, `-` and `.`")));
        }
        let address = self.address(None, "bucket");
        self.describe(exprs([("tosca_id", id_of(&address)), ("tosca_name", name.as_str().into())]));
        let mut properties = exprs([("name", name.into())]);
        properties.extend(cloud.bucket(self));
        self.add(address, "Bucket", properties).is_primary = true;
        Ok(())
    }
}
