//! What can be told to be wrong with provider-typed nodes before a cloud is asked.

use super::form::Form;
use super::given;
use super::mapping::{self, ANY_KIND, MAPPINGS, Mapping};
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::provider::Provider;
use crate::provider::expr::{opened, text};
use crate::provider::fields::{Reader, error, warning};
use crate::topology::{Field, Node, Topology};
use crate::tosca::profiles;
use crate::value::{Expr, Value};

pub fn nodes(topology: &Topology, provider: Provider, diagnostics: &mut Diagnostics) {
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
            for (name, field) in given(node, mapping) {
                if let Some(finding) = property(node, mapping, &name, &field) {
                    diagnostics.push(finding);
                }
            }
            capabilities(node, diagnostics);
            needs(node, mapping, diagnostics);
            lookups(node, mapping, diagnostics);
            targets(topology, node, mapping, diagnostics);
        }
    }
}

fn property(node: &Node, mapping: &Mapping, name: &str, field: &Field) -> Option<Diagnostic> {
    let Field { value, span, .. } = field;
    let reject = |problem: String| error(&node.name, span, &problem, "set here");
    let refuse = |help: &str| reject(format!("clouni cannot honour `{name}`")).help(help);
    let Some((.., property)) = mapping.properties().find(|(mapped, ..)| *mapped == name) else {
        let help = "remove it. What the cloud takes under another name can go in `arguments`";
        return (!needs_no_mapping(node, name)).then(|| refuse(help));
    };
    let known = value.evaluate_early().ok().filter(Value::is_known);
    if property.only.is_some_and(|only| known != Some(Value::Bool(only))) {
        let help = "remove it, and give a node of its own to each address, volume or gateway that is needed";
        return Some(refuse(help));
    }
    let repeats_name = node.properties.get("name").is_some_and(|name| name.value == *value);
    if property.form == Form::Mark && !repeats_name {
        let why = "that field holds the mark by which the cluster knows its own";
        return Some(warning(node, &format!("`{name}` is not sent")).label(span, why));
    }
    let expected = property.form.lower(known?.into()).err()?;
    Some(reject(format!("`{name}` must be {expected}")))
}

/// What a user's own type adds is for its operations.
fn needs_no_mapping(node: &Node, property: &str) -> bool {
    let is_builtin = MAPPINGS.contains_key(&node.lineage.0[0])
        || ["public_address", "private_address", "networks", "ports"].contains(&property)
        || node.lineage.0.iter().any(|type_name| profiles::declares(type_name, property));
    !is_builtin || ["arguments", "kind", "tosca_name"].contains(&property)
}

fn capabilities(node: &Node, diagnostics: &mut Diagnostics) {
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

/// How to give a requirement or a property, for a message.
fn example(mapping: &Mapping, name: &str) -> String {
    let Some(requirement) = mapping.requirements.get(name) else { return format!("`{name}`") };
    let entry = MAPPINGS[&requirement.target].example.as_deref().unwrap_or("{name: NAME}");
    format!("`- {name}: {{node_filter: {{properties: [{entry}]}}}}`")
}

/// It has all that it cannot be made without, and no requirement that nothing would honour.
fn needs(node: &Node, mapping: &Mapping, diagnostics: &mut Diagnostics) {
    let related = node.relationships.iter().map(|it| (&it.requirement, &it.span));
    let assigned: Vec<_> =
        related.chain(node.lookups.iter().map(|it| (&it.requirement, &it.span))).collect();
    let arguments = node.properties.get("arguments").map(|field| opened(field.value.clone()));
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
        diagnostics
            .push(lacking.help(format!("add {} to its `{section}`", example(mapping, name))));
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
}

fn lookups(node: &Node, mapping: &Mapping, diagnostics: &mut Diagnostics) {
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
                .help(format!("write {}", example(mapping, name))),
        );
    }
}

fn targets(topology: &Topology, node: &Node, mapping: &Mapping, diagnostics: &mut Diagnostics) {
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
