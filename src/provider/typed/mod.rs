//! Nodes of a provider's own types, such as `openstack.nodes.Server`. Each stands for one resource.

mod assembly;
mod check;
pub(super) mod form;
mod instances;
mod legacy;
mod lookup;
mod lower;
pub(super) mod mapping;

pub(super) use self::instances::scale;
pub(super) use self::legacy::GROUPS;
pub use self::legacy::Jinja;
use self::mapping::{MAPPINGS, Mapping};
use super::expr::{opened, text};
use super::fields::{error, warning};
use super::{Context, Provider};
use crate::diagnostic::Diagnostics;
use crate::resource::{Deployment, Listing};
use crate::topology::{Field, Node, Topology};
use crate::value::Expr;

pub fn is_typed(node: &Node) -> bool {
    mapping::of(node).is_some()
}

/// The further inventory groups that a node's metadata names.
pub(super) fn groups(node: &Node) -> Vec<String> {
    let named = node.metadata.get(GROUPS).and_then(|field| text(&field.value)).unwrap_or_default();
    named
        .split(',')
        .map(|group| group.trim().to_owned())
        .filter(|group| !group.is_empty())
        .collect()
}

impl Provider {
    /// The one that the first provider-typed node belongs to.
    pub fn of_template(template: &crate::tosca::Template) -> Option<Self> {
        let nodes = template.service.nodes.values();
        let mut types = nodes.flat_map(|node| template.types.lineage(node.entity.type_id));
        types.find_map(|name| Self::ALL.into_iter().find(|provider| provider.owns(name)))
    }

    fn owns(self, type_name: &str) -> bool {
        type_name.strip_prefix(self.name()).is_some_and(|rest| rest.starts_with(".nodes."))
    }
}

/// Reads Python Clouni's conventions, and reports all that can be told with no cloud.
pub fn prepare(
    topology: &mut Topology,
    provider: Provider,
    evaluates_jinja: bool,
    diagnostics: &mut Diagnostics,
) {
    if !topology.nodes.values().any(is_typed) {
        return;
    }
    legacy::absorb_host_operations(topology);
    legacy::mark_jinja(topology, evaluates_jinja, diagnostics);
    check::nodes(topology, provider, diagnostics);
}

/// The properties that the built-in type declares, with the entries of those that are mapped by entry.
fn given(node: &Node, mapping: &Mapping) -> Vec<(String, Field)> {
    let mut given = Vec::new();
    for (name, field) in &node.properties {
        let is_split = mapping.properties.keys().any(|key| key.starts_with(&format!("{name}.")));
        match opened(field.value.clone()) {
            Expr::Map(entries) if is_split => {
                given.extend(entries.into_iter().map(|(key, value)| {
                    (format!("{name}.{key}"), Field { value, ..field.clone() })
                }))
            }
            _ => given.push((name.clone(), field.clone())),
        }
    }
    given
}

/// The listings that the template's provider-typed nodes call for, beyond the usual ones.
pub fn listings(provider: Provider, topology: &Topology) -> Vec<Listing> {
    let mut used: Vec<String> = Vec::new();
    for node in topology.nodes.values() {
        let Some((_, mapping)) = mapping::of(node) else { continue };
        let targets =
            node.lookups.iter().filter_map(|it| mapping.requirements.get(&it.requirement));
        used.extend(targets.map(|it| it.target.clone()).chain(mapping.kind_of(node)));
    }
    let kinds = if used.is_empty() { Default::default() } else { provider.catalog().kinds };
    let listings = kinds.into_iter().filter(|(name, _)| used.contains(name));
    listings.map(|(_, kind)| kind.list).collect()
}

pub fn place(
    topology: &Topology,
    deployment: &mut Deployment,
    context: &Context,
    diagnostics: &mut Diagnostics,
) {
    let mut typed: Vec<_> =
        topology.nodes.values().filter_map(|node| Some((node, mapping::of(node)?))).collect();
    if typed.is_empty() {
        return;
    }
    typed.sort_by_key(|(_, (name, _))| MAPPINGS.get_index_of(*name));
    let scaled = instances::counts(topology, &mut Diagnostics::default());
    for (node, (_, mapping)) in &typed {
        let is_scaled = scaled.contains_key(&node.name);
        if let Err(failure) = lower::node(topology, node, mapping, is_scaled, deployment, context) {
            // What builds on it would only fail in turn.
            return diagnostics.push(*failure);
        }
    }
    super::cloud::check_names(topology, deployment, diagnostics);
    instances::reach(topology, deployment, context);
    let reached = deployment.reached();
    for (node, _) in typed {
        let lowered = &deployment.nodes[&node.name];
        if deployment.is_machine(&node.name) && !context.state.cluster.settings.ssh_from.is_empty()
        {
            let unused = warning(node, "`--ssh-from` adds no rule for a provider's own type");
            diagnostics
                .push(unused.label(&node.span, "has only the rules that the template gives it"));
        }
        if reached.contains(&node.name)
            && lowered.instances.iter().flat_map(|it| &it.machine).any(|it| it.user.is_none())
        {
            let unknown = error(
                &node.name,
                &node.span,
                "its image does not say whom to log in as",
                "runs software",
            );
            diagnostics.push(unknown.help("give `--ssh-user`, or `metadata: {ssh_user: NAME}`"));
        }
    }
}
