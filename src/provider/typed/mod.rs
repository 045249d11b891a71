//! Nodes of a provider's own types, such as `openstack.nodes.Server`. Each stands for one resource.

mod assembly;
pub(super) mod form;
mod instances;
mod legacy;
mod lookup;
mod lower;
pub(super) mod mapping;

use self::form::{Form, text};
pub(super) use self::instances::scale;
pub(super) use self::legacy::GROUPS;
pub use self::legacy::Jinja;
use self::mapping::{ANY_KIND, MAPPINGS, Mapping};
use super::fields::{Reader, error};
use super::{Context, Provider};
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::resource::{Deployment, Listing};
use crate::topology::{Field, Node, Topology};
use crate::tosca::profiles;
use crate::value::{Expr, Value};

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
    let kinds = provider.catalog().kinds;
    for node in topology.nodes.values() {
        let Some((type_name, mapping)) = mapping::of(node) else { continue };
        let kind = mapping.kind_of(node);
        if type_name == ANY_KIND && !kind.as_ref().is_some_and(|kind| kinds.contains_key(kind)) {
            let (kind, problem) =
                (kind.unwrap_or_default(), format!("provider `{provider}` has no such `kind`"));
            let unknown = error(&node.name, &node.span, &problem, &format!("is a `{kind}`"));
            diagnostics.push(unknown.suggest(&kind, kinds.keys().map(String::as_str)));
        } else if !provider.makes_servers() || (type_name != ANY_KIND && !provider.owns(type_name))
        {
            let problem = format!("provider `{provider}` cannot make a `{type_name}`");
            let owner = type_name.split('.').next().unwrap_or_default();
            let unmade = error(&node.name, &node.span, &problem, "nothing would create this");
            diagnostics.push(unmade.help(format!("give `--provider {owner}`")));
        } else if kind.is_some() {
            check_properties(node, mapping, diagnostics);
            check_requirements(topology, node, mapping, diagnostics);
        }
    }
}

/// The properties that the built-in type declares, with the entries of those that are mapped by entry.
fn given(node: &Node, mapping: &Mapping) -> Vec<(String, Field)> {
    let mut given = Vec::new();
    for (name, field) in &node.properties {
        let is_split = mapping.properties.keys().any(|key| key.starts_with(&format!("{name}.")));
        match form::opened(field.value.clone()) {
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

fn check_properties(node: &Node, mapping: &Mapping, diagnostics: &mut Diagnostics) {
    let is_builtin = |name: &str| {
        ["public_address", "private_address", "networks", "ports"].contains(&name)
            || node.lineage.0.iter().any(|type_name| profiles::declares(type_name, name))
    };
    for (name, Field { value, span, .. }) in given(node, mapping) {
        let known = value.evaluate_early().ok().filter(Value::is_known);
        let refuse = |help: &str| {
            error(&node.name, &span, &format!("clouni cannot honour `{name}`"), "set here")
                .help(help)
        };
        match mapping.properties().find(|(mapped, ..)| *mapped == name).map(|(.., it)| it) {
            Some(it) if it.only.is_some_and(|only| known != Some(Value::Bool(only))) => diagnostics.push(refuse(
                "remove it, and give a node of its own to each address, volume or gateway that is needed",
            )),
            Some(it) if it.form == Form::Mark && Some(&value) != node.properties.get("name").map(|name| &name.value) => {
                let warning = Diagnostic::warning(format!("node `{}`: `{name}` is not sent", node.name));
                diagnostics.push(warning.label(&span, "that field holds the mark by which the cluster knows its own"));
            }
            Some(it) => {
                if let Some(Err(expected)) = known.map(|known| it.form.lower(known.into())) {
                    diagnostics.push(error(&node.name, &span, &format!("`{name}` must be {expected}"), "set here"));
                }
            }
            None if ["arguments", "kind", "tosca_name"].contains(&&*name) => {}
            // What a user's type adds is for its operations.
            None if !MAPPINGS.contains_key(&node.lineage.0[0]) && !is_builtin(&name) => {}
            None => diagnostics.push(refuse("remove it. What the cloud takes under another name can go in `arguments`")),
        }
    }
    for capability in ["host", "os", "endpoint"] {
        if !Reader::capability(node, capability, diagnostics).is_empty() {
            let problem = format!("its capability `{capability}` would have no effect");
            let unused = error(
                &node.name,
                &node.capabilities[capability].span,
                &problem,
                "only a normative Compute is made from this",
            );
            diagnostics
                .push(unused.help(
                    "use its requirements for the flavor, the image and the security groups",
                ));
        }
    }
}

fn check_requirements(
    topology: &Topology,
    node: &Node,
    mapping: &Mapping,
    diagnostics: &mut Diagnostics,
) {
    let example = |name: &str| match mapping.requirements.get(name) {
        Some(it) => {
            let entry = MAPPINGS[&it.target].example.as_deref().unwrap_or("{name: NAME}");
            format!("`- {name}: {{node_filter: {{properties: [{entry}]}}}}`")
        }
        None => format!("`{name}`"),
    };
    let related = node.relationships.iter().map(|it| (&it.requirement, &it.span));
    let assigned: Vec<_> =
        related.chain(node.lookups.iter().map(|it| (&it.requirement, &it.span))).collect();
    let arguments = node.properties.get("arguments").map(|field| form::opened(field.value.clone()));
    let is_given = |name: &String| {
        let to = mapping.requirements.get(name).and_then(|it| it.to.as_ref()).unwrap_or(name);
        node.properties.contains_key(name)
            || assigned.iter().any(|(other, _)| *other == name)
            || matches!(&arguments, Some(Expr::Map(entries)) if entries.contains_key(to))
    };
    for name in mapping.needs.iter().filter(|any| !any.iter().any(is_given)).map(|any| &any[0]) {
        let section =
            if mapping.requirements.contains_key(name) { "requirements" } else { "properties" };
        let lacking = error(
            &node.name,
            &node.span,
            &format!("it has no `{name}`"),
            "cannot be made without one",
        );
        diagnostics.push(lacking.help(format!("add {} to its `{section}`", example(name))));
    }
    for (name, span) in assigned
        .iter()
        .filter(|(name, _)| ["local_storage", "snapshot_id"].contains(&name.as_str()))
    {
        let unmapped = error(
            &node.name,
            span,
            &format!("clouni cannot honour the requirement `{name}`"),
            "given here",
        );
        diagnostics.push(
            unmapped
                .help("use `volumes` on a server, and `arguments: {snapshot_id: ID}` on a volume"),
        );
    }
    for lookup in &node.lookups {
        let is_marker = |field: &&Field| {
            field.value == Value::Null.into() || text(&field.value).as_deref() == Some("not_found")
        };
        let name = &lookup.requirement;
        let (span, problem) = match lookup.filter.values().find(is_marker) {
            Some(marker) => {
                (&marker.span, format!("Python Clouni saved no result of its lookup for `{name}`"))
            }
            None if lookup.filter.is_empty() => {
                (&lookup.span, format!("nothing says what its `{name}` is"))
            }
            None => continue,
        };
        diagnostics.push(
            error(&node.name, span, &problem, "names nothing")
                .help(format!("write {}", example(name))),
        );
    }
    for it in &node.relationships {
        let Some(wanted) = mapping.requirements.get(&it.requirement) else { continue };
        let target = mapping::of(&topology.nodes[&it.target]).map(|(name, _)| name);
        if !target.is_some_and(|name| name == wanted.target || wanted.through.contains_key(name)) {
            let problem = format!("its `{}` must be a `{}`", it.requirement, wanted.target);
            diagnostics.push(error(
                &node.name,
                &it.span,
                &problem,
                &format!("`{}` is not", it.target),
            ));
        }
    }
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
    for (node, _) in typed {
        let lowered = &deployment.nodes[&node.name];
        if deployment.is_machine(&node.name) && !context.state.cluster.settings.ssh_from.is_empty()
        {
            let unused =
                super::cloud::warning(node, "`--ssh-from` adds no rule for a provider's own type");
            diagnostics
                .push(unused.label(&node.span, "has only the rules that the template gives it"));
        }
        let runs_software = deployment.reached().contains(&node.name);
        if runs_software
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
