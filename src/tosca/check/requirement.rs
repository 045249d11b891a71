//! Checks that each requirement's target can fulfil it, and how often it is assigned.

use std::collections::HashMap;

use super::Checker;
use crate::diagnostic::{Diagnostic, Severity};
use crate::tosca::graph::{Link, Owner, capabilities_chosen, mismatch};
use crate::tosca::service::{NodeFilter, PropertyFilter, Requirement, Target};
use crate::tosca::types::{Entity, Origin, TypeId, names};

impl Checker<'_, '_> {
    pub(super) fn check_requirements(&mut self, node: usize) {
        self.site = Owner::Node(node);
        for edge in &self.graph.nodes[node].edges {
            let what = format!("requirement `{}` of {}", edge.name, self.graph.describe(self.site));
            let requirement = edge.requirement;
            if let Some(link) = edge.link {
                self.check_target(node, requirement, link, &what);
            }
            let target_type = match requirement.target {
                Target::Node(target, _) => self.graph.node(target).type_id,
                _ if requirement.is_lookup(self.graph.types) => None,
                Target::Open(Some(node_type)) => Some(node_type),
                Target::Open(None) => requirement.definition.node_type,
                Target::Invalid => None,
            };
            if let Some(filter) = &requirement.filter {
                self.check_filter(filter, target_type);
            }
        }
        self.check_counts(node);
    }

    fn check_target(&mut self, source: usize, requirement: &Requirement, link: Link, what: &str) {
        let Target::Node(_, span) = &requirement.target else { return };
        let (types, target) = (self.graph.types, self.graph.node(link.node));
        if let Some(error) = mismatch(requirement, target, types, what, span) {
            let is_normative = requirement.definition.origin == Origin::Builtin;
            return match &*requirement.name {
                // The capability is what fulfils a requirement (3.7.3), and a Compute hosts anything.
                "host"
                    if is_normative
                        && types.is(target.type_id, "tosca.nodes.Compute")
                        && requirement.capability.is_none() =>
                {
                    self.report.departure(Diagnostic { severity: Severity::Warning, ..error });
                }
                // Providers rely on what `link`, `binding` and `local_storage` lead to.
                name if is_normative && !["host", "dependency"].contains(&name) => {
                    self.report.push(error)
                }
                _ => self.report.doubt(error),
            };
        }
        let capabilities = &target.members.capabilities;
        if let Some((name, capability)) = link.capability.and_then(|at| capabilities.get_index(at))
            && !types.fits_any(self.graph.node(source).type_id, &capability.valid_source_types)
        {
            let message =
                format!("capability `{name}` of node `{}` does not accept {what}", target.name);
            let error = Diagnostic::error(message).label(span, "see its `valid_source_types`");
            self.report.doubt(error);
        }
        let Some(relationship) = requirement.relationship.type_id.map(|id| &types[id]) else {
            return;
        };
        let mut offered = capabilities.values().map(|it| it.entity.type_id).chain([target.type_id]);
        if !target.members.incomplete
            && !offered.any(|id| types.fits_any(id, &relationship.accepts))
        {
            let message = format!(
                "{what} is a `{}`, which cannot lead to `{}`",
                relationship.name, target.name
            );
            self.report.advise(span, message, "has no capability among the `valid_target_types`");
        }
    }

    /// Too few assignments are no mistake yet: the orchestrator may find the rest.
    fn check_counts(&mut self, node: usize) {
        let template = self.graph.nodes[node].template;
        let owner = self.graph.describe(self.site);
        let mut hosts = template.requirements.iter().filter(|it| it.is_hosting(self.graph.types));
        if let (Some(first), Some(second)) = (hosts.next(), hosts.next()) {
            let error = Diagnostic::error(format!("{owner} has more than one host"))
                .label(&second.name.span, "a second host")
                .label(&first.name.span, "the first");
            return self.report.doubt(error);
        }
        for (name, definition) in &template.entity.members.requirements {
            let max = definition.occurrences.map_or(1, |occurrences| occurrences.max);
            let mut assigned = template.requirements.iter().filter(|it| it.name.text == *name);
            let Some(extra) = assigned.nth(max) else { continue };
            let mut finding = Diagnostic::error(format!(
                "{owner} may have no more than {max} of requirement `{name}`"
            ))
            .label(&extra.name.span, "one too many")
            .help("raise `occurrences` in the requirement's definition");
            if definition.occurrences.is_none() {
                finding.severity = Severity::Warning;
            }
            self.report.departure(finding);
        }
    }

    /// 3.7.2: a capability's `occurrences` bound the relationships that lead to it.
    pub(super) fn check_capability_counts(&mut self) {
        let mut counts = HashMap::new();
        for edge in self.graph.nodes.iter().flat_map(|vertex| &vertex.edges) {
            let Some(Link { node, capability: Some(at) }) = edge.link else { continue };
            let count = counts.entry((node, at)).and_modify(|count| *count += 1).or_insert(1);
            let occurrences = self.graph.node(node).members.capabilities[at].occurrences;
            if let Some(max) = occurrences.map(|it| it.max).filter(|&max| *count - 1 == max) {
                let capability = self.graph.describe(Owner::Capability(node, at));
                let error =
                    Diagnostic::error(format!("{capability} takes no more than {max} of these"));
                self.report.departure(error.label(&edge.name.span, "one relationship too many"));
            }
        }
    }

    /// With no type to go by, any node of any type might match.
    pub(super) fn check_filter(&mut self, filter: &NodeFilter, target_type: Option<TypeId>) {
        let types = self.graph.types;
        let target = target_type.map(|id| Entity::of_type(&types[id].name, Some(id), types));
        self.check_property_filters(&filter.properties, target.as_ref());
        for (choice, filters) in &filter.capabilities {
            let capability = target.as_ref().and_then(|target| {
                let chosen = capabilities_chosen(choice, target, types);
                if chosen.is_empty() && !target.members.incomplete {
                    let message = format!("`{}` has no capability `{}`", target.name, choice.name);
                    self.report.advise(&choice.name.span, message, "only a derived type can match");
                }
                Some(&target.members.capabilities[*chosen.first()?].entity)
            });
            self.check_property_filters(filters, capability);
        }
    }

    fn check_property_filters(&mut self, filters: &[PropertyFilter], target: Option<&Entity>) {
        for filter @ PropertyFilter { name, constraints } in filters {
            if let Some(Entity { name: owner, members, .. }) = target
                && !members.incomplete
                && !members.properties.contains_key(&**name)
            {
                let warning = Diagnostic::warning(format!("`{owner}` has no property `{name}`"))
                    .label(&name.span, "only a derived type can match");
                self.report.departure(warning.suggest(name, names(&members.properties)));
            }
            // The functions in a `substitution_filter` are evaluated for the outer node.
            let operands = constraints.iter().flat_map(|constraint| &constraint.operands);
            if matches!(self.site, Owner::Node(_)) {
                operands.for_each(|operand| self.check_term(operand, "a `node_filter`"));
            }
            if let Some(property) = target.and_then(|it| it.members.properties.get(&**name)) {
                self.check_comparison(filter, property);
            }
        }
    }
}
