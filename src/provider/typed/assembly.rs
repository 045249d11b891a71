//! The types that are more than one resource, or whose resource depends on what the cloud holds.

use super::lower::{Draft, Lowered};
use super::mapping::{Assembly, MAPPINGS, PublicAddress};
use crate::address::ResourceAddr;
use crate::provider::expr::{exprs, items, opened, text};
use crate::provider::fields::list;
use crate::resource::{Exprs, Object, Resource};
use crate::value::{Expr, Map, Value};

const NETWORK: &str = "openstack.nodes.Network";
const PORT: &str = "openstack.nodes.Port";
const SUBNET: &str = "openstack.nodes.Subnet";
const ROUTER_INTERFACES: &str = "openstack.nodes.RouterInterfaces";

fn entry(map: Expr, key: &str) -> Option<Expr> {
    let Expr::Map(mut entries) = map else { return None };
    entries.shift_remove(key)
}

impl<'a> Draft<'a> {
    pub fn assemble(&mut self) -> Lowered {
        match self.mapping.assembly {
            Some(Assembly::Server) => self.server()?,
            Some(Assembly::FloatingIp) => self.floating_ip()?,
            Some(Assembly::Router) => self.router(),
            Some(Assembly::Instance) => self.instance(),
            None => {}
        }
        self.mapping.public_address.iter().try_for_each(|address| self.use_if_held(address))?;
        self.await_subnets();
        Ok(())
    }

    fn remove(&mut self, property: &str) -> Option<Expr> {
        self.resource.properties.shift_remove(property)
    }

    fn add_part(&mut self, role: String, kind: &str, properties: Exprs) -> ResourceAddr {
        let address = ResourceAddr { role, ..self.resource.address.clone() };
        self.parts.push(Resource::new(address.clone(), kind, properties));
        address
    }

    fn all_placed(&self, kind: &'a str) -> impl Iterator<Item = &'a Resource> + use<'a> {
        self.deployment.resources().filter(move |resource| resource.kind == kind)
    }

    /// A port gets no address from a network that has no subnet yet.
    fn await_subnets(&mut self) {
        let subnets: Vec<_> = self.all_placed(SUBNET).collect();
        for port in self.parts.iter_mut().chain([&mut self.resource]).filter(|it| it.kind == PORT) {
            let network = port.properties.get("network_id");
            let own =
                subnets.iter().filter(|subnet| subnet.properties.get("network_id") == network);
            port.after.extend(own.map(|subnet| subnet.address.clone()));
        }
    }

    /// The id of what the template makes under this name, or else of what the cloud has.
    fn named(&mut self, kind: &'a str, field: &str, wanted: Expr) -> Lowered<Expr> {
        let span = self.node.properties.get("nics").map_or(&self.node.span, |nics| &nics.span);
        let Some(name) = text(&wanted) else { return Ok(wanted) };
        let prefixed = format!("{}{name}", self.context.state.cluster.settings.name_prefix);
        let names = [format!("{prefixed}_{}", self.key()), prefixed];
        let is_meant = |it: &&Resource| {
            it.properties.get("name").and_then(text).is_some_and(|own| names.contains(&own))
        };
        match self.all_placed(kind).find(is_meant).filter(|_| field == "name") {
            Some(made) => Ok(Expr::Resource(made.address.clone(), "id".into())),
            None => Ok(self
                .find(&MAPPINGS[kind], &Map::from([(field.into(), name.into())]), "id", span)?
                .0
                .into()),
        }
    }

    fn sole_network(
        &self,
        is_external: bool,
        property: &str,
        chosen: Option<&Value>,
    ) -> Lowered<Expr> {
        let mut all = MAPPINGS[NETWORK].listed(self.context);
        all.retain(|network| (network.at("is_router_external") == true) == is_external);
        match (chosen, &all[..]) {
            (Some(chosen), _) => Ok(chosen.clone().into()),
            (None, [one]) => Ok(one.value("id").into()),
            _ => {
                let has = format!(
                    "the project has {}",
                    list(all.iter().map(|network| network.text("name")))
                );
                let unsaid = self.error(
                    &self.node.span,
                    &format!("nothing says which network its {property} is on"),
                    &has,
                );
                Err(Box::new(unsaid.help("add `- network: {node_filter: {properties: [{name: NAME}]}}` to its `requirements`")))
            }
        }
    }

    /// Each interface is a port, or with `false` a network on which the server gets one.
    fn interfaces(&mut self) -> Lowered<Vec<(bool, Expr)>> {
        let mut interfaces = Vec::new();
        for nic in items(self.remove("nics")) {
            let keys = [
                ("port-id", PORT, "id"),
                ("port-name", PORT, "name"),
                ("net-id", NETWORK, "id"),
                ("net-name", NETWORK, "name"),
            ];
            let is_plain = matches!(&nic, Expr::Map(entries) if entries.len() == 1);
            let given = keys
                .into_iter()
                .find_map(|(key, kind, field)| Some((kind, field, entry(nic.clone(), key)?)));
            let Some((kind, field, wanted)) = given.filter(|_| is_plain) else {
                let problem = "each of its `nics` must have one of `net-name`, `net-id`, `port-name` and `port-id`";
                return Err(self.error(&self.node.properties["nics"].span, problem, "set here"));
            };
            interfaces.push((kind == PORT, self.named(kind, field, wanted)?));
        }
        for id in items(self.remove("networks")).into_iter().filter_map(|nic| entry(nic, "port")) {
            let is_network = matches!(&id, Expr::Resource(address, _) if self.placed(address).is_some_and(|it| it.kind == NETWORK));
            interfaces.push((!is_network, id));
        }
        interfaces.extend(self.remove("network_id").map(|id| (false, id)));
        if interfaces.is_empty() {
            let port = ResourceAddr { role: "port".into(), ..self.resource.address.clone() };
            let chosen = self
                .context
                .state
                .records
                .resources
                .get(&port)
                .and_then(|it| it.properties.get("network_id"));
            interfaces.push((false, self.sole_network(false, "port", chosen)?));
        }
        Ok(interfaces)
    }

    fn server(&mut self) -> Lowered {
        let (interfaces, groups) = (self.interfaces()?, self.remove("security_group_ids"));
        if groups.is_some() && interfaces.iter().all(|(is_port, _)| *is_port) {
            let unguarded = self.error(
                &self.node.span,
                "it has no port of its own that its `security_groups` could guard",
                "names only ports",
            );
            return Err(Box::new(
                unguarded.help("move `security_groups` to the nodes of those ports"),
            ));
        }
        let name = self.resource.properties.get("name").and_then(text).unwrap_or_default();
        let mut ports = Vec::new();
        for (position, (is_port, id)) in interfaces.into_iter().enumerate() {
            if is_port {
                ports.push(id);
                continue;
            }
            // Python Clouni calls a server's port with a fixed address `NAME_port_0`.
            let mut properties =
                exprs([("name", format!("{name}_nic_{position}").into()), ("network_id", id)]);
            properties.extend(groups.clone().map(|groups| ("security_group_ids".into(), groups)));
            let role = if position == 0 { "port".into() } else { format!("port{}", position + 1) };
            ports.push(Expr::Resource(self.add_part(role, PORT, properties), "id".into()));
        }
        let private = match &ports[0] {
            Expr::Resource(port, _) => Some(Expr::Resource(port.clone(), "address".into())),
            id => (MAPPINGS[PORT]
                .listed(self.context)
                .into_iter()
                .find(|port| text(id).as_deref() == Some(port.id())))
            .map(|port| port.value("fixed_ips.0.ip_address").into()),
        };
        self.attributes.extend(private.map(|private| ("private_address".into(), private)));
        let networks = ports.into_iter().map(|port| Expr::Map(exprs([("port", port)])));
        self.resource.properties.insert("networks".into(), Expr::List(networks.collect()));
        if let Some(volume) = self.remove("boot_volume") {
            let source = [
                ("uuid", volume),
                ("boot_index", Value::Integer(0).into()),
                ("source_type", "volume".into()),
                ("destination_type", "volume".into()),
            ];
            self.resource
                .properties
                .insert("block_device_mapping".into(), Expr::List(vec![Expr::Map(exprs(source))]));
        }
        for volume in items(self.remove("volumes")) {
            let label = match &volume {
                Expr::Resource(address, _) => address.node.to_string(),
                id => text(id).unwrap_or_default(),
            };
            let properties = exprs([("id", volume), ("server_id", self.own("id"))]);
            self.add_part(
                format!("attachment({label})"),
                "openstack.nodes.VolumeAttachment",
                properties,
            );
        }
        Ok(())
    }

    fn floating_ip(&mut self) -> Lowered {
        let server = match self.remove("server") {
            Some(Expr::Resource(server, _)) => self.placed(&server),
            Some(_) => {
                return Err(self.error(
                    &self.node.span,
                    "its `server` must be a node of the template",
                    "or give its `port`",
                ));
            }
            None => None,
        };
        let first = server.and_then(|server| {
            items(server.properties.get("networks").cloned()).into_iter().next()
        });
        if let Some(port) = first.and_then(|nic| entry(nic, "port")) {
            self.resource.properties.entry("port_id".into()).or_insert(port);
        }
        // Neutron attaches it only once a router leads to the port.
        self.resource.after.extend(self.all_placed(ROUTER_INTERFACES).map(|it| it.address.clone()));
        let is_held = self
            .mapping
            .public_address
            .as_ref()
            .is_some_and(|address| self.held(address).is_some());
        if !self.resource.properties.contains_key("floating_network_id") && !is_held {
            let chosen =
                self.record().and_then(|record| record.properties.get("floating_network_id"));
            let network = self.sole_network(true, "address", chosen)?;
            self.resource.properties.insert("floating_network_id".into(), network);
        }
        Ok(())
    }

    /// The address that it names, if the project has that and this resource did not make it.
    fn held(&self, address: &PublicAddress) -> Option<&'a Object> {
        let wanted = text(self.resource.properties.get(&address.property)?)?;
        let own = self
            .record()
            .filter(|record| record.kind == self.resource.kind)
            .and_then(|record| record.id());
        self.mapping
            .listed(self.context)
            .into_iter()
            .find(|it| it.text(&address.property) == wanted && own != Some(it.id()))
    }

    fn use_if_held(&mut self, address: &PublicAddress) -> Lowered {
        let ([device, held_device], named) =
            (&address.device, self.resource.properties.get(&address.property).cloned());
        match self.held(address) {
            Some(held) => {
                let device = self.remove(device).unwrap_or(Value::Null.into());
                self.resource.properties =
                    exprs([("id", held.value("id").into()), (held_device, device)]);
                self.resource.notes.insert("id".into(), held.value(&address.property));
                self.resource.kind = address.held.clone();
            }
            // Only OpenStack lets a project choose the address that it is given.
            None if named.is_some()
                && self.mapping.assembly.is_none()
                && self.record().is_none() =>
            {
                let span = &self.node.properties[&address.property].span;
                let lacking = self.error(
                    span,
                    &format!("the account holds no such {}", self.mapping.noun),
                    "named here",
                );
                return Err(Box::new(lacking.help("remove it to get a new address")));
            }
            None => {}
        }
        Ok(())
    }

    fn router(&mut self) {
        let subnets = items(self.remove("interfaces"));
        if let Some(first) = subnets.first().cloned() {
            let properties = exprs([
                ("router_id", self.own("id")),
                ("subnet_id", first),
                ("interfaces", Expr::List(subnets)),
            ]);
            self.add_part("interfaces".into(), ROUTER_INTERFACES, properties);
        }
    }

    /// The module takes the groups of a described interface only in that description.
    fn instance(&mut self) {
        let described = self.resource.properties.get("network_interfaces").cloned().map(opened);
        if let Some(Expr::List(mut interfaces)) = described
            && let Some(Expr::Map(first)) = interfaces.first_mut()
        {
            first.extend(self.remove("security_groups").map(|groups| ("groups".into(), groups)));
            self.resource.properties.insert("network_interfaces".into(), Expr::List(interfaces));
        }
    }
}
