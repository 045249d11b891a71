//! Past runs and their steps.

use std::fs;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{StateError, Store};
use crate::address::NodeName;
use crate::event::{Failure, Outcome};

/// Runs that keep their logs. A run in which no step ran has none, and so pushes none out.
const LOGGED_RUNS: usize = 30;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub number: u32,
    pub command: String,
    pub started: Timestamp,
    /// `None` while it runs, and for ever if it was killed.
    pub finished: Option<Timestamp>,
    pub exit_status: Option<u8>,
    pub user: String,
    pub host: String,
    pub commit: Option<String>,
    pub changed_inputs: Vec<String>,
    pub changes: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StepEntry {
    pub number: u32,
    pub node: NodeName,
    pub label: String,
    /// Within the run's folder.
    pub folder: String,
    pub started: Timestamp,
    pub finished: Option<Timestamp>,
    pub outcome: Option<Outcome>,
    /// Of the steps that it had to wait for, the one that ended last.
    #[serde(default)]
    pub after: Option<u32>,
    /// The tasks that changed something.
    pub changed: Vec<String>,
    pub failures: Vec<Failure>,
}

impl Store {
    /// Oldest first.
    pub fn runs(&self) -> Result<Vec<Run>, StateError> {
        Ok(self.rows::<u32, _>("SELECT address, value FROM runs", [])?.into_values().collect())
    }

    pub fn next_run_number(&self) -> Result<u32, StateError> {
        self.sql(|db| db.query_one("SELECT count(*) + 1 FROM runs", [], |row| row.get(0)))
    }

    pub fn put_run(&self, run: &Run) -> Result<(), StateError> {
        self.put("runs", &run.number, Some(run))
    }

    pub fn steps(&self, run: u32) -> Result<Vec<StepEntry>, StateError> {
        let rows =
            self.rows::<(u32, u32), _>("SELECT address, value FROM steps WHERE run = ?", [run]);
        Ok(rows?.into_values().collect())
    }

    pub fn put_step(&self, run: u32, step: &StepEntry) -> Result<(), StateError> {
        self.put("steps", &(run, step.number), Some(step))
    }

    /// The runs that have a folder of logs, oldest first.
    pub fn logged_runs(&self) -> Vec<u32> {
        let entries = fs::read_dir(self.dir.runs()).into_iter().flatten().flatten();
        let mut runs: Vec<u32> =
            entries.filter_map(|e| e.file_name().to_str()?.parse().ok()).collect();
        runs.sort_unstable();
        runs
    }

    pub(super) fn clear_history(&self) -> Result<(), StateError> {
        _ = fs::remove_dir_all(self.dir.runs());
        self.begin()?;
        self.sql(|db| db.execute_batch("DELETE FROM runs; DELETE FROM steps"))
    }

    pub fn prune_logs(&self) -> Result<(), StateError> {
        for run in self.logged_runs().into_iter().rev().skip(LOGGED_RUNS) {
            self.begin()?;
            self.sql(|db| db.execute("DELETE FROM steps WHERE run = ?", [run]))?;
            // A task under `become` may have left files that only root can remove.
            _ = fs::remove_dir_all(self.dir.run(run));
        }
        Ok(())
    }
}
