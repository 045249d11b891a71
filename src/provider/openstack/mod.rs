//! A Compute as a key pair, a security group with its rules, and for each instance its ports,
//! server and floating IP.

mod choose;
mod firewall;
mod network;
mod server;
mod wish;

use std::collections::{BTreeSet, HashMap};

use ipnet::IpNet;
pub use wish::Wish;

use self::firewall::Rule;
use self::network::Nic;
use super::Context;
use super::fields::error;
use crate::address::{InstanceKey, ResourceAddr};
use crate::diagnostic::{Diagnostic, Diagnostics, Span};
use crate::resource::{Deployment, Exprs, Listings, Node, Object, Resource};
use crate::state::ResourceRecord;
use crate::topology::{self, Topology};
use crate::value::{Expr, Map, Value};

type Failure = Box<Diagnostic>;

/// The placing of one Compute.
struct Placement<'a> {
    node: &'a topology::Node,
    wish: &'a Wish,
    context: &'a Context<'a>,
    /// What its names in the cloud start with.
    name: String,
    count: usize,
    resources: Vec<Resource>,
}

pub fn place(
    node: &topology::Node,
    deployment: &mut Deployment,
    context: &Context,
    diagnostics: &mut Diagnostics,
) {
    let wish = Wish::read(node, &mut Diagnostics::default());
    let runs_software = deployment
        .nodes
        .values()
        .flat_map(Node::all_operations)
        .any(|op| op.place.as_ref() == Some(&node.name));
    let lowered = &mut deployment.nodes[&node.name];
    let prefix = &context.state.cluster.settings.name_prefix;
    let name = format!("{prefix}{}", wish.name.as_deref().unwrap_or(lowered.origin.as_str()));
    let count = lowered.instances.len();
    let mut placement =
        Placement { node, wish: &wish, context, name, count, resources: Vec::new() };
    match placement.place(lowered, runs_software) {
        Ok(warning) => warning.into_iter().for_each(|warning| diagnostics.push(warning)),
        Err(failure) => diagnostics.push(*failure),
    }
    lowered.resources = placement.resources;
    lowered
        .aliases
        .extend(["public", "private"].map(|side| format!("{}_server_{side}_address", node.name)));
}

/// Two resources of one kind and name would be taken for each other.
pub fn check_names(topology: &Topology, deployment: &Deployment, diagnostics: &mut Diagnostics) {
    let mut claims = HashMap::new();
    for resource in deployment.resources() {
        let Some((key, Expr::Literal(name))) =
            ["name", "id"].iter().find_map(|&key| resource.properties.get_key_value(key))
        else {
            continue;
        };
        if let Some(other) = claims.insert((&resource.kind, name.text()), &resource.address) {
            let node = &topology.nodes[&resource.address.node];
            let name = resource.notes.get(key).unwrap_or(name);
            diagnostics.push(error(
                &node.name,
                &node.span,
                &format!("`{other}` wants {name} too"),
                "wanted twice",
            ));
            return;
        }
    }
}

/// A server's ports, and the floating IP on any of them.
pub fn companions(
    server: &ResourceAddr,
    id: &str,
    listings: &Listings,
) -> Vec<(ResourceAddr, String)> {
    let listed = |name: &str| listings.get(name).into_iter().flatten();
    let mut ports: Vec<_> = listed("ports").filter(|port| port.text("device_id") == id).collect();
    ports.sort_by_key(|port| (port.text("created_at"), port.text("name")));
    let floating =
        listed("floating IPs").find(|ip| ports.iter().any(|port| ip.text("port_id") == port.id()));
    let roles =
        ports.iter().enumerate().map(|(position, &port)| (server::port_role(position), port));
    let roles = roles.chain(floating.map(|ip| ("floating_ip".into(), ip)));
    roles
        .map(|(role, object)| (ResourceAddr { role, ..server.clone() }, object.id().into()))
        .collect()
}

fn exprs<const N: usize>(entries: [(&str, Expr); N]) -> Exprs {
    entries.into_iter().map(|(name, value)| (name.into(), value)).collect()
}

fn id_of(address: &ResourceAddr) -> Expr {
    Expr::Resource(address.clone(), "id".into())
}

impl<'a> Placement<'a> {
    fn place(
        &mut self,
        lowered: &mut Node,
        runs_software: bool,
    ) -> Result<Option<Diagnostic>, Failure> {
        let (nics, main) = self.nics()?;
        let key = self.keypair(&format!(
            "{}{}_keypair",
            self.context.state.cluster.settings.name_prefix, lowered.origin
        ));
        let ssh_port =
            lowered.instances.first().and_then(|i| i.machine.as_ref()?.port).unwrap_or(22);
        let rules = self.rules(&nics, ssh_port)?;
        let groups = self.security_groups(&rules);
        for instance in &mut lowered.instances {
            self.server(instance, &nics, main, &key, &groups)?;
        }
        if runs_software
            && lowered
                .instances
                .iter()
                .flat_map(|i| &i.machine)
                .any(|machine| machine.user.is_none())
            && self.context.state.cluster.settings.ssh_user.is_none()
        {
            let unknown = self.error(
                &self.wish.os.span,
                "its image does not say whom to log in as",
                "for this image",
            );
            return Err(Box::new(
                unknown.help("give `--ssh-user`, or `metadata: {ssh_user: NAME}`"),
            ));
        }
        let is_shut_out = runs_software && !self.admits_ssh(&rules, ssh_port);
        Ok(is_shut_out.then(|| {
            let message = format!(
                "node `{}` must be reached over SSH, and no rule admits that",
                self.node.name
            );
            Diagnostic::warning(message)
                .label(&self.node.span, "runs software")
                .help("admit this machine with `--ssh-from CIDR`")
        }))
    }

    fn error(&self, span: &Span, problem: &str, label: &str) -> Failure {
        Box::new(error(&self.node.name, span, problem, label))
    }

    fn listed(&self, name: &str) -> &'a [Object] {
        self.context.listings.get(name).map_or(&[], Vec::as_slice)
    }

    fn address(&self, key: Option<&InstanceKey>, role: &str) -> ResourceAddr {
        ResourceAddr { node: self.node.name.clone(), key: key.cloned(), role: role.into() }
    }

    fn records(&self) -> impl Iterator<Item = (&'a ResourceAddr, &'a ResourceRecord)> + use<'a> {
        let node = &self.node.name;
        let all = self.context.state.records.resources.range(self.address(None, "")..);
        all.take_while(move |(address, _)| address.node == *node)
    }

    fn record(&self, address: &ResourceAddr) -> Option<&'a ResourceRecord> {
        self.context.state.records.resources.get(address)
    }

    /// Whether one of the node's ports is on this network.
    fn uses(&self, network: &str) -> bool {
        self.records()
            .any(|(_, record)| record.properties.get("network_id") == Some(&network.into()))
    }

    fn add(&mut self, address: ResourceAddr, kind: &str, properties: Exprs) -> &mut Resource {
        let kind = format!("openstack.nodes.{kind}");
        self.resources.push(Resource {
            address,
            kind,
            properties,
            after: Vec::new(),
            notes: Map::new(),
            is_primary: false,
        });
        self.resources.last_mut().expect("it was just pushed")
    }

    /// The key stays the one that was chosen, whoever deploys next, unless an option names another.
    fn keypair(&mut self, name: &str) -> server::Key {
        let address = self.address(None, "keypair");
        let chosen = self.record(&address).and_then(|record| record.properties.get("public_key"));
        let is_named = self.context.state.cluster.settings.public_key_path.is_some();
        let material = |key: &Value| {
            key.as_str().and_then(|key| key.split_whitespace().nth(1)).map(String::from)
        };
        let offered = &self.context.public_key;
        let public = chosen
            .filter(|chosen| !is_named || material(chosen) == material(offered))
            .unwrap_or(offered);
        // Nova takes few characters in a key pair's name.
        let name = name.replace(|c: char| !c.is_ascii_alphanumeric() && !"_- ".contains(c), "_");
        self.add(
            address.clone(),
            "Keypair",
            exprs([("name", name.as_str().into()), ("public_key", public.clone().into())]),
        );
        server::Key { address, name, public: public.clone() }
    }

    /// The endpoint's rules and those of `--ssh-from`, each for one remote network.
    fn rules(&self, nics: &[Nic<'a>], ssh_port: u16) -> Result<BTreeSet<Rule>, Failure> {
        let own: Vec<IpNet> = nics.iter().flat_map(|nic| self.subnets(nic.network)).collect();
        let sources = self
            .context
            .state
            .cluster
            .settings
            .ssh_from
            .iter()
            .filter_map(|text| firewall::parse_remote(text));
        let ssh = |remote| Rule {
            is_inbound: true,
            protocol: "tcp",
            ports: Some((ssh_port, ssh_port)),
            remote: Some(remote),
        };
        let mut rules: BTreeSet<_> = sources.map(ssh).collect();
        if let Some(endpoint) = &self.wish.rules {
            if !nics.iter().any(Nic::is_filtered) {
                return Err(self.error(
                    &endpoint.span,
                    "it has no port of its own that a firewall could guard",
                    "cannot be honoured",
                ));
            }
            for rule in &endpoint.value {
                let remotes = rule.remote.map_or(own.clone(), |remote| vec![remote]);
                rules.extend(
                    remotes.into_iter().map(|remote| Rule { remote: Some(remote), ..rule.clone() }),
                );
            }
        }
        Ok(rules)
    }

    fn default_group(&self) -> Option<&'a Object> {
        self.listed("security groups").iter().find(|group| group.text("name") == "default")
    }

    /// The groups of the server's ports. Without an endpoint it keeps the project's default one.
    fn security_groups(&mut self, rules: &BTreeSet<Rule>) -> Vec<Expr> {
        let default = self.default_group().filter(|_| self.wish.rules.is_none());
        let mut groups = Vec::from_iter(default.map(|group| group.id().into()));
        if rules.is_empty() {
            return groups;
        }
        let group = self.address(None, "security_group");
        let name = format!("{}_security_group", self.name);
        self.add(group.clone(), "SecurityGroup", exprs([("name", name.into())]));
        groups.push(id_of(&group));
        for rule in rules {
            let remote = rule.remote.expect("`rules` gives each its remote network");
            let is_v6 = remote.addr().is_ipv6();
            let mut properties = exprs([
                ("security_group_id", id_of(&group)),
                ("direction", if rule.is_inbound { "ingress" } else { "egress" }.into()),
                ("ether_type", if is_v6 { "IPv6" } else { "IPv4" }.into()),
                (
                    "protocol",
                    if is_v6 && rule.protocol == "icmp" { "ipv6-icmp" } else { rule.protocol }
                        .into(),
                ),
                ("remote_ip_prefix", remote.to_string().into()),
            ]);
            if let Some((first, last)) = rule.ports {
                let port = |port: u16| Value::Integer(port.into()).into();
                properties.extend(exprs([
                    ("port_range_min", port(first)),
                    ("port_range_max", port(last)),
                ]));
            }
            self.add(self.address(None, &rule.to_string()), "SecurityGroupRule", properties);
        }
        groups
    }

    fn admits_ssh(&self, rules: &BTreeSet<Rule>, port: u16) -> bool {
        let default = self.default_group().filter(|_| self.wish.rules.is_none());
        let by_default = self.listed("security group rules").iter().any(|rule| {
            let bound = |field| rule.at(field).as_u64().unwrap_or(port.into());
            default.is_some_and(|group| rule.text("security_group_id") == group.id())
                && rule.text("direction") == "ingress"
                && ["", "tcp", "6"].contains(&rule.text("protocol"))
                && rule.text("remote_group_id").is_empty()
                && (bound("port_range_min")..=bound("port_range_max")).contains(&port.into())
        });
        // A rule for the server's own subnets does not admit whoever comes by its public address.
        let is_inside_only =
            |rule: &Rule| self.wish.public_address.is_some() && rule.remote.is_none();
        let asked = self.wish.rules.iter().flat_map(|endpoint| &endpoint.value);
        by_default
            || asked.filter(|rule| !is_inside_only(rule)).any(|rule| rule.admits(port))
            || (!rules.is_empty() && !self.context.state.cluster.settings.ssh_from.is_empty())
    }
}
