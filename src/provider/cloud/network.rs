//! Which network each port is on and which ports each server has, be they the template's own or
//! ones that it only refers to.

use std::borrow::Cow;
use std::collections::HashMap;
use std::net::IpAddr;

use ipnet::IpNet;
use serde_json::json;

use super::parts::{PortWish, Segment};
use super::wish::NicWish;
use super::{Cloud, Failure, NetworkWish, Placement, Site, Wish, Wishes};
use crate::address::{NodeName, ResourceAddr};
use crate::diagnostic::Span;
use crate::provider::expr::{exprs, id_of};
use crate::provider::fields::Written;
use crate::resource::Object;
use crate::topology::Node;
use crate::value::{Expr, Value};

/// What ports are made on: a network on OpenStack, a subnet on AWS.
#[derive(Clone)]
pub struct Net<'a> {
    /// One that the cluster makes has only a `name`.
    pub object: Cow<'a, Object>,
    pub id: Expr,
    pub cidrs: Vec<IpNet>,
    /// The node that makes it.
    pub owner: Option<NodeName>,
    /// What has to exist before a port on it, and outlive that.
    pub after: Vec<ResourceAddr>,
    /// If it is within one.
    pub zone: Option<String>,
    /// The id of the VPC that it is in, if the cloud has such.
    pub vpc: Option<Expr>,
}

impl<'a> Net<'a> {
    pub fn existing(object: &'a Object, cidrs: Vec<IpNet>) -> Self {
        let (id, object) = (object.id().into(), Cow::Borrowed(object));
        Self { object, id, cidrs, owner: None, after: Vec::new(), zone: None, vpc: None }
    }

    pub fn holds(&self, address: &IpAddr) -> bool {
        self.cidrs.iter().any(|cidr| cidr.contains(address))
    }

    pub fn is_filtered(&self) -> bool {
        self.object.at("is_port_security_enabled") != false
    }
}

/// A port that is not made for one server: a Port node's, or one that exists.
#[derive(Clone)]
pub struct Plug {
    pub id: Expr,
    pub address: Expr,
    pub owner: Option<NodeName>,
    /// A server has to wait for the trunk on its port.
    pub trunk: Option<ResourceAddr>,
}

/// One of a server's network interfaces.
#[derive(Clone)]
pub struct Nic {
    net: usize,
    /// Without one, each instance gets a port.
    pub plug: Option<Plug>,
}

/// A port that is to be made.
pub struct Port<'a> {
    pub address: ResourceAddr,
    pub name: String,
    pub net: &'a Net<'a>,
    pub groups: &'a [Expr],
    pub fixed: Option<Value>,
}

pub struct Subport {
    pub port: Expr,
    pub vlan: u16,
}

pub struct Wiring<'a> {
    nets: Vec<Net<'a>>,
    /// The position in `nets` of each Network node.
    linked: HashMap<&'a NodeName, usize>,
    /// The Port nodes, each under its name in the cloud and under its own.
    ports: Vec<(Object, Nic)>,
    /// Each Compute's interfaces in order, and the position of the one that has its addresses.
    nics: HashMap<&'a NodeName, (Vec<Nic>, usize)>,
    /// The Compute that has each Port node.
    users: HashMap<NodeName, &'a NodeName>,
}

impl<'a> Wiring<'a> {
    /// Also gives the Network nodes their resources. `None` if what follows would only add errors.
    pub(super) fn settle(site: &mut Site<'a>, wishes: &Wishes<'a>) -> Option<Self> {
        let (cloud, context) = (site.cloud, site.context);
        let mut nets = cloud.existing_nets(context);
        nets.retain(|net| context.holder(net.object.id()).is_none());
        let (linked, ports, nics, users) = Default::default();
        let mut wiring = Self { nets, linked, ports, nics, users };
        for (node, wish) in &wishes.networks {
            site.at(node, |at| wiring.add_network(at, wish))?;
        }
        for (node, wish) in &wishes.ports {
            site.at(node, |at| wiring.add_port(at, wish))?;
            if let Some(Written { value, span }) = &wish.binding
                && !wishes.computes.iter().any(|(compute, _)| compute.name == *value)
            {
                let problem = format!("`{value}` is not a Compute that this cloud makes");
                site.at(node, |at| Err::<(), _>(at.error(span, &problem, "bound here")))?;
            }
        }
        for (node, wish) in &wishes.computes {
            site.at(node, |at| wiring.add_compute(at, cloud, wish, wishes));
        }
        if site.diagnostics.has_errors() {
            return None;
        }
        for (node, wish) in wishes.networks.iter().filter(|(_, wish)| wish.reference().is_none()) {
            let position = wiring.linked[&node.name];
            let is_user = |name| wiring.nics(name).0.iter().any(|nic| nic.net == position);
            let users = wishes.computes.iter().filter(|(compute, _)| is_user(&compute.name));
            let users: Vec<_> = users.map(|(_, wish)| wish).collect();
            site.at(node, |at| match &wish.is_routed {
                Some(routed) if !routed.value && wish.needs_gateway(&users) => Err(at.error(
                    &routed.span,
                    "a server on it has a public address",
                    "so it has to be routed",
                )),
                _ => cloud.network(at, wish, &users, &mut wiring.nets[position]),
            })?;
        }
        Some(wiring)
    }

    pub fn nics(&self, compute: &NodeName) -> &(Vec<Nic>, usize) {
        &self.nics[compute]
    }

    pub fn net(&self, nic: &Nic) -> &Net<'a> {
        &self.nets[nic.net]
    }

    /// The network that a Compute has its addresses on.
    pub fn main_net(&self, compute: &NodeName) -> &Net<'a> {
        let (nics, main) = self.nics(compute);
        self.net(&nics[*main])
    }

    fn add_network(&mut self, at: &mut Placement<'a>, wish: &NetworkWish) -> Result<(), Failure> {
        let (position, name) = match wish.reference() {
            Some((field, Written { value, span })) => {
                let position = self.named_net(at, (field, value), span)?;
                let net = &self.nets[position];
                if let Some(cidr) = wish.cidr.as_ref().filter(|c| !net.cidrs.contains(&c.value)) {
                    return Err(at.error(
                        &cidr.span,
                        "the network has no such subnet",
                        "named here",
                    ));
                }
                (position, net.object.text("name").to_owned())
            }
            None => {
                let object = Object(json!({"name": at.bare_name(wish.usual_name())}));
                let cidrs = wish.cidr.iter().map(|cidr| cidr.value).collect();
                self.nets.push(Net {
                    id: id_of(&at.address(None, at.terms.network_role)),
                    owner: Some(at.node.name.clone()),
                    object: Cow::Owned(object),
                    ..Net::existing(&NOTHING, cidrs)
                });
                (self.nets.len() - 1, at.name(wish.usual_name()))
            }
        };
        at.describe(exprs([
            ("tosca_id", self.nets[position].id.clone()),
            ("tosca_name", name.into()),
        ]));
        self.linked.insert(&at.node.name, position);
        Ok(())
    }

    fn add_port(&mut self, at: &mut Placement<'a>, wish: &PortWish) -> Result<(), Failure> {
        let net = match (&wish.link, &wish.address) {
            (Some(Written { value, span }), _) => *self.linked.get(value).ok_or_else(|| {
                let problem =
                    format!("`{value}` is not a `tosca.nodes.network.Network` of this cloud");
                at.error(span, &problem, "linked here")
            })?,
            (None, Some(Written { value, span })) => self.net_around(at, value, span)?,
            (None, None) => {
                let problem = "nothing says which network it is on";
                return Err(at.error(&at.node.span, problem, "needs `link` or `ip_address`"));
            }
        };
        let is_outside = |ip: &&Written<IpAddr>| {
            !self.nets[net].cidrs.is_empty() && !self.nets[net].holds(&ip.value)
        };
        if let Some(outside) = wish.address.as_ref().filter(is_outside) {
            return Err(at.error(
                &outside.span,
                "this address is not on its network",
                "asked for here",
            ));
        }
        let address = at.address(None, at.terms.port.role);
        let plug = Plug {
            id: id_of(&address),
            address: Expr::Resource(address, "address".into()),
            owner: Some(at.node.name.clone()),
            trunk: wish.segments.as_ref().map(|_| at.address(None, "trunk")),
        };
        for name in [at.bare_name(wish.usual_name().as_deref()), at.node.name.to_string()] {
            self.ports.push((Object(json!({"name": name})), Nic { net, plug: Some(plug.clone()) }));
        }
        Ok(())
    }

    fn port_of(&self, node: &NodeName) -> &Nic {
        let mut nics = self.ports.iter().map(|(_, nic)| nic);
        nics.find(|nic| nic.owner() == Some(node)).expect("`settle` has added every Port")
    }

    fn add_compute(
        &mut self,
        at: &mut Placement<'a>,
        cloud: &dyn Cloud,
        wish: &Wish,
        wishes: &Wishes,
    ) -> Result<(), Failure> {
        let name = &at.node.name;
        let mut nics =
            wish.nics.iter().map(|nic| self.nic(at, nic)).collect::<Result<Vec<_>, _>>()?;
        let is_bound = |wish: &PortWish| wish.binding.as_ref().is_some_and(|b| b.value == *name);
        let mut bound: Vec<_> = wishes.ports.iter().filter(|(_, wish)| is_bound(wish)).collect();
        bound.sort_by_key(|(_, wish)| wish.order);
        let mut main = 0;
        for (port, wish) in bound {
            let position = nics.iter().position(|nic| nic.owner() == Some(&port.name));
            let position = position.unwrap_or_else(|| {
                nics.push(self.port_of(&port.name).clone());
                nics.len() - 1
            });
            main = if wish.is_default { position } else { main };
        }
        if let Some(Written { value, span }) = &wish.private_address {
            let holds = |nic: &Nic| nic.plug.is_none() && self.net(nic).holds(value);
            main = nics.iter().position(holds).map(Ok).unwrap_or_else(|| {
                nics.insert(0, Nic { net: self.net_around(at, value, span)?, plug: None });
                Ok::<_, Failure>(0)
            })?;
        }
        if nics.is_empty() {
            nics.push(Nic { net: self.default_net(at, cloud, wish)?, plug: None });
        }
        if at.instances.len() > 1 && nics.iter().any(|nic| nic.plug.is_some()) {
            let shared =
                at.error(&at.node.span, "several instances cannot share one port", "is scaled");
            return Err(Box::new(shared.help("name the port's network under `networks` instead")));
        }
        for port in nics.iter().filter_map(Nic::owner) {
            if let Some(other) = self.users.insert(port.clone(), name) {
                let problem = format!("`{other}` has the port `{port}` already");
                return Err(at.error(&at.node.span, &problem, "wants it too"));
            }
        }
        self.nics.insert(name, (nics, main));
        Ok(())
    }

    fn nic(&self, at: &Placement, wish: &Written<NicWish>) -> Result<Nic, Failure> {
        let net = match &wish.value {
            NicWish::Network(field, wanted) => self.named_net(at, (field, wanted), &wish.span)?,
            NicWish::Around(address) => self.net_around(at, address, &wish.span)?,
            NicWish::Port(field, wanted) => {
                return self.named_port(at, (field, wanted), &wish.span);
            }
        };
        Ok(Nic { net, plug: None })
    }

    fn objects(&self, positions: impl IntoIterator<Item = usize>) -> Vec<&Object> {
        positions.into_iter().map(|position| &*self.nets[position].object).collect()
    }

    fn named_net(&self, at: &Placement, key: (&str, &str), span: &Span) -> Result<usize, Failure> {
        let is_own = |net: &Net| net.owner.is_some() && net.object.text(key.0) == key.1;
        let own = self.nets.iter().position(is_own);
        own.map_or_else(|| at.named(&self.objects(0..self.nets.len()), "network", key, span), Ok)
    }

    fn named_port(&self, at: &Placement, key: (&str, &str), span: &Span) -> Result<Nic, Failure> {
        let listed = at.context.listed(at.terms.ports).iter();
        let others = listed
            .filter(|port| port.text(key.0) != key.1 || at.context.holder(port.id()).is_none());
        let all: Vec<_> = self.ports.iter().map(|(object, _)| object).chain(others).collect();
        let position = at.named(&all, "port", key, span)?;
        if let Some((_, own)) = self.ports.get(position) {
            return Ok(own.clone());
        }
        let port = all[position];
        let (id, address) = (port.id().into(), port.value(at.terms.port_address).into());
        let net = self.named_net(at, ("id", port.text(at.terms.network_property)), span)?;
        Ok(Nic { net, plug: Some(Plug { id, address, owner: None, trunk: None }) })
    }

    /// The template's own networks win over others, unless the node is on one of those already.
    fn pick(&self, at: &Placement, mut found: Vec<usize>, span: &Span) -> Result<usize, Failure> {
        let chosen = at.chosen(at.terms.port.role, at.terms.network_property);
        let is_chosen = |&net: &usize| chosen == Some(&self.nets[net].object.value("id"));
        let is_in_template = |net: &usize| self.linked.values().any(|linked| linked == net);
        if !found.iter().any(is_chosen) && found.iter().any(is_in_template) {
            found.retain(is_in_template);
        }
        Ok(found[at.sole(&self.objects(found.clone()), chosen, "network", span)?])
    }

    fn net_around(&self, at: &Placement, address: &IpAddr, span: &Span) -> Result<usize, Failure> {
        let around: Vec<_> =
            (0..self.nets.len()).filter(|&n| self.nets[n].holds(address)).collect();
        if around.is_empty() {
            let problem = format!("no subnet holds the address {address}");
            return Err(at.error(span, &problem, "asked for here"));
        }
        self.pick(at, around, span)
    }

    fn default_net(
        &self,
        at: &Placement,
        cloud: &dyn Cloud,
        wish: &Wish,
    ) -> Result<usize, Failure> {
        let (usual, takes_best) = cloud.default_nets(&self.nets, wish);
        let mut found: Vec<_> = self.linked.values().copied().chain(usual.clone()).collect();
        found.sort_unstable();
        found.dedup();
        let best = usual.first().copied().filter(|_| takes_best && self.linked.is_empty());
        self.pick(at, found, &at.node.span).or_else(|unclear| {
            let help = "name one: `properties: {networks: {default: {network_name: NAME}}}`";
            best.ok_or_else(|| Box::new(unclear.help(help)))
        })
    }
}

static NOTHING: Object = Object(serde_json::Value::Null);

impl Nic {
    fn owner(&self) -> Option<&NodeName> {
        self.plug.as_ref()?.owner.as_ref()
    }

    /// Whether the cluster makes its port.
    pub fn is_own(&self) -> bool {
        self.plug.is_none() || self.owner().is_some()
    }
}

impl Placement<'_> {
    pub(super) fn add_port(&mut self, cloud: &dyn Cloud, mut port: Port, is_primary: bool) {
        if !port.net.is_filtered() {
            port.groups = &[];
        }
        let property = self.terms.network_property;
        let mut properties = cloud.port(self, &port);
        properties.insert(property.into(), port.net.id.clone());
        let made = self.add(port.address, self.terms.port.kind, properties);
        (made.after, made.is_primary) = (port.net.after.clone(), is_primary);
        let name = Some(port.net.object.text("name")).filter(|name| !name.is_empty());
        made.notes.extend(name.map(|name| (property.into(), name.into())));
    }
}

impl<'a> Site<'a> {
    /// `groups` has those of each Compute, which guard the ports that it has.
    pub(super) fn port(
        &mut self,
        node: &'a Node,
        wish: &PortWish,
        wiring: &Wiring,
        groups: &HashMap<&NodeName, Vec<Expr>>,
    ) {
        let cloud = self.cloud;
        self.at(node, |at| {
            let address = at.address(None, at.terms.port.role);
            let name = at.name(wish.usual_name().as_deref());
            at.describe(exprs([
                ("tosca_id", id_of(&address)),
                ("tosca_name", name.as_str().into()),
                ("ip_address", Expr::Resource(address.clone(), "address".into())),
            ]));
            let groups = wiring.users.get(&node.name).and_then(|user| groups.get(user));
            let port = Port {
                address: address.clone(),
                name,
                net: wiring.net(wiring.port_of(&node.name)),
                groups: groups.map_or(&[], Vec::as_slice),
                fixed: wish.usual_name().map(Value::from),
            };
            // A bound Port requires its Compute, whose server needs the port: that must not wait.
            at.add_port(cloud, port, wish.binding.is_none());
            let Some(segments) = &wish.segments else { return Ok(()) };
            let mut subports = Vec::new();
            for Written { value: Segment { port: (field, wanted), vlan }, span } in segments {
                let plug = wiring.named_port(at, (field, wanted), span)?.plug;
                subports.extend(plug.map(|plug| Subport { port: plug.id, vlan: *vlan }));
            }
            cloud.trunk(at, &address, &subports);
            Ok(())
        });
    }
}
