//! Nodes connected by their requirements, in one table even when services are nested.

use super::report::{quoted_list, unknown};
use super::service::{NodeTemplate, Requirement, Service, Substitution, Target};
use super::types::{CapabilityChoice, Entity, Types, names};
use crate::diagnostic::{Diagnostic, Span};
use crate::schedule::cycles;
use crate::yaml::Name;

/// Each node may search the chain under it, which with no limit would take quadratic time.
pub const MAX_HOSTS: usize = 100;
const MAX_CYCLE_LABELS: usize = 6;

pub struct Graph<'t> {
    pub types: &'t Types,
    /// The template's own service, then one for each substituted node.
    pub scopes: Vec<Scope<'t>>,
    pub nodes: Vec<Vertex<'t>>,
}

/// One use of a service.
pub struct Scope<'t> {
    pub service: &'t Service,
    /// Its nodes follow each other in [`Graph::nodes`].
    pub first_node: usize,
    /// The node that it stands in for.
    pub outer: Option<usize>,
    /// For each relationship template, the relationships that are made from it.
    pub template_uses: Vec<Vec<Owner>>,
}

pub struct Vertex<'t> {
    pub template: &'t NodeTemplate,
    /// Its name, after those of the nodes that it is inside.
    pub path: String,
    pub scope: usize,
    /// The scope that stands in for it.
    pub inner: Option<usize>,
    pub edges: Vec<Edge<'t>>,
}

#[derive(Clone)]
pub struct Edge<'t> {
    /// The requirement's name at its source.
    pub name: &'t Name,
    pub requirement: &'t Requirement,
    /// Where the requirement is written, which for a mapped one is outside its source's scope.
    pub scope: usize,
    /// `None` while the requirement is open.
    pub link: Option<Link>,
    /// The relationship of an inner node that this one became.
    pub moved_to: Option<Owner>,
}

#[derive(Clone, Copy)]
pub struct Link {
    pub node: usize,
    pub capability: Option<usize>,
}

/// Something that has values, and that `SELF` can mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Owner {
    /// The inputs and outputs of a scope.
    Service(usize),
    Node(usize),
    /// A node and the position of its capability.
    Capability(usize, usize),
    /// A node and the position of its edge.
    Relationship(usize, usize),
    /// These three are a scope and a position in its service.
    RelationshipTemplate(usize, usize),
    Group(usize, usize),
    Policy(usize, usize),
}

impl Owner {
    /// A deploy acts on neither groups nor policies, so their values block nothing.
    pub fn is_only_data(self) -> bool {
        matches!(self, Self::Group(..) | Self::Policy(..))
    }
}

impl<'t> Graph<'t> {
    pub fn new(types: &'t Types, service: &'t Service) -> Self {
        let mut graph = Self { types, scopes: Vec::new(), nodes: Vec::new() };
        graph.add_scope(service, None);
        graph
    }

    /// Adds a service's nodes, linked wherever a requirement names its target.
    pub fn add_scope(&mut self, service: &'t Service, outer: Option<usize>) -> usize {
        let (scope, first_node) = (self.scopes.len(), self.nodes.len());
        let prefix = self.prefix(outer);
        let mut template_uses = vec![Vec::new(); service.relationship_templates.len()];
        for (name, template) in &service.nodes {
            let mut edges = Vec::new();
            for requirement in &template.requirements {
                if let Some(used) = requirement.relationship_template {
                    template_uses[used].push(Owner::Relationship(self.nodes.len(), edges.len()));
                }
                let link = match requirement.target {
                    Target::Node(target, _) => {
                        let entity = &service.nodes[target].entity;
                        let capability = capability_for(requirement, entity, self.types);
                        Some(Link { node: first_node + target, capability })
                    }
                    Target::Open(_) | Target::Invalid => None,
                };
                edges.push(Edge {
                    name: &requirement.name,
                    requirement,
                    scope,
                    link,
                    moved_to: None,
                });
            }
            self.nodes.push(Vertex {
                template,
                path: format!("{prefix}{name}"),
                scope,
                inner: None,
                edges,
            });
        }
        if let Some(outer) = outer {
            self.nodes[outer].inner = Some(scope);
        }
        self.scopes.push(Scope { service, first_node, outer, template_uses });
        scope
    }

    /// What the names inside a substituted node start with.
    pub fn prefix(&self, outer: Option<usize>) -> String {
        outer.map_or_default(|outer| format!("{}/", self.nodes[outer].path))
    }

    pub fn nodes_in(&self, scope: usize) -> std::ops::Range<usize> {
        let Scope { service, first_node, .. } = &self.scopes[scope];
        *first_node..first_node + service.nodes.len()
    }

    pub fn node(&self, node: usize) -> &'t Entity {
        &self.nodes[node].template.entity
    }

    pub fn entity(&self, owner: Owner) -> Option<&'t Entity> {
        let service = self.scopes[self.scope_of(owner)].service;
        Some(match owner {
            Owner::Service(_) => return None,
            Owner::Node(node) => self.node(node),
            Owner::Capability(node, at) => &self.node(node).members.capabilities[at].entity,
            Owner::Relationship(node, at) => &self.nodes[node].edges[at].requirement.relationship,
            Owner::RelationshipTemplate(_, at) => &service.relationship_templates[at],
            Owner::Group(_, at) => &service.groups[at].entity,
            Owner::Policy(_, at) => &service.policies[at].entity,
        })
    }

    /// The scope in which the names in an owner's functions are looked up.
    pub fn scope_of(&self, owner: Owner) -> usize {
        match owner {
            Owner::Node(node) | Owner::Capability(node, _) => self.nodes[node].scope,
            Owner::Relationship(node, at) => self.nodes[node].edges[at].scope,
            Owner::Service(scope)
            | Owner::RelationshipTemplate(scope, _)
            | Owner::Group(scope, _)
            | Owner::Policy(scope, _) => scope,
        }
    }

    pub fn describe(&self, owner: Owner) -> String {
        let path = |node: usize| self.nodes[node].path.escape_debug();
        let name = self.entity(owner).map_or_default(|entity| entity.name.to_string());
        match owner {
            Owner::Service(scope) => match self.scopes[scope].outer {
                Some(outer) => format!("the substitute for `{}`", path(outer)),
                None => "the template's inputs and outputs".into(),
            },
            Owner::Node(node) => format!("node `{}`", path(node)),
            Owner::Capability(node, _) => format!("capability `{name}` of node `{}`", path(node)),
            Owner::Relationship(node, at) => {
                format!(
                    "relationship `{}` of node `{}`",
                    self.nodes[node].edges[at].name,
                    path(node)
                )
            }
            Owner::RelationshipTemplate(..) => format!("relationship `{name}`"),
            Owner::Group(..) => format!("group `{name}`"),
            Owner::Policy(..) => format!("policy `{name}`"),
        }
    }

    /// For a substituted node: the scope that stands in for it, and how.
    pub fn substitute(&self, node: usize) -> Option<(usize, &'t Substitution)> {
        let scope = self.nodes[node].inner?;
        Some((scope, self.scopes[scope].service.substitution.as_ref()?))
    }

    /// The capability of an inner node to which that of a substituted node is mapped.
    pub fn mapped(&self, link: Link) -> Option<Link> {
        let (scope, substitution) = self.substitute(link.node)?;
        let (name, _) = self.node(link.node).members.capabilities.get_index(link.capability?)?;
        let (inner, name) = substitution.capabilities.get(name)?;
        let node = self.scopes[scope].first_node + inner;
        Some(Link { node, capability: self.node(node).members.capabilities.get_index_of(name) })
    }

    /// Follows capability mappings as far in as they go.
    pub fn innermost(&self, link: Link) -> Link {
        std::iter::successors(Some(link), |&link| self.mapped(link)).last().unwrap_or(link)
    }

    pub fn hosting_edge(&self, node: usize) -> Option<&Edge<'t>> {
        self.nodes[node].edges.iter().find(|edge| edge.requirement.is_hosting(self.types))
    }

    /// The nodes under a node, nearest first, up to the limit.
    pub fn hosts(&self, node: usize) -> impl Iterator<Item = usize> {
        let host = |node: usize| Some(self.innermost(self.hosting_edge(node)?.link?).node);
        std::iter::successors(host(node), move |&node| host(node)).take(MAX_HOSTS)
    }

    /// An error for each set of nodes that require each other.
    pub fn cycle_errors(&self) -> Vec<Diagnostic> {
        let links = self.nodes.iter().enumerate().flat_map(|(source, vertex)| {
            vertex.edges.iter().filter_map(move |edge| Some((source, edge.link?.node)))
        });
        let error = |members: Vec<usize>| {
            let paths: Vec<&str> = members.iter().map(|&node| &*self.nodes[node].path).collect();
            let onward = |&node: &usize| {
                let mut edges = self.nodes[node].edges.iter();
                let target = |edge: &Edge<'_>| edge.link.map(|link| link.node);
                let edge =
                    edges.find(|e| target(e).is_some_and(|t| members.binary_search(&t).is_ok()))?;
                let label = format!(
                    "`{}` requires `{}`",
                    self.nodes[node].path,
                    self.nodes[target(edge)?].path
                );
                Some((edge.name.span.clone(), label))
            };
            let message = format!("requirements form a cycle: {}", quoted_list(&paths));
            let labels = members.iter().take(MAX_CYCLE_LABELS).filter_map(onward).collect();
            Diagnostic { labels, ..Diagnostic::error(message) }
                .help("none of these nodes can be first, so remove one of the requirements")
        };
        cycles(self.nodes.len(), links).into_iter().map(error).collect()
    }
}

/// The positions of the capabilities of `target` that a choice can mean.
pub fn capabilities_chosen(
    choice: &CapabilityChoice,
    target: &Entity,
    types: &Types,
) -> Vec<usize> {
    let capabilities = &target.members.capabilities;
    match (capabilities.get_index_of(&*choice.name), choice.type_id) {
        (Some(named), _) => vec![named],
        (None, Some(wanted)) => {
            let fits = |&at: &usize| types.fits(capabilities[at].entity.type_id, wanted);
            (0..capabilities.len()).filter(fits).collect()
        }
        (None, None) => Vec::new(),
    }
}

/// The capability of `target` that fulfils a requirement. Of several, the one of the same name.
pub fn capability_for(requirement: &Requirement, target: &Entity, types: &Types) -> Option<usize> {
    let choice = requirement.capability.as_ref().or(requirement.definition.capability.as_ref())?;
    let candidates = capabilities_chosen(choice, target, types);
    let namesake = target.members.capabilities.get_index_of(&*requirement.name);
    namesake.filter(|at| candidates.contains(at)).or(candidates.first().copied())
}

/// Why `target` cannot fulfil `what`, a requirement whose target is written at `span`.
pub fn mismatch(
    requirement: &Requirement,
    target: &Entity,
    types: &Types,
    what: &str,
    span: &Span,
) -> Option<Diagnostic> {
    let definition = &requirement.definition;
    if target.members.incomplete {
        return None;
    }
    let unfit = |needs: String| {
        let actual = types.lineage(target.type_id).next().unwrap_or_default();
        Diagnostic::error(format!("{what} needs {needs}"))
            .label(span, format!("`{}` is a `{actual}`", target.name))
    };
    if let Some(wanted) = definition.node_type.filter(|&wanted| !types.fits(target.type_id, wanted))
    {
        return Some(unfit(format!("a node of type `{}`", types[wanted].name)));
    }
    let choice = requirement.capability.as_ref().or(definition.capability.as_ref())?;
    let capabilities = &target.members.capabilities;
    let Some(found) = capability_for(requirement, target, types) else {
        return Some(match choice.type_id {
            Some(_) => unfit(format!("a node with a capability of type `{}`", choice.name)),
            None => {
                let message = format!(
                    "node `{}` has no capability `{}` for {what}",
                    target.name, choice.name
                );
                unknown(&choice.name, message, names(capabilities))
            }
        });
    };
    // Every node has a `feature`, so asking for that is asking for no capability in particular.
    let wanted = definition.capability.as_ref()?.type_id?;
    let is_generic = types.lineage(Some(wanted)).next() == Some("tosca.capabilities.Node");
    let fits = is_generic || types.fits(capabilities[found].entity.type_id, wanted);
    (!fits).then(|| {
        Diagnostic::error(format!("{what} needs a capability of type `{}`", types[wanted].name))
            .label(&choice.name.span, "of another type")
    })
}
