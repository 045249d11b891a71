//! The resources of one instance of a Compute.

use super::network::Nic;
use super::{Failure, Placement, choose, exprs, id_of};
use crate::address::{InstanceKey, ResourceAddr};
use crate::provider::fields::list;
use crate::resource::{Instance, Object};
use crate::state::ResourceRecord;
use crate::value::{Expr, Map, Value};

pub struct Key {
    pub address: ResourceAddr,
    pub name: String,
    pub public: Value,
}

/// An image or a flavor.
struct Choice<'a> {
    id: Value,
    name: Value,
    /// `None` if the cloud no longer offers it.
    offered: Option<&'a Object>,
}

pub fn port_role(position: usize) -> String {
    if position == 0 { "port".into() } else { format!("port{}", position + 1) }
}

impl Nic<'_> {
    pub fn is_filtered(&self) -> bool {
        self.port.is_none() && self.network.at("is_port_security_enabled") != false
    }
}

impl<'a> Placement<'a> {
    pub(super) fn server(
        &mut self,
        instance: &mut Instance,
        nics: &[Nic<'a>],
        main: usize,
        key: &Key,
        groups: &[Expr],
    ) -> Result<(), Failure> {
        let number = &instance.key;
        let name = if self.wish.is_scalable {
            format!("{}_{number}", self.name)
        } else {
            self.name.clone()
        };
        let ports: Vec<_> = (0..nics.len())
            .map(|at| self.port(number, &name, &nics[at], at, at == main, groups))
            .collect();
        let (port_id, private) = ports[main].clone();
        let floating = self.floating_ip(number, port_id)?;
        let public = floating.map(|address| Expr::Resource(address, "address".into()));

        let address = self.address(Some(number), "server");
        let (os, size) = (format!("{:?}", self.wish.os.wanted), &self.wish.size);
        let size =
            format!("{} CPUs, {} B of memory, {} B of disk", size.cpus, size.memory, size.disk);
        let image = self.image(&address, &os)?;
        let flavor = self.flavor(&address, &size, &image)?;
        let kept_login = self.record(&address).and_then(|record| record.notes.get("login")?.text());
        let login = kept_login
            .filter(|_| image.offered.is_none())
            .or_else(|| choose::login(image.offered, &self.wish.os));
        let networks = ports.iter().map(|(id, _)| Expr::Map(exprs([("port", id.clone())])));
        let properties = exprs([
            ("name", name.as_str().into()),
            ("image_id", image.id.into()),
            ("flavor_id", flavor.id.into()),
            ("key_name", key.name.as_str().into()),
            ("public_key", key.public.clone().into()),
            ("networks", Expr::List(networks.collect())),
            ("metadata", Value::Map(self.wish.metadata.clone()).into()),
            ("has_config_drive", Value::Bool(true).into()),
        ]);
        let server = self.add(address.clone(), "Server", properties);
        server.is_primary = true;
        server.after = vec![key.address.clone()];
        let notes = [
            ("image_id", image.name),
            ("flavor_id", flavor.name),
            ("os", os.into()),
            ("size", size.into()),
        ];
        let notes = notes.into_iter().chain(login.clone().map(|login| ("login", login.into())));
        server.notes = notes.map(|(name, value)| (name.into(), value)).collect();

        let mut attributes = exprs([("tosca_id", id_of(&address)), ("tosca_name", name.into())]);
        attributes.extend(exprs([("private_address", private.clone())]));
        attributes.extend(public.clone().map(|public| ("public_address".into(), public)));
        instance.attributes = attributes;
        if let Some(machine) = &mut instance.machine {
            machine.addresses = self.context.by_preference([public, Some(private)]);
            machine.server = Some(address);
            let option = self.context.state.cluster.settings.ssh_user.clone();
            machine.user = machine.user.take().or(option).or(login);
        }
        Ok(())
    }

    /// Returns its id and its address.
    fn port(
        &mut self,
        number: &InstanceKey,
        server: &str,
        nic: &Nic,
        position: usize,
        is_main: bool,
        groups: &[Expr],
    ) -> (Expr, Expr) {
        if let Some(port) = nic.port {
            return (port.id().into(), port.value("fixed_ips.0.ip_address").into());
        }
        let address = self.address(Some(number), &port_role(position));
        let name = format!("{server}_port_{position}");
        let mut properties =
            exprs([("name", name.into()), ("network_id", nic.network.id().into())]);
        if nic.is_filtered() && !groups.is_empty() {
            properties.extend(exprs([("security_group_ids", Expr::List(groups.into()))]));
        }
        let asked =
            self.wish.private_address.as_ref().filter(|_| is_main && *number == InstanceKey::FIRST);
        let asked = asked.map(|asked| Value::from(asked.value.to_string()));
        let fixed = |ip| Value::List(vec![Value::Map(Map::from([("ip_address".into(), ip)]))]);
        let fixed = self.pinned(&address, asked, "fixed_ips", fixed);
        properties.extend(fixed.map(|fixed| ("fixed_ips".into(), fixed.into())));
        self.add(address.clone(), "Port", properties)
            .notes
            .insert("network_id".into(), nic.network.value("name"));
        (id_of(&address), Expr::Resource(address, "address".into()))
    }

    /// The property that asks for an address. Naming the address that a resource has, or ceasing
    /// to, changes nothing.
    fn pinned(
        &self,
        resource: &ResourceAddr,
        asked: Option<Value>,
        property: &str,
        form: fn(Value) -> Value,
    ) -> Option<Value> {
        let record = self.record(resource).filter(|record| record.exists());
        match record
            .filter(|record| asked.is_none() || record.attributes.get("address") == asked.as_ref())
        {
            Some(record) => record.properties.get(property).cloned(),
            None => asked.map(form),
        }
    }

    fn floating_ip(
        &mut self,
        number: &InstanceKey,
        port: Expr,
    ) -> Result<Option<ResourceAddr>, Failure> {
        let Some(wish) = &self.wish.public_address else { return Ok(None) };
        let address = self.address(Some(number), "floating_ip");
        let (network, held) = self.floating(wish)?;
        let is_first = *number == InstanceKey::FIRST;
        let is_made = |record: &ResourceRecord| record.kind == "openstack.nodes.FloatingIp";
        let mut records = self.context.state.records.resources.iter();
        let maker = held
            .filter(|_| is_first)
            .and_then(|held| records.find(|(_, r)| is_made(r) && r.id() == Some(held.id())));
        match (held.filter(|_| is_first), maker) {
            (Some(_), Some((maker, _))) if *maker != address => {
                return Err(self.error(
                    &wish.span,
                    &format!("this address belongs to `{maker}`"),
                    "asked for here",
                ));
            }
            (Some(held), None) => {
                let properties = exprs([("id", held.id().into()), ("port_id", port)]);
                let association = self.add(address.clone(), "FloatingIpAssociation", properties);
                association.notes.insert("id".into(), held.value("floating_ip_address"));
            }
            _ => {
                let mut properties =
                    exprs([("floating_network_id", network.id().into()), ("port_id", port)]);
                let asked = wish.value.filter(|_| is_first).map(|asked| asked.to_string().into());
                let pinned = self.pinned(&address, asked, "floating_ip_address", |ip| ip);
                properties
                    .extend(pinned.map(|pinned| ("floating_ip_address".into(), pinned.into())));
                let made = self.add(address.clone(), "FloatingIp", properties);
                made.notes.insert("floating_network_id".into(), network.value("name"));
            }
        }
        Ok(Some(address))
    }

    /// What this server was made with while that still fits; for a new one, what its siblings have.
    fn kept(
        &self,
        server: &ResourceAddr,
        property: &str,
        listing: &str,
        (note, wish): (&str, &str),
        fits: impl Fn(&Object) -> bool,
    ) -> Option<Choice<'a>> {
        let siblings = self
            .records()
            .filter(|(address, _)| address.role == "server")
            .map(|(_, record)| record);
        let own = self.record(server).filter(|record| record.was_ready);
        let record = own.or_else(|| siblings.into_iter().find(|record| record.was_ready))?;
        let id = record.properties.get(property)?;
        let offered = self.listed(listing).iter().find(|object| id.as_str() == Some(object.id()));
        let still_fits = offered.is_some_and(fits);
        // What the cloud has withdrawn or altered is no reason to rebuild a server that runs.
        let is_undisturbed =
            own.is_some_and(ResourceRecord::exists) && record.notes.get(note) == Some(&wish.into());
        let name = offered
            .map(|object| object.value("name"))
            .or_else(|| record.notes.get(property).cloned());
        (still_fits || is_undisturbed).then(|| Choice {
            id: id.clone(),
            name: name.unwrap_or_default(),
            offered,
        })
    }

    fn image(&self, server: &ResourceAddr, wish: &str) -> Result<Choice<'a>, Failure> {
        let os = &self.wish.os;
        let fits =
            |image: &Object| image.text("status") == "active" && choose::image_fits(image, os);
        self.kept(server, "image_id", "images", ("os", wish), fits).map(Ok).unwrap_or_else(|| {
            let ranked = choose::ranked_images(self.listed("images"), os);
            ranked.first().filter(|best| fits(best)).map(|best| Choice::of(best)).ok_or_else(|| {
                let nearest = list(ranked.iter().take(5).map(|image| image.text("name")));
                Box::new(
                    self.error(&os.span, "no image matches its `os`", "wanted here")
                        .help(format!("the nearest are {nearest}")),
                )
            })
        })
    }

    fn flavor(
        &self,
        server: &ResourceAddr,
        wish: &str,
        image: &Choice,
    ) -> Result<Choice<'a>, Failure> {
        let size = &self.wish.size;
        let fits = |flavor: &Object| choose::flavor_fits(flavor, size, image.offered);
        let same_image = self
            .record(server)
            .is_some_and(|record| record.properties.get("image_id") == Some(&image.id));
        let wish = if same_image { wish } else { "" };
        self.kept(server, "flavor_id", "flavors", ("size", wish), fits).map(Ok).unwrap_or_else(
            || {
                let ranked = choose::ranked_flavors(self.listed("flavors"));
                ranked.iter().find(|flavor| fits(flavor)).map(|best| Choice::of(best)).ok_or_else(
                    || {
                        let largest: Vec<_> = ranked
                            .iter()
                            .rev()
                            .take(3)
                            .map(|flavor| choose::describe_flavor(flavor))
                            .collect();
                        let none = self.error(
                            &size.span,
                            "no flavor is large enough for it and its image",
                            "wanted here",
                        );
                        Box::new(none.help(format!("the largest are {}", largest.join(", "))))
                    },
                )
            },
        )
    }
}

impl<'a> Choice<'a> {
    fn of(object: &'a Object) -> Self {
        Self { id: object.value("id"), name: object.value("name"), offered: Some(object) }
    }
}
