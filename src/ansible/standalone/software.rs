//! The operations of a generated playbook.

use std::collections::BTreeSet;

use indexmap::IndexMap;

use super::jinja::{Reader, attribute_key, is_deferred, quoted, source};
use super::{Unfit, Writer, builtin, data, jinja, map};
use crate::address::{InstanceAddr, NodeName};
use crate::ansible::document::Yaml;
use crate::ansible::inventory::OPERATION_GROUP;
use crate::ansible::playbook::{INCLUDE, INPUTS_BY_HOST, SCRIPT};
use crate::ansible::{Playbook, Sources, Target};
use crate::artifact::{Artifact, Form};
use crate::resource::{Deployment, Operation};
use crate::ssh::LOCAL;
use crate::value::{AttributeRef, Expr, Map, Value};
use crate::yaml;

/// One instance's part in a play.
struct Part {
    host: String,
    instance: InstanceAddr,
    /// The results that someone reads, each with the key of the attribute that it is stored in.
    results: IndexMap<String, String>,
}

fn attributes_read(deployment: &Deployment) -> BTreeSet<AttributeRef> {
    let mut read = BTreeSet::new();
    let mut deployment = Deployment { outputs: Default::default(), ..deployment.clone() };
    deployment
        .exprs_mut(&mut |expr: &mut Expr| read.extend(expr.attributes().into_iter().cloned()));
    read
}

/// A bundled task list, in which Jinja is meant as Jinja.
fn as_tasks(node: &yaml::Node) -> Yaml {
    match &node.kind {
        yaml::Kind::Null => Value::Null.into(),
        yaml::Kind::Scalar(scalar) => match scalar.text.parse() {
            Ok(flag) if scalar.plain => Value::Bool(flag).into(),
            _ => Yaml::Template(scalar.text.to_string()),
        },
        yaml::Kind::List(items) => Yaml::List(items.iter().map(as_tasks).collect()),
        yaml::Kind::Map(entries) => {
            Yaml::map(entries.iter().map(|e| (&*e.key, as_tasks(&e.value))))
        }
    }
}

/// Whether a playbook has a play for "the operation's hosts", which stock Ansible takes for all.
fn aims_at_all(playbook: &Artifact) -> bool {
    let is_general = |play: &yaml::Node| {
        play.get("hosts")
            .is_none_or(|hosts| matches!(hosts.as_text(), Some("all" | OPERATION_GROUP)))
    };
    yaml::read(&playbook.path)
        .is_ok_and(|root| root.as_list().unwrap_or_default().iter().any(is_general))
}

fn script_call(script: &Artifact) -> Value {
    let path = script.path.display().to_string();
    let mut arguments = Map::from([(
        "cmd".into(),
        shlex::try_quote(&path).unwrap_or_default().into_owned().into(),
    )]);
    if !std::fs::read(&script.path).is_ok_and(|content| content.starts_with(b"#!")) {
        let interpreter = if path.ends_with(".py") { "python3" } else { "bash" };
        arguments.insert("executable".into(), interpreter.into());
    }
    Value::Map(arguments)
}

/// As a script's environment has it.
fn as_text(value: &Value) -> Value {
    match value {
        Value::String(_) => value.clone(),
        _ if is_deferred(value) => {
            jinja(format!("{0} if {0} is string else {0} | to_json", source(value)))
        }
        _ => value.to_json().to_string().into(),
    }
}

impl Writer<'_> {
    /// For a teardown, any operation may have stored its results.
    pub(super) fn assume_results(&mut self) {
        let deployment = self.job.deployment;
        let read = attributes_read(deployment);
        for (name, node) in &deployment.nodes {
            for (operation, instance) in node
                .operations
                .iter()
                .flat_map(|o| deployment.instances_of(name).map(move |i| (o, i)))
            {
                let results = self.results(operation, &instance, &read);
                self.translator.written.extend(results.into_values());
            }
        }
    }

    fn results(
        &self,
        operation: &Operation,
        instance: &InstanceAddr,
        read: &BTreeSet<AttributeRef>,
    ) -> IndexMap<String, String> {
        let is_own = |read: &&AttributeRef| {
            read.node == instance.node && operation.id.link.is_none() && read.name != "state"
        };
        let own = read.iter().filter(is_own).map(|read| (&read.name, read));
        let mapped = operation.implicit_outputs.iter().chain(&operation.outputs);
        let stored = |(result, attribute): (&String, &AttributeRef)| {
            let owner = self.job.deployment.counterpart(
                &attribute.node,
                Some(instance),
                operation.peer().as_ref(),
            )?;
            Some((result.clone(), attribute_key(&owner, &attribute.name)))
        };
        own.chain(mapped.filter(|(_, attribute)| read.contains(attribute)))
            .filter_map(stored)
            .collect()
    }

    /// `condition` is for a teardown, which runs only on what was begun.
    pub(super) fn operate(
        &mut self,
        node: &NodeName,
        operation: &Operation,
        condition: Option<&str>,
    ) -> Result<(), Unfit> {
        let unfit = |problem: &str| Unfit {
            node: node.clone(),
            problem: format!("`{}` {problem}", operation.id),
        };
        let (deployment, peer) = (self.job.deployment, operation.peer());
        self.await_ready(|_| true);
        operation.place.iter().for_each(|place| self.add_hosts(place));
        let read = if condition.is_none() { attributes_read(deployment) } else { BTreeSet::new() };
        let mut parts = Vec::new();
        for instance in deployment.instances_of(node) {
            let machine = operation
                .place
                .as_ref()
                .and_then(|p| deployment.counterpart(p, Some(&instance), peer.as_ref()));
            let host = machine.as_ref().map_or(LOCAL.into(), InstanceAddr::host_name);
            if machine.is_some() && !self.hosts.contains(&host) {
                return Err(unfit("must run on a Compute that has no address"));
            }
            parts.push(Part { host, results: self.results(operation, &instance, &read), instance });
        }
        if operation.artifacts.iter().any(|artifact| artifact.form == Form::Script) {
            if !operation.outputs.is_empty()
                || operation.staged.iter().any(|file| file.deploy_path.is_none())
            {
                return Err(unfit(
                    "is a script with `outputs` or files beside it, which only clouni can run",
                ));
            }
            parts.iter_mut().for_each(|part| part.results.clear());
        }
        if condition.is_none() {
            let begun = map([("begun", Value::List(vec![node.as_str().into()]))]);
            self.tasks.push(Self::addition(&format!("Record that {node} is begun"), &begun));
            self.save_record();
        }
        while !parts.is_empty() {
            let (mut taken, most) =
                (BTreeSet::new(), deployment.nodes[node].batch.unwrap_or(usize::MAX));
            let round: Vec<_> = parts
                .extract_if(.., |part| taken.len() < most && taken.insert(part.host.clone()))
                .collect();
            let is_aimed = |a: &Artifact| a.form == Form::Playbook && aims_at_all(a);
            if operation.artifacts.iter().any(is_aimed) {
                if round[0].host == LOCAL {
                    self.add_this_machine();
                }
                if self.hosts.len() != round.len() {
                    return Err(unfit(
                        "is a playbook for `all`, which stock Ansible would run on the cluster's other hosts too\nName the node's group in its `hosts`, or make it a task list.",
                    ));
                }
            }
            let targets = self
                .targets(node, operation, &round, condition.is_some())
                .map_err(|input| unfit(&format!("has no value for its input `{input}`")))?;
            self.note_facts(&round);
            self.add_plays(node, operation, targets, condition);
            self.store_results(&round);
        }
        Ok(())
    }

    /// Fails with the name of an input that has no value. A teardown does without those.
    fn targets<'o>(
        &mut self,
        node: &NodeName,
        operation: &'o Operation,
        parts: &[Part],
        is_teardown: bool,
    ) -> Result<Vec<Target>, &'o String> {
        let (peer, mut targets) = (operation.peer(), Vec::new());
        for Part { host, instance, .. } in parts {
            let reader = Reader { from: Some(instance), peer: peer.as_ref() };
            let mut inputs = self.translator.values(&operation.inputs, reader, node.as_str());
            let unset = operation.inputs.keys().find(|name| !inputs.contains_key(*name));
            if let Some(unset) = unset.filter(|_| !is_teardown) {
                return Err(unset);
            }
            if operation.artifacts.iter().all(|artifact| artifact.form == Form::Script) {
                inputs.values_mut().for_each(|value| *value = as_text(value));
            } else {
                inputs.extend(self.job.extra.variables(Some(node)));
            }
            targets.push(Target { name: host.clone(), host: None, inputs });
        }
        Ok(targets)
    }

    fn add_plays(
        &mut self,
        node: &NodeName,
        operation: &Operation,
        targets: Vec<Target>,
        condition: Option<&str>,
    ) {
        self.end_local_play();
        self.await_ssh(targets.iter().map(|target| &target.name));
        let hosts = Yaml::List(targets.iter().map(|target| target.name.as_str().into()).collect());
        let playbook = Playbook::of_operation(
            &format!("{node}: {}", operation.id),
            operation,
            targets,
            &Sources::default(),
        );
        for mut play in playbook.plays {
            let when = |entry: &mut Yaml| {
                condition.iter().for_each(|&holds| entry.set("when", holds.into()))
            };
            if play.get("hosts").is_some() {
                play.set("hosts", hosts.clone());
                for task in play.tasks() {
                    self.make_stock(task, operation);
                    when(task);
                }
            } else {
                let mut variables =
                    playbook.extra_variables.clone().unwrap_or(Yaml::Map(Vec::new()));
                if let Some(escalation) = &operation.escalation {
                    variables.set("ansible_become", Value::Bool(true).into());
                    escalation.user.iter().for_each(|user| {
                        variables.set("ansible_become_user", user.as_str().into())
                    });
                }
                play.set("vars", variables);
                when(&mut play);
            }
            self.plays.push(play);
        }
    }

    /// Replaces what needs clouni's files.
    fn make_stock(&self, task: &mut Yaml, operation: &Operation) {
        let is_meant =
            |artifact: &&Artifact| task.get("name") == Some(&artifact.name.as_str().into());
        let Some(artifact) = operation.artifacts.iter().find(is_meant) else { return };
        if task.remove(SCRIPT) {
            task.set("ansible.builtin.script", data(&script_call(artifact)));
            task.set("environment", data(&jinja(format!("{INPUTS_BY_HOST}[inventory_hostname]"))));
        } else if artifact.path.starts_with(self.job.bundled)
            && let Ok(tasks) = yaml::read(&artifact.path)
            && task.remove(INCLUDE)
        {
            task.set("block", as_tasks(&tasks));
        }
    }

    /// Facts outlive a play here, so an operation's results are told by what it has changed.
    fn note_facts(&mut self, parts: &[Part]) {
        let before: Map = results(parts).map(|(key, fact)| (key.clone(), jinja(fact))).collect();
        if !before.is_empty() {
            self.tasks.push(quiet(builtin(
                "Note the facts so far",
                "set_fact",
                &map([("clouni_before", Value::Map(before))]),
            )));
        }
    }

    fn store_results(&mut self, parts: &[Part]) {
        let mut entry = Map::new();
        for (part, (result, key)) in
            parts.iter().flat_map(|part| part.results.iter().map(move |r| (part, r)))
        {
            let fact = fact(&part.host, result);
            let is_given =
                self.translator.attribute(&part.instance, result).is_some_and(|v| !is_deferred(&v));
            let unchanged = format!("none if {fact} == clouni_before[{}] else ", quoted(key));
            entry.insert(
                key.clone(),
                jinja(format!("{}{fact}", if is_given { &unchanged } else { "" })),
            );
        }
        if !entry.is_empty() {
            self.translator.written.extend(entry.keys().cloned());
            let set = "entry | dict2items | rejectattr('value', 'none') | items2dict";
            let expression =
                format!("clouni | combine({{'attributes': clouni.attributes | combine({set})}})");
            self.tasks.push(quiet(Self::amendment(
                "Record the results",
                &expression,
                &Value::Map(entry),
            )));
            self.save_record();
        }
    }
}

fn fact(host: &str, name: &str) -> String {
    format!("hostvars[{}][{}] | default(none)", quoted(host), quoted(name))
}

fn results(parts: &[Part]) -> impl Iterator<Item = (&String, String)> {
    parts
        .iter()
        .flat_map(|part| part.results.iter().map(|(name, key)| (key, fact(&part.host, name))))
}

/// A result may be a secret.
fn quiet(mut task: Yaml) -> Yaml {
    task.set("no_log", Value::Bool(true).into());
    task
}
