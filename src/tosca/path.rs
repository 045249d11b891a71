//! What the arguments of `get_property`, `get_attribute` and their kin refer to (TOSCA 1.3, 4.1
//! and 4.4 to 4.8).

use super::graph::{Graph, MAX_HOSTS, Owner};
use super::primitive::Primitive;
use super::report::unknown;
use super::service::Target;
use super::term::{Path, Term};
use super::types::{ANY, Artifact, Entity, Key, Property, Schema, Types, names};
use crate::diagnostic::Diagnostic;
use crate::yaml::Name;

pub const KEYWORDS: [&str; 4] = ["SELF", "HOST", "SOURCE", "TARGET"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Member {
    Property,
    /// An attribute or a property, since each property is also an attribute (3.6.10.4).
    Attribute,
}

pub struct Found<'t, 'p> {
    pub owner: Owner,
    pub name: &'t Key,
    pub definition: &'t Property,
    /// The steps that lead on into the value.
    pub rest: &'p [Term],
}

pub enum Miss {
    Wrong(Diagnostic),
    /// The way leads through a requirement that has no target yet, which is valid until a deploy.
    Open(Diagnostic),
    /// The cause is a mistake that has been reported.
    Reported,
}

type Lookup<T> = Result<T, Miss>;

fn wrong(name: &Name, message: String, label: &str) -> Miss {
    Miss::Wrong(Diagnostic::error(message).label(&name.span, label))
}

/// A name that `entity` lacks.
fn missing<'a>(
    entity: &Entity,
    name: &Name,
    message: String,
    known: impl Iterator<Item = &'a str>,
) -> Miss {
    if entity.members.incomplete {
        Miss::Reported
    } else {
        Miss::Wrong(unknown(name, message, known))
    }
}

impl<'t> Graph<'t> {
    /// Follows a path that is written in `site`.
    pub fn find<'p>(&self, site: Owner, path: &'p Path, member: Member) -> Lookup<Found<'t, 'p>> {
        self.search(site, &path.entity, |owner| self.find_in(owner, &path.steps, member))
    }

    pub fn find_artifact(
        &self,
        site: Owner,
        entity: &Name,
        name: &Name,
    ) -> Lookup<(Owner, &'t Artifact)> {
        self.search(site, entity, |owner| {
            let entity = self.entity(owner).ok_or(Miss::Reported)?;
            let artifacts = &entity.members.artifacts;
            artifacts.get(&**name).map(|artifact| (owner, &**artifact)).ok_or_else(|| {
                let message = format!("{} has no artifact `{name}`", self.describe(owner));
                missing(entity, name, message, names(artifacts))
            })
        })
    }

    /// The owner of an operation, and the names of its interface and of itself.
    pub fn find_operation(
        &self,
        site: Owner,
        entity: &Name,
        interface: &Name,
        operation: &Name,
    ) -> Lookup<(Owner, &'t Key, &'t Key)> {
        self.search(site, entity, |owner| {
            let entity = self.entity(owner).ok_or(Miss::Reported)?;
            let (interface_name, found) =
                entity.interface(interface, self.types).ok_or_else(|| {
                    let message =
                        format!("{} has no interface `{interface}`", self.describe(owner));
                    missing(entity, interface, message, names(&entity.members.interfaces))
                })?;
            let (name, _) = found.operations.get_key_value(&**operation).ok_or_else(|| {
                let message = format!("interface `{interface}` has no operation `{operation}`");
                missing(entity, operation, message, names(&found.operations))
            })?;
            Ok((owner, interface_name, name))
        })
    }

    /// Tries `look` on each thing that an entity's name can mean, and keeps the first miss.
    fn search<T>(
        &self,
        site: Owner,
        entity: &Name,
        look: impl Fn(Owner) -> Lookup<T>,
    ) -> Lookup<T> {
        let misplaced = |allowed: &str| {
            let message = format!("`{entity}` cannot be used in {}", self.describe(site));
            wrong(entity, message, &format!("only for {allowed}"))
        };
        let or_else = |first: Lookup<T>, second: Option<Owner>| {
            first.or_else(|miss| second.and_then(|owner| look(owner).ok()).ok_or(miss))
        };
        match (&**entity, site) {
            ("SELF" | "HOST", Owner::Service(_)) => Err(misplaced("nodes and relationships")),
            ("SELF", Owner::Capability(node, _)) => or_else(look(Owner::Node(node)), Some(site)),
            ("SELF", _) => look(site),
            (
                "HOST",
                Owner::Node(node) | Owner::Capability(node, _) | Owner::Relationship(node, _),
            ) => self.search_hosts(node, entity, look),
            ("SOURCE", Owner::Relationship(node, _)) => look(Owner::Node(node)),
            ("TARGET", Owner::Relationship(node, edge)) => {
                let link = self.nodes[node].edges[edge]
                    .link
                    .ok_or_else(|| self.open(node, edge, entity))?;
                let capability = link.capability.map(|at| Owner::Capability(link.node, at));
                let found = or_else(look(Owner::Node(link.node)), capability);
                or_else(found, Some(Owner::Node(self.innermost(link).node)))
            }
            ("HOST" | "SOURCE" | "TARGET", Owner::RelationshipTemplate(..)) => {
                let message = format!("{} does not connect exactly two nodes", self.describe(site));
                Err(Miss::Open(
                    Diagnostic::error(message).label(&entity.span, "so this has no meaning"),
                ))
            }
            ("HOST", _) => Err(misplaced("nodes and relationships")),
            ("SOURCE" | "TARGET", _) => Err(misplaced("relationships")),
            _ => look(self.template_named(site, entity)?),
        }
    }

    /// 4.1: `HOST` is each node under this one in turn, until one has what is asked for.
    fn search_hosts<T>(
        &self,
        node: usize,
        keyword: &Name,
        look: impl Fn(Owner) -> Lookup<T>,
    ) -> Lookup<T> {
        let (mut first_miss, mut lowest) = (None, node);
        for host in self.hosts(node) {
            match look(Owner::Node(host)) {
                Err(Miss::Wrong(error)) => _ = first_miss.get_or_insert(error),
                settled => return settled,
            }
            lowest = host;
        }
        let members = &self.node(lowest).members;
        if members.incomplete {
            return Err(Miss::Reported);
        }
        let edges = &self.nodes[lowest].edges;
        if let Some(edge) = edges.iter().position(|edge| edge.requirement.is_hosting(self.types)) {
            let message = format!("no host within the limit of {MAX_HOSTS} has what is asked for");
            return Err(match edges[edge].link {
                Some(_) => wrong(keyword, message, "the search stops there"),
                None => self.open(lowest, edge, keyword),
            });
        }
        let error = first_miss.unwrap_or_else(|| {
            Diagnostic::error(format!(
                "{} is not hosted on any node",
                self.describe(Owner::Node(node))
            ))
            .label(&keyword.span, "so there is no `HOST`")
            .help("give the node a `host` requirement, or write `SELF` for its own values")
        });
        let may_be_hosted = members.requirements.values().any(|it| it.is_hosting(self.types));
        Err(if may_be_hosted { Miss::Open(error) } else { Miss::Wrong(error) })
    }

    fn open(&self, node: usize, edge: usize, step: &Name) -> Miss {
        let edge = &self.nodes[node].edges[edge];
        match edge.requirement.target {
            Target::Invalid => Miss::Reported,
            _ => self.unassigned(node, edge.name, step),
        }
    }

    fn unassigned(&self, node: usize, requirement: &Name, step: &Name) -> Miss {
        let owner = self.describe(Owner::Node(node));
        let error =
            Diagnostic::error(format!("requirement `{requirement}` of {owner} has no target"));
        Miss::Open(error.label(&step.span, "so this leads nowhere"))
    }

    fn template_named(&self, site: Owner, name: &Name) -> Lookup<Owner> {
        let at = self.scope_of(site);
        let (scope, service) = (&self.scopes[at], self.scopes[at].service);
        if let Some(node) = service.nodes.get_index_of(&**name) {
            return Ok(Owner::Node(scope.first_node + node));
        }
        if let Some(template) = service.relationship_templates.get_index_of(&**name) {
            return Ok(match scope.template_uses[template][..] {
                [only] => only,
                _ => Owner::RelationshipTemplate(at, template),
            });
        }
        let group = || service.groups.get_index_of(&**name).map(|group| Owner::Group(at, group));
        let policy = || service.policies.get_index_of(&**name).map(|it| Owner::Policy(at, it));
        // xOpera takes the name of a type for the first thing of that type.
        let of_type = || {
            let policies = (0..service.policies.len()).map(|policy| Owner::Policy(at, policy));
            let mut owners =
                [site].into_iter().chain(policies).chain(self.nodes_in(at).map(Owner::Node));
            owners
                .find(|&owner| self.entity(owner).is_some_and(|it| self.types.is(it.type_id, name)))
        };
        group().or_else(policy).or_else(of_type).ok_or_else(|| {
            let templates = names(&service.nodes).chain(names(&service.relationship_templates));
            let message =
                format!("unknown node or relationship `{name}` in {}", self.describe(site));
            Miss::Wrong(unknown(name, message, templates.chain(KEYWORDS)))
        })
    }

    /// Whether the standard allows this name as a function's entity.
    pub fn is_standard_entity(&self, site: Owner, name: &str) -> bool {
        let service = self.scopes[self.scope_of(site)].service;
        KEYWORDS.contains(&name)
            || service.nodes.contains_key(name)
            || service.relationship_templates.contains_key(name)
            || service.groups.contains_key(name)
    }

    /// A member of `owner` itself, by name.
    pub fn member(
        &self,
        owner: Owner,
        name: &str,
        member: Member,
    ) -> Option<(&'t Key, &'t Property)> {
        let members = &self.entity(owner)?.members;
        let attribute =
            members.attributes.get_key_value(name).filter(|_| member == Member::Attribute);
        let (name, definition) = attribute.or_else(|| members.properties.get_key_value(name))?;
        Some((name, definition))
    }

    /// The same, with an error if there is none.
    pub fn find_own(
        &self,
        owner: Owner,
        name: &Name,
        member: Member,
    ) -> Lookup<(&'t Key, &'t Property)> {
        let entity = self.entity(owner).ok_or(Miss::Reported)?;
        self.member(owner, name, member)
            .ok_or_else(|| self.no_member(owner, entity, name, member, false))
    }

    fn find_in<'p>(
        &self,
        owner: Owner,
        steps: &'p [Term],
        member: Member,
    ) -> Lookup<Found<'t, 'p>> {
        let entity = self.entity(owner).ok_or(Miss::Reported)?;
        let (first, rest) = steps.split_first().ok_or(Miss::Reported)?;
        let Some(name) = first.as_name() else {
            let error = Diagnostic::error("the name of a property or attribute cannot be computed");
            return Err(Miss::Wrong(error.label(&first.span, "expected a name")));
        };
        let own = self.member(owner, &name, member);
        let own = own.map(|(name, definition)| Found { owner, name, definition, rest });
        let may_lead_on =
            own.as_ref().is_none_or(|own| self.types.primitive(&own.definition.schema).is_scalar());
        if let (Owner::Node(node), [_, ..], true) = (owner, rest, may_lead_on)
            && let Some(found) = self.find_beyond(node, &name, rest, member)
        {
            return found;
        }
        own.ok_or_else(|| self.no_member(owner, entity, &name, member, !rest.is_empty()))
    }

    /// Through the capability or the requirement called `name`, if there is one. A node may have
    /// both, as with `host`; then the capability is meant if it has a value to give.
    fn find_beyond<'p>(
        &self,
        node: usize,
        name: &Name,
        rest: &'p [Term],
        member: Member,
    ) -> Option<Lookup<Found<'t, 'p>>> {
        let members = &self.node(node).members;
        let capability = members.capabilities.get_index_of(&**name);
        let own = capability.map(|at| self.find_in(Owner::Capability(node, at), rest, member));
        let has_value = matches!(&own, Some(Ok(found)) if found.definition.has_value());
        if has_value || !members.requirements.contains_key(&**name) {
            return own;
        }
        Some(match (self.find_across(node, name, rest, member), own) {
            (Err(_), Some(Ok(own))) => Ok(own),
            (across, _) => across,
        })
    }

    /// In the target's capability, else in the target, else in the relationship.
    fn find_across<'p>(
        &self,
        node: usize,
        name: &Name,
        rest: &'p [Term],
        member: Member,
    ) -> Lookup<Found<'t, 'p>> {
        let edges = &self.nodes[node].edges;
        let Some(edge) = edges.iter().position(|edge| edge.name.text == name.text) else {
            return Err(self.unassigned(node, name, name));
        };
        let link = edges[edge].link.ok_or_else(|| self.open(node, edge, name))?;
        let look = |owner| self.find_in(owner, rest, member);
        let in_capability =
            link.capability.and_then(|at| look(Owner::Capability(link.node, at)).ok());
        match (in_capability, look(Owner::Node(link.node))) {
            // An endpoint's `port` is often left unset beside the node's own.
            (Some(unset), Ok(found))
                if !unset.definition.has_value() && found.definition.has_value() =>
            {
                Ok(found)
            }
            (Some(found), _) | (None, Ok(found)) => Ok(found),
            (None, Err(miss)) => look(Owner::Relationship(node, edge)).map_err(|_| miss),
        }
    }

    fn no_member(
        &self,
        owner: Owner,
        entity: &Entity,
        name: &Name,
        member: Member,
        leads_on: bool,
    ) -> Miss {
        let members = &entity.members;
        let mut known: Vec<&str> = names(&members.properties).collect();
        let mut noun = String::from("property");
        if member == Member::Attribute {
            known.retain(|name| !members.attributes.contains_key(*name));
            known.extend(names(&members.attributes));
            noun = "attribute".into();
        }
        if leads_on && matches!(owner, Owner::Node(_)) {
            known.extend(names(&members.capabilities).chain(names(&members.requirements)));
            noun += ", capability or requirement";
        }
        let message = format!("{} has no {noun} `{name}`", self.describe(owner));
        match missing(entity, name, message, known.into_iter()) {
            Miss::Wrong(error) if members.attributes.contains_key(&**name) => {
                Miss::Wrong(error.help("it is an attribute: read it with `get_attribute`"))
            }
            miss => miss,
        }
    }
}

/// The schema of the part of a value that one step selects.
pub fn part_schema<'t>(types: &'t Types, whole: &'t Schema, step: &Term) -> Lookup<&'t Schema> {
    let primitive = types.primitive(whole);
    match (primitive, step.as_name(), whole.type_id) {
        (Primitive::List | Primitive::Range, Some(index), _) if index.parse::<usize>().is_err() => {
            let message = format!("`{index}` is not a position in a list");
            Err(wrong(&index, message, "expected a number, counting from 0"))
        }
        (Primitive::Complex, Some(name), Some(id)) => {
            let members = &types[id].members;
            match members.properties.get(&*name) {
                Some(property) => Ok(&property.schema),
                None if members.incomplete => Err(Miss::Reported),
                None => {
                    let message =
                        format!("data type `{}` has no property `{name}`", types[id].name);
                    Err(Miss::Wrong(unknown(&name, message, names(&members.properties))))
                }
            }
        }
        (Primitive::Complex, ..) => Ok(&ANY),
        _ if primitive.is_scalar() => {
            let message =
                format!("the path goes on into {}, which has no parts", primitive.expectation());
            Err(Miss::Wrong(Diagnostic::error(message).label(&step.span, "one step too many")))
        }
        _ => Ok(types.entry_schema(whole)),
    }
}
