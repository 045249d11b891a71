//! A cluster as an Ansible inventory.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use indexmap::IndexSet;
use serde_json::json;

use super::document::{SecretStore, Yaml};
use crate::resource::as_written;
use crate::ssh::{Route, shell_line};
use crate::state::write_private;
use crate::value::{Map, Value};

/// The group of an operation's own hosts, under the name that xOpera's playbooks know.
pub const OPERATION_GROUP: &str = "opera";

#[derive(Clone, Debug, PartialEq)]
pub enum Reach {
    /// Modules run under this Python; if it is `None`, under that of whichever Ansible is used.
    Local(Option<PathBuf>),
    Ssh(Box<Route>),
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

/// An inventory's file, and the secrets that it refers to.
#[derive(Clone, Debug)]
pub struct SavedInventory {
    pub(super) path: PathBuf,
    pub(super) secrets: SecretStore,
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
            Reach::Ssh(route) => {
                let login = &route.login;
                set("ansible_host", Some(login.address.as_str().into()));
                set("ansible_user", login.user.as_deref().map(Value::from));
                set("ansible_port", login.port.map(|port| Value::Integer(port.into())));
                set("ansible_password", route.password.clone());
                set("ansible_ssh_common_args", Some(shell_line(&route.arguments()).into()));
                // Ansible's own name for it knows nothing of clusters or jump hosts.
                let socket = route.socket_name().replace('%', "%%");
                set("ansible_control_path", Some(format!("%(directory)s/{socket}").into()));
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

    /// For use outside clouni, so without the variables that hold secrets.
    pub fn yaml(&self) -> String {
        self.document(|mut variables| {
            variables.retain(|_, value| !value.has_secret());
            Yaml::variable(&Value::Map(variables), &mut SecretStore::new())
        })
    }

    pub fn save(&self, path: PathBuf) -> io::Result<SavedInventory> {
        let mut secrets = SecretStore::new();
        let text = self.document(|variables| Yaml::variable(&Value::Map(variables), &mut secrets));
        write_private(&path, text)?;
        Ok(SavedInventory { path, secrets })
    }

    pub fn secret_variables(&self) -> impl Iterator<Item = Value> {
        self.hosts
            .values()
            .flat_map(|host| host.all_variables().into_values())
            .filter(Value::has_secret)
    }

    /// Ansible warns of a group that has the name of a host, and a play finds the host anyway.
    fn distinct_groups(&self) -> impl Iterator<Item = (&String, &IndexSet<String>)> {
        self.groups.iter().filter(|(name, members)| !members.iter().eq([*name]))
    }

    fn document(&self, mut variables: impl FnMut(Map) -> Yaml) -> String {
        let hosts = self.hosts.iter().map(|(name, host)| (name, variables(host.all_variables())));
        let hosts = Yaml::map(hosts);
        let groups = self.distinct_groups().map(|(name, members)| {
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
        let variables = |host: &Host| {
            let public = host.all_variables().into_iter().filter(|(_, value)| !value.has_secret());
            as_written(&Value::Map(public.collect())).to_json()
        };
        let hosts: serde_json::Map<_, _> =
            self.hosts.iter().map(|(name, h)| (name.clone(), variables(h))).collect();
        let mut list = json!({"_meta": {"hostvars": hosts}});
        for (name, members) in self.distinct_groups() {
            list[name] = json!({"hosts": members});
        }
        list
    }
}
