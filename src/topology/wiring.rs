//! Completes the graph: finds targets for open requirements (TOSCA 1.3, 2.9), and puts services
//! in place of substituted nodes (2.10 to 2.14).

use std::sync::Arc;

use super::evaluate::{Evaluator, Slot, is_null};
use super::inputs::GivenInputs;
use crate::diagnostic::Diagnostic;
use crate::tosca::constraint::Constraint;
use crate::tosca::graph::{
    Edge, Graph, Link, Owner, capabilities_chosen, capability_for, mismatch,
};
use crate::tosca::path::Member;
use crate::tosca::report::{Report, quoted_list};
use crate::tosca::service::{Fulfilment, NodeFilter, PropertyFilter, Requirement, Service, Target};
use crate::tosca::term::{Term, TermKind};
use crate::tosca::types::{Entity, Key, Origin, RequirementDefinition};
use crate::tosca::{Strictness, Template};
use crate::value::Expr;

const MAX_NODES: usize = 100_000;
const MAX_NESTING: usize = 32;

struct Wirer<'t, 'w> {
    graph: Graph<'t>,
    substitutes: &'t [Service],
    given: &'w GivenInputs,
    report: &'w mut Report,
}

pub fn wire<'t>(template: &'t Template, given: &GivenInputs, report: &mut Report) -> Graph<'t> {
    let graph = Graph::new(&template.types, &template.service);
    let mut wirer = Wirer { graph, substitutes: &template.substitutes, given, report };
    let mut scope = 0;
    while scope < wirer.graph.scopes.len() {
        wirer.fulfil_requirements(scope);
        wirer.substitute_nodes(scope);
        scope += 1;
    }
    // `load` could not see the links that were just made.
    wirer.graph.cycle_errors().into_iter().for_each(|error| wirer.report.push(error));
    wirer.graph
}

impl<'t> Wirer<'t, '_> {
    /// For filters. The mistakes that it meets are met again when the nodes are read.
    fn probe(&self) -> Evaluator<'t, '_> {
        Evaluator::new(&self.graph, self.given, Report::new(Strictness::Lenient))
    }

    fn fulfil_requirements(&mut self, scope: usize) {
        let mut probe = self.probe();
        let mut links = Vec::new();
        let mut findings = Vec::new();
        for node in self.graph.nodes_in(scope) {
            for (at, edge) in self.graph.nodes[node].edges.iter().enumerate() {
                match probe.target_for(node, edge) {
                    Ok(Some(link)) => links.push((node, at, link)),
                    Ok(None) => {}
                    Err(error) => findings.push(error),
                }
            }
            findings.extend(self.unassigned(node));
        }
        // If a filter could not be evaluated, that is the cause and the rest follows from it.
        if probe.report.has_errors() && !findings.is_empty() {
            findings = probe.report.take().iter().cloned().collect();
        }
        findings.into_iter().for_each(|finding| self.report.push(finding));
        for (node, at, link) in links {
            self.graph.nodes[node].edges[at].link = Some(link);
        }
    }

    /// Requirements that a node's type demands and that the template never mentions.
    fn unassigned(&self, node: usize) -> Vec<Diagnostic> {
        let (entity, edges) = (self.graph.node(node), &self.graph.nodes[node].edges);
        // Software with no host runs on the orchestrator.
        let definitions =
            entity.members.requirements.iter().filter(|(_, it)| !it.is_hosting(self.graph.types));
        let finding = |(name, definition): (&Key, &Arc<RequirementDefinition>)| {
            let count = edges.iter().filter(|edge| edge.name.text == *name).count();
            let least = definition.occurrences.map_or(1, |occurrences| occurrences.min);
            let owner = (count < least).then(|| self.graph.describe(Owner::Node(node)))?;
            let message = format!(
                "{owner} has {count} of the {least} `{name}` requirements that its type asks for"
            );
            // Many types leave `occurrences` out without meaning its default of exactly one.
            let finding = match definition.occurrences {
                Some(_) => Diagnostic::error(message),
                None => Diagnostic::warning(message),
            };
            let help = format!("add `- {name}: NODE` under its `requirements`");
            Some(finding.label(&entity.name.span, format!("`{name}` is missing")).help(help))
        };
        definitions.filter_map(finding).collect()
    }

    fn substitute_nodes(&mut self, scope: usize) {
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

impl<'t> Evaluator<'t, '_> {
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

    /// For an open requirement, the one node beside `source` that fits it.
    fn target_for(&mut self, source: usize, edge: &Edge<'t>) -> Result<Option<Link>, Diagnostic> {
        let (graph, requirement, site) = (self.graph, edge.requirement, Owner::Node(source));
        let what = || format!("requirement `{}` of {}", edge.name, graph.describe(site));
        let mut filters = requirement.filter.iter().chain(&requirement.definition.filter);
        if let Some(link) = edge.link {
            if edge.scope != graph.scope_of(site)
                || filters.all(|it| self.passes(link.node, it, site))
            {
                return Ok(None);
            }
            let message = format!(
                "node `{}` does not pass the filter of {}",
                graph.nodes[link.node].path,
                what()
            );
            return Err(Diagnostic::error(message).label(&edge.name.span, "see its `node_filter`"));
        }
        let Target::Open(node_type) = requirement.target else { return Ok(None) };
        if requirement.is_lookup(graph.types) {
            return Ok(None);
        }
        let fits = |&node: &usize| {
            let target = graph.node(node);
            node != source
                && node_type.is_none_or(|wanted| graph.types.fits(target.type_id, wanted))
                && mismatch(requirement, target, graph.types, "", &edge.name.span).is_none()
                && filters.clone().all(|filter| self.passes(node, filter, site))
        };
        let candidates: Vec<usize> =
            graph.nodes_in(graph.nodes[source].scope).filter(fits).collect();
        let (message, label) = match candidates[..] {
            [node] => {
                let capability = capability_for(requirement, graph.node(node), graph.types);
                return Ok(Some(Link { node, capability }));
            }
            [] if requirement.optional => return Ok(None),
            [] => (format!("no node of the template fulfils {}", what()), "nothing fits"),
            _ => {
                let paths: Vec<&str> =
                    candidates.iter().map(|&node| &*graph.nodes[node].path).collect();
                (
                    format!("several nodes fulfil {}: {}", what(), quoted_list(&paths)),
                    "more than one fits",
                )
            }
        };
        Err(Diagnostic::error(message)
            .label(&edge.name.span, label)
            .help("name its target, as `node: NAME`"))
    }

    /// Whether a node passes a filter that is written in `site` (3.6.5).
    fn passes(&mut self, node: usize, filter: &NodeFilter, site: Owner) -> bool {
        self.has_properties(Owner::Node(node), &filter.properties, site)
            && filter.capabilities.iter().all(|(choice, filters)| {
                let mut chosen =
                    capabilities_chosen(choice, self.graph.node(node), self.graph.types)
                        .into_iter();
                chosen.any(|at| self.has_properties(Owner::Capability(node, at), filters, site))
            })
    }

    fn has_properties(&mut self, owner: Owner, filters: &[PropertyFilter], site: Owner) -> bool {
        let mut passes = |PropertyFilter { name, constraints }: &PropertyFilter| {
            let (name, definition) = self.graph.member(owner, name, Member::Property)?;
            let value = self.read(Slot::Property(owner, name)).filter(|value| !is_null(value))?;
            let Expr::Literal(value) = value else { return None };
            let primitive = self.graph.types.primitive(&definition.schema);
            let constraints = self.bound(constraints, site)?;
            Some(constraints.iter().all(|constraint| constraint.admits(&value, primitive)))
        };
        filters.iter().all(|filter| passes(filter).unwrap_or(false))
    }

    /// Constraints with the functions among their operands evaluated.
    pub fn bound(&mut self, constraints: &[Constraint], site: Owner) -> Option<Vec<Constraint>> {
        let mut bound = constraints.to_vec();
        for operand in bound.iter_mut().flat_map(|constraint| &mut constraint.operands) {
            if matches!(operand.kind, TermKind::Scalar(_)) {
                continue;
            }
            let Expr::Literal(value) = self.untyped(operand, site, "a constraint")? else {
                let message = "the values in a constraint must be known before a deploy";
                self.report.error(&operand.span, message, "this reads an attribute");
                return None;
            };
            *operand = Term::evaluated(value, &operand.span);
        }
        Some(bound)
    }
}
