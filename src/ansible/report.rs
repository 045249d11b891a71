//! What the runner says of a playbook that has ended.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;

use crate::event::Failure;

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Report {
    pub status: i32,
    /// A failure that belongs to no task.
    pub error: Option<String>,
    pub hosts: BTreeMap<String, HostReport>,
    pub failures: Vec<Failure>,
    /// The local files and folders that Ansible used.
    pub files: Vec<PathBuf>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct HostReport {
    pub failed: bool,
    pub unreachable: bool,
    /// It went through the whole playbook.
    pub finished: bool,
    /// The names of the tasks that changed something.
    pub changed: Vec<String>,
    /// How many tasks check mode had to skip.
    pub unchecked: usize,
    pub facts: serde_json::Map<String, serde_json::Value>,
    pub stats: serde_json::Map<String, serde_json::Value>,
    pub result: serde_json::Value,
}

impl Report {
    pub fn of_error(error: impl ToString) -> Self {
        Self { status: 1, error: Some(error.to_string()), ..Self::default() }
    }

    /// Whether the playbook did all its work for one of `targets`. A failure on any other host,
    /// which some play was aimed at, counts against them all.
    pub fn succeeded_on(&self, host: &str, targets: &[&str]) -> bool {
        let is_bad = |report: &HostReport| report.failed || report.unreachable;
        let mut bad = self.hosts.iter().filter(|(_, report)| is_bad(report)).peekable();
        let only_siblings =
            bad.peek().is_some() && bad.all(|(name, _)| targets.contains(&name.as_str()));
        let own = self.hosts.get(host).is_some_and(|report| report.finished && !is_bad(report));
        self.error.is_none() && (self.status == 0 || (only_siblings && own))
    }

    /// Never empty unless it succeeded.
    pub fn all_failures(&self) -> Vec<Failure> {
        let mut failures = self.failures.clone();
        for Failure { message, .. } in &mut failures {
            let preambles = ["Task failed: ", "Module failed: ", "Action failed: "];
            *message = preambles
                .iter()
                .fold(message.as_str(), |text, start| text.trim_start_matches(start))
                .into();
        }
        failures.extend(self.error.iter().map(Failure::new));
        if failures.is_empty() && self.status != 0 {
            failures.push(Failure::new(format!("Ansible exited with status {}", self.status)));
        }
        failures
    }
}
