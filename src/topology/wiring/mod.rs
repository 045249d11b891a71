//! Completes the graph: finds targets for open requirements (TOSCA 1.3, 2.9), and puts services
//! in place of substituted nodes (2.10 to 2.14).

mod requirement;
mod substitution;

use super::evaluate::Evaluator;
use super::inputs::GivenInputs;
use crate::tosca::graph::Graph;
use crate::tosca::report::Report;
use crate::tosca::service::Service;
use crate::tosca::{Strictness, Template};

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
}
