//! One playbook that does what a deploy or a delete would, for stock Ansible with no clouni.

mod cloud;
mod hosts;
mod jinja;
mod software;

use std::collections::BTreeSet;
use std::path::Path;

use indexmap::{IndexMap, IndexSet};

use self::jinja::{RECORD, Translator};
use super::Extra;
use super::document::Yaml;
use super::playbook::{play, task};
use crate::address::{ClusterName, NodeName};
use crate::plan::{Graph, Vertex};
use crate::resource::{Deletion, Deployment, Kinds, Resource, Search, Stage, Wanted};
use crate::state::Settings;
use crate::value::{Map, Value};

pub struct Standalone<'a> {
    pub cluster: &'a ClusterName,
    pub settings: &'a Settings,
    pub deployment: &'a Deployment,
    pub graph: &'a Graph<'a>,
    pub kinds: &'a Kinds,
    pub extra: &'a Extra,
    /// The folder of the bundled artifacts, which are written into the playbook.
    pub bundled: &'a Path,
}

#[derive(Debug, thiserror::Error)]
#[error("cannot generate a playbook for `{node}`: {problem}")]
pub struct Unfit {
    node: NodeName,
    problem: String,
}

struct Writer<'a> {
    job: &'a Standalone<'a>,
    translator: Translator<'a>,
    plays: Vec<Yaml>,
    /// The tasks of the next play on the orchestrator.
    tasks: Vec<Yaml>,
    /// Resources that have been asked for, and not yet waited for.
    unready: Vec<&'a Resource>,
    /// The names of the hosts in the inventory so far, and of those that have answered.
    hosts: IndexSet<String>,
    answered: BTreeSet<String>,
}

fn jinja(expression: impl Into<String>) -> Value {
    Value::Jinja(expression.into())
}

fn data(value: &Value) -> Yaml {
    Yaml::data(value, &mut Default::default())
}

fn map<const N: usize>(entries: [(&str, Value); N]) -> Value {
    Value::Map(entries.into_iter().map(|(key, value)| (key.into(), value)).collect())
}

/// A task of one of Ansible's own modules.
fn builtin(name: &str, module: &str, arguments: &Value) -> Yaml {
    Yaml::Map(task(name, &format!("ansible.builtin.{module}"), data(arguments)))
}

fn assertion(name: &str, that: String, message: Value) -> Yaml {
    let arguments =
        map([("that", that.into()), ("fail_msg", message), ("quiet", Value::Bool(true))]);
    builtin(name, "assert", &arguments)
}

impl Standalone<'_> {
    /// `asked` holds the variables that the deployment's values use, with what each stands for.
    pub fn deploy(
        &self,
        searches: &[Search],
        mut asked: IndexMap<String, String>,
    ) -> Result<String, Unfit> {
        let mut writer = Writer::new(self);
        writer.begin_record();
        searches.iter().for_each(|search| writer.search(search));
        writer.refuse_taken_names();
        for &step in self.graph.sorted() {
            match self.graph.step(step) {
                (_, _, Vertex::Resource(resource)) => writer.create(resource)?,
                (name, _, Vertex::Begin | Vertex::Done) => writer.add_hosts(name),
                // Neither has anything to do on a first deploy.
                (_, _, Vertex::Operation(op)) if matches!(op.stage, Stage::Stop | Stage::React) => {
                }
                (name, _, Vertex::Operation(operation)) => writer.operate(name, operation, None)?,
            }
        }
        writer.await_ready(|_| true);
        asked.extend(searches.iter().filter_map(|search| match &search.wanted {
            Wanted::Asked(words) => Some((search.name.clone(), words.clone())),
            Wanted::Given(_) => None,
        }));
        Ok(writer.finish("Deploys", &asked))
    }

    pub fn delete(&self) -> Result<String, Unfit> {
        let nodes = &self.deployment.nodes;
        if let Some((node, _)) = nodes.iter().find(|(_, node)| node.deletion == Deletion::Protect) {
            let problem = "it is protected by its `deletion_policy`".into();
            return Err(Unfit { node: node.clone(), problem });
        }
        let mut writer = Writer::new(self);
        writer.load_record();
        writer.restore_hosts();
        writer.assume_results();
        for &step in self.graph.sorted().iter().rev() {
            let (name, node, Vertex::Done) = self.graph.step(step) else { continue };
            let began = format!("{} in {RECORD}.begun", jinja::quoted(name.as_str()));
            for operation in node.teardown.iter().filter(|_| node.deletion == Deletion::Delete) {
                writer.operate(name, operation, Some(&began))?;
            }
        }
        writer.delete_resources()?;
        for file in [self.record_file(), self.known_hosts_file()] {
            let absent = map([("path", file), ("state", "absent".into())]);
            writer.tasks.push(builtin("Remove a file of the cluster", "file", &absent));
        }
        Ok(writer.finish("Deletes", &IndexMap::new()))
    }

    fn record_name(&self) -> String {
        format!("id_vars_{}.yaml", self.cluster)
    }

    fn record_file(&self) -> Value {
        jinja(format!("playbook_dir ~ '/{}'", self.record_name()))
    }

    fn known_hosts_file(&self) -> Value {
        jinja(format!("playbook_dir ~ '/known_hosts_{}'", self.cluster))
    }
}

impl<'a> Writer<'a> {
    fn new(job: &'a Standalone<'a>) -> Self {
        let (written, secrets, plays, tasks, unready, hosts, answered) = Default::default();
        let translator = Translator { deployment: job.deployment, written, secrets };
        Self { job, translator, plays, tasks, unready, hosts, answered }
    }

    fn begin_record(&mut self) {
        let message =
            format!("{} shows that the cluster exists. Delete it first.", self.job.record_name());
        let is_new = format!("{} is not exists", jinja::source(&self.job.record_file()));
        self.tasks.push(assertion("Refuse to deploy the cluster twice", is_new, message.into()));
        let empty = || Value::Map(Map::new());
        let record = map([
            ("resources", empty()),
            ("attributes", empty()),
            ("hosts", empty()),
            ("begun", Value::List(Vec::new())),
        ]);
        self.tasks.push(builtin("Begin the record", "set_fact", &map([("clouni", record)])));
    }

    fn load_record(&mut self) {
        let file = jinja::source(&self.job.record_file());
        let message = format!(
            "{} is not beside the playbook, and only it says what to delete.",
            self.job.record_name()
        );
        self.tasks.push(assertion("Find the record", format!("{file} is exists"), message.into()));
        let content = jinja(format!("lookup('ansible.builtin.file', {file}) | from_yaml"));
        self.tasks.push(builtin("Read the record", "set_fact", &map([("clouni", content)])));
    }

    /// A task that replaces the record with the value of `expression`, in which `entry` is given.
    fn amendment(name: &str, expression: &str, entry: &Value) -> Yaml {
        let mut task = builtin(name, "set_fact", &map([("clouni", jinja(expression))]));
        task.set("vars", data(&map([("entry", entry.clone())])));
        task
    }

    /// A task that adds `entry` to the record's maps and lists.
    fn addition(name: &str, entry: &Value) -> Yaml {
        Self::amendment(
            name,
            "clouni | combine(entry, recursive=true, list_merge='append_rp')",
            entry,
        )
    }

    fn save_record(&mut self) {
        let content = jinja("clouni | to_nice_yaml(indent=2)");
        let arguments =
            map([("dest", self.job.record_file()), ("content", content), ("mode", "0600".into())]);
        self.tasks.push(builtin(&format!("Save {}", self.job.record_name()), "copy", &arguments));
    }

    fn local_play(&self, tasks: Vec<Yaml>) -> Yaml {
        let mut play = Yaml::Map(play(&format!("Cluster {}", self.job.cluster), false, tasks));
        play.set("hosts", crate::ssh::LOCAL.into());
        play.set("become", Value::Bool(false).into());
        play
    }

    fn end_local_play(&mut self) {
        let tasks = std::mem::take(&mut self.tasks);
        if !tasks.is_empty() {
            self.plays.push(self.local_play(tasks));
        }
    }

    /// With no terminal, Ansible skips a prompt without a word, so each answer is checked.
    fn questions(&self, asked: &IndexMap<String, String>) -> Option<Yaml> {
        let secrets = &self.translator.secrets;
        let all: Vec<_> = asked.iter().chain(secrets).collect();
        let prompts = all.iter().map(|&(name, words)| {
            let (prompt, private) = (format!("{name} ({words})"), secrets.contains_key(name));
            map([
                ("name", name.as_str().into()),
                ("prompt", prompt.into()),
                ("default", "".into()),
                ("private", Value::Bool(private)),
                ("unsafe", Value::Bool(true)),
            ])
        });
        let missing = all.iter().map(|(name, words)| {
            let line = jinja::quoted(&format!("-e {name}=... for {words}"));
            format!("'' if {name} | string else {line}")
        });
        let missing = format!("[{}] | select | list", Vec::from_iter(missing).join(", "));
        let message = jinja(format!("'Give ' ~ {missing} | join(', and ')"));
        let check = assertion("Require the variables", format!("{missing} | length == 0"), message);
        let answers = |names: &IndexMap<String, String>| {
            Value::Map(names.keys().map(|name| (name.clone(), jinja(name))).collect())
        };
        let kept = map([("clouni_answers", answers(asked)), ("clouni_secrets", answers(secrets))]);
        let mut keep = builtin("Keep the answers", "set_fact", &kept);
        keep.set("no_log", Value::Bool(true).into());
        let mut play = self.local_play(vec![check, keep]);
        play.set("vars_prompt", data(&Value::List(prompts.collect())));
        (!all.is_empty()).then_some(play)
    }

    fn finish(mut self, verb: &str, asked: &IndexMap<String, String>) -> String {
        self.end_local_play();
        let mut plays: Vec<_> = self.questions(asked).into_iter().chain(self.plays).collect();
        // Otherwise Ansible goes on with the other hosts, and so with what depends on the failed one.
        for play in plays.iter_mut().filter(|play| play.get("hosts").is_some()) {
            play.set("any_errors_fatal", Value::Bool(true).into());
        }
        let Standalone { cluster, .. } = self.job;
        let mut header = format!(
            "# {verb} the cluster `{cluster}`. Its ids are kept in {}, beside this file.\n",
            self.job.record_name()
        );
        for (name, words) in asked.iter().chain(&self.translator.secrets) {
            header += &format!("#   -e {name}=...  {}\n", words.escape_debug());
        }
        header + &Yaml::List(plays).text()
    }
}
