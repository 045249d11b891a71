//! Imperative workflows, their activities and conditions (TOSCA 1.3, 3.8.7 and 3.6.23 to 3.6.27).

use super::Reader;
use super::fields::Fields;
use super::property::Role;
use crate::diagnostic::Diagnostic;
use crate::tosca::service::Service;
use crate::tosca::term::Term;
use crate::tosca::types::{Named, Properties, names};
use crate::tosca::workflow::{Activity, Clause, Step, Subject, Workflow};
use crate::yaml::{Entry, Name, Node};

const KEYS: [&str; 7] =
    ["description", "metadata", "inputs", "preconditions", "steps", "implementation", "outputs"];
const STEP_KEYS: [&str; 8] = [
    "description",
    "target",
    "target_relationship",
    "operation_host",
    "filter",
    "activities",
    "on_success",
    "on_failure",
];
const ACTIVITIES: [&str; 4] = ["delegate", "set_state", "call_operation", "inline"];

impl Reader<'_> {
    pub(super) fn workflows(&mut self, table: Option<&Node>, service: &Service) -> Named<Workflow> {
        let entries = self.table(table, "`workflows`");
        entries
            .iter()
            .map(|entry| (entry.key.text.clone(), self.workflow(entry, service)))
            .collect()
    }

    fn workflow(&mut self, Entry { key, value }: &Entry, service: &Service) -> Workflow {
        let what = format!("workflow `{key}`");
        let fields = self.fields(value, &what, &KEYS);
        self.metadata(&fields, &mut Named::new());
        let mut inputs = Properties::new();
        self.definitions(fields.get("inputs"), &mut inputs, Role::Input, false, &what);
        let mut preconditions = Vec::new();
        for node in self.items(fields.get("preconditions"), "`preconditions`") {
            let what = format!("a precondition of {what}");
            let fields = self.fields(node, &what, &["target", "target_relationship", "condition"]);
            let subject = self.subject(&fields, service, &what);
            preconditions.push((subject, self.clauses(fields.get("condition"))));
        }
        let mut steps = Named::new();
        for entry in self.table(fields.get("steps"), "`steps`") {
            steps.insert(entry.key.text.clone(), self.step(entry, service, &what));
        }
        self.table(fields.get("outputs"), "`outputs`");
        if let Some(node) = fields.get("implementation") {
            self.implementation(node, &what);
            if !steps.is_empty() {
                let message = format!("{what} has both `steps` and an `implementation`");
                self.report.error(&node.span, message, "keep one of the two");
            }
        }
        let external = fields.get("implementation").or(fields.get("outputs"));
        let obstacle = external.map(|node| {
            Diagnostic::error(format!("{what} is for an external workflow engine"))
                .label(&node.span, "clouni runs workflows that consist of `steps`")
        });
        Workflow { name: key.clone(), inputs, preconditions, steps, obstacle }
    }

    fn subject(&mut self, fields: &Fields, service: &Service, what: &str) -> Subject {
        let target = self.required_name(fields, "target", what);
        let nodes =
            target.and_then(|name| self.nodes_named(&name, service, what)).unwrap_or_default();
        let requirement = self.optional_name(fields, "target_relationship");
        let Some(name) = &requirement else { return Subject { nodes, requirement } };
        for node in nodes.iter().map(|&at| &service.nodes[at].entity) {
            if !node.members.incomplete && !node.members.requirements.contains_key(&**name) {
                let message = format!("node `{}` has no requirement `{name}`", node.name);
                self.report.unknown(name, message, names(&node.members.requirements));
            }
        }
        Subject { nodes, requirement }
    }

    fn step(&mut self, Entry { key, value }: &Entry, service: &Service, owner: &str) -> Step {
        let what = format!("step `{key}` of {owner}");
        let fields = self.fields(value, &what, &STEP_KEYS);
        let activities = self.required(&fields, "activities", &what);
        Step {
            name: key.clone(),
            subject: self.subject(&fields, service, &what),
            operation_host: self.optional_name(&fields, "operation_host"),
            filter: self.clauses(fields.get("filter")),
            activities: self.activities(activities),
            on_success: self.step_names(fields.get("on_success")),
            on_failure: self.step_names(fields.get("on_failure")),
        }
    }

    /// The standard's examples write a single step with no list around it.
    fn step_names(&mut self, node: Option<&Node>) -> Vec<Name> {
        match node.and_then(Node::as_name) {
            Some(only) => vec![only],
            None => self.names(node, "a list of steps"),
        }
    }

    pub(super) fn activities(&mut self, list: Option<&Node>) -> Vec<Activity> {
        let entries = self.named_items(list, "a list of activities");
        entries.into_iter().filter_map(|entry| self.activity(entry)).collect()
    }

    fn activity(&mut self, Entry { key, value }: &Entry) -> Option<Activity> {
        match &**key {
            "set_state" => self.name(value, "a state").map(Activity::SetState),
            "delegate" => {
                let (workflow, inputs) = self.invocation(key, value, "workflow")?;
                Some(Activity::Delegate { workflow, inputs })
            }
            "inline" => {
                let (workflow, inputs) = self.invocation(key, value, "workflow")?;
                Some(Activity::Inline { workflow, inputs })
            }
            "call_operation" => {
                let (operation, inputs) = self.invocation(key, value, "operation")?;
                Some(Activity::CallOperation { operation, inputs })
            }
            _ => {
                self.report.unknown(key, format!("unknown activity `{key}`"), ACTIVITIES);
                None
            }
        }
    }

    /// A name, or a map with that name under `key` and perhaps `inputs`.
    fn invocation(
        &mut self,
        activity: &Name,
        node: &Node,
        key: &'static str,
    ) -> Option<(Name, Vec<(Name, Term)>)> {
        if let Some(name) = node.as_name() {
            return Some((name, Vec::new()));
        }
        let what = format!("`{activity}`");
        let fields = self.fields(node, &what, &[key, "inputs"]);
        let input = |reader: &mut Self, entry: &Entry| {
            let assigned = reader.assign_input(entry, None, &what);
            Some((entry.key.clone(), assigned.value.clone()?))
        };
        let inputs = self.table(fields.get("inputs"), "`inputs`");
        let inputs = inputs.iter().filter_map(|entry| input(self, entry)).collect();
        Some((self.required_name(&fields, key, &what)?, inputs))
    }

    pub(super) fn clauses(&mut self, node: Option<&Node>) -> Vec<Clause> {
        let Some(node) = node else { return Vec::new() };
        let items = node.as_list().unwrap_or(std::slice::from_ref(node));
        let clause = |item| {
            let entries = self.table(Some(item), "a condition");
            let mut parts: Vec<Clause> = entries.iter().map(|entry| self.clause(entry)).collect();
            if parts.len() == 1 { parts.remove(0) } else { Clause::And(parts) }
        };
        items.iter().map(clause).collect()
    }

    fn clause(&mut self, entry: &Entry) -> Clause {
        match &*entry.key {
            // 1.3 drops the `assert` that earlier versions put around attributes.
            "and" | "assert" => Clause::And(self.clauses(Some(&entry.value))),
            "or" => Clause::Or(self.clauses(Some(&entry.value))),
            "not" => Clause::Not(self.clauses(Some(&entry.value))),
            _ => Clause::Assert(self.property_filter(entry)),
        }
    }
}
