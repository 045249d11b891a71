//! Guessing which options say what a module acts on, and not what that should be like.
//!
//! Too many would replace what could be changed in place. Too few are made up for later: before
//! an update, the module is asked whether the new values still mean the same resource.

use super::{Description, Parameter, STATE};
use crate::value::{Map, Value, part_at};

/// Each of these names a resource by itself.
const NAMES: &str = "name path dest id";

/// Where a module takes its resource as one map, these name it.
const INNER_NAMES: [&str; 5] = ["kind", "name", "id", "metadata.name", "metadata.namespace"];

/// These tell apart the resources of one name.
const SCOPES: &str = "account chain cloud cluster context cron_file database db endpoint \
    endpoint_url file inventory kind login_host login_port marker namespace option organization \
    profile project region region_name repo resource_group scope section sysctl_file table tenant \
    user vhost vpc_id zone";

/// These are what is kept in a resource, though a module may require them.
const CONTENTS: &str = "cidr_block content description policy size src value";

/// A line of a file is known by its text, unless one of these finds it.
const PATTERNS: [&str; 2] = ["regexp", "search_string"];

fn is_among(words: &str, name: &str) -> bool {
    words.split_whitespace().any(|word| word == name)
}

impl Description {
    /// For a node with these properties. Each is an option, or a path into one. Names come first.
    pub fn guess_identity(&self, given: &Map) -> Vec<String> {
        let mut names = self.naming_options();
        if !names.iter().any(|name| given.contains_key(name)) {
            let maps = self.options_where(|name, _| matches!(given.get(name), Some(Value::Map(_))));
            let paths = |map: &String| INNER_NAMES.map(|inner| format!("{map}.{inner}"));
            let is_named = |map: &&String| paths(map).iter().any(|it| part_at(given, it).is_some());
            let Some(map) = maps.iter().find(is_named) else {
                // With nothing to go by, any change may mean another resource.
                return self.options_where(|_, _| self.can_delete());
            };
            names.extend(paths(map));
        }
        let is_line = self.options.contains_key("line");
        let scopes = self.options_where(|name, _| match name {
            _ if names.iter().any(|it| it == name) => false,
            "line" => !PATTERNS.iter().any(|pattern| given.contains_key(*pattern)),
            _ => is_among(SCOPES, name) || (is_line && PATTERNS.contains(&name)),
        });
        [names, scopes].concat()
    }

    /// Those of which a node usually gives at least one.
    pub fn naming_options(&self) -> Vec<String> {
        self.options_where(|name, option| {
            let is_text = ["str", "path", "raw"].contains(&&*option.type_name);
            is_among(NAMES, name) || (option.required && is_text && !is_among(CONTENTS, name))
        })
    }

    fn options_where(&self, test: impl Fn(&str, &Parameter) -> bool) -> Vec<String> {
        let plain = self.options.iter().filter(|(name, it)| *name != STATE && !it.is_secret(name));
        plain.filter(|(name, it)| test(name, it)).map(|(name, _)| name.clone()).collect()
    }
}
