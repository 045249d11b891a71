//! Typed nodes, ready for a provider: a template with its inputs filled in.

mod activity;
mod evaluate;
mod filter;
mod function;
mod inputs;
mod lookup;
mod model;
mod node;
mod operation;
mod wiring;
pub mod workflow;

use evaluate::{Evaluator, Slot};
pub use inputs::Inputs;
pub use model::*;

use crate::diagnostic::Diagnostics;
use crate::tosca::graph::Owner;
use crate::tosca::report::Report;
use crate::tosca::{Strictness, Template};
use crate::value::Expr;

/// `None` if there are errors. Warnings may come either way.
pub fn build(
    template: &Template,
    inputs: &Inputs,
    diagnostics: &mut Diagnostics,
) -> Option<Topology> {
    // `load` has judged the departures from the standard.
    let mut report = Report::new(Strictness::Lenient);
    let given = inputs.terms(template, &mut report);
    let graph = wiring::wire(template, &given, &mut report);
    let mut evaluator = Evaluator::new(&graph, &given, report);
    let mut topology = evaluator.topology();
    // A function may have asked something of a node that was finished by then.
    if !evaluator.requests.is_empty() && !evaluator.report.has_errors() {
        topology = evaluator.topology();
    }
    if !evaluator.report.has_errors() {
        evaluator.check_attribute_cycles(&topology);
        evaluator.check_substituted_values();
    }
    let is_valid = !evaluator.report.has_errors();
    evaluator.report.finish(diagnostics);
    is_valid.then_some(topology)
}

impl Evaluator<'_, '_> {
    fn topology(&mut self) -> Topology {
        let service = self.graph.scopes[0].service;
        let mut topology = Topology::default();
        for name in service.inputs.keys() {
            if let Some(Expr::Literal(value)) = self.read(Slot::Input(0, name)) {
                topology.inputs.insert(name.to_string(), value);
            }
        }
        for node in self.deployed_nodes(Owner::Service(0)) {
            self.add_node(node, &mut topology);
        }
        for (name, output) in &service.outputs {
            let value = self.read(Slot::Output(0, name));
            topology
                .outputs
                .extend(value.map(|value| (name.to_string(), node::field(value, output))));
        }
        self.add_workflows_and_triggers(&mut topology);
        self.add_long_keys(&mut topology);
        topology
    }
}
