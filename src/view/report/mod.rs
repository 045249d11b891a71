//! One run as an HTML page that needs no other file and runs no script.

mod topology;

use std::collections::{BTreeSet, HashMap};
use std::fmt::Write;

use jiff::Timestamp;

use super::{counted, printable, words};
use crate::address::ClusterName;
use crate::event::Outcome;
use crate::resource::Deployment;
use crate::state::{Run, StepEntry};

/// The end of a longer log is what tells why a step failed.
const LOG_LINES: usize = 400;

fn text(raw: &str) -> String {
    html_escape::encode_safe(&printable(raw)).into()
}

fn class(outcome: Option<Outcome>) -> &'static str {
    match outcome {
        Some(Outcome::Succeeded) => "succeeded",
        Some(Outcome::Failed) => "failed",
        Some(Outcome::Dropped) => "dropped",
        Some(Outcome::Stopped) | None => "stopped",
    }
}

fn end(step: &StepEntry) -> Timestamp {
    step.finished.unwrap_or(step.started)
}

/// Back from the last step, each time to the one whose end let it start.
fn critical_path(steps: &[StepEntry]) -> BTreeSet<u32> {
    let mut by_end: Vec<_> = steps.iter().collect();
    by_end.sort_by_key(|step| end(step));
    let (mut path, mut before) = (BTreeSet::new(), Timestamp::MAX);
    for step in by_end.into_iter().rev() {
        if end(step) <= before {
            path.insert(step.number);
            before = step.started;
        }
    }
    path
}

/// Failures and logs are stored with their secrets masked.
pub fn report_page(
    cluster: &ClusterName,
    run: &Run,
    steps: &[StepEntry],
    deployment: &Deployment,
    log: impl Fn(&StepEntry) -> String,
) -> String {
    let since_start = |moment: Timestamp| moment.duration_since(run.started).as_secs_f64();
    let length =
        since_start(run.finished.or(steps.iter().map(end).max()).unwrap_or(run.started)).max(0.001);
    let (tint, verdict) = match run.exit_status {
        Some(0) => ("succeeded", "succeeded".into()),
        Some(status) => ("failed", format!("exited with status {status}")),
        None => ("stopped", "has not ended".into()),
    };
    let title = text(&format!("{cluster}: {}", run.command));
    let mut facts = vec![
        format!("Run {}", run.number),
        format!("{:.0}", run.started),
        format!("{}@{}", run.user, run.host),
    ];
    facts.extend([counted(steps.len(), "step"), format!("{length:.1} s")]);
    facts.extend(run.commit.iter().map(|commit| format!("commit {commit:.10}")));
    facts.extend(
        (!run.changed_inputs.is_empty())
            .then(|| format!("changed inputs: {}", run.changed_inputs.join(", "))),
    );
    let mut page = format!(
        "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n<title>{title}</title>\n<style>\n{}</style>\n\
         <h1>{title} <span class=\"verdict {tint}\">{verdict}</span></h1>\n<p class=\"facts\">{}</p>\n",
        include_str!("style.css"),
        text(&facts.join(" · "))
    );

    let failed: Vec<_> = steps.iter().filter(|step| !step.failures.is_empty()).collect();
    page.extend((!failed.is_empty()).then_some("<h2>Failures</h2>\n"));
    for step in failed {
        let mut details = String::new();
        step.failures.iter().for_each(|failure| words::describe(failure, &mut details));
        let (number, label) = (step.number, text(&step.label));
        _ = writeln!(
            page,
            r##"<div class="failure"><h3><a href="#step{number}">{label}</a></h3><pre>{}</pre></div>"##,
            text(&details)
        );
    }

    if !deployment.nodes.is_empty() {
        let mut tints = HashMap::new();
        for step in steps {
            let tint = tints.entry(&step.node).or_insert("succeeded");
            *tint = if *tint == "succeeded" { class(step.outcome) } else { tint };
        }
        let drawing =
            topology::svg(deployment, |node| tints.get(node).copied().unwrap_or_default());
        _ = writeln!(
            page,
            r#"<h2>Topology</h2><p class="hint">As last deployed. Grey nodes had no step in this run.</p><div class="topology">{drawing}</div>"#
        );
    }

    page += r#"<h2>Timeline</h2><p class="hint">The critical path is bold. Open a step for its changes and its log.</p>"#;
    let critical = critical_path(steps);
    for step in steps {
        let (from, took) =
            (since_start(step.started), since_start(end(step)) - since_start(step.started));
        let (label, weight) =
            (text(&step.label), if critical.contains(&step.number) { " critical" } else { "" });
        let changed =
            if step.changed.is_empty() { "nothing".into() } else { text(&step.changed.join(", ")) };
        let log = log(step);
        let lines: Vec<_> = log.trim().lines().collect();
        let tail = text(&lines[lines.len().saturating_sub(LOG_LINES)..].join("\n"));
        _ = writeln!(
            page,
            r#"<details class="{}{weight}"><summary><span class="label" title="{label}">{label}</span><span class="took">{took:.1} s</span><span><span class="bar" style="margin-left:{:.2}%;width:{:.2}%"></span></span></summary><p id="step{}">Changed: {changed}</p><pre>{tail}</pre></details>"#,
            class(step.outcome),
            100.0 * from / length,
            100.0 * took / length,
            step.number
        );
    }
    page + "</html>\n"
}
