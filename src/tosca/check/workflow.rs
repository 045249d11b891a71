//! Checks that workflows and triggers name steps, operations and attributes that exist.

use super::Checker;
use crate::diagnostic::Diagnostic;
use crate::schedule::cycles;
use crate::tosca::graph::Owner;
use crate::tosca::path::Member;
use crate::tosca::report::{quoted_list, unknown};
use crate::tosca::service::Policy;
use crate::tosca::term::Term;
use crate::tosca::types::{ANY, Properties, names};
use crate::tosca::typing::{Place, typed_member};
use crate::tosca::workflow::{Activity, Clause, Step, Trigger, Workflow, assertions};
use crate::yaml::Name;

/// 3.4.1.
const STATES: [&str; 11] = [
    "initial",
    "creating",
    "created",
    "configuring",
    "configured",
    "starting",
    "started",
    "stopping",
    "deleting",
    "deleted",
    "error",
];

impl Checker<'_, '_> {
    pub(super) fn check_workflows(&mut self) {
        let workflows = &self.service.workflows;
        for workflow in workflows.values() {
            self.workflow_inputs = Some(&workflow.inputs);
            for (subject, condition) in &workflow.preconditions {
                for owner in self.graph.subject_owners(0, subject) {
                    self.check_clauses(condition, owner);
                }
            }
            workflow.steps.values().for_each(|step| self.check_step(step, workflow));
            self.check_step_order(workflow);
        }
        self.workflow_inputs = None;
        let inlined = workflows.values().enumerate().flat_map(|(at, workflow)| {
            let activities = workflow.steps.values().flat_map(|step| &step.activities);
            activities.filter_map(move |activity| match activity {
                Activity::Inline { workflow, .. } => {
                    Some((at, workflows.get_index_of(&**workflow)?))
                }
                _ => None,
            })
        });
        for cycle in cycles(workflows.len(), inlined) {
            let members: Vec<&Name> = cycle.iter().map(|&at| &workflows[at].name).collect();
            let message =
                format!("workflows inline each other in a cycle: {}", quoted_list(&members));
            self.report.error(&members[0].span, message, "this would never end");
        }
    }

    fn check_step(&mut self, step: &Step, workflow: &Workflow) {
        for next in step.on_success.iter().chain(&step.on_failure) {
            if !workflow.steps.contains_key(&**next) {
                let message = format!("workflow `{}` has no step `{next}`", workflow.name);
                self.report.unknown(next, message, names(&workflow.steps));
            }
        }
        let owners = self.graph.subject_owners(0, &step.subject);
        for &owner in &owners {
            self.check_clauses(&step.filter, owner);
            step.operation_host.iter().for_each(|host| self.check_operation_host(host, owner));
        }
        for activity in &step.activities {
            for error in self.check_activity(activity, &owners, None) {
                self.report.push(error);
            }
        }
    }

    fn check_step_order(&mut self, Workflow { name, steps, .. }: &Workflow) {
        let links = steps.values().enumerate().flat_map(|(at, step)| {
            let next = step.on_success.iter().chain(&step.on_failure);
            next.filter_map(move |next| Some((at, steps.get_index_of(&**next)?)))
        });
        for cycle in cycles(steps.len(), links) {
            let members: Vec<&Name> = cycle.iter().map(|&at| &steps[at].name).collect();
            let message =
                format!("steps of workflow `{name}` form a cycle: {}", quoted_list(&members));
            self.report.error(&members[0].span, message, "this step waits for itself");
        }
    }

    /// Returns the names that mean nothing. A step's operation must exist on every owner, and that of
    /// a `policy`'s trigger on at least one.
    fn check_activity(
        &mut self,
        activity: &Activity,
        owners: &[Owner],
        policy: Option<Owner>,
    ) -> Vec<Diagnostic> {
        let workflows = &self.service.workflows;
        match activity {
            Activity::SetState(state) if !STATES.contains(&&**state) => {
                let warning =
                    Diagnostic::warning(format!("`{state}` is not one of TOSCA's node states"));
                self.report
                    .departure(warning.label(&state.span, "unknown state").suggest(state, STATES));
            }
            Activity::SetState(_) => {}
            Activity::Delegate { inputs, .. } => {
                self.check_inputs(inputs, &Properties::new(), owners, policy)
            }
            Activity::Inline { workflow, inputs } => {
                let Some(inlined) = workflows.get(&**workflow) else {
                    return vec![unknown(
                        workflow,
                        format!("unknown workflow `{workflow}`"),
                        names(workflows),
                    )];
                };
                for (name, _) in
                    inputs.iter().filter(|(name, _)| !inlined.inputs.contains_key(&**name))
                {
                    let message = format!("workflow `{workflow}` has no input `{name}`");
                    self.report.unknown(name, message, names(&inlined.inputs));
                }
                self.check_inputs(inputs, &inlined.inputs, owners, policy);
            }
            Activity::CallOperation { operation, inputs } => {
                let check = |&owner: &Owner| self.check_call(operation, inputs, owner, policy);
                let errors: Vec<Diagnostic> = owners.iter().filter_map(check).collect();
                if policy.is_none() || errors.len() == owners.len() {
                    return errors;
                }
            }
        }
        Vec::new()
    }

    fn check_call(
        &mut self,
        name: &Name,
        inputs: &[(Name, Term)],
        owner: Owner,
        policy: Option<Owner>,
    ) -> Option<Diagnostic> {
        let entity = self.graph.entity(owner)?;
        let interfaces = &entity.members.interfaces;
        if let Some((interface, operation)) = entity.operation(name, self.graph.types) {
            let interface = &interfaces[interface];
            self.check_inputs(
                inputs,
                &interface.inputs_of(&interface.operations[operation]),
                &[owner],
                policy,
            );
            return None;
        }
        if entity.members.incomplete || interfaces.values().any(|interface| interface.incomplete) {
            return None;
        }
        let known: Vec<String> = interfaces
            .iter()
            .flat_map(|(prefix, it)| {
                names(&it.operations).map(move |name| format!("{prefix}.{name}"))
            })
            .collect();
        let message = format!("{} has no operation `{name}`", self.graph.describe(owner));
        Some(unknown(name, message, known.iter().map(String::as_str)))
    }

    fn check_inputs(
        &mut self,
        inputs: &[(Name, Term)],
        declared: &Properties,
        owners: &[Owner],
        policy: Option<Owner>,
    ) {
        for &owner in owners {
            for (name, term) in inputs {
                self.site = self.graph.input_site(term, owner, policy);
                let subject = format!("input `{name}` of an activity");
                match declared.get(&**name) {
                    Some(input) => {
                        _ = typed_member(self, term, name, input, Place::new(&subject, &ANY))
                    }
                    None => self.check_term(term, &subject),
                }
            }
        }
    }

    fn check_clauses(&mut self, clauses: &[Clause], owner: Owner) {
        self.site = owner;
        for filter in assertions(clauses) {
            match self.graph.find_own(owner, &filter.name, Member::Attribute) {
                Ok((_, attribute)) => self.check_comparison(filter, attribute),
                Err(miss) => self.report_miss(miss),
            }
            for operand in filter.constraints.iter().flat_map(|constraint| &constraint.operands) {
                self.check_term(operand, "a condition");
            }
        }
    }

    pub(super) fn check_triggers(&mut self) {
        for (position, policy) in self.service.policies.values().enumerate() {
            for trigger in policy.triggers.values() {
                self.check_trigger(trigger, policy, Owner::Policy(0, position));
            }
        }
    }

    fn check_trigger(&mut self, trigger: &Trigger, policy: &Policy, site: Owner) {
        let nodes = &self.service.nodes;
        if let Some(filter) = &trigger.target_filter
            && filter.node_type.is_none()
            && !nodes.contains_key(&*filter.node)
        {
            let message = format!("unknown node or node type `{}`", filter.node);
            self.report.departure(unknown(&filter.node, message, names(nodes)));
        }
        let owners = self.graph.trigger_owners(0, policy, trigger);
        // A name that is no attribute may be about the event.
        for filter in assertions(&trigger.condition) {
            let attribute = |&owner| self.graph.member(owner, &filter.name, Member::Attribute);
            if let Some((_, attribute)) = owners.iter().find_map(attribute) {
                self.check_comparison(filter, attribute);
            }
        }
        for activity in &trigger.action {
            for error in self.check_activity(activity, &owners, Some(site)) {
                self.report.departure(error);
            }
        }
    }
}
