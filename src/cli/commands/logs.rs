//! `logs`: what Ansible printed for each step.

use std::collections::HashMap;
use std::fs;
use std::time::Duration;

use serde_json::json;

use crate::address::NodeName;
use crate::cli::cluster::{Intent, Opened};
use crate::cli::options::Named;
use crate::cli::{Console, Error, Result};
use crate::event::Outcome;
use crate::state::{Lock, StepEntry, Store};
use crate::view::printable;

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  clouni logs -c demo --failed\n  clouni logs -c demo web --run 3"
)]
pub struct Arguments {
    /// Only this node's steps
    node: Option<NodeName>,
    #[command(flatten)]
    named: Named,
    /// The run's number in `history` [default: the latest that has such steps]
    #[arg(long, value_name = "N")]
    run: Option<u32>,
    /// Only the steps that failed
    #[arg(long)]
    failed: bool,
    /// Go on printing until the run ends
    #[arg(short, long, conflicts_with = "json")]
    follow: bool,
}

impl Arguments {
    fn steps(&self, store: &Store, run: u32) -> Result<Vec<StepEntry>> {
        let mut steps = store.steps(run)?;
        steps.retain(|step| self.node.as_ref().is_none_or(|node| step.node.is_within(node)));
        steps.retain(|step| {
            !self.failed || matches!(step.outcome, Some(Outcome::Failed | Outcome::Dropped))
        });
        Ok(steps)
    }

    fn latest(&self, opened: &Opened) -> Result<Option<u32>> {
        let store = opened.store();
        if self.follow && Lock::is_held(&opened.dir) {
            return Ok(Some(store.next_run_number()? - 1));
        }
        for run in store.logged_runs().into_iter().rev() {
            if !self.steps(store, run)?.is_empty() {
                return Ok(Some(run));
            }
        }
        let known = &opened.state.deployment.nodes;
        match self.node.as_ref().filter(|node| !known.keys().any(|it| it.is_within(node))) {
            Some(node) => {
                Err(Error::unknown("node", node.as_str(), known.keys().map(NodeName::as_str)))
            }
            None => Ok(None),
        }
    }
}

pub fn run(arguments: Arguments, console: &Console) -> Result {
    let opened = Opened::known(console, &arguments.named.cluster_name, Intent::Read)?;
    let store = opened.store();
    let run = match arguments.run {
        Some(run) if !(1..store.next_run_number()?).contains(&run) => {
            return Err(Error::Usage(format!("there is no run {run}")));
        }
        Some(run) => run,
        None => arguments.latest(&opened)?.unwrap_or_default(),
    };
    if console.json {
        let steps = arguments.steps(store, run)?;
        let entry = |step: &StepEntry| json!({"node": step.node, "step": step.label, "outcome": step.outcome, "log": text(&opened, run, step)});
        return console
            .print_json(&json!({"run": run, "steps": Vec::from_iter(steps.iter().map(entry))}));
    }
    let (mut printed, mut last) = (HashMap::new(), None);
    loop {
        let goes_on = arguments.follow && Lock::is_held(&opened.dir);
        for step in arguments.steps(store, run)? {
            let text = text(&opened, run, &step);
            let before = printed.insert(step.number, text.len()).unwrap_or(0);
            if let Some(new) = text.get(before..).filter(|new| !new.is_empty()) {
                if last.replace(step.number) != Some(step.number) {
                    console.print(format_args!("==> run {run}: {} <==\n", step.label))?;
                }
                console.print(printable(new))?;
            }
        }
        if !goes_on {
            break;
        }
        std::thread::sleep(Duration::from_millis(250));
    }
    if last.is_none() {
        console.note("There are no such logs.");
    }
    Ok(())
}

/// The log, and then the failures that Ansible knew nothing of, such as a host that never answered.
pub fn text(opened: &Opened, run: u32, step: &StepEntry) -> String {
    let log =
        fs::read(opened.dir.run(run).join(&step.folder).join("ansible.log")).unwrap_or_default();
    let own = step.failures.iter().filter(|failure| failure.task.is_none());
    own.fold(String::from_utf8_lossy_owned(log), |text, failure| {
        text + "error: " + &failure.message + "\n"
    })
}
