//! Python Clouni's `--extra`: keywords for the tasks that call a cloud, and variables for operations.

use indexmap::IndexMap;

use super::Playbook;
use super::document::Yaml;
use crate::address::NodeName;
use crate::value::{Map, Value};

/// The keywords that a real run passes on.
const PASSED: [&str; 8] = [
    "become",
    "become_flags",
    "become_method",
    "become_user",
    "delay",
    "environment",
    "retries",
    "timeout",
];

/// These could lead a call to another account than the one that was listed, unless all calls have them.
const ACCOUNT: [&str; 5] =
    ["become", "become_flags", "become_method", "become_user", "environment"];

/// These would keep a new resource's id, or a failure, from a real run. Generated playbooks have them.
const GENERATED_ONLY: [&str; 9] = [
    "any_errors_fatal",
    "diff",
    "ignore_errors",
    "ignore_unreachable",
    "no_log",
    "run_once",
    "tags",
    "throttle",
    "until",
];

/// With these, a call would not give the one answer that its resource is recorded by.
const REFUSED: [&str; 10] = [
    "async",
    "changed_when",
    "check_mode",
    "delegate_to",
    "failed_when",
    "loop",
    "poll",
    "register",
    "vars",
    "when",
];

#[derive(Clone, Debug, Default)]
pub struct Extra {
    global: Map,
    nodes: IndexMap<String, Map>,
}

#[derive(Debug, thiserror::Error)]
pub enum ExtraError {
    #[error(
        "`--extra`: with the task keyword `{0}`, resources could not be kept track of\nclouni runs calls side by side itself, and `scalable` gives a node's count."
    )]
    Refused(String),
    #[error(
        "`--extra-dict`: `{keyword}` cannot be given for `{node}` alone, as all calls must reach one account"
    )]
    NotGlobal { keyword: String, node: String },
}

impl Extra {
    /// `table` has pairs, which may stand under `global`, and maps of pairs under the names of nodes.
    pub fn new(table: Map, node: impl Fn(&str) -> Option<String>) -> Result<Self, ExtraError> {
        let mut extra = Self::default();
        for (key, value) in table {
            match (value, node(&key)) {
                (Value::Map(pairs), _) if key == "global" => extra.global.extend(pairs),
                (Value::Map(pairs), Some(node)) => {
                    extra.nodes.entry(node).or_default().extend(pairs)
                }
                (value, _) => _ = extra.global.insert(key, value),
            }
        }
        let is_refused =
            |key: &&String| REFUSED.contains(&key.as_str()) || key.starts_with("with_");
        if let Some(keyword) = extra.keys().find(is_refused) {
            return Err(ExtraError::Refused(keyword.clone()));
        }
        for (node, pairs) in &extra.nodes {
            if let Some(keyword) = pairs.keys().find(|key| ACCOUNT.contains(&key.as_str())) {
                return Err(ExtraError::NotGlobal { keyword: keyword.clone(), node: node.clone() });
            }
        }
        Ok(extra)
    }

    fn keys(&self) -> impl Iterator<Item = &String> {
        self.nodes.values().chain([&self.global]).flat_map(Map::keys)
    }

    pub fn without_effect_on_runs(&self) -> impl Iterator<Item = &String> {
        self.keys().filter(|key| GENERATED_ONLY.contains(&key.as_str()))
    }

    fn pairs(&self, node: Option<&NodeName>, is_kept: impl Fn(&str) -> bool) -> Map {
        let own = node.and_then(|node| self.nodes.get(node.as_str()));
        let mut pairs = self.global.clone();
        pairs.extend(own.cloned().unwrap_or_default());
        pairs.retain(|key, _| is_kept(key));
        pairs
    }

    pub(super) fn keywords(&self, node: Option<&NodeName>) -> Map {
        self.pairs(node, |key| PASSED.contains(&key) || GENERATED_ONLY.contains(&key))
    }

    pub(super) fn variables(&self, node: Option<&NodeName>) -> Map {
        self.pairs(node, |key| !PASSED.contains(&key) && !GENERATED_ONLY.contains(&key))
    }
}

impl Playbook {
    /// For a playbook of calls.
    pub fn with_keywords(mut self, extra: &Extra, node: Option<&NodeName>) -> Self {
        let keywords = extra.pairs(node, |key| PASSED.contains(&key));
        for task in self.plays.iter_mut().flat_map(Yaml::tasks) {
            keywords
                .iter()
                .for_each(|(key, value)| task.set(key, Yaml::data(value, &mut self.secrets)));
        }
        self
    }

    /// For an operation's playbook. They win over its inputs, as Ansible's extra variables do.
    pub fn with_variables(mut self, extra: &Extra, node: Option<&NodeName>) -> Self {
        for (name, value) in &extra.variables(node) {
            let variables = self.extra_variables.get_or_insert(Yaml::Map(Vec::new()));
            variables.set(name, Yaml::data(value, &mut self.secrets));
        }
        self
    }
}
