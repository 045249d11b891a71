//! Having Ansible read the user's inventory, and the project's variables for reaching hosts.

use std::collections::BTreeMap;
use std::io::{self, Seek};
use std::path::Path;

use serde_json::json;

use super::Launch;
use crate::address::NodeName;
use crate::artifact::files_under;
use crate::resource::{Claimant, Roster};
use crate::state::Settings;
use crate::value::SECRET_ENDINGS;

/// Parts of the names of the variables and settings that say how a host is reached.
const CONNECTION_WORDS: [&str; 8] = [
    "$ANSIBLE_VAULT",
    "ansible_user",
    "ansible_port",
    "ansible_password",
    "ansible_ssh_",
    "private_key_file",
    "remote_user",
    "remote_port",
];

/// Whether it is worth starting Ansible to ask how the project's hosts are reached.
pub fn may_set_connections(project: &Path) -> bool {
    let places = ["group_vars", "host_vars", "ansible.cfg"].map(|name| project.join(name));
    let mut texts = places.iter().flat_map(|at| files_under(at)).flat_map(std::fs::read_to_string);
    texts.any(|text| CONNECTION_WORDS.iter().any(|word| text.contains(word)))
}

pub fn read_roster(
    launch: &Launch,
    settings: &Settings,
    project: &Path,
    computes: &BTreeMap<NodeName, Claimant>,
) -> io::Result<Roster> {
    let mut question = tempfile::tempfile()?;
    let asked = json!({
        "computes": computes,
        "has_inventory": !settings.inventories.is_empty(),
        "has_user": settings.ssh_user.is_some(),
        "has_executor": settings.executor.is_some(),
        "secret_name": format!("({}|^ansible.*pass)$", SECRET_ENDINGS.join("|")),
    });
    serde_json::to_writer(&question, &asked)?;
    question.rewind()?;
    let mut command = launch.tethered_helper("python");
    command.arg("-P").arg(launch.assets.runner().with_file_name("roster.py"));
    // An empty list of hosts keeps Ansible from reading its default inventory.
    let sources = settings.inventories.iter().map(String::as_str).chain([","]);
    command.args(sources.flat_map(|source| ["-i", source])).args(&settings.vault_arguments);
    command.arg("--playbook-dir").arg(project).current_dir(project);
    // A source that fails must not read as hosts that have left.
    command.env("ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED", "true");
    command.env("ANSIBLE_NOCOLOR", "true");
    command.env("LC_ALL", if cfg!(target_os = "macos") { "en_US.UTF-8" } else { "C.UTF-8" });
    let output = command.stdin(question).output()?;
    if !output.status.success() {
        return Err(io::Error::other(String::from_utf8_lossy(&output.stderr).trim().to_owned()));
    }
    Ok(serde_json::from_slice(&output.stdout)?)
}
