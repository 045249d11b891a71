//! A deployment in terms that know neither TOSCA nor any one cloud.
//!
//! State keeps the last one, so these types are part of the state format.

mod inventory;
mod kind;
mod operation;
mod probe;
mod procedure;
mod projection;
mod search;

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

pub use inventory::{Claimant, Entry, Listed, Roster, as_written, jinja};
pub use kind::{Call, Claim, Kind, Listing, Listings, Object, Readiness, at};
pub use operation::{Become, Link, Operation, OperationId, Stage};
pub use probe::{Probe, RETURNED, Venue};
pub use procedure::{Activity, Guard, Procedure, ProcedureStep};
pub use projection::Projection;
pub use search::{Search, Wanted};

use crate::address::{InstanceAddr, InstanceKey, NodeName, ResourceAddr};
use crate::artifact::Project;
use crate::value::{Expr, Map};

/// The note of a resource that says how many seconds it may take to become ready.
pub const READY_TIMEOUT: &str = "ready_timeout";

pub type Exprs = IndexMap<String, Expr>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Deployment {
    /// In template order.
    pub nodes: IndexMap<NodeName, Node>,
    pub inputs: Map,
    pub outputs: Exprs,
    pub project: Project,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Node {
    pub type_name: String,
    /// Its name at its first deploy. Names in the cloud keep to it, so that a rename replaces nothing.
    pub origin: NodeName,
    pub host: Option<NodeName>,
    /// The node at the bottom of its chain of hosts, which may be itself.
    pub base: NodeName,
    /// Only a base has any. A hosted node has one instance on each of its base's.
    pub instances: Vec<Instance>,
    pub requires: Vec<NodeName>,
    /// Other nodes' resources by which its machines are reached, or that they use. They come before
    /// its operations and outlive its teardown.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub awaits: BTreeSet<ResourceAddr>,
    pub attributes: IndexMap<String, Attribute>,
    pub resources: Vec<Resource>,
    /// What a deploy runs, in order. `stop` is among them, for a restart.
    pub operations: Vec<Operation>,
    /// What a delete runs, in order.
    pub teardown: Vec<Operation>,
    /// Further inventory groups of its hosts.
    pub aliases: Vec<String>,
    pub rerun: Rerun,
    pub deletion: Deletion,
    /// How many instances run an operation at once; all of them if `None`.
    pub batch: Option<usize>,
    /// For a module that manages its resources. Each operation has its own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub escalation: Option<Become>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Attribute {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub given: Option<Expr>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub sensitive: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Instance {
    pub key: InstanceKey,
    /// These win over the node's.
    pub attributes: Exprs,
    pub machine: Option<Machine>,
}

/// How an instance of a Compute is reached.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Machine {
    /// The first of these that has a value.
    pub addresses: Vec<Expr>,
    /// The resource that it is, if the cluster makes it. Otherwise its address is its identity.
    pub server: Option<ResourceAddr>,
    pub user: Option<String>,
    pub port: Option<u16>,
    /// The Compute through whose first instance it is reached.
    #[serde(default)]
    pub jump: Option<NodeName>,
    #[serde(default)]
    pub entry: Entry,
    /// What its facts last said of the attributes that the template reads or demands.
    #[serde(default)]
    pub facts: Map,
}

/// Something in a cloud, or that a module manages.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Resource {
    pub address: ResourceAddr,
    pub kind: String,
    pub properties: Exprs,
    /// Resources that must exist first, though no property reads them.
    pub after: Vec<ResourceAddr>,
    /// What the provider needs in order to choose the same way next time. Never sent or compared.
    pub notes: Map,
    /// It stands for the node, and so waits for what the node requires.
    pub is_primary: bool,
}

/// Which of a node's operations may run again.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Rerun {
    /// A completed `create` runs again only with approval.
    #[default]
    Approved,
    Changed,
    Always,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Deletion {
    #[default]
    Delete,
    Orphan,
    Protect,
    /// Its module cannot keep the promises of the default, and the template has not chosen.
    Undecided,
}

/// `SecurityGroup` as `security_group`.
pub fn snake_case(name: &str) -> String {
    let starts_word = |at: usize| name[..at].ends_with(|c: char| c.is_lowercase());
    let letters = name.char_indices().flat_map(|(at, c)| {
        (c.is_uppercase() && starts_word(at)).then_some('_').into_iter().chain(c.to_lowercase())
    });
    letters.collect()
}

impl Resource {
    pub fn new(address: ResourceAddr, kind: impl Into<String>, properties: Exprs) -> Self {
        let (kind, after, notes) = (kind.into(), Vec::new(), Map::new());
        Self { address, kind, properties, after, notes, is_primary: false }
    }

    pub fn primary(address: ResourceAddr, kind: impl Into<String>, properties: Exprs) -> Self {
        Self { is_primary: true, ..Self::new(address, kind, properties) }
    }

    /// The resources that must exist before it.
    pub fn needs(&self) -> BTreeSet<ResourceAddr> {
        let mut needs = BTreeSet::from_iter(self.after.iter().cloned());
        for property in self.properties.values() {
            property.walk(&mut |expr| {
                if let Expr::Resource(address, _) = expr {
                    needs.insert(address.clone());
                }
            });
        }
        needs
    }
}

impl Node {
    pub fn all_operations(&self) -> impl Iterator<Item = &Operation> {
        self.operations.iter().chain(&self.teardown)
    }
}

impl Deployment {
    fn base_instances(&self, node: &NodeName) -> &[Instance] {
        let base = self.nodes.get(node).and_then(|node| self.nodes.get(&node.base));
        base.map_or(&[], |base| &base.instances)
    }

    pub fn keys(&self, node: &NodeName) -> impl Iterator<Item = &InstanceKey> + use<'_> {
        self.base_instances(node).iter().map(|instance| &instance.key)
    }

    pub fn instances_of<'a>(&'a self, node: &'a NodeName) -> impl Iterator<Item = InstanceAddr> {
        self.keys(node).map(|key| node.instance(key))
    }

    pub fn instances(&self) -> impl Iterator<Item = InstanceAddr> {
        self.nodes.keys().flat_map(|node| self.instances_of(node))
    }

    /// The instance at the bottom of this one's chain of hosts.
    pub fn base_instance(&self, address: &InstanceAddr) -> Option<&Instance> {
        let instances = self.base_instances(&address.node);
        let position = instances.binary_search_by(|instance| instance.key.cmp(&address.key));
        position.ok().map(|position| &instances[position])
    }

    pub fn is_machine(&self, node: &NodeName) -> bool {
        let first = self.nodes.get(node).and_then(|node| node.instances.first());
        first.is_some_and(|instance| instance.machine.is_some())
    }

    /// The inventory groups of a node's hosts.
    pub fn groups<'a>(&'a self, node: &'a NodeName) -> impl Iterator<Item = &'a str> {
        let aliases = self.nodes.get(node).into_iter().flat_map(|node| &node.aliases);
        // A node inside another goes by its aliases alone.
        aliases.map(String::as_str).chain(node.outers().next().is_none().then_some(node.as_str()))
    }

    pub fn machines(&self) -> impl Iterator<Item = &Machine> {
        self.nodes.values().flat_map(|node| &node.instances).flat_map(|instance| &instance.machine)
    }

    /// The Computes on which an operation or a module runs.
    pub fn reached(&self) -> BTreeSet<NodeName> {
        let nodes = self.nodes.values();
        let places = nodes.clone().flat_map(Node::all_operations).flat_map(|op| &op.place);
        let hosted = nodes.filter(|node| node.host.is_some() && !node.resources.is_empty());
        places.chain(hosted.map(|node| &node.base)).cloned().collect()
    }

    /// What Python Clouni calls a resource's node in a provider template and in its records, such as
    /// `web_floating_ip`.
    pub fn provider_node_name(&self, address: &ResourceAddr, kind: &str) -> String {
        let short = kind.rsplit('.').next().unwrap_or_default().trim_end_matches("Association");
        // One kind serves all the objects of Kubernetes.
        let suffix =
            if kind.starts_with("kubernetes.") { address.role.clone() } else { snake_case(short) };
        let name = address.node.as_str();
        let is_its_own = self.nodes.get(&address.node).is_some_and(|node| {
            let is_alone = node.resources.iter().all(|other| other.address.role == address.role);
            node.type_name == kind || (is_alone && name.ends_with(&format!("_{suffix}")))
        });
        if is_its_own { name.into() } else { format!("{name}_{suffix}") }
    }

    pub fn resources(&self) -> impl Iterator<Item = &Resource> {
        self.nodes.values().flat_map(|node| &node.resources)
    }

    /// The instance of `node` that is meant when `from` names it: the one on the same machine as
    /// `from`, else the one on the same machine as `peer`, else the first.
    pub fn counterpart(
        &self,
        node: &NodeName,
        from: Option<&InstanceAddr>,
        peer: Option<&InstanceAddr>,
    ) -> Option<InstanceAddr> {
        let base = |node: &NodeName| self.nodes.get(node).map(|node| &node.base);
        let beside = from.into_iter().chain(peer).find(|other| base(&other.node) == base(node));
        let key = beside.map(|other| &other.key).or_else(|| self.keys(node).next())?;
        Some(node.instance(key))
    }

    /// The given nodes, and all that they require or read, however indirectly.
    pub fn with_needs(&self, nodes: impl IntoIterator<Item = NodeName>) -> BTreeSet<NodeName> {
        let mut pending: Vec<_> = nodes.into_iter().collect();
        let mut found = BTreeSet::new();
        while let Some(name) = pending.pop() {
            if let Some(node) = self.nodes.get(&name).filter(|_| found.insert(name.clone())) {
                let given = node.attributes.values().flat_map(|attribute| &attribute.given);
                let exprs = node.all_operations().flat_map(|op| op.inputs.values()).chain(given);
                pending.extend(exprs.flat_map(Expr::attributes).map(|read| read.node.clone()));
                pending.extend(node.requires.iter().cloned());
                let needed = node.resources.iter().flat_map(Resource::needs);
                pending.extend(needed.chain(node.awaits.clone()).map(|address| address.node));
            }
        }
        found
    }

    /// Sets each node's base from its chain of hosts.
    pub fn rebase(&mut self) {
        let mut known: BTreeSet<usize> = BTreeSet::new();
        for mut at in 0..self.nodes.len() {
            let mut chain = vec![at];
            while !known.contains(&at)
                && let Some(host) =
                    self.nodes[at].host.as_ref().and_then(|host| self.nodes.get_index_of(host))
            {
                at = host;
                chain.push(at);
            }
            let (name, last) = self.nodes.get_index(at).expect("it is one of the positions");
            let base = if known.contains(&at) { &last.base } else { name }.clone();
            chain.iter().for_each(|&link| self.nodes[link].base = base.clone());
            known.extend(chain);
        }
    }

    /// Calls `visit` on each expression.
    pub fn exprs_mut(&mut self, visit: &mut dyn FnMut(&mut Expr)) {
        self.values_mut(visit);
        let instances = self.nodes.values_mut().flat_map(|node| &mut node.instances);
        instances.flat_map(|it| &mut it.machine).flat_map(|it| &mut it.addresses).for_each(visit);
    }

    /// Calls `visit` on each expression but the addresses at which machines are reached.
    pub fn values_mut(&mut self, visit: &mut dyn FnMut(&mut Expr)) {
        self.outputs.values_mut().for_each(&mut *visit);
        for node in self.nodes.values_mut() {
            let given = node.attributes.values_mut().flat_map(|attribute| &mut attribute.given);
            let lists = [&mut node.operations, &mut node.teardown];
            let inputs = lists.into_iter().flatten().flat_map(|op| op.inputs.values_mut());
            let properties = node.resources.iter_mut().flat_map(|r| r.properties.values_mut());
            given.chain(inputs).chain(properties).for_each(&mut *visit);
            for instance in &mut node.instances {
                instance.attributes.values_mut().for_each(&mut *visit);
            }
        }
    }
}

/// Resource kinds, by the name of their TOSCA type.
pub type Kinds = BTreeMap<String, Kind>;
