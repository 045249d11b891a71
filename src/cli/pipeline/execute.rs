//! Carrying a plan out, and entering the run in the cluster's history.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use jiff::Timestamp;
use serde_json::json;

use crate::apply::{Ledger, Session, Work, apply};
use crate::artifact::Digest;
use crate::cli::cluster::{self, Opened};
use crate::cli::launch::{await_runner, unless_stopped};
use crate::cli::{Console, Error, Result};
use crate::event::Outcome;
use crate::plan::{Action, FileDigests, Graph, Plan, Request, different_keys};
use crate::resource::Deployment;
use crate::state::{Cluster, Outline, Run, Store};
use crate::view::{self, counted, plan_text};

/// The digest that a file has now.
pub fn file_digest(path: &Path) -> Option<Digest> {
    Digest::of_path(path).ok()
}

pub struct Execution<'a> {
    pub command: &'a str,
    pub plan: &'a Plan,
    pub wanted: &'a Deployment,
    pub graph: &'a Graph<'a>,
    pub request: &'a Request,
    pub files: Option<FileDigests<'a>>,
}

impl Execution<'_> {
    /// Leaves `opened` with the state that results. The cluster must be locked.
    pub async fn run(&self, console: &Console, session: &Session, opened: &mut Opened) -> Result {
        let &Self { plan, wanted, graph, request, files, .. } = self;
        if plan.changes.iter().any(|it| it.resource.is_some() || !it.operations.is_empty()) {
            await_runner(session).await?;
        }
        session.stop.listen_for_signals();
        session.show_with(view::reader(console.style()));
        let was_unfinished = opened.state.cluster.unfinished;
        let mut run = self.begin(opened)?;

        let state = &mut opened.state;
        let (cluster, records) = (state.cluster.clone(), std::mem::take(&mut state.records));
        let store = &opened.stored.as_ref().expect("it was just saved").0;
        let ledger = Ledger::for_run(store, run.number, cluster, records, &session.stop);
        let applied = apply(
            session,
            &ledger,
            &Work { plan, stored: &state.deployment, wanted, graph, request, files },
        )
        .await;
        let steps = ledger.steps_taken();
        (state.cluster, state.records) = ledger.into_parts();
        session.show_with(view::reader(console.background_style()));

        if steps > 0 {
            // Only `report` reads it, and does without.
            let outline = Outline::new(plan_text(plan, false), &[&state.deployment, wanted]);
            _ = outline.write(&opened.dir, run.number);
        }
        let failure = || unfinished(store, &run);
        let result = unless_stopped(
            session,
            applied.map_err(Error::from).and_then(|ok| ok.ok_or_else(failure)),
        );
        run.finished = Some(Timestamp::now());
        run.exit_status = Some(result.as_ref().map_or_else(Error::status, |()| 0));
        if result.is_ok() {
            state.deployment = wanted.clone();
            // A run on some of the nodes does not finish what another left undone.
            state.cluster.unfinished = was_unfinished && request.scope.is_some();
            state.cluster.deleted = self.command == "delete";
        }
        let recorded = record_end(store, &state.cluster, &run);
        let seconds = Timestamp::now().duration_since(run.started).as_secs_f64();
        console
            .event(|| json!({"event": "done", "exit_status": run.exit_status, "seconds": seconds}));
        let ids = write_ids(console, opened);
        result?;
        recorded?;
        let name = &opened.dir.name;
        match view::summary(plan).is_some() || request.performance.is_some() {
            true => console
                .note(format_args!("Done: {} in {seconds:.1} s.", counted(steps as usize, "step"))),
            false => console.note(format_args!("`{name}` is up to date.")),
        }
        ids.iter().for_each(|file| console.note(format_args!("Ids: {}", file.display())));
        Ok(())
    }

    fn begin(&self, opened: &mut Opened) -> Result<Run> {
        let state = &mut opened.state;
        state.cluster.deleted = false;
        state.cluster.unfinished = true;
        // Should this run fail half-way, `reconcile` must not bring back what it has removed.
        let leaving = self.plan.changes.iter().filter(|change| change.action == Action::Delete);
        state.cluster.dormant.extend(leaving.map(|change| change.node.clone()));
        let changed_inputs = different_keys(&state.deployment.inputs, &self.wanted.inputs).cloned();
        let changed_inputs = changed_inputs.filter(|_| !self.wanted.nodes.is_empty()).collect();
        opened.save()?;
        let run = new_run(opened, self.command, self.plan.changes.len())?;
        let run = Run { commit: git_commit(&self.wanted.project.root), changed_inputs, ..run };
        opened.store().put_run(&run)?;
        Ok(run)
    }
}

fn record_end(store: &Store, cluster: &Cluster, run: &Run) -> Result {
    store.put_cluster(cluster)?;
    store.put_run(run)?;
    store.prune_logs()?;
    store.commit()?;
    Ok(store.back_up()?)
}

/// It names the failed steps again, as in a long run they have scrolled away.
fn unfinished(store: &Store, run: &Run) -> Error {
    const NAMED: usize = 5;
    let mut failed = store.steps(run.number).unwrap_or_default();
    failed.retain(|step| step.outcome == Some(Outcome::Failed));
    let mut text = format!("`{}` did not finish\n", run.command);
    text.extend(failed.iter().take(NAMED).map(|step| format!("  failed: {}\n", step.label)));
    text.extend((failed.len() > NAMED).then(|| format!("  and {} more\n", failed.len() - NAMED)));
    if !failed.is_empty() {
        text += &format!("`clouni logs -c {} --failed` shows the logs.\n", store.dir.name);
    }
    Error::Failed(text + "What was done is recorded: run the command again to go on from there.")
}

/// The file is only a copy of what the state holds, so a failure to write it fails no run.
fn write_ids(console: &Console, opened: &Opened) -> Option<PathBuf> {
    let file = opened.dir.id_vars();
    let written = opened.dir.write_id_vars(&opened.state);
    let warn = |error: &_| console.warn(format_args!("cannot write `{}`: {error}", file.display()));
    written.inspect_err(warn).ok()?.then_some(file)
}

fn new_run(opened: &Opened, command: &str, changes: usize) -> Result<Run> {
    Ok(Run {
        number: opened.store().next_run_number()?,
        command: command.into(),
        started: Timestamp::now(),
        finished: None,
        exit_status: None,
        user: cluster::user(),
        host: cluster::host(),
        commit: None,
        changed_inputs: Vec::new(),
        changes,
    })
}

/// Saves what a command with no steps has changed in the state.
pub fn record_run(console: &Console, opened: &mut Opened, command: &str, changes: usize) -> Result {
    opened.save()?;
    write_ids(console, opened);
    let run = Run {
        finished: Some(Timestamp::now()),
        exit_status: Some(0),
        ..new_run(opened, command, changes)?
    };
    record_end(opened.store(), &opened.state.cluster, &run)
}

fn git_commit(project: &Path) -> Option<String> {
    project.ancestors().find(|folder| project.is_absolute() && folder.join(".git").exists())?;
    let output = Command::new("git")
        .args(["rev-parse", "HEAD"])
        .current_dir(project)
        .stdin(Stdio::null())
        .output()
        .ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().into())
}
