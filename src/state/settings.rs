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
    pub public_key_path: Option<PathBuf>,
    pub prefers_private_address: bool,
}

impl Settings {
    /// Goes back to the template and inputs of `remembered`.
    pub fn restore_definition(&mut self, remembered: &Self) {
        let Self { template, inputs_from, input_files, inputs, secrets, .. } = remembered.clone();
        *self = Self { template, inputs_from, input_files, inputs, secrets, ..self.clone() };
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SecretSource {
    Env(String),
    File(PathBuf),
}
