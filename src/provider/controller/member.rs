//! The hosts and groups that a template puts in one inventory.

use std::collections::BTreeMap;

use super::{GROUP, HOST, description, name, property, variables};
use crate::address::{NodeName, ResourceAddr};
use crate::diagnostic::Diagnostics;
use crate::provider::expr::{id_of, text};
use crate::provider::fields::error;
use crate::resource::{Deployment, Exprs, Resource};
use crate::topology::{Node, Topology};
use crate::value::Expr;

pub struct Member {
    pub address: ResourceAddr,
    pub kind: &'static str,
    pub name: Expr,
    pub description: Expr,
    /// `variables`, and a host's `enabled`.
    pub settings: Exprs,
    pub groups: Vec<ResourceAddr>,
    /// For one of the cluster's machines: its Compute, and what changes when it is replaced.
    pub machine: Option<(NodeName, Option<Expr>)>,
}

pub struct Contents {
    pub id: Expr,
    variables: Expr,
    pub members: Vec<Member>,
}

impl Member {
    pub fn of_node(node: &Node, cluster: &str) -> Option<Self> {
        let own = |node: &NodeName, role: &str| ResourceAddr {
            node: node.clone(),
            key: None,
            role: role.into(),
        };
        let mut roles = [(GROUP, "group"), (HOST, "host")].into_iter();
        let (kind, role) = roles.find(|(kind, _)| node.lineage.is(kind))?;
        let mut settings = Exprs::from([("variables".into(), variables(node))]);
        let enabled = property(node, "enabled").filter(|_| kind == HOST);
        settings.extend(enabled.map(|enabled| ("enabled".into(), enabled)));
        let groups = node.relationships.iter().filter(|it| it.requirement == "group");
        let mut groups: Vec<_> = groups.map(|it| own(&it.target, "group")).collect();
        groups.sort();
        groups.dedup();
        Some(Self {
            address: own(&node.name, role),
            kind,
            name: name(node, cluster),
            description: description(node),
            settings,
            groups,
            machine: None,
        })
    }

    fn resource(&self, inventory: &Expr) -> Resource {
        let mut properties = Exprs::from([
            ("name".into(), self.name.clone()),
            ("inventory".into(), inventory.clone()),
            ("description".into(), self.description.clone()),
            ("groups".into(), Expr::List(self.groups.iter().map(id_of).collect())),
        ]);
        properties.extend(self.settings.clone());
        let is_primary = ["group", "host"].contains(&self.address.role.as_str());
        Resource { is_primary, ..Resource::new(self.address.clone(), self.kind, properties) }
    }
}

impl Contents {
    pub fn new(id: Expr, variables: Expr) -> Self {
        Self { id, variables, members: Vec::new() }
    }

    pub fn place(
        &self,
        topology: &Topology,
        deployment: &mut Deployment,
        diagnostics: &mut Diagnostics,
    ) {
        // In a Controller, not even a host and a group can share a name.
        let mut owners = BTreeMap::new();
        for member @ Member { address, .. } in &self.members {
            if let Some(other) = text(&member.name).and_then(|name| owners.insert(name, address)) {
                let problem = format!("`{other}` has the same name, in the same inventory");
                let span = &topology.nodes[&address.node].span;
                diagnostics.push(error(&address.node, span, &problem, "rename one of them"));
            }
            deployment.nodes[&address.node].resources.push(member.resource(&self.id));
        }
    }

    /// What a job finds in the inventory, as far as the members that `counts` picks go. It holds no
    /// id of the Controller's, as an object that is made again is no change to a job.
    pub fn digest(&self, counts: impl Fn(&Member) -> bool) -> Expr {
        let names: BTreeMap<_, _> = self.members.iter().map(|it| (&it.address, &it.name)).collect();
        let entry = |member: &Member| {
            let groups = member.groups.iter().filter_map(|group| names.get(group));
            let mut seen = member.settings.clone();
            seen.insert("name".into(), member.name.clone());
            seen.insert("groups".into(), Expr::List(groups.map(|&name| name.clone()).collect()));
            let server = member.machine.as_ref().and_then(|(_, server)| server.clone());
            seen.extend(server.map(|id| ("server".into(), id)));
            // A name may be a secret, and a key cannot.
            let name = member.name.evaluate_early().ok().filter(|name| !name.has_secret());
            let key = name.and_then(|name| name.text());
            (key.unwrap_or_else(|| member.address.to_string()), Expr::Map(seen))
        };
        let members = self.members.iter().filter(|member| counts(member)).map(entry).collect();
        Expr::List(vec![self.variables.clone(), Expr::Map(members)])
    }
}
