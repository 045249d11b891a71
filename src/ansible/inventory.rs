//! A cluster as an Ansible inventory.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use indexmap::IndexSet;
use serde_json::json;

use super::document::Yaml;
use crate::ssh::Login;
use crate::value::{Map, Value};

/// The group of an operation's own hosts, under the name that xOpera's playbooks know.
pub const OPERATION_GROUP: &str = "opera";

#[derive(Clone, Debug, PartialEq)]
pub enum Reach {
    /// Modules run under this Python; if it is `None`, under that of whichever Ansible is used.
    Local(Option<PathBuf>),
    Ssh {
        login: Login,
        config: PathBuf,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Host {
    pub reach: Reach,
    pub variables: Map,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Inventory {
    pub hosts: indexmap::IndexMap<String, Host>,
    pub groups: BTreeMap<String, IndexSet<String>>,
}

impl Host {
    pub(super) fn all_variables(&self) -> Map {
        let text = |path: &Path| path.display().to_string();
        let mut variables = Map::new();
        let mut set = |name: &str, value: Option<Value>| {
            variables.extend(value.map(|value| (name.into(), value)))
        };
        match &self.reach {
            Reach::Local(python) => {
                set("ansible_host", Some(crate::ssh::LOCAL.into()));
                set("ansible_connection", Some("local".into()));
                set(
                    "ansible_python_interpreter",
                    python.as_deref().map(|python| text(python).into()),
                );
            }
            Reach::Ssh { login, config } => {
                let config =
                    shlex::try_quote(&text(config)).expect("a path holds no NUL").into_owned();
                set("ansible_host", Some(login.address.as_str().into()));
                set("ansible_user", login.user.as_deref().map(Value::from));
                set("ansible_port", login.port.map(|port| Value::Integer(port.into())));
                set("ansible_ssh_common_args", Some(format!("-F {config}").into()));
            }
        }
        set("ansible_pipelining", Some(Value::Bool(true)));
        variables.extend(self.variables.clone());
        variables
    }
}

impl Inventory {
    pub fn add_to_group(&mut self, group: &str, hosts: impl IntoIterator<Item = String>) {
        if !["all", "ungrouped", OPERATION_GROUP].contains(&group) {
            self.groups.entry(group.into()).or_default().extend(hosts);
        }
    }

    pub fn yaml(&self) -> String {
        let variables =
            |host: &Host| Yaml::data(&Value::Map(host.all_variables()), &mut Default::default());
        let hosts = Yaml::map(self.hosts.iter().map(|(name, host)| (name, variables(host))));
        let groups = self.groups.iter().map(|(name, members)| {
            (
                name,
                Yaml::map([(
                    "hosts",
                    Yaml::map(members.iter().map(|host| (host, Yaml::Map(Vec::new())))),
                )]),
            )
        });
        Yaml::map([("all", Yaml::map([("hosts", hosts), ("children", Yaml::map(groups))]))]).text()
    }

    /// What an inventory script prints for `--list`.
    pub fn script_json(&self) -> serde_json::Value {
        let variables = |host: &Host| Value::Map(host.all_variables()).to_masked_json();
        let hosts: serde_json::Map<_, _> =
            self.hosts.iter().map(|(name, h)| (name.clone(), variables(h))).collect();
        let mut list = json!({"_meta": {"hostvars": hosts}});
        for (name, members) in &self.groups {
            list[name] = json!({"hosts": members});
        }
        list
    }
}
