//! From a name given to `run` to a procedure whose operations have their files found.

use super::Provider;
use super::operations::Lowering;
use crate::address::NodeName;
use crate::artifact::Finder;
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::resource::{Activity, Deployment, Guard, Procedure, ProcedureStep};
use crate::topology::workflow::{self, Lifecycle};
use crate::topology::{self, Topology};

struct Translation<'a, 'f> {
    topology: &'a Topology,
    deployment: &'a Deployment,
    lowering: Lowering<'a, 'f>,
}

/// `name` is a workflow, a trigger or its event, or `NODE.Interface.operation`.
pub fn procedure(
    mut topology: Topology,
    name: &str,
    provider: Provider,
    deployment: &Deployment,
    finder: &mut Finder,
    diagnostics: &mut Diagnostics,
) -> Result<Procedure, Diagnostics> {
    let known = names(&topology);
    let workflow = topology.workflows.swap_remove(name).transpose()?;
    let triggers = std::mem::take(&mut topology.triggers).into_iter();
    let mut actions = Vec::new();
    for trigger in triggers
        .filter(|trigger| workflow.is_none() && (trigger.name == name || trigger.event == name))
    {
        if trigger.has_unchecked_condition {
            let message = format!(
                "the condition of trigger `{}` is not on an attribute, and is taken to hold",
                trigger.name
            );
            diagnostics.push(Diagnostic::warning(message));
        }
        actions.push(trigger.action?);
    }

    let topology = &topology;
    let lowering = Lowering::new(topology, provider, finder, diagnostics);
    let mut translation = Translation { topology, deployment, lowering };
    let steps = match workflow {
        Some(workflow) => return Ok(translation.workflow(workflow)),
        None if actions.is_empty() => Vec::from_iter(translation.operation(name)),
        None => actions.into_iter().map(|action| translation.step(action, &[])).collect(),
    };
    if steps.is_empty() {
        let unknown = Diagnostic::error(format!(
            "the template has no workflow, trigger or operation `{name}`"
        ));
        let all = super::fields::list(known.iter().map(String::as_str));
        return Err(unknown
            .help(format!("it has {all}"))
            .suggest(name, known.iter().map(String::as_str))
            .into());
    }
    Ok(Procedure { name: name.into(), preconditions: Vec::new(), steps })
}

fn full_name(node: &topology::Node, operation: &topology::Operation) -> String {
    format!("{}.{}.{}", node.name, operation.interface, operation.name)
}

fn names(topology: &Topology) -> Vec<String> {
    let operations = topology
        .nodes
        .values()
        .flat_map(|node| node.operations.iter().map(|op| full_name(node, op)));
    let triggers = topology.triggers.iter().map(|trigger| trigger.name.clone());
    topology.workflows.keys().cloned().chain(triggers).chain(operations).collect()
}

fn guard(workflow::Guard { node, condition }: workflow::Guard) -> Guard {
    Guard { node, holds: Box::new(move |scope| condition.holds(scope)) }
}

impl Translation<'_, '_> {
    fn operation(&mut self, name: &str) -> Option<ProcedureStep> {
        let mut all = self
            .topology
            .nodes
            .values()
            .flat_map(|node| node.operations.iter().map(move |op| (node, op)));
        let (node, operation) = all.find(|(node, operation)| full_name(node, operation) == name)?;
        let call = Activity::Call(self.call(&node.name, None, operation));
        Some(ProcedureStep {
            targets: vec![Guard::always(node.name.clone())],
            activities: vec![call],
            ..Default::default()
        })
    }

    fn workflow(&mut self, workflow: workflow::Workflow) -> Procedure {
        let names: Vec<_> = workflow.steps.keys().cloned().collect();
        Procedure {
            name: workflow.name,
            preconditions: workflow.preconditions.into_iter().map(guard).collect(),
            steps: workflow.steps.into_values().map(|step| self.step(step, &names)).collect(),
        }
    }

    fn step(&mut self, step: workflow::Step, names: &[String]) -> ProcedureStep {
        let positions =
            |next: &[String]| (0..names.len()).filter(|&at| next.contains(&names[at])).collect();
        let activities = step.activities.into_iter().map(|activity| match activity {
            workflow::Activity::Call(calls) => Activity::Call(
                calls
                    .iter()
                    .flat_map(|call| self.call(&call.node, call.relationship, &call.operation))
                    .collect(),
            ),
            workflow::Activity::SetState { attributes, state } => {
                Activity::SetState { attributes, state }
            }
            workflow::Activity::Delegate(Lifecycle::Deploy) => Activity::Deploy,
            workflow::Activity::Delegate(Lifecycle::Undeploy) => Activity::Undeploy,
            workflow::Activity::Inline(workflow) => Activity::Inline(self.workflow(workflow)),
        });
        ProcedureStep {
            activities: activities.collect(),
            targets: step.targets.into_iter().map(guard).collect(),
            on_success: positions(&step.on_success),
            on_failure: positions(&step.on_failure),
        }
    }

    fn call(
        &mut self,
        node: &NodeName,
        via: Option<usize>,
        operation: &topology::Operation,
    ) -> Vec<(NodeName, crate::resource::Operation)> {
        let node = &self.topology.nodes[node];
        self.lowering.variants(
            self.deployment,
            node,
            via.map(|at| &node.relationships[at]),
            operation,
        )
    }
}
