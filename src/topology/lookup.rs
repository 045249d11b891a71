//! The requirements of a provider-typed node that describe something in the cloud.

use super::evaluate::Evaluator;
use super::model::{Field, Fields, Lookup};
use crate::tosca::constraint::{Constraint, Operator};
use crate::tosca::graph::Owner;
use crate::tosca::service::{NodeFilter, PropertyFilter};

impl Evaluator<'_, '_> {
    pub fn lookups(&mut self, node: usize) -> Vec<Lookup> {
        let graph = self.graph;
        let open = graph.nodes[node].edges.iter().filter(|e| e.requirement.is_lookup(graph.types));
        open.map(|edge| Lookup {
            requirement: edge.name.text.to_string(),
            span: edge.name.span.clone(),
            filter: (edge.requirement.filter.as_ref())
                .map_or_default(|filter| self.plain_filter(filter, Owner::Node(node))),
        })
        .collect()
    }

    fn plain_filter(&mut self, filter: &NodeFilter, site: Owner) -> Fields {
        for (choice, _) in &filter.capabilities {
            let message = "what a cloud has is found by its `properties` alone";
            self.report.error(&choice.name.span, message, "it has no capabilities");
        }
        let mut fields = Fields::new();
        for PropertyFilter { name, constraints } in &filter.properties {
            let Some(constraints) = self.evaluate_operands(constraints, site) else { continue };
            let [Constraint { operator: Operator::Equal, operands, span, .. }] = &constraints[..]
            else {
                let message = format!("a cloud is searched for one value of `{name}`");
                self.report.error(&name.span, message, "give a plain value; sizes are minimums");
                continue;
            };
            let (value, span) = (operands[0].untyped().into(), span.clone());
            fields.insert(name.text.to_string(), Field { value, span, is_builtin_default: false });
        }
        fields
    }
}
