//! Turns workflows and triggers as written into those of [`super::workflow`].

use std::collections::HashMap;
use std::sync::Arc;

use super::evaluate::Evaluator;
use super::model::{Fields, Topology};
use super::workflow::{
    Activity, Assertion, Call, Condition, Guard, Lifecycle, Runnable, Step, Trigger, Workflow,
};
use crate::diagnostic::Diagnostic;
use crate::tosca::Strictness;
use crate::tosca::graph::Owner;
use crate::tosca::path::Member;
use crate::tosca::report::{Report, unknown};
use crate::tosca::service::PropertyFilter;
use crate::tosca::term::Term;
use crate::tosca::types::{ANY, Origin, Properties, Property};
use crate::tosca::typing::{Place, typed_member};
use crate::tosca::workflow::{self as written, Clause, assertions};
use crate::value::Expr;
use crate::yaml::Name;

const MAX_INLINE_DEPTH: usize = 32;
/// Inlining multiplies steps, so each counts as this much against the limit on values.
const STEP_BYTES: usize = 4096;

/// Where a list of activities stands.
#[derive(Clone, Copy)]
struct Setting<'s> {
    scope: usize,
    owners: &'s [Owner],
    /// For a trigger.
    policy: Option<Owner>,
    operation_host: Option<&'s Name>,
    /// How many workflows it is inlined in.
    depth: usize,
}

impl<'t> Evaluator<'t, '_> {
    /// Those of a substitute go by the path of the node that it stands in for.
    pub fn add_workflows_and_triggers(&mut self, topology: &mut Topology) {
        let deploy_report = std::mem::replace(&mut self.report, Report::new(Strictness::Lenient));
        for (at, scope) in self.graph.scopes.iter().enumerate() {
            let prefix = self.graph.prefix(scope.outer);
            for (name, workflow) in &scope.service.workflows {
                let lowered = self.workflow(workflow, at, HashMap::new(), 0);
                topology.workflows.insert(format!("{prefix}{name}"), self.runnable(lowered));
            }
            for (position, (name, policy)) in scope.service.policies.iter().enumerate() {
                for trigger in policy.triggers.values() {
                    let owners = self.graph.trigger_owners(at, policy, trigger);
                    let policy = Some(Owner::Policy(at, position));
                    let setting = Setting {
                        scope: at,
                        owners: &owners,
                        policy,
                        operation_host: None,
                        depth: 0,
                    };
                    topology.triggers.push(self.trigger(
                        trigger,
                        format!("{prefix}{name}"),
                        setting,
                    ));
                }
            }
        }
        self.report = deploy_report;
    }

    fn runnable<T>(&mut self, lowered: T) -> Runnable<T> {
        let findings = self.report.take();
        if !findings.has_errors() {
            return Ok(lowered);
        }
        self.forget_failures();
        Err(findings)
    }

    fn trigger(
        &mut self,
        trigger: &'t written::Trigger,
        policy: String,
        setting: Setting<'_>,
    ) -> Trigger {
        trigger.obstacle.iter().for_each(|error| self.report.push(error.clone()));
        if setting.owners.is_empty() {
            let message = format!("trigger `{}` applies to no node", trigger.name);
            self.report.error(
                &trigger.name.span,
                message,
                "its filter leaves none of the policy's targets",
            );
        }
        let nodes: Vec<Owner> =
            setting.owners.iter().copied().filter(|it| matches!(it, Owner::Node(_))).collect();
        let is_checked = assertions(&trigger.condition).iter().all(|filter| {
            let has = |&node| self.graph.member(node, &filter.name, Member::Attribute).is_some();
            nodes.iter().all(has)
        });
        let step = Step {
            span: trigger.name.span.clone(),
            targets: self.guards(&nodes, if is_checked { &trigger.condition } else { &[] }),
            activities: self.activities(&trigger.action, setting),
            on_success: Vec::new(),
            on_failure: Vec::new(),
        };
        Trigger {
            name: trigger.name.text.to_string(),
            policy,
            event: trigger.event.as_deref().unwrap_or_default().into(),
            action: self.runnable(step),
            has_unchecked_condition: !is_checked,
        }
    }

    /// `inputs` has those that an `inline` gives. The rest come from the user or their defaults.
    fn workflow(
        &mut self,
        workflow: &'t written::Workflow,
        scope: usize,
        mut inputs: HashMap<&'t str, Option<Expr>>,
        depth: usize,
    ) -> Workflow {
        workflow.obstacle.iter().for_each(|error| self.report.push(error.clone()));
        let outer_inputs = std::mem::take(&mut self.workflow_inputs);
        for (name, input) in &workflow.inputs {
            self.site = Owner::Service(scope);
            inputs.entry(name).or_insert_with(|| self.user_input(name, input));
        }
        self.workflow_inputs = inputs;
        let mut preconditions = Vec::new();
        for (subject, clauses) in &workflow.preconditions {
            preconditions.extend(self.guards(&self.graph.subject_owners(scope, subject), clauses));
        }
        let step = |(name, step): (&Arc<str>, &'t written::Step)| {
            self.report.spend(STEP_BYTES, &step.name.span)?;
            Some((name.to_string(), self.step(step, scope, depth)))
        };
        let steps = workflow.steps.iter().map_while(step).collect();
        self.workflow_inputs = outer_inputs;
        Workflow {
            name: workflow.name.text.to_string(),
            span: workflow.name.span.clone(),
            preconditions,
            steps,
        }
    }

    fn step(&mut self, step: &'t written::Step, scope: usize, depth: usize) -> Step {
        let owners = self.graph.subject_owners(scope, &step.subject);
        let operation_host = step.operation_host.as_ref();
        let setting = Setting { scope, owners: &owners, policy: None, operation_host, depth };
        let texts = |names: &[Name]| names.iter().map(|name| name.text.to_string()).collect();
        Step {
            span: step.name.span.clone(),
            targets: self.guards(&owners, &step.filter),
            activities: self.activities(&step.activities, setting),
            on_success: texts(&step.on_success),
            on_failure: texts(&step.on_failure),
        }
    }

    /// What an owner stands for in a deployment: a substituted node is all the nodes inside it.
    fn deployed_owners(&self, owner: Owner) -> Vec<Owner> {
        match self.deployed_owner(owner) {
            node @ Owner::Node(_) => {
                self.deployed_nodes(node).into_iter().map(Owner::Node).collect()
            }
            other => vec![other],
        }
    }

    fn guards(&mut self, owners: &[Owner], clauses: &[Clause]) -> Vec<Guard> {
        let mut guards = Vec::new();
        for &owner in owners {
            for deployed in self.deployed_owners(owner) {
                let (Owner::Node(node) | Owner::Relationship(node, _)) = deployed else { continue };
                let condition = Condition::All(self.conditions(clauses, owner, deployed));
                guards.push(Guard { node: self.node_name(node), condition });
            }
        }
        guards
    }

    fn conditions(&mut self, clauses: &[Clause], owner: Owner, deployed: Owner) -> Vec<Condition> {
        let condition = |clause: &Clause| {
            Some(match clause {
                Clause::And(parts) => Condition::All(self.conditions(parts, owner, deployed)),
                Clause::Or(parts) => Condition::Any(self.conditions(parts, owner, deployed)),
                Clause::Not(parts) => {
                    Condition::Not(Condition::All(self.conditions(parts, owner, deployed)).into())
                }
                // The state of a substituted node is that of each node inside it.
                Clause::Assert(filter) if &*filter.name == "state" => {
                    self.assertion(filter, deployed, owner)?
                }
                Clause::Assert(filter) => self.assertion(filter, owner, owner)?,
            })
        };
        clauses.iter().filter_map(condition).collect()
    }

    fn assertion(
        &mut self,
        filter: &PropertyFilter,
        owner: Owner,
        site: Owner,
    ) -> Option<Condition> {
        let span = filter.name.span.clone();
        self.report.spend(STEP_BYTES, &span)?;
        let lookup = self.graph.find_own(owner, &filter.name, Member::Attribute);
        let (name, definition) = self.found(lookup)?;
        Some(Condition::Assert(Assertion {
            value: self.get_attribute(owner, name, &span)?,
            primitive: self.graph.types.primitive(&definition.schema),
            constraints: self.evaluate_operands(&filter.constraints, site)?,
            span,
        }))
    }

    fn activities(
        &mut self,
        activities: &'t [written::Activity],
        setting: Setting<'_>,
    ) -> Vec<Activity> {
        let activity = |activity: &'t written::Activity| match activity {
            written::Activity::SetState(state) => {
                let owners: Vec<Owner> =
                    setting.owners.iter().flat_map(|&it| self.deployed_owners(it)).collect();
                let attributes =
                    owners.into_iter().filter_map(|it| self.reference(it, "state")).collect();
                Some(Activity::SetState { attributes, state: state.text.to_string() })
            }
            written::Activity::Delegate { workflow, inputs } => self.delegate(workflow, inputs),
            written::Activity::Inline { workflow, inputs } => {
                self.inline(workflow, inputs, setting)
            }
            written::Activity::CallOperation { operation, inputs } => {
                Some(self.calls(operation, inputs, setting))
            }
        };
        activities.iter().filter_map(activity).collect()
    }

    fn delegate(&mut self, workflow: &Name, inputs: &[(Name, Term)]) -> Option<Activity> {
        if let [(input, _), ..] = inputs {
            let message = format!("the orchestrator's `{workflow}` takes no inputs");
            self.report.error(&input.span, message, "set properties on the node instead");
        }
        match &**workflow {
            "deploy" | "install" => Some(Activity::Delegate(Lifecycle::Deploy)),
            "undeploy" | "uninstall" => Some(Activity::Delegate(Lifecycle::Undeploy)),
            _ => {
                let message =
                    format!("the orchestrator has no workflow `{workflow}` to delegate to");
                self.report.unknown(workflow, message, ["deploy", "undeploy"]);
                None
            }
        }
    }

    fn inline(
        &mut self,
        name: &Name,
        inputs: &'t [(Name, Term)],
        setting: Setting<'_>,
    ) -> Option<Activity> {
        let workflows = &self.graph.scopes[setting.scope].service.workflows;
        let Some(workflow) = workflows.get(&**name) else {
            self.report.error(&name.span, format!("unknown workflow `{name}`"), "unknown name");
            return None;
        };
        if setting.depth >= MAX_INLINE_DEPTH {
            let message =
                format!("workflows are inlined deeper than the limit of {MAX_INLINE_DEPTH} levels");
            self.report.error(&name.span, message, "the limit is passed here");
            return None;
        }
        let owner = setting.owners.first().copied().unwrap_or(Owner::Service(setting.scope));
        let input = |(name, term): &'t (Name, Term)| {
            let subject = format!("input `{name}` of workflow `{}`", workflow.name);
            self.site = self.graph.input_site(term, owner, setting.policy);
            let declared = workflow.inputs.get(&**name)?;
            Some((&**name, typed_member(self, term, name, declared, Place::new(&subject, &ANY))))
        };
        let inputs = inputs.iter().filter_map(input).collect();
        Some(Activity::Inline(self.workflow(workflow, setting.scope, inputs, setting.depth + 1)))
    }

    fn calls(&mut self, name: &Name, inputs: &[(Name, Term)], setting: Setting<'_>) -> Activity {
        let graph = self.graph;
        let declared = |&owner: &Owner| {
            let (interface, operation) =
                graph.entity(self.deployed_owner(owner))?.operation(name, graph.types)?;
            Some((owner, &**interface, &**operation))
        };
        let declared: Vec<_> = setting.owners.iter().filter_map(declared).collect();
        if declared.is_empty() && !setting.owners.is_empty() {
            self.report.push(unknown(name, format!("no target has an operation `{name}`"), []));
        }
        let call = |(owner, interface, operation)| {
            self.call_of(owner, interface, operation, inputs, setting, name)
        };
        Activity::Call(declared.into_iter().filter_map(call).collect())
    }

    fn call_of(
        &mut self,
        named: Owner,
        interface_name: &'t str,
        name: &'t str,
        arguments: &[(Name, Term)],
        setting: Setting<'_>,
        written: &Name,
    ) -> Option<Call> {
        self.report.spend(STEP_BYTES, &written.span)?;
        let owner = self.deployed_owner(named);
        let (node, relationship) = match owner {
            Owner::Node(node) => (node, None),
            Owner::Relationship(node, edge) => (node, Some(self.relationship_position(node, edge))),
            _ => return None,
        };
        if self.graph.nodes[node].inner.is_some() {
            let message = format!(
                "{} is substituted, so it has no operations of its own",
                self.graph.describe(owner)
            );
            self.report.push(Diagnostic::error(message).label(&written.span, "called here"));
        }
        let interface = &self.graph.entity(owner)?.members.interfaces[interface_name];
        let mut declared =
            interface.inputs_of(interface.operations.get(name).filter(|it| it.is_implemented())?);
        let mut given = Fields::new();
        for (input, term) in arguments {
            let definition = declared.shift_remove(&**input).map(Arc::unwrap_or_clone);
            let definition = definition.unwrap_or_else(|| Property::untyped(&input.span));
            let argument =
                Property { value: Some(term.clone()), origin: Origin::Template, ..definition };
            let site = self.graph.input_site(term, named, setting.policy);
            given.extend(self.inputs(
                &Properties::from([(input.text.clone(), argument.into())]),
                site,
                name,
            ));
        }
        // The operation's own inputs mean the same whoever calls it.
        let workflow_inputs = std::mem::take(&mut self.workflow_inputs);
        let mut inputs = self.inputs(&declared, owner, name);
        self.workflow_inputs = workflow_inputs;
        inputs.extend(given);
        let mut operation = self.operation((owner, interface_name, name), inputs);
        if let Some(host) = setting.operation_host {
            operation.host = self.operation_host(host, owner);
        }
        Some(Call { node: self.node_name(node), relationship, operation })
    }
}
