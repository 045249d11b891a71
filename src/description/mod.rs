//! What an Ansible module says of itself, and what follows from that for managing its resources.

mod identity;

use std::collections::BTreeMap;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::diagnostic::closest;
use crate::value::is_secret_name;

/// Before a module's full name, it makes the name of its node type.
pub const TYPE_PREFIX: &str = "module.";
pub const STATE: &str = "state";
pub const ABSENT: &str = "absent";

/// By the full names of modules. One that nobody has asked Ansible about has no entry.
pub type Descriptions = BTreeMap<String, Lookup>;

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Lookup {
    Found(Description),
    /// `siblings` are the modules that its collection has.
    Missing {
        cause: String,
        siblings: Vec<String>,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Description {
    /// That of its collection.
    pub version: String,
    pub summary: String,
    pub options: Parameters,
    pub returns: Parameters,
    pub has_check_mode: bool,
}

pub type Parameters = IndexMap<String, Parameter>;

/// An option or a return value.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Parameter {
    /// In Ansible's words, such as `str`.
    #[serde(rename = "type")]
    pub type_name: String,
    pub elements: String,
    pub required: bool,
    pub choices: Vec<Json>,
    pub default: Json,
    pub aliases: Vec<String>,
    pub no_log: bool,
    pub text: String,
    pub options: Parameters,
    /// For a `state` that lists no choices: its documentation speaks of `absent`.
    #[serde(default)]
    pub takes_absent: bool,
}

/// The module that a node type such as `module.ansible.builtin.user` stands for.
pub fn module_of(type_name: &str) -> Option<&str> {
    let is_word = |word: &str| {
        !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    };
    let name = type_name.strip_prefix(TYPE_PREFIX)?;
    (name.split('.').count() == 3 && name.split('.').all(is_word)).then_some(name)
}

/// By Ansible's convention, such a module changes nothing.
pub fn only_reads(module: &str) -> bool {
    module.ends_with("_info") || module.ends_with("_facts")
}

impl Lookup {
    pub fn found(&self) -> Option<&Description> {
        match self {
            Self::Found(description) => Some(description),
            Self::Missing { .. } => None,
        }
    }

    /// What to do about the type of this name, if its module is missing.
    pub fn advice(&self, type_name: &str) -> Option<String> {
        let Self::Missing { cause, siblings } = self else { return None };
        let (collection, short) = module_of(type_name)?.rsplit_once('.')?;
        let names = siblings.iter().filter_map(|sibling| sibling.rsplit('.').next());
        Some(match closest(short, names) {
            _ if siblings.is_empty() => format!(
                "if the collection `{collection}` is missing, list it in `requirements.yml` and run `clouni setup -r requirements.yml`, or put it in `collections/` beside the template"
            ),
            Some(close) if close == short => cause.clone(),
            Some(close) => format!("did you mean `{TYPE_PREFIX}{collection}.{close}`?"),
            None => format!("`clouni types {collection}` lists what its collection has"),
        })
    }
}

impl Description {
    pub fn can_delete(&self) -> bool {
        self.options.get(STATE).is_some_and(|state| state.offers(ABSENT))
    }

    /// The `state` to send for a node that gives none, unless the module's default will do.
    pub fn implied_state(&self) -> Option<&'static str> {
        let state = self.options.get(STATE)?;
        let is_needed = state.default.is_null() || state.default == ABSENT;
        (is_needed && (state.offers("present") || state.takes_absent)).then_some("present")
    }

    /// The option that `alias` is another name of.
    pub fn option_called(&self, alias: &str) -> Option<&str> {
        let mut options = self.options.iter();
        options.find(|(_, option)| option.aliases.iter().any(|it| it == alias)).map(|(n, _)| &**n)
    }
}

impl Parameter {
    fn offers(&self, choice: &str) -> bool {
        self.choices.iter().any(|it| it == choice) || (choice == ABSENT && self.takes_absent)
    }

    /// A switch such as `update_password` only looks like one.
    pub fn is_secret(&self, name: &str) -> bool {
        let is_switch = !self.choices.is_empty() || ["bool", "int"].contains(&&*self.type_name);
        let is_short_for_password =
            ["pass", "pwd"].contains(&name.rsplit('_').next().unwrap_or(name));
        !is_switch && (is_secret_name(name) || is_short_for_password)
            || (self.no_log && self.choices.is_empty() && self.type_name != "bool")
    }
}
