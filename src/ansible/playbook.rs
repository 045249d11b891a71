//! The playbook of an operation, or of calls to a cloud.

use std::path::PathBuf;

use indexmap::IndexSet;

use super::Sources;
use super::document::{SecretStore, Yaml};
use super::inventory::{Host, OPERATION_GROUP};
use crate::artifact::{Artifact, Form};
use crate::resource::{Become, Operation};
use crate::value::{Map, Value};

/// The runner returns the whole result of the task that registers this.
pub(super) const RESULT: &str = "clouni_result";
pub(super) const INPUTS_BY_HOST: &str = "clouni_inputs";
pub(super) const INCLUDE: &str = "ansible.builtin.include_tasks";
pub(super) const SCRIPT: &str = "clouni.clouni.script";

type Entry = (String, Yaml);

/// A host that a playbook runs on.
#[derive(Clone, Debug)]
pub struct Target {
    pub name: String,
    /// Only for a host that the cluster's inventory lacks.
    pub host: Option<Host>,
    pub inputs: Map,
}

#[derive(Debug)]
pub struct Playbook {
    pub(super) plays: Vec<Yaml>,
    pub(super) targets: Vec<Target>,
    pub(super) extra_variables: Option<Yaml>,
    pub(super) options: Vec<String>,
    pub(super) staged: Vec<PathBuf>,
    pub(super) secrets: SecretStore,
}

pub(super) fn task(name: &str, module: &str, arguments: Yaml) -> Vec<Entry> {
    vec![("name".into(), name.into()), (module.into(), arguments)]
}

pub(super) fn call_task(name: &str, module: &str, arguments: Yaml) -> Yaml {
    let mut task = task(name, module, arguments);
    task.push(("register".into(), RESULT.into()));
    Yaml::Map(task)
}

impl Playbook {
    fn new(targets: Vec<Target>) -> Self {
        let (plays, extra_variables, options, staged, secrets) = Default::default();
        Self { plays, targets, extra_variables, options, staged, secrets }
    }

    /// Calls modules in turn, each with its arguments. The last one's result is reported.
    pub fn of_calls(title: &str, calls: &[(&str, Value)], target: Target) -> Self {
        let mut playbook = Self::new(vec![target]);
        let tasks = calls.iter().map(|(module, arguments)| {
            call_task(title, module, Yaml::data(arguments, &mut playbook.secrets))
        });
        let tasks = tasks.collect();
        playbook.with_calls(title, tasks)
    }

    /// Calls a module for all the targets at once. Their inputs, which have the same names, are its
    /// arguments.
    pub fn of_alike_calls(title: &str, module: &str, targets: Vec<Target>) -> Self {
        let mut playbook = Self::new(targets);
        let (arguments, by_host) = playbook.inputs();
        let mut task = call_task(title, module, Yaml::Map(arguments));
        task.set("vars", Yaml::Map(Vec::from_iter(by_host)));
        playbook.with_calls(title, vec![task])
    }

    fn with_calls(mut self, title: &str, tasks: Vec<Yaml>) -> Self {
        let mut play = play(title, false, tasks);
        // An `ansible.cfg` that turns `become` on means the hosts, not the cloud's modules.
        play.push(("become".into(), Value::Bool(false).into()));
        self.plays.push(Yaml::Map(play));
        self
    }

    /// For a playbook of calls. Ansible may put these on a command line.
    pub fn with_environment(
        mut self,
        variables: &std::collections::BTreeMap<String, String>,
    ) -> Self {
        for play in self.plays.iter_mut().filter(|_| !variables.is_empty()) {
            let entries = variables.iter().map(|(name, value)| (name, value.as_str().into()));
            play.set("environment", Yaml::map(entries));
        }
        self
    }

    /// For a playbook of calls. With none, the user's inventory and configuration decide.
    pub fn with_escalation(mut self, escalation: Option<&Become>) -> Self {
        for play in &mut self.plays {
            play.remove("become");
            escalation
                .into_iter()
                .flat_map(keywords)
                .for_each(|(key, value)| play.set(&key, value));
        }
        self
    }

    /// Reports each host's facts as the `msg` of its result.
    pub fn of_facts(targets: Vec<Target>) -> Self {
        let facts = Yaml::map([("msg", Yaml::Template("{{ ansible_facts }}".into()))]);
        let mut report = task("Report the facts", "ansible.builtin.debug", facts);
        report.push(("register".into(), RESULT.into()));
        let plays = vec![Yaml::Map(play("Gather facts", true, vec![Yaml::Map(report)]))];
        Self { plays, ..Self::new(targets) }
    }

    /// Each piece, with its `item`, is a task named by its position N, which sets the fact `pieceN`.
    pub fn of_jinja(pieces: &[(&str, String)], orchestrator: Target) -> Self {
        let mut playbook = Self::new(vec![orchestrator]);
        let tasks = pieces.iter().enumerate().map(|(position, (text, item))| {
            let value = Yaml::map([("value", Yaml::Template((*text).into()))]);
            let fact = Yaml::map([(format!("piece{position}"), value)]);
            let mut task = task(&position.to_string(), "ansible.builtin.set_fact", fact);
            task.push(("vars".into(), Yaml::map([("item", item.as_str().into())])));
            Yaml::Map(task)
        });
        playbook.plays.push(Yaml::Map(play("Evaluate Jinja", false, tasks.collect())));
        playbook
    }

    pub fn of_operation(
        title: &str,
        operation: &Operation,
        targets: Vec<Target>,
        sources: &Sources,
    ) -> Self {
        let mut playbook = Self::new(targets);
        playbook.staged = operation.staged.iter().map(|file| sources.path(&file.path)).collect();
        let copies = operation.staged.iter().filter_map(|file| {
            let places = [
                ("src", sources.text(&file.path).into()),
                ("dest", file.deploy_path.as_deref()?.into()),
            ];
            Some(Yaml::Map(task(
                "Copy an artifact to its `deploy_path`",
                "ansible.builtin.copy",
                Yaml::map(places),
            )))
        });
        let mut tasks: Vec<_> = copies.collect();
        for artifact in &operation.artifacts {
            if artifact.form != Form::Playbook {
                tasks.push(playbook.include(artifact, sources));
                continue;
            }
            playbook.add_play(title, operation, std::mem::take(&mut tasks));
            playbook.plays.push(import(artifact, sources));
            playbook.extra_variables = Some(playbook.variables());
            let escalation = operation.escalation.iter();
            let user = escalation
                .clone()
                .flat_map(|e| &e.user)
                .map(|user| format!("--become-user={user}"));
            playbook.options = escalation.map(|_| "--become".into()).chain(user).collect();
        }
        playbook.add_play(title, operation, tasks);
        playbook
    }

    fn add_play(&mut self, title: &str, operation: &Operation, tasks: Vec<Yaml>) {
        if tasks.is_empty() {
            return;
        }
        let is_ansible = operation.artifacts.iter().any(|artifact| artifact.form != Form::Script);
        let mut play = play(title, operation.uses_facts && is_ansible, tasks);
        play.extend(operation.escalation.iter().flat_map(keywords));
        self.plays.push(Yaml::Map(play));
    }

    fn include(&mut self, artifact: &Artifact, sources: &Sources) -> Yaml {
        let path = sources.text(&artifact.path);
        let (module, arguments, variables) = match &artifact.form {
            Form::Role(name) => {
                let arguments = Yaml::map([("name", name.clone().unwrap_or(path).into())]);
                ("ansible.builtin.include_role", arguments, self.variables())
            }
            Form::Script => {
                let by_host = self.by_host();
                let seen = |file: &PathBuf| sources.text(&sources.original(file)).into();
                let files = Yaml::List(self.staged.iter().map(seen).collect());
                let own = Yaml::Template(format!("{{{{ {INPUTS_BY_HOST}[inventory_hostname] }}}}"));
                let arguments =
                    Yaml::map([("src", path.into()), ("variables", own), ("files", files)]);
                (SCRIPT, arguments, Yaml::map([(INPUTS_BY_HOST, by_host)]))
            }
            _ => (INCLUDE, Yaml::map([("file", path.into())]), self.variables()),
        };
        let mut task = task(&artifact.name, module, arguments);
        task.push(("vars".into(), variables));
        Yaml::Map(task)
    }

    fn by_host(&mut self) -> Yaml {
        let inputs = |target: &Target| Value::Map(target.inputs.clone());
        Yaml::map(
            self.targets
                .iter()
                .map(|target| (&target.name, Yaml::data(&inputs(target), &mut self.secrets))),
        )
    }

    fn variables(&mut self) -> Yaml {
        let (mut variables, by_host) = self.inputs();
        variables.extend(by_host);
        Yaml::Map(variables)
    }

    /// An input that differs between the hosts is looked up in the variable that comes second.
    /// Hosts that are not targets get the first's.
    fn inputs(&mut self) -> (Vec<Entry>, Option<Entry>) {
        let names: IndexSet<_> =
            self.targets.iter().flat_map(|target| target.inputs.keys()).collect();
        let first = &self.targets[0];
        let (mut variables, mut differ) = (Vec::new(), false);
        for name in names {
            let shared = first
                .inputs
                .get(name)
                .filter(|&v| self.targets.iter().all(|t| t.inputs.get(name) == Some(v)));
            differ |= shared.is_none();
            let own = format!(
                "{INPUTS_BY_HOST}.get(inventory_hostname, {INPUTS_BY_HOST}['{}'])",
                first.name
            );
            let looked_up = Yaml::Template(format!("{{{{ {own}['{name}'] }}}}"));
            variables.push((
                name.clone(),
                shared.map_or(looked_up, |value| Yaml::data(value, &mut self.secrets)),
            ));
        }
        (variables, differ.then(|| (INPUTS_BY_HOST.into(), self.by_host())))
    }
}

fn keywords(escalation: &Become) -> impl Iterator<Item = Entry> {
    let user = escalation.user.as_deref().map(|user| ("become_user".into(), user.into()));
    [("become".into(), Value::Bool(true).into())].into_iter().chain(user)
}

fn import(playbook: &Artifact, sources: &Sources) -> Yaml {
    const IMPORT: &str = "ansible.builtin.import_playbook";
    let path = sources.text(&playbook.path).into();
    if !sources.project.as_ref().is_some_and(|root| sources.path(&root.join("roles")).is_dir()) {
        return Yaml::map([(IMPORT, path)]);
    }
    let lookup = Yaml::Template("{{ lookup('clouni.clouni.with_roles', clouni_playbook) }}".into());
    Yaml::map([(IMPORT, lookup), ("vars", Yaml::map([("clouni_playbook", path)]))])
}

pub(super) fn play(title: &str, gathers_facts: bool, tasks: Vec<Yaml>) -> Vec<Entry> {
    let keys = [
        ("name", title.into()),
        ("hosts", OPERATION_GROUP.into()),
        ("gather_facts", Value::Bool(gathers_facts).into()),
        ("tasks", Yaml::List(tasks)),
    ];
    keys.into_iter().map(|(key, value)| (key.into(), value)).collect()
}
