//! Finding the target of a requirement that names none (TOSCA 1.3, 2.9).

use std::sync::Arc;

use super::Wirer;
use crate::diagnostic::Diagnostic;
use crate::topology::evaluate::Evaluator;
use crate::tosca::graph::{Edge, Link, Owner, capability_for, mismatch};
use crate::tosca::report::quoted_list;
use crate::tosca::service::Target;
use crate::tosca::types::{Key, RequirementDefinition};

impl Wirer<'_, '_> {
    pub(super) fn fulfil_requirements(&mut self, scope: usize) {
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
}

impl<'t> Evaluator<'t, '_> {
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
}
