//! The options that a cluster remembers, so that `deploy -c NAME` repeats its last deploy.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::address::ClusterName;
use crate::value::Map;

/// Paths are absolute, and read afresh on each run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    pub template: PathBuf,
    pub provider: String,
    pub cloud: Option<String>,
    pub name_prefix: String,
    pub protected: bool,
    /// The template was given to `configuration_tool`.
    pub evaluates_jinja: bool,

    pub inputs_from: Vec<ClusterName>,
    pub input_files: Vec<PathBuf>,
    /// The text of each `--input`.
    pub inputs: Map,
    pub secrets: BTreeMap<String, SecretSource>,
    /// Ansible's own options for vaults.
    pub vault_arguments: Vec<String>,

    pub ssh_user: Option<String>,
    pub ssh_key: Option<PathBuf>,
    pub ssh_from: Vec<String>,
    pub jump: Option<String>,
    pub ssh_password: Option<SecretSource>,
    pub become_password: Option<SecretSource>,
    /// Paths, or lists of hosts.
    pub inventories: Vec<String>,
    /// `[user@]host[:port]`.
    pub executor: Option<String>,
    pub public_key_path: Option<PathBuf>,
    pub prefers_private_address: bool,
}

impl Settings {
    /// Goes back to the template and inputs of `remembered`.
    pub fn restore_definition(&mut self, remembered: &Self) {
        let Self { template, evaluates_jinja, inputs_from, input_files, inputs, secrets, .. } =
            remembered.clone();
        *self = Self {
            template,
            evaluates_jinja,
            inputs_from,
            input_files,
            inputs,
            secrets,
            ..self.clone()
        };
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SecretSource {
    Env(String),
    File(PathBuf),
}

impl SecretSource {
    /// `what` names the secret in an error.
    pub fn read(&self, what: &str) -> std::io::Result<String> {
        let unreadable = |place: &dyn std::fmt::Display, cause: &dyn std::fmt::Display| {
            std::io::Error::other(format!("cannot read {what} from `{place}`: {cause}"))
        };
        match self {
            Self::Env(variable) => {
                std::env::var(variable).map_err(|error| unreadable(&format!("${variable}"), &error))
            }
            Self::File(path) => {
                let text = crate::yaml::read_text(path)
                    .map_err(|error| unreadable(&path.display(), &error))?;
                // An editor ends a one-line file with a line break that is no part of the password.
                Ok(if text.lines().count() == 1 { text.lines().collect() } else { text })
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_provider_template_is_restored_as_one() {
        let remembered = Settings {
            template: "/first.yaml".into(),
            evaluates_jinja: true,
            ..Settings::default()
        };
        let mut settings = Settings { template: "/other.yaml".into(), ..Settings::default() };
        settings.restore_definition(&remembered);
        assert_eq!(settings, remembered);
    }
}
