//! One instance of a provider-typed node as a resource, by its type's mapping.

use super::form::{Form, put};
use super::mapping::{self, MAPPINGS, Mapping, Requirement};
use super::{given, legacy};
use crate::address::{InstanceKey, NodeName, ResourceAddr};
use crate::diagnostic::{Diagnostic, Span};
use crate::provider::Context;
use crate::provider::expr::{closed, items, opened, text};
use crate::provider::fields::error;
use crate::resource::{Deployment, Exprs, Resource};
use crate::state::ResourceRecord;
use crate::topology::{Fields, Node, Topology};
use crate::value::{AttributeRef, Expr, Map, Value};

pub type Lowered<T = ()> = Result<T, Box<Diagnostic>>;

/// An instance on its way to being resources.
pub struct Draft<'a> {
    pub topology: &'a Topology,
    pub deployment: &'a Deployment,
    pub context: &'a Context<'a>,
    pub node: &'a Node,
    pub mapping: &'a Mapping,
    pub resource: Resource,
    /// The resources that go with it.
    pub parts: Vec<Resource>,
    pub attributes: Exprs,
}

pub fn node(
    topology: &Topology,
    node: &Node,
    mapping: &Mapping,
    is_scaled: bool,
    deployment: &mut Deployment,
    context: &Context,
) -> Lowered {
    let Some(kind) = mapping.kind_of(node) else { return Ok(()) };
    for at in 0..deployment.nodes[&node.name].instances.len() {
        let instance = &deployment.nodes[&node.name].instances[at];
        let address = ResourceAddr {
            node: node.name.clone(),
            key: Some(instance.key.clone()),
            role: mapping.role.clone(),
        };
        let resource = Resource::primary(address, &kind, Exprs::new());
        let attributes = instance.attributes.clone();
        let mut draft = Draft {
            topology,
            deployment,
            context,
            node,
            mapping,
            resource,
            parts: Vec::new(),
            attributes,
        };
        draft.properties(is_scaled)?;
        draft.requirements()?;
        draft.arguments()?;
        draft.attributes();
        draft.assemble()?;
        let Draft { resource, mut parts, attributes, .. } = draft;
        parts.push(resource);
        for value in parts.iter_mut().flat_map(|part| part.properties.values_mut()) {
            *value = closed(value.clone());
        }
        let lowered = &mut deployment.nodes[&node.name];
        lowered.instances[at].attributes = attributes;
        lowered.resources.extend(parts);
    }
    Ok(())
}

impl<'a> Draft<'a> {
    pub fn error(&self, span: &Span, problem: &str, label: &str) -> Box<Diagnostic> {
        Box::new(error(&self.node.name, span, problem, label))
    }

    pub fn key(&self) -> &InstanceKey {
        self.resource.address.key.as_ref().expect("each instance has its own resource")
    }

    pub fn record(&self) -> Option<&'a ResourceRecord> {
        self.context
            .state
            .records
            .resources
            .get(&self.resource.address)
            .filter(|record| record.exists())
    }

    pub fn own(&self, attribute: &str) -> Expr {
        Expr::Resource(self.resource.address.clone(), attribute.into())
    }

    pub fn placed(&self, address: &ResourceAddr) -> Option<&'a Resource> {
        self.deployment.nodes[&address.node].resources.iter().find(|it| it.address == *address)
    }

    /// The resource of another provider-typed node that goes with this instance.
    pub fn counterpart(&self, other: &NodeName, span: &Span) -> Lowered<ResourceAddr> {
        let (_, mapping) =
            mapping::of(&self.topology.nodes[other]).expect("the target is checked to be typed");
        let count = |node| self.deployment.keys(node).count();
        let key = match count(other) {
            1 => InstanceKey::FIRST,
            many if many == count(&self.node.name) => self.key().clone(),
            many => {
                let problem =
                    format!("nothing says which of the {many} instances of `{other}` it means");
                return Err(Box::new(
                    self.error(span, &problem, "named here").help("give both the same `scalable`"),
                ));
            }
        };
        Ok(ResourceAddr { node: other.clone(), key: Some(key), role: mapping.role.clone() })
    }

    /// Fills in Jinja, and reads of other provider-typed nodes, instance by instance.
    fn resolved(&self, expr: &Expr, span: &Span) -> Lowered<Expr> {
        let (mut expr, mut result) = (opened(expr.clone()), Ok(()));
        expr.walk_mut(&mut |part| {
            let Expr::Attribute(AttributeRef { node, name }) = part else { return };
            let other = &self.topology.nodes[&*node];
            let attribute = mapping::of(other)
                .filter(|(_, it)| it.kind_of(other).is_some())
                .and_then(|(_, it)| it.attribute(name));
            if *node == self.node.name {
                *part = self.attributes.get(name).cloned().map_or(part.clone(), opened);
            } else if let Some(attribute) = attribute {
                match self.counterpart(node, span) {
                    Ok(address) => *part = Expr::Resource(address, attribute.into()),
                    Err(failure) => result = Err(failure),
                }
            }
        });
        result.map(|()| expr)
    }

    fn properties(&mut self, is_scaled: bool) -> Lowered {
        let given = given(self.node, self.mapping);
        for (name, to, property) in self.mapping.properties() {
            let field = given.iter().find(|(other, _)| other == name).map(|(_, field)| field);
            let span = field.map_or(&self.node.span, |field| &field.span);
            let value = field.map(|field| self.resolved(&field.value, span)).transpose()?;
            let value = match (property.form, value.filter(|value| *value != Value::Null.into())) {
                _ if property.only.is_some()
                    || (property.is_first_only && *self.key() != InstanceKey::FIRST) =>
                {
                    continue;
                }
                (Form::PublicKey, None) => self.cluster_key(&to).into(),
                (Form::Mark, _) | (_, None) => continue,
                (Form::Name, Some(value)) => {
                    let plain = text(&value).ok_or_else(|| {
                        self.error(
                            span,
                            "its name must be known before the deploy",
                            "reads an attribute",
                        )
                    })?;
                    let is_unnumbered =
                        is_scaled && !field.is_some_and(|field| legacy::is_numbered(&field.value));
                    let number =
                        if is_unnumbered { format!("_{}", self.key()) } else { String::new() };
                    format!("{}{plain}{number}", self.context.state.cluster.settings.name_prefix)
                        .into()
                }
                (form, Some(value)) => (form.lower(value)).map_err(|expected| {
                    self.error(span, &format!("`{name}` must be {expected}"), "set here")
                })?,
            };
            put(&mut self.resource.properties, &to, value);
        }
        Ok(())
    }

    fn cluster_key(&self, property: &str) -> Value {
        let chosen = self.record().and_then(|record| record.properties.get(property));
        self.context.kept_key(chosen).clone()
    }

    fn requirements(&mut self) -> Lowered {
        for (name, to, requirement) in self.mapping.requirements() {
            let mut values = Vec::new();
            for it in self.node.relationships.iter().filter(|it| it.requirement == name) {
                let target = &self.topology.nodes[&it.target];
                let (type_name, mapping) =
                    mapping::of(target).expect("the target is checked to be typed");
                let value = match mapping.kind_of(target) {
                    None => self.looked_up(name, requirement, &target.properties, &it.span)?,
                    Some(_) => {
                        let address = self.counterpart(&it.target, &it.span)?;
                        self.taken(
                            requirement,
                            requirement.through.get(type_name).map(String::as_str),
                            address,
                        )
                    }
                };
                values.push((it.span.range.start, value));
            }
            for it in self.node.lookups.iter().filter(|it| it.requirement == name) {
                values.push((
                    it.span.range.start,
                    self.looked_up(name, requirement, &it.filter, &it.span)?,
                ));
            }
            values.sort_by_key(|&(position, _)| position);
            let mut values: Vec<_> = values
                .into_iter()
                .zip(0..)
                .map(|((_, value), at)| requirement.wrapped(value, at))
                .collect();
            let properties = &mut self.resource.properties;
            if requirement.is_list && !values.is_empty() {
                let all = items(properties.shift_remove(to)).into_iter().chain(values);
                put(properties, to, Expr::List(all.collect()));
            } else if let Some(value) = values.pop() {
                put(properties, to, value);
            }
        }
        Ok(())
    }

    fn taken(
        &mut self,
        requirement: &Requirement,
        attribute: Option<&str>,
        address: ResourceAddr,
    ) -> Expr {
        let property = |name: &String| self.placed(&address)?.properties.get(name).cloned();
        let copies: Vec<_> = requirement
            .copies
            .iter()
            .filter_map(|(to, from)| Some((to.clone(), property(from)?)))
            .collect();
        let taken = requirement.take.as_ref().and_then(property);
        self.resource.properties.extend(copies);
        self.resource.after.extend(taken.is_some().then(|| address.clone()));
        taken.unwrap_or_else(|| Expr::Resource(address, attribute.unwrap_or("id").into()))
    }

    fn looked_up(
        &mut self,
        name: &str,
        requirement: &Requirement,
        filter: &Fields,
        span: &Span,
    ) -> Lowered<Expr> {
        let mut wanted = Map::new();
        for (key, field) in filter.iter().filter(|(_, field)| !field.is_builtin_default) {
            let value =
                self.resolved(&field.value, &field.span)?.evaluate_early().unwrap_or_default();
            // The requirement's own name stands for what it takes.
            let own = requirement.take.as_deref().unwrap_or(if name.ends_with("_id") {
                "id"
            } else {
                "name"
            });
            wanted.insert(if key == name { own } else { key }.into(), value);
        }
        let take = requirement.take.as_deref().unwrap_or("id");
        let (value, shown) = self.find(&MAPPINGS[&requirement.target], &wanted, take, span)?;
        if !requirement.is_list {
            self.resource.notes.insert(requirement.to.as_deref().unwrap_or(name).into(), shown);
        }
        Ok(value.into())
    }

    fn arguments(&mut self) -> Lowered {
        let Some(field) = self.node.properties.get("arguments") else { return Ok(()) };
        let Expr::Map(arguments) = self.resolved(&field.value, &field.span)? else {
            return Err(self.error(
                &field.span,
                "`arguments` must be written as a map",
                "set here",
            ));
        };
        let mark = self.context.state.records.kinds[&self.resource.kind].mark.as_ref();
        if let Some(mark) = mark.filter(|mark| arguments.contains_key(*mark)) {
            return Err(self.error(
                &field.span,
                &format!("`{mark}` holds the cluster's mark"),
                "cannot be an argument",
            ));
        }
        self.resource.properties.extend(arguments);
        Ok(())
    }

    fn attributes(&mut self) {
        let names = self.mapping.attributes.keys().map(String::as_str).chain(["id", "tosca_id"]);
        let read: Vec<_> = names
            .filter_map(|name| Some((name.into(), self.own(self.mapping.attribute(name)?))))
            .collect();
        self.attributes.extend(read);
        if let Some(name) = self.resource.properties.get("name") {
            self.attributes.extend(["name", "tosca_name"].map(|key| (key.into(), name.clone())));
        }
    }
}
