//! From normative nodes to the resources of a cloud with servers. All that such clouds share is
//! here: what a template asks for, which network, image and rules that comes to, and in what order.
//! A [`Cloud`] only says which resources stand for each part.

pub(super) mod choose;
mod compute;
mod firewall;
mod guard;
mod keys;
mod limits;
mod network;
mod parts;
mod placement;
mod sticky;
mod storage;
mod wish;

use std::collections::{BTreeSet, HashMap};
use std::net::IpAddr;

use serde_json::Value as Json;

pub use compute::{Compute, Server};
pub use firewall::{Remote, Rule, parse_remote};
pub use guard::Guard;
pub use keys::authorization;
pub use limits::Limits;
pub use network::{Net, Nic, Port, Subport};
pub use parts::{NetworkWish, PortWish, VolumeWish};
pub use placement::{Failure, Placement};
pub use wish::{NicWish, Os, Wish};

use self::firewall::Firewalls;
use self::network::Wiring;
use super::fields::{Written, error};
use super::nodes::instance_count;
use super::{Catalog, Context, Provider};
use crate::address::{InstanceKey, NodeName, ResourceAddr};
use crate::diagnostic::Diagnostics;
use crate::resource::{Deployment, Exprs, Listing, Listings, Object, Resource};
use crate::topology::{Node, Topology};
use crate::value::Expr;

pub const COMPUTE: &str = "tosca.nodes.Compute";
pub const NETWORK: &str = "tosca.nodes.network.Network";
pub const PORT: &str = "tosca.nodes.network.Port";
pub const TRUNK: &str = "tosca.nodes.network.Trunk";
pub const VOLUME: &str = "tosca.nodes.Storage.BlockStorage";
pub const BUCKET: &str = "tosca.nodes.Storage.ObjectStorage";

/// Properties of a Compute that only a cloud with servers can honour.
pub const SERVER_PROPERTIES: [&str; 9] = [
    "flavor",
    "image",
    "availability_zone",
    "labels",
    "authorized_keys",
    "user_data",
    "anti_affinity",
    "boot_from_volume",
    "floating_network",
];

/// A resource's role among those of its node, and the short name of its kind.
pub struct Part {
    pub role: &'static str,
    pub kind: &'static str,
}

/// A cloud's own words for what all have.
pub struct Terms {
    pub provider: Provider,
    /// Its name in a sentence.
    pub title: &'static str,
    /// What it calls a [`Net::vpc`].
    pub vpc: &'static str,
    /// `None` for OpenStack, which honours all that a template can say of networks.
    pub limits: Option<Limits>,
    /// The normative types that it makes, each with the optional kinds that it may come to.
    pub types: &'static [(&'static str, &'static [&'static str])],
    /// `None` where a server is given the public key itself, as its property `public_key`.
    pub key: Option<Part>,
    /// The property that holds the public key: the key's, or else the server's.
    pub key_material: &'static str,
    /// The role of the resource that ports are on, and the port's property that names it.
    pub network_role: &'static str,
    pub network_property: &'static str,
    pub port: Part,
    /// The listing of ports, and a port's fields for its address and its server.
    pub ports: &'static str,
    pub port_address: &'static str,
    pub port_server: &'static str,
    pub server: Part,
    pub flavor_property: &'static str,
    pub public_address_role: &'static str,
    /// The listing of public addresses, and their field that names a port.
    pub public_addresses: &'static str,
    pub public_address_port: &'static str,
    /// A volume's property for its size in GiB.
    pub volume_size: &'static str,
    /// The names of a server's further disks, if an attachment has to give one.
    pub devices: &'static [&'static str],
    /// Distributions' usual logins, each with the one that their images have here.
    pub logins: &'static [(&'static str, &'static str)],
}

pub trait Cloud {
    fn terms(&self) -> &'static Terms;

    /// Reports what it cannot honour, beyond its [`Limits`].
    fn check(&self, _node: &Node, _diagnostics: &mut Diagnostics) {}

    /// The optional kinds that a Compute comes to.
    fn optional_kinds(&self, _wish: &Wish) -> &'static [&'static str] {
        &[]
    }

    /// The arguments with which `usual`, the listing of images or of flavors, finds those that a
    /// template names. `None` if it has them all already.
    fn arguments_for_named(&self, _usual: &Listing, _names: &[&str]) -> Option<Json> {
        None
    }

    /// What a port could be made on.
    fn existing_nets<'a>(&self, context: &Context<'a>) -> Vec<Net<'a>>;

    /// Those of `nets` that a Compute may be put on if it names none, the best first, and whether
    /// the best will do even though there are others.
    fn default_nets(&self, nets: &[Net], wish: &Wish) -> (Vec<usize>, bool);

    /// Makes the network that `net` stands for, and completes `net`. `users` are on it.
    fn network(
        &self,
        at: &mut Placement,
        wish: &NetworkWish,
        users: &[&Wish],
        net: &mut Net,
    ) -> Result<(), Failure>;

    /// The properties of a port.
    fn port(&self, at: &Placement, port: &Port) -> Exprs;

    /// Makes a trunk on `port`. Only a cloud with no [`Limits`] is asked.
    fn trunk(&self, _at: &mut Placement, _port: &ResourceAddr, _subports: &[Subport]) {}

    /// Makes a Compute's security groups, and returns the ids of all that its ports are in.
    fn groups(&self, at: &mut Placement, guard: &Guard) -> Result<Vec<Expr>, Failure>;

    /// Whether rules that are not the template's admit anyone from outside to a TCP port.
    fn admits_by_default(&self, at: &Placement, guard: &Guard, port: u16) -> bool;

    fn public_address(
        &self,
        at: &mut Placement,
        address: ResourceAddr,
        wish: &Wish,
        asked: &Written<Option<IpAddr>>,
        port: Expr,
    ) -> Result<(), Failure>;

    /// The properties of a server, but for its name, flavor and key.
    fn server(&self, at: &mut Placement, server: &mut Server) -> Result<Exprs, Failure>;

    /// The properties of a volume, but for its size. `net` is that of the server that has it, with
    /// that server's `zone` if it has none of its own.
    fn volume(
        &self,
        at: &Placement,
        wish: &VolumeWish,
        net: Option<&Net>,
    ) -> Result<Exprs, Failure>;

    /// Has the last word on a node's resources, once it has them all.
    fn complete(&self, _at: &mut Placement) -> Result<(), Failure> {
        Ok(())
    }

    /// The properties of a bucket, but for its name.
    fn bucket(&self, _at: &Placement) -> Exprs {
        Exprs::new()
    }

    /// The objects that go with the server `id`, each as a resource of its instance.
    fn companions(
        &self,
        server: &ResourceAddr,
        id: &str,
        listings: &Listings,
    ) -> Vec<(ResourceAddr, String)> {
        companions(self.terms(), server, id, listings)
    }
}

impl Terms {
    pub fn makes(&self, node: &Node) -> bool {
        self.provider.for_node(node) == self.provider
            && !super::typed::is_typed(node)
            && self.types.iter().any(|(name, _)| node.lineage.is(name))
    }

    fn nodes<'a>(
        &'a self,
        topology: &'a Topology,
        type_name: &'a str,
    ) -> impl Iterator<Item = &'a Node> {
        topology.nodes.values().filter(move |node| node.lineage.is(type_name) && self.makes(node))
    }

    pub fn kind(&self, short_name: &str) -> String {
        format!("{}.nodes.{short_name}", self.provider)
    }

    /// Whom to log in as here, on an image whose login is `usual` elsewhere.
    pub fn login(&self, usual: String) -> String {
        let here = self.logins.iter().find(|(other, _)| *other == usual);
        here.map_or(usual, |(_, login)| (*login).into())
    }

    fn port_role(&self, position: usize) -> String {
        match position {
            0 => self.port.role.into(),
            _ => format!("{}{}", self.port.role, position + 1),
        }
    }
}

/// All that a template asks of a cloud, read without asking it.
struct Wishes<'a> {
    computes: Vec<(&'a Node, Wish)>,
    networks: Vec<(&'a Node, NetworkWish)>,
    ports: Vec<(&'a Node, PortWish)>,
    volumes: Vec<(&'a Node, VolumeWish)>,
    firewalls: Firewalls,
}

impl<'a> Wishes<'a> {
    fn read(terms: &'a Terms, topology: &'a Topology, diagnostics: &mut Diagnostics) -> Self {
        let mut all = Self {
            computes: Vec::new(),
            networks: Vec::new(),
            ports: Vec::new(),
            volumes: Vec::new(),
            firewalls: Firewalls::read(terms, topology, diagnostics),
        };
        for node in topology.nodes.values().filter(|node| terms.makes(node)) {
            if node.lineage.is(COMPUTE) {
                all.computes.push((node, Wish::read(node, terms.provider, diagnostics)));
            } else if node.lineage.is(NETWORK) {
                all.networks.push((node, NetworkWish::read(node, diagnostics)));
            } else if node.lineage.is(PORT) {
                all.ports.push((node, PortWish::read(node, terms.provider, diagnostics)));
            } else if node.lineage.is(VOLUME) {
                all.volumes.push((node, VolumeWish::read(node, diagnostics)));
            }
        }
        all
    }
}

pub fn check(cloud: &dyn Cloud, topology: &Topology, diagnostics: &mut Diagnostics) {
    let terms = cloud.terms();
    let wishes = Wishes::read(terms, topology, diagnostics);
    check_public_addresses(&wishes, diagnostics);
    for node in topology.nodes.values().filter(|node| terms.makes(node)) {
        if let Some(limits) = &terms.limits {
            limits.check(terms, node, diagnostics);
        }
        cloud.check(node, diagnostics);
    }
}

/// An address leads to one server, and the second would find that out only when it is made.
fn check_public_addresses(wishes: &Wishes, diagnostics: &mut Diagnostics) {
    let mut owners = HashMap::new();
    for (node, wish) in &wishes.computes {
        if let Some(Written { value: Some(address), span }) = &wish.public_address
            && instance_count(node, true, &mut Diagnostics::default()) > 0
            && let Some(other) = owners.insert(address, &node.name)
        {
            let problem = format!("`{other}` wants the address {address} too");
            diagnostics.push(error(&node.name, span, &problem, "wanted twice"));
        }
    }
}

/// The listings that this template needs, beyond the usual ones.
pub fn lookups(cloud: &dyn Cloud, topology: &Topology) -> Vec<Listing> {
    let terms = cloud.terms();
    let read = |node| Wish::read(node, terms.provider, &mut Diagnostics::default());
    let wishes: Vec<_> = terms.nodes(topology, COMPUTE).map(read).collect();
    let Catalog { facts, kinds, .. } = terms.provider.catalog();
    let named = facts.into_iter().filter_map(|usual| named_listing(cloud, usual, &wishes));
    let used = terms.types.iter().filter(|(name, _)| terms.nodes(topology, name).next().is_some());
    let of_computes = wishes.iter().flat_map(|wish| cloud.optional_kinds(wish));
    let optional: BTreeSet<_> = used.flat_map(|(_, made)| *made).chain(of_computes).collect();
    named.chain(optional.into_iter().map(|kind| kinds[&terms.kind(kind)].list.clone())).collect()
}

/// An image or a flavor that a template names may be outside the usual listing.
fn named_listing(cloud: &dyn Cloud, mut usual: Listing, wishes: &[Wish]) -> Option<Listing> {
    let named = wishes.iter().filter_map(|wish| match usual.name.as_str() {
        "images" => wish.image.as_ref(),
        "flavors" => wish.flavor.as_ref(),
        _ => None,
    });
    let names: BTreeSet<_> = named.map(|name| name.value.as_str()).collect();
    if names.is_empty() {
        return None;
    }
    usual.call.arguments = cloud.arguments_for_named(&usual, &Vec::from_iter(names))?;
    Some(Listing { name: format!("named {}", usual.name), ..usual })
}

/// One template's nodes on one cloud.
struct Site<'a> {
    cloud: &'a dyn Cloud,
    terms: &'static Terms,
    topology: &'a Topology,
    context: &'a Context<'a>,
    deployment: &'a mut Deployment,
    diagnostics: &'a mut Diagnostics,
}

impl<'a> Site<'a> {
    /// Runs `work` for one node, and gives the node the resources that it added.
    fn at<T>(
        &mut self,
        node: &'a Node,
        work: impl FnOnce(&mut Placement<'a>) -> Result<T, Failure>,
    ) -> Option<T> {
        let lowered = &mut self.deployment.nodes[&node.name];
        let mut placement = Placement::new(node, self.terms, self.context, lowered);
        let result = work(&mut placement);
        placement.finish(lowered, self.diagnostics);
        result.map_err(|failure| self.diagnostics.push(*failure)).ok()
    }

    fn origin(&self, node: &NodeName) -> NodeName {
        self.deployment.nodes[node].origin.clone()
    }
}

pub fn place<'a>(
    cloud: &'a dyn Cloud,
    topology: &'a Topology,
    deployment: &'a mut Deployment,
    context: &'a Context<'a>,
    diagnostics: &'a mut Diagnostics,
) {
    let terms = cloud.terms();
    let wishes = Wishes::read(terms, topology, &mut Diagnostics::default());
    let mut site = Site { cloud, terms, topology, context, deployment, diagnostics };
    let Some(wiring) = Wiring::settle(&mut site, &wishes) else { return };
    let reached = site.deployment.reached();
    let mut groups = HashMap::new();
    for (node, wish) in &wishes.computes {
        let compute = Compute::new(node, wish, &wiring, reached.contains(&node.name));
        groups.extend(site.compute(&compute, &wishes.firewalls).map(|ids| (&node.name, ids)));
    }
    for (node, wish) in &wishes.ports {
        site.port(node, wish, &wiring, &groups);
    }
    site.storage(&wishes, &wiring);
    for node in topology.nodes.values().filter(|node| terms.makes(node)) {
        site.at(node, |at| cloud.complete(at));
    }
    if !site.diagnostics.has_errors() {
        check_names(topology, site.deployment, site.diagnostics);
    }
}

/// Two resources of one kind and name would be taken for each other.
pub fn check_names(topology: &Topology, deployment: &Deployment, diagnostics: &mut Diagnostics) {
    let mut claims = HashMap::new();
    // The plan tells a module's resources apart, by their hosts and identities.
    let is_listed =
        |it: &&Resource| super::modules::module(&topology.nodes[&it.address.node]).is_none();
    for resource in deployment.resources().filter(is_listed) {
        let Some((key, Expr::Literal(name))) =
            ["name", "id"].iter().find_map(|&key| resource.properties.get_key_value(key))
        else {
            continue;
        };
        if let Some(other) = claims.insert((&resource.kind, name.text()), &resource.address) {
            let node = &topology.nodes[&resource.address.node];
            let name = resource.notes.get(key).unwrap_or(name);
            let problem = format!("`{other}` wants {name} too");
            diagnostics.push(error(&node.name, &node.span, &problem, "wanted twice"));
            return;
        }
    }
}

/// A server's ports, and the public address on any of them.
pub fn companions(
    terms: &Terms,
    server: &ResourceAddr,
    id: &str,
    listings: &Listings,
) -> Vec<(ResourceAddr, String)> {
    let listed = |name: &str| listings.get(name).into_iter().flatten();
    let mut ports: Vec<_> =
        listed(terms.ports).filter(|port| port.text(terms.port_server) == id).collect();
    // Neutron does not say in which order a server has its ports.
    ports.sort_by_key(|port| {
        (port.at("attachment.device_index").as_u64(), port.text("created_at"), port.text("name"))
    });
    let is_on_them =
        |ip: &&Object| ports.iter().any(|port| ip.text(terms.public_address_port) == port.id());
    let public = listed(terms.public_addresses).find(is_on_them);
    let roles = ports.iter().enumerate().map(|(position, &port)| (terms.port_role(position), port));
    let roles = roles.chain(public.map(|ip| (terms.public_address_role.into(), ip)));
    roles
        .map(|(role, object)| (ResourceAddr { role, ..server.clone() }, object.id().into()))
        .collect()
}

pub fn is_first(address: &ResourceAddr) -> bool {
    address.key.as_ref().is_none_or(|key| *key == InstanceKey::FIRST)
}
