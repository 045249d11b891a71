//! A Compute as a key pair, security groups, and for each instance its ports, server and public
//! address.

use super::firewall::Firewalls;
use super::network::Wiring;
use super::sticky::Choice;
use super::{Cloud, Failure, Guard, Net, Nic, Placement, Port, Site, Wish};
use crate::address::{InstanceKey, ResourceAddr};
use crate::diagnostic::Diagnostic;
use crate::provider::Context;
use crate::provider::expr::{exprs, id_of};
use crate::resource::Instance;
use crate::topology::Node;
use crate::value::{Expr, Map, Value};

pub struct Compute<'a, 'w> {
    pub node: &'a Node,
    pub wish: &'w Wish,
    pub wiring: &'w Wiring<'w>,
    pub nics: &'w [Nic],
    /// The position of the interface that has its addresses.
    main: usize,
    runs_software: bool,
}

/// A server that is to be made.
pub struct Server<'a> {
    pub address: ResourceAddr,
    pub wish: &'a Wish,
    /// The ids of its ports, in order, each with its network.
    pub ports: Vec<(Expr, &'a Net<'a>)>,
    pub private_address: Expr,
    /// A cloud replaces it if it adds no resource for that address.
    pub public_address: Option<Expr>,
    pub public_key: Value,
    pub image: Choice<'a>,
    /// `login` among them is whom to log in as, unless the user says.
    pub notes: Map,
}

impl Server<'_> {
    /// A field of its image. It is noted, for when the cloud no longer offers that.
    pub fn image_fact(&mut self, at: &Placement, field: &str) -> Option<serde_json::Value> {
        let noted = || at.record(&self.address)?.notes.get(field).cloned();
        let fact = self.image.offered.map(|image| image.value(field)).or_else(noted)?;
        self.notes.insert(field.into(), fact.clone());
        Some(fact.to_json())
    }

    /// The GiB that its image needs, if the image says.
    pub fn least_disk(&mut self, at: &Placement) -> Option<u64> {
        self.image_fact(at, "min_disk")?.as_u64()
    }
}

struct Key {
    /// The key pair and its name, in a cloud that has such.
    pair: Option<(ResourceAddr, String)>,
    public: Value,
}

impl<'a, 'w> Compute<'a, 'w> {
    pub fn new(
        node: &'a Node,
        wish: &'w Wish,
        wiring: &'w Wiring<'w>,
        runs_software: bool,
    ) -> Self {
        let (nics, main) = wiring.nics(&node.name);
        Self { node, wish, wiring, nics, main: *main, runs_software }
    }

    pub fn main_net(&self) -> &'w Net<'w> {
        self.wiring.main_net(&self.node.name)
    }
}

impl<'a> Site<'a> {
    /// Returns the ids of the groups that its ports are in.
    pub(super) fn compute(
        &mut self,
        compute: &Compute<'a, '_>,
        firewalls: &Firewalls,
    ) -> Option<Vec<Expr>> {
        let (cloud, node) = (self.cloud, compute.node);
        let server = self.terms.server.role;
        let aliases = ["public", "private"]
            .map(|side| format!("{}_{server}_{side}_address", node.name.group_name()));
        self.deployment.nodes[&node.name].aliases.extend(aliases);
        let guard = Guard::new(self, compute, firewalls);
        self.at(node, |at| {
            let key = at.keypair();
            guard.check(at)?;
            let groups = cloud.groups(at, &guard)?;
            for position in 0..at.instances.len() {
                let instance = at.instances[position].clone();
                at.instances[position] = at.instance(cloud, compute, instance, &key, &groups)?;
            }
            if compute.runs_software {
                at.check_login(cloud, compute, &guard)?;
            }
            Ok(groups)
        })
    }
}

impl Context<'_> {
    /// The key stays the one that was chosen, whoever deploys next, unless an option names another.
    pub(in crate::provider) fn kept_key<'a>(&'a self, chosen: Option<&'a Value>) -> &'a Value {
        let is_named = self.state.cluster.settings.public_key_path.is_some();
        let material = |key: &Value| {
            key.as_str().and_then(|key| key.split_whitespace().nth(1)).map(String::from)
        };
        let offered = &self.public_key;
        chosen
            .filter(|chosen| !is_named || material(chosen) == material(offered))
            .unwrap_or(offered)
    }
}

impl Placement<'_> {
    fn keypair(&mut self) -> Key {
        let (terms, property) = (self.terms, self.terms.key_material);
        let holder = terms.key.as_ref().unwrap_or(&terms.server);
        let public = self.context.kept_key(self.chosen(holder.role, property));
        let Some(part) = &terms.key else { return Key { pair: None, public: public.clone() } };
        // Nova takes few characters in a key pair's name.
        let is_odd = |c: char| !c.is_ascii_alphanumeric() && !"_- ".contains(c);
        let (address, name) =
            (self.address(None, part.role), self.fixed_name(part.role).replace(is_odd, "_"));
        let properties = exprs([("name", name.as_str().into()), (property, public.clone().into())]);
        self.add(address.clone(), part.kind, properties);
        Key { pair: Some((address, name)), public: public.clone() }
    }

    fn instance(
        &mut self,
        cloud: &dyn Cloud,
        compute: &Compute,
        mut instance: Instance,
        key: &Key,
        groups: &[Expr],
    ) -> Result<Instance, Failure> {
        let (wish, number, terms) = (compute.wish, &instance.key, self.terms);
        let name = self.name(None);
        let name = if wish.is_scalable { format!("{name}_{number}") } else { name };
        let (mut ports, mut addresses) = (Vec::new(), Vec::new());
        for (position, nic) in compute.nics.iter().enumerate() {
            let net = compute.wiring.net(nic);
            if let Some(plug) = &nic.plug {
                ports.push((plug.id.clone(), net));
                addresses.push(plug.address.clone());
                continue;
            }
            let address = self.address(Some(number), &terms.port_role(position));
            ports.push((id_of(&address), net));
            addresses.push(Expr::Resource(address.clone(), "address".into()));
            let takes_it = position == compute.main && *number == InstanceKey::FIRST;
            let fixed = wish.private_address.as_ref().filter(|_| takes_it);
            let fixed = fixed.map(|asked| asked.value.to_string().into());
            let name = format!("{name}_{}_{position}", terms.port.role);
            self.add_port(cloud, Port { address, name, net, groups, fixed }, false);
        }
        let private = addresses.swap_remove(compute.main);
        let mut public = None;
        if let Some(asked) = &wish.public_address {
            let address = self.address(Some(number), terms.public_address_role);
            public = Some(Expr::Resource(address.clone(), "address".into()));
            cloud.public_address(self, address, wish, asked, ports[compute.main].0.clone())?;
        }

        let address = self.address(Some(number), terms.server.role);
        let mut notes = Map::new();
        let (image, flavor) = self.choose(&address, wish, &mut notes)?;
        let mut properties =
            exprs([("name", name.as_str().into()), (terms.flavor_property, flavor.id.into())]);
        properties.extend(key.pair.iter().map(|(_, name)| ("key_name".into(), (**name).into())));
        properties.insert("public_key".into(), key.public.clone().into());
        let mut server = Server {
            address: address.clone(),
            wish,
            ports,
            private_address: private.clone(),
            public_address: public,
            public_key: key.public.clone(),
            image,
            notes,
        };
        properties.extend(cloud.server(self, &mut server)?);
        let (public, login) = (server.public_address, server.notes.get("login"));
        let login = login.and_then(Value::text);
        let made = self.add(address.clone(), terms.server.kind, properties);
        (made.is_primary, made.notes) = (true, server.notes);
        let trunks = compute.nics.iter().filter_map(|nic| nic.plug.as_ref()?.trunk.clone());
        made.after = trunks.chain(key.pair.iter().map(|(pair, _)| pair.clone())).collect();

        instance.attributes = exprs([
            ("tosca_id", id_of(&address)),
            ("tosca_name", name.into()),
            ("private_address", private.clone()),
        ]);
        instance.attributes.extend(public.clone().map(|public| ("public_address".into(), public)));
        if let Some(machine) = &mut instance.machine {
            machine.addresses = self.context.by_preference([public, Some(private)]);
            machine.server = Some(address);
            machine.user = machine.user.take().or(self.settings().ssh_user.clone()).or(login);
        }
        Ok(instance)
    }

    fn check_login(
        &mut self,
        cloud: &dyn Cloud,
        compute: &Compute,
        guard: &Guard,
    ) -> Result<(), Failure> {
        if self.instances.iter().flat_map(|one| &one.machine).any(|machine| machine.user.is_none())
        {
            let problem = "its image does not say whom to log in as";
            let unknown = self.error(&compute.wish.os.span, problem, "for this image");
            return Err(Box::new(
                unknown.help("give `--ssh-user`, or `metadata: {ssh_user: NAME}`"),
            ));
        }
        if !guard.admits_ssh(self, cloud) {
            let name = &self.node.name;
            let message =
                format!("node `{name}` must be reached over SSH, and no rule admits that");
            let shut_out = Diagnostic::warning(message).label(&self.node.span, "runs software");
            self.warnings.push(shut_out.help("admit this machine with `--ssh-from CIDR`"));
        }
        Ok(())
    }
}
