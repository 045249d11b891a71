//! What a run reports as it goes. Events hold data, with secrets already masked; views word them.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::address::{InstanceKey, NodeName};

/// A step as the user sees it: one piece of work on some instances of a node.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct StepName {
    /// Unique within a run.
    #[serde(rename = "step")]
    pub number: u32,
    pub node: NodeName,
    /// Empty for what the instances share.
    pub instances: Vec<InstanceKey>,
    /// An operation, or a verb and a resource.
    pub work: String,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Event {
    Started {
        #[serde(flatten)]
        step: StepName,
    },
    /// The task that a step is on, or what it waits for.
    Progress {
        step: u32,
        doing: String,
    },
    Finished {
        #[serde(flatten)]
        step: StepName,
        outcome: Outcome,
        seconds: f64,
        failures: Vec<Failure>,
        log: Option<PathBuf>,
        /// The shell command that runs its playbook with stock Ansible.
        rerun: Option<String>,
    },
    /// Nodes whose remaining steps cannot run, as a step that they wait for failed.
    Skipped {
        nodes: Vec<NodeName>,
        because: NodeName,
    },
    Warning {
        message: String,
    },
    /// No step will start any more. `now` stops the running ones too.
    Stopping {
        now: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Succeeded,
    Failed,
    /// It failed or could not run, and the run goes on without it.
    Dropped,
    Stopped,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Failure {
    pub host: Option<String>,
    pub task: Option<String>,
    /// The task's file and line.
    pub source: Option<String>,
    pub message: String,
    pub stderr: Option<String>,
    pub stdout: Option<String>,
    pub unreachable: bool,
}

impl Failure {
    /// One that belongs to no host concerns them all.
    pub fn concerns(&self, host: &str) -> bool {
        self.host.as_ref().is_none_or(|own| own == host)
    }

    pub fn new(message: impl ToString) -> Self {
        Self { message: message.to_string(), ..Self::default() }
    }
}

impl std::fmt::Display for StepName {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let keys: Vec<_> = self.instances.iter().map(ToString::to_string).collect();
        // The template names its own operations, and a name must not drive the terminal.
        let (node, work) = (&self.node, self.work.replace(char::is_control, "\u{fffd}"));
        match &keys[..] {
            [] => write!(f, "{node} {work}"),
            [first, .., last] if keys.len() > 4 => write!(f, "{node}[{first}..{last}] {work}"),
            _ => write!(f, "{node}[{}] {work}", keys.join(",")),
        }
    }
}
