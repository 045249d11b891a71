//! Resources as provider-typed nodes: their types' mappings, read backwards.

use std::collections::BTreeSet;

use super::{Writer, Written, map, scalable, sections};
use crate::address::NodeName;
use crate::provider::expr::{items, opened, text};
use crate::provider::fields::Reader;
use crate::provider::stand_in::FILTER;
use crate::provider::typed::form::{Form, put, take};
use crate::provider::typed::mapping::{self, ANY_KIND, MAPPINGS, Mapping, Requirement};
use crate::resource::{Exprs, Resource};
use crate::topology::Node;
use crate::value::{Expr, Map, Value};

pub fn type_of(resource: &Resource) -> (&'static str, &'static Mapping) {
    let makes = |mapping: &Mapping| {
        mapping.kind.as_ref() == Some(&resource.kind)
            || mapping.public_address.as_ref().is_some_and(|it| it.held == resource.kind)
    };
    let found = MAPPINGS.iter().find(|(_, mapping)| makes(mapping));
    found.map_or((ANY_KIND, &MAPPINGS[ANY_KIND]), |(name, mapping)| (name, mapping))
}

fn requirement(name: &str, target: Value) -> Value {
    map([(name, target)])
}

impl<'a> Writer<'a> {
    fn is_scalable(&self, node: &Node) -> bool {
        let count = self.stage.deployment.keys(&node.name).count();
        count != 1 || !Reader::capability(node, "scalable", &mut Default::default()).is_empty()
    }

    /// Its properties, with nothing in them that tells one instance from another but an address.
    fn generalised(&self, resource: &Resource, is_scalable: bool) -> Exprs {
        let (_, mapping) = type_of(resource);
        let mut properties = resource.properties.clone();
        if let Some(public) = mapping.public_address.as_ref().filter(|it| it.held == resource.kind)
        {
            let address =
                resource.notes.get("id").cloned().map(Expr::from).or(properties.shift_remove("id"));
            let device = properties.shift_remove(&public.device[1]);
            properties = [(public.property.clone(), address), (public.device[0].clone(), device)]
                .into_iter()
                .filter_map(|(k, v)| Some((k, v?)))
                .collect();
        }
        let siblings = &self.stage.deployment.nodes[&resource.address.node].resources;
        let primary =
            siblings.iter().find(|it| it.is_primary && it.address.key == resource.address.key);
        let name = primary.filter(|_| is_scalable).and_then(|it| text(it.properties.get("name")?));
        let suffix = resource.address.key.as_ref().map(|key| format!("_{key}"));
        let stem = name
            .as_ref()
            .zip(suffix)
            .and_then(|(name, suffix)| Some((name, name.strip_suffix(&suffix)?)));
        for (property, value) in &mut properties {
            *value = opened(value.clone());
            value.walk_mut(&mut |part| match (part, stem) {
                (Expr::Resource(other, _), _) if other.key == resource.address.key => {
                    other.key = None
                }
                (Expr::Literal(value), Some((name, stem)))
                    if ["name", "tags"].contains(&&**property) =>
                {
                    let rest = value
                        .as_str()
                        .filter(|text| !text.contains('{'))
                        .and_then(|text| text.strip_prefix(name.as_str()));
                    if let Some(rest) = rest.filter(|rest| rest.is_empty() || rest.starts_with('_'))
                    {
                        *value = Value::Jinja(format!("{stem}_{{{{ item }}}}{rest}"));
                    }
                }
                _ => {}
            });
        }
        properties
    }

    fn shared_properties(
        &self,
        node: &Node,
        members: &[&Resource],
        mapping: &Mapping,
    ) -> Written<Exprs> {
        let mut each =
            members.iter().map(|member| self.generalised(member, self.is_scalable(node)));
        let (mut shared, mut first_only) = (each.next().unwrap_or_default(), BTreeSet::new());
        first_only
            .extend(mapping.properties().filter(|(.., it)| it.is_first_only).map(|(_, to, _)| to));
        for other in each {
            let differs = |name: &&String| {
                other
                    .get(*name)
                    .map_or(!first_only.contains(*name), |value| *value != shared[*name])
            };
            if let Some(name) = shared.keys().find(differs) {
                return self.fail(
                    &node.name,
                    &format!("its instances differ in `{name}`"),
                    "make a node of each",
                );
            }
            shared.extend(other);
        }
        Ok(shared)
    }

    /// What a requirement names, given the value that it comes to. `None` if it can name no such thing.
    fn target(
        &self,
        requirement: &Requirement,
        value: &Expr,
        resource: &Resource,
    ) -> Option<Value> {
        let field = requirement.take.as_deref().unwrap_or("id");
        let made = match value {
            Expr::Resource(address, attribute) if attribute == "id" => Some(self.family(address)),
            _ => (resource.after.iter().map(|address| self.family(address)))
                .find(|it| it.members[0].properties.get(field) == Some(value)),
        };
        if let Some(family) = made {
            return (type_of(family.members[0]).0 == requirement.target)
                .then(|| family.name.as_str().into());
        }
        let (wanted, target) = (text(value)?, &MAPPINGS[&requirement.target]);
        let all = target.listed(self.stage.context);
        let object = all.iter().find(|object| object.text(field) == wanted);
        let name = object.map(|object| object.text("name")).filter(|name| !name.is_empty());
        let filter = match (object.map(|object| object.value(FILTER)), name) {
            (Some(Value::Map(filter)), _) => filter,
            (_, Some(name))
                if all.iter().filter(|other| other.text("name") == name).count() == 1 =>
            {
                Map::from([("name".into(), name.into())])
            }
            _ => Map::from([(field.into(), wanted.into())]),
        };
        let entries = filter.into_iter().map(|(key, value)| map([(&key, value)])).collect();
        Some(map([("node_filter", map([("properties", Value::List(entries))]))]))
    }

    fn take_requirements(
        &self,
        mapping: &Mapping,
        resource: &Resource,
        properties: &mut Exprs,
    ) -> Vec<Value> {
        let mut written = Vec::new();
        for (name, to, it) in mapping.requirements() {
            let Some(whole) = take(properties, to) else { continue };
            let unwrapped = |(position, item): (usize, Expr)| match (&it.wrap, item) {
                (Some(key), Expr::Map(mut entries)) => {
                    let value = entries.shift_remove(key)?;
                    (it.wrapped(value.clone(), position)
                        == Expr::Map(
                            entries.into_iter().chain([(key.clone(), value.clone())]).collect(),
                        ))
                    .then_some(value)
                }
                (_, item) => Some(item),
            };
            let targets = items(Some(whole.clone()))
                .into_iter()
                .enumerate()
                .map(|item| self.target(it, &unwrapped(item)?, resource));
            match targets.collect::<Option<Vec<_>>>() {
                // With no cloud to ask, the only external network is left for the second stage to find.
                Some(targets) if mapping.public_address.is_some() && targets == [map([])] => {}
                Some(targets) if !targets.contains(&map([])) => {
                    written.extend(targets.into_iter().map(|target| requirement(name, target)));
                    properties.retain(|property, _| !it.copies.contains_key(property));
                }
                _ => put(properties, to, whole),
            }
        }
        written
    }

    fn take_properties(&self, mapping: &Mapping, properties: &mut Exprs) -> Exprs {
        let mut written = Exprs::new();
        for (name, to, property) in
            mapping.properties().filter(|(name, _, it)| it.only.is_none() && !name.contains('.'))
        {
            let Some(value) = take(properties, &to) else { continue };
            let is_cluster_key = property.form == Form::PublicKey
                && self.stage.context.state.cluster.settings.public_key_path.is_none()
                && value == self.stage.context.public_key.clone().into();
            match property.form.raise(&value) {
                _ if is_cluster_key || value == Expr::Map(Exprs::new()) => {}
                Some(raised) => _ = written.insert(name.into(), raised),
                None => put(properties, &to, value),
            }
        }
        written
    }

    pub(super) fn cloud_node(&mut self, node: &'a Node, key: &(&'a NodeName, &'a str)) -> Written {
        let family = &self.families[key];
        let (members, is_heir, resource) =
            (family.members.clone(), family.is_heir, family.members[0]);
        let (type_name, mapping) = type_of(resource);
        let mut rest = self.shared_properties(node, &members, mapping)?;
        let mut requirements = self.take_requirements(mapping, resource, &mut rest);
        let mut properties = self.take_properties(mapping, &mut rest);
        properties.extend(
            (type_name == ANY_KIND).then(|| ("kind".into(), resource.kind.as_str().into())),
        );
        properties.extend((!rest.is_empty()).then(|| ("arguments".into(), Expr::Map(rest))));
        for other in &resource.after {
            let name = Value::from(self.family(other).name.as_str());
            if !requirements.iter().any(|it| matches!(it, Value::Map(it) if it[0] == name)) {
                requirements.push(requirement("dependency", name));
            }
        }
        // The others follow the count of the server that they are paired with.
        let is_counted = is_heir || type_name == ANY_KIND;
        let is_counted = is_counted && resource.address.key.is_some() && self.is_scalable(node);
        let mut template = sections([
            ("type", type_name.into()),
            ("properties", self.value(&Expr::Map(properties), &node.name)?),
            ("capabilities", if is_counted { scalable(members.len()) } else { Value::Null }),
        ]);
        if is_heir {
            let skipped = |name: &str| {
                mapping::of(node).is_some_and(|(_, own)| own.requirements.contains_key(name))
                    || ["link", "binding", "local_storage"].contains(&name)
            };
            self.inherit(node, type_name, &mut template, requirements, &skipped)?;
        } else {
            template.extend(sections([
                ("metadata", self.deletion_policy(node)),
                ("requirements", Value::List(requirements)),
            ]));
        }
        Ok(Value::Map(template))
    }

    /// What is kept, or protected, is so with all its parts.
    pub(super) fn deletion_policy(&self, node: &Node) -> Value {
        let policy = node.metadata.get("deletion_policy").and_then(|field| text(&field.value));
        map([("deletion_policy", policy.map_or_default(Value::from))])
    }
}
