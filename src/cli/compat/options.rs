//! The options that come from Python Clouni.

use std::path::PathBuf;

use super::database::Database;
use crate::ansible::Extra;
use crate::cli::{Console, Error, Result};
use crate::resource::Deployment;
use crate::value::{Map, Value};

#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "As in Python Clouni")]
pub struct Legacy {
    /// Run nothing, and print the playbook
    #[arg(long)]
    pub debug: bool,
    /// Write the playbook, or the provider template, to this file. With no executor, nothing runs
    #[arg(long, value_name = "FILE")]
    pub output_file: Option<PathBuf>,
    /// Keywords for the tasks that call the cloud, such as `retries=3`. Other pairs are variables
    #[arg(long, value_name = "K=V", num_args = 1.., value_parser = pair)]
    extra: Vec<(String, Value)>,
    /// The same as a JSON object, which may have pairs under `global` or a node's name
    #[arg(long, value_name = "JSON", value_parser = object)]
    extra_dict: Option<Map>,
    /// What the second stage writes. `kubernetes` prints manifests, and runs nothing
    #[arg(long, value_name = "TOOL", value_parser = ["ansible", "kubernetes"])]
    pub configuration_tool: Option<String>,
    /// Also send the provider template, without secrets, to this database
    #[arg(long, value_name = "HOST:PORT", env = "DATABASE_API_ENDPOINT", hide_env_values = true, value_parser = Database::parse)]
    database_api_endpoint: Option<std::option::Option<Database>>,
    /// Accepted and not needed: both stages run in this process
    #[arg(
        long,
        value_name = "HOST:PORT",
        env = "CLOUNI_PROVIDER_TOOL_ENDPOINT",
        hide_env_values = true
    )]
    provider_tool_endpoint: Option<String>,
    /// Likewise
    #[arg(
        long,
        value_name = "HOST:PORT",
        env = "CLOUNI_CONFIGURATION_TOOL_ENDPOINT",
        hide_env_values = true
    )]
    configuration_tool_endpoint: Option<String>,
}

fn pair(text: &str) -> std::result::Result<(String, Value), &'static str> {
    let (name, value) = text.split_once('=').ok_or("expected `NAME=VALUE`")?;
    let value = value.trim();
    let number = value.parse().ok().filter(|_| value.bytes().all(|byte| byte.is_ascii_digit()));
    let typed = number.map(Value::Integer).or(value.parse().ok().map(Value::Bool));
    Ok((name.trim().into(), typed.unwrap_or_else(|| value.into())))
}

fn object(text: &str) -> serde_json::Result<Map> {
    let entries: serde_json::Map<_, _> = serde_json::from_str(text)?;
    Ok(entries.into_iter().map(|(key, value)| (key, value.into())).collect())
}

impl Legacy {
    pub fn database(&self) -> Option<&Database> {
        self.database_api_endpoint.as_ref()?.as_ref()
    }

    pub fn note_endpoints(&self, console: &Console) {
        let endpoints = [&self.provider_tool_endpoint, &self.configuration_tool_endpoint];
        if endpoints.into_iter().flatten().any(|endpoint| !endpoint.is_empty()) {
            console.note(
                "note: both stages run in this process, so the tools' endpoints are not used.",
            );
        }
    }

    /// A node may also go by its name in a provider template, such as `web_server`.
    pub fn extra(&self, deployment: &Deployment) -> Result<Extra> {
        let mut table: Map = self.extra.iter().cloned().collect();
        table.extend(self.extra_dict.clone().unwrap_or_default());
        let node = |key: &str| {
            let is_meant = |name: &&str| {
                key.strip_prefix(*name).is_some_and(|rest| rest.is_empty() || rest.starts_with('_'))
            };
            deployment
                .nodes
                .keys()
                .map(|name| name.as_str())
                .filter(is_meant)
                .max_by_key(|name| name.len())
                .map(String::from)
        };
        Extra::new(table, node).map_err(|error| Error::Usage(error.to_string()))
    }

    /// For a run that is carried out.
    pub fn extra_of_run(&self, console: &Console, deployment: &Deployment) -> Result<Extra> {
        let extra = self.extra(deployment)?;
        for keyword in extra.without_effect_on_runs() {
            console.warn(format_args!("`{keyword}` goes only into generated playbooks: a run has to see each call's result"));
        }
        Ok(extra)
    }

    /// Puts a stage's product where it was asked for.
    pub fn deliver(&self, console: &Console, text: &str) -> Result {
        if let Some(path) = &self.output_file {
            std::fs::write(path, text).map_err(Error::unwritable(path))?;
        }
        if self.debug || self.output_file.is_none() { console.print(text) } else { Ok(()) }
    }
}
