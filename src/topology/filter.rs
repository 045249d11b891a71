//! Judging nodes by filters, once the functions in their constraints are evaluated.

use super::evaluate::{Evaluator, Slot, is_null};
use crate::tosca::constraint::Constraint;
use crate::tosca::graph::{Owner, capabilities_chosen};
use crate::tosca::path::Member;
use crate::tosca::service::{NodeFilter, PropertyFilter};
use crate::tosca::term::{Term, TermKind};
use crate::value::Expr;

impl Evaluator<'_, '_> {
    /// Whether a node passes a filter that is written in `site` (3.6.5).
    pub fn passes(&mut self, node: usize, filter: &NodeFilter, site: Owner) -> bool {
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
            let constraints = self.evaluate_operands(constraints, site)?;
            Some(constraints.iter().all(|constraint| constraint.admits(&value, primitive)))
        };
        filters.iter().all(|filter| passes(filter).unwrap_or(false))
    }

    /// Constraints with the functions among their operands evaluated.
    pub fn evaluate_operands(
        &mut self,
        constraints: &[Constraint],
        site: Owner,
    ) -> Option<Vec<Constraint>> {
        let mut evaluated = constraints.to_vec();
        for operand in evaluated.iter_mut().flat_map(|constraint| &mut constraint.operands) {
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
        Some(evaluated)
    }
}
