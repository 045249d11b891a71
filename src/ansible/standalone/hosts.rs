//! The inventory of a generated playbook, which grows as servers are made.

use super::jinja::{Reader, is_deferred, quoted, source};
use super::{Writer, builtin, data, jinja, map};
use crate::address::{InstanceAddr, NodeName};
use crate::ansible::document::Yaml;
use crate::ansible::inventory::OPERATION_GROUP;
use crate::ansible::playbook::play;
use crate::ssh::LOCAL;
use crate::value::{Map, Value};

impl Writer<'_> {
    fn connection(&mut self, machine: &InstanceAddr) -> Option<Map> {
        let (deployment, settings) = (self.job.deployment, self.job.settings);
        let found = deployment.base_instance(machine)?.machine.as_ref()?;
        let reader = Reader { from: Some(machine), peer: None };
        let addresses =
            found.addresses.iter().filter_map(|a| self.translator.value(a, reader, "address"));
        let addresses: Vec<_> = addresses.filter(|address| *address != "".into()).collect();
        let address = match &addresses[..] {
            [first, ..] if !is_deferred(first) => first.clone(),
            [] => return None,
            _ => {
                let each: Vec<_> =
                    addresses.iter().map(|a| format!("{} | default('')", source(a))).collect();
                jinja(format!("[{}] | select | first | default('')", each.join(", ")))
            }
        };
        let mut variables = Map::new();
        let mut set =
            |name: &str, value: Option<Value>| variables.extend(value.map(|v| (name.into(), v)));
        if address == LOCAL.into() {
            set("ansible_connection", Some("local".into()));
            set("ansible_python_interpreter", Some(jinja("ansible_playbook_python")));
            return Some(variables);
        }
        set("ansible_host", Some(address));
        set(
            "ansible_user",
            found.user.as_ref().or(settings.ssh_user.as_ref()).map(|u| u.as_str().into()),
        );
        set("ansible_port", found.port.map(|port| Value::Integer(port.into())));
        let beside_public =
            settings.public_key_path.as_ref().map(|public| public.with_extension(""));
        let key = settings.ssh_key.clone().or(beside_public.filter(|key| key.exists()));
        set("ansible_ssh_private_key_file", key.map(|key| key.display().to_string().into()));
        // Addresses pass from one server to the next, so new servers' keys stay out of the user's file.
        let own_file = format!(
            "('UserKnownHostsFile=\"' ~ {} ~ '\"') | quote",
            source(&self.job.known_hosts_file())
        );
        let jump = settings.jump.as_ref().map_or_default(|jump| format!(" -J {jump}"));
        let options = format!("-o StrictHostKeyChecking=accept-new{jump}");
        set(
            "ansible_ssh_common_args",
            Some(match found.server {
                Some(_) => jinja(format!("{} ~ {own_file}", quoted(&format!("{options} -o ")))),
                None => options.into(),
            }),
        );
        Some(variables)
    }

    /// Adds a Compute's hosts to the inventory, if they have addresses by now.
    pub(super) fn add_hosts(&mut self, node: &NodeName) {
        let deployment = self.job.deployment;
        for machine in deployment.instances_of(node).filter(|_| deployment.is_machine(node)) {
            let name = machine.host_name();
            let Some(mut variables) =
                self.connection(&machine).filter(|_| !self.hosts.contains(&name))
            else {
                continue;
            };
            let server = deployment
                .base_instance(&machine)
                .and_then(|i| i.machine.as_ref()?.server.as_ref());
            // Most servers have their addresses from ports, and need not be waited for yet.
            let reads_server =
                |a: &Value| server.is_some_and(|s| source(a).contains(&quoted(&s.to_string())));
            if variables.get("ansible_host").is_some_and(reads_server) {
                self.await_ready(|resource| Some(&resource.address) == server);
            }
            for side in ["public_address", "private_address"] {
                let address = self.translator.attribute(&machine, side);
                variables.extend(
                    address.map(|a| (side.into(), jinja(format!("{} | default('')", source(&a))))),
                );
            }
            let hosted = deployment.nodes.iter().filter(|(_, other)| other.base == *node);
            let groups = hosted.flat_map(|(name, other)| {
                other.aliases.iter().map(String::as_str).chain([name.as_str()])
            });
            let groups = groups.chain([OPERATION_GROUP]).map(Value::from).collect();
            variables.extend([
                ("name".into(), name.as_str().into()),
                ("groups".into(), Value::List(groups)),
            ]);
            let host = Value::Map(variables);
            self.tasks.push(builtin(&format!("Add {name} to the inventory"), "add_host", &host));
            self.tasks.push(Self::addition(
                &format!("Record {name}"),
                &map([("hosts", map([(&name, host)]))]),
            ));
            self.hosts.insert(name);
        }
    }

    /// Stock Ansible leaves its implicit `localhost` out of `all`.
    pub(super) fn add_this_machine(&mut self) {
        if self.hosts.insert(LOCAL.into()) {
            let host = map([
                ("name", LOCAL.into()),
                ("groups", OPERATION_GROUP.into()),
                ("ansible_connection", "local".into()),
                ("ansible_python_interpreter", jinja("ansible_playbook_python")),
            ]);
            self.tasks.push(builtin("Add this machine to the inventory", "add_host", &host));
        }
    }

    pub(super) fn restore_hosts(&mut self) {
        let deployment = self.job.deployment;
        let names = [
            "name",
            "groups",
            "ansible_connection",
            "ansible_python_interpreter",
            "ansible_host",
            "ansible_user",
            "ansible_port",
            "ansible_ssh_private_key_file",
            "ansible_ssh_common_args",
            "public_address",
            "private_address",
        ];
        let host = names.map(|name| (name, jinja(format!("item['{name}'] | default(omit)"))));
        let mut task = builtin("Add the recorded hosts to the inventory", "add_host", &map(host));
        task.set("loop", data(&jinja("clouni.hosts.values() | list")));
        task.set("loop_control", data(&map([("label", jinja("item.name"))])));
        self.tasks.push(task);
        let machines =
            deployment.instances().filter(|instance| deployment.is_machine(&instance.node));
        self.hosts.extend(machines.map(|machine| machine.host_name()));
        self.answered.extend(self.hosts.iter().cloned());
    }

    pub(super) fn await_ssh<'h>(&mut self, hosts: impl Iterator<Item = &'h String>) {
        let new = hosts.filter(|host| *host != LOCAL && self.answered.insert(host.to_string()));
        let new: Vec<Yaml> = new.map(|host| host.as_str().into()).collect();
        if !new.is_empty() {
            let wait = builtin(
                "Wait for SSH",
                "wait_for_connection",
                &map([("timeout", Value::Integer(300))]),
            );
            let mut play = Yaml::Map(play("Reach the hosts", false, vec![wait]));
            play.set("hosts", Yaml::List(new));
            self.plays.push(play);
        }
    }
}
