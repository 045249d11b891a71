//! Putting an imported service in place of a node (TOSCA 1.3, 2.10 to 2.14).

use super::Wirer;
use crate::diagnostic::Diagnostic;
use crate::topology::evaluate::{Evaluator, Slot};
use crate::tosca::graph::{Edge, Owner};
use crate::tosca::service::{Fulfilment, NodeFilter, Requirement, Service};
use crate::tosca::types::{Entity, Origin};

const MAX_NODES: usize = 100_000;
const MAX_NESTING: usize = 32;

impl<'t> Wirer<'t, '_> {
    pub(super) fn substitute_nodes(&mut self, scope: usize) {
        let mut probe = self.probe();
        let choose = |node| Some((node, self.substitute_for(node, &mut probe).transpose()?));
        let choices: Vec<_> = self.graph.nodes_in(scope).filter_map(choose).collect();
        for (node, choice) in choices {
            match choice.and_then(|service| self.check_room(node, service)) {
                Ok(service) => self.substitute(node, service),
                Err(error) => self.report.push(error),
            }
        }
    }

    /// The services that a node is inside, innermost first.
    fn enclosing(&self, node: usize) -> impl Iterator<Item = &'t Service> {
        let scope_of = |node: usize| &self.graph.scopes[self.graph.nodes[node].scope];
        let scopes =
            std::iter::successors(Some(scope_of(node)), move |scope| scope.outer.map(scope_of));
        scopes.map(|scope| scope.service)
    }

    /// The first imported service that fits the node.
    fn substitute_for(
        &self,
        node: usize,
        probe: &mut Evaluator<'t, '_>,
    ) -> Result<Option<&'t Service>, Diagnostic> {
        let (template, types) = (self.graph.nodes[node].template, self.graph.types);
        let entity = &template.entity;
        let owner = || self.graph.describe(Owner::Node(node));
        let directive = match &template.fulfilment {
            Fulfilment::Create => return Ok(None),
            Fulfilment::CreateOrSubstitute if is_implemented(entity) => return Ok(None),
            Fulfilment::CreateOrSubstitute => None,
            Fulfilment::Substitute(span) => Some(span),
            Fulfilment::Select(span) => {
                return Err(Diagnostic::error(format!(
                    "{} is to be selected from an inventory",
                    owner()
                ))
                .label(span, "clouni keeps no inventory of nodes")
                .help("describe the node in full; for an existing machine, give its address"));
            }
        };
        let mut of_type = self
            .substitutes
            .iter()
            .filter_map(|service| {
                let substitution = service.substitution.as_ref()?;
                let is_inside = self.enclosing(node).any(|outer| std::ptr::eq(outer, service));
                let fits = match directive {
                    Some(_) => types.fits(Some(substitution.node_type), entity.type_id?),
                    None => {
                        types[substitution.node_type].identity == types[entity.type_id?].identity
                    }
                };
                (fits && !is_inside).then_some((service, substitution))
            })
            .peekable();
        let help = match of_type.peek() {
            Some(_) => {
                "its properties pass the `substitution_filter` of none of those for its type"
            }
            None => "import a template whose `substitution_mappings` has this `node_type`",
        };
        let found = of_type.find(|(_, it)| probe.passes(node, &it.filter, Owner::Node(node)));
        match (found, directive) {
            (None, Some(span)) => {
                Err(Diagnostic::error(format!("no template can substitute {}", owner()))
                    .label(span, "asked for here")
                    .help(help))
            }
            (found, _) => Ok(found.map(|(service, _)| service)),
        }
    }

    fn check_room(&self, node: usize, service: &'t Service) -> Result<&'t Service, Diagnostic> {
        if self.graph.nodes.len() + service.nodes.len() <= MAX_NODES
            && self.enclosing(node).count() <= MAX_NESTING
        {
            return Ok(service);
        }
        let message =
            format!("substitution is over the limit of {MAX_NODES} nodes or {MAX_NESTING} levels");
        Err(Diagnostic::error(message)
            .label(&self.graph.node(node).name.span, "the limit is passed here"))
    }

    fn substitute(&mut self, outer: usize, service: &'t Service) {
        let scope = self.graph.add_scope(service, Some(outer));
        let Some(substitution) = &service.substitution else { return };
        let (entity, owner) = (self.graph.node(outer), self.graph.describe(Owner::Node(outer)));
        if is_implemented(entity) {
            let message = format!("{owner} is substituted, so its own operations would never run");
            self.report.error(&entity.name.span, message, "move them to a node of the substitute");
        }
        for operation in &substitution.operations {
            let message = format!("cannot run a workflow as `{operation}` of {owner}");
            self.report.error(
                &operation.span,
                message,
                "clouni does not follow interface mappings",
            );
        }
        for at in 0..self.graph.nodes[outer].edges.len() {
            let edge = self.graph.nodes[outer].edges[at].clone();
            match substitution.requirements.get(&**edge.name) {
                _ if edge.link.is_none() => {}
                Some((inner, requirement)) => {
                    let inner = self.graph.scopes[scope].first_node + inner;
                    let moved = self.move_edge(edge, inner, requirement);
                    self.graph.nodes[outer].edges[at].moved_to = Some(moved);
                }
                None if edge.requirement.is_hosting(self.graph.types)
                    || is_implemented(&edge.requirement.relationship) =>
                {
                    let error = Diagnostic::error(format!(
                        "requirement `{}` of {owner} is not mapped",
                        edge.name
                    ))
                    .label(&edge.requirement.name.span, "no node of the substitute takes this")
                    .label(&substitution.span, "map it here, under `requirements`");
                    self.report.push(error);
                }
                // What the whole depends on, each part does.
                None => self
                    .graph
                    .nodes_in(scope)
                    .for_each(|inner| self.graph.nodes[inner].edges.push(edge.clone())),
            }
        }
    }

    /// Gives an outer node's target to the inner requirement. The relationship is the inner
    /// one's, unless the outer node chose one or only its own has operations.
    fn move_edge(&mut self, outer: Edge<'t>, inner: usize, requirement: &'t Requirement) -> Owner {
        let keeps_own = outer.requirement.chooses_relationship
            || is_implemented(&outer.requirement.relationship)
                && !is_implemented(&requirement.relationship);
        let vertex = &mut self.graph.nodes[inner];
        let edge = match keeps_own {
            true => Edge { name: &requirement.name, ..outer },
            false => Edge { name: &requirement.name, requirement, scope: vertex.scope, ..outer },
        };
        let open =
            vertex.edges.iter().position(|it| it.link.is_none() && it.name.text == edge.name.text);
        match open {
            Some(at) => vertex.edges[at] = edge,
            None => vertex.edges.push(edge),
        }
        Owner::Relationship(inner, open.unwrap_or(vertex.edges.len() - 1))
    }
}

fn is_implemented(entity: &Entity) -> bool {
    let mut operations = entity.members.interfaces.values().flat_map(|it| it.operations.values());
    operations.any(|operation| operation.is_implemented())
}

impl Evaluator<'_, '_> {
    /// A value that the template gives a substituted node must reach someone.
    pub fn check_substituted_values(&mut self) {
        for node in 0..self.graph.nodes.len() {
            let Some((_, substitution)) = self.graph.substitute(node) else { continue };
            let NodeFilter { properties, capabilities } = &substitution.filter;
            let filters =
                || properties.iter().chain(capabilities.iter().flat_map(|(_, filters)| filters));
            let parts = (0..self.graph.node(node).members.capabilities.len())
                .map(|at| Owner::Capability(node, at));
            for owner in parts.chain([Owner::Node(node)]) {
                for (name, property) in
                    self.graph.entity(owner).into_iter().flat_map(|it| &it.members.properties)
                {
                    let Some(value) =
                        property.value.as_ref().filter(|_| property.origin == Origin::Template)
                    else {
                        continue;
                    };
                    let is_mapped = owner == Owner::Node(node)
                        && substitution.inputs.values().any(|source| source == name);
                    let is_used = is_mapped
                        || self.was_read(Slot::Property(owner, name))
                        || filters().any(|it| it.name.text == *name);
                    if !is_used {
                        let error = Diagnostic::error(format!(
                            "property `{name}` of {} has no effect",
                            self.graph.describe(owner)
                        ))
                        .label(&value.span, "the substitute does not take this")
                        .label(&substitution.span, "map it here");
                        self.report.push(error);
                    }
                }
            }
        }
    }
}
