//! One run as an HTML page that needs no other file and runs no script.

mod timeline;
mod topology;

use std::collections::HashMap;
use std::fmt::Write;

use jiff::Timestamp;

use self::timeline::Timeline;
use super::{counted, printable, words};
use crate::address::{ClusterName, NodeName};
use crate::event::Outcome;
use crate::state::{Outline, Run, StepEntry};

/// Further failures are folded, so that the rest of the page stays in reach.
const OPEN_FAILURES: usize = 3;

fn text(raw: &str) -> String {
    html_escape::encode_quoted_attribute(&printable(raw)).into()
}

fn class(step: &StepEntry) -> &'static str {
    match step.outcome {
        Some(Outcome::Succeeded) => "succeeded",
        Some(Outcome::Failed) => "failed",
        Some(Outcome::Dropped) => "dropped",
        Some(Outcome::Stopped) => "stopped",
        None => "unfinished",
    }
}

fn is_ok(step: &StepEntry) -> bool {
    step.outcome == Some(Outcome::Succeeded)
}

fn seconds_between(from: Timestamp, to: Timestamp) -> f64 {
    to.duration_since(from).as_secs_f64().max(0.0)
}

/// Failures, logs and the plan are stored with their secrets masked.
pub fn report_page(
    cluster: &ClusterName,
    run: &Run,
    steps: &[StepEntry],
    outline: &Outline,
    log: impl Fn(&StepEntry) -> String,
) -> String {
    let timeline = Timeline::new(run, steps);
    let title = text(&format!("{cluster}: {}", run.command));
    let style = include_str!("style.css");
    let sections = [
        header(&title, run, steps, &timeline),
        failures(steps),
        plan(outline),
        topology(outline, steps),
        timeline.html(log),
    ];
    format!(
        r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{title}, run {}</title>
<style>
{style}</style>
{}</html>
"#,
        run.number,
        sections.concat()
    )
}

fn header(title: &str, run: &Run, steps: &[StepEntry], timeline: &Timeline) -> String {
    let (tint, verdict) = match run.exit_status {
        Some(0) => ("succeeded", "succeeded".into()),
        Some(status @ 128..) => ("stopped", format!("stopped by signal {}", status - 128)),
        Some(status) => ("failed", format!("failed with status {status}")),
        None => ("unfinished", "has not ended".into()),
    };
    let mut facts = vec![
        format!("Run {}", run.number),
        run.started.strftime("%F %T UTC").to_string(),
        format!("{}@{}", run.user, run.host),
    ];
    facts.extend(run.commit.iter().map(|commit| format!("commit {commit:.10}")));
    if !run.changed_inputs.is_empty() {
        facts.push(format!("changed inputs: {}", run.changed_inputs.join(", ")));
    }
    let figures = [
        ("Took", words::duration(timeline.length)),
        ("Critical path", words::duration(timeline.critical_seconds())),
        ("Steps", steps.len().to_string()),
        ("Changed something", steps.iter().filter(|s| !s.changed.is_empty()).count().to_string()),
        ("Did not succeed", steps.iter().filter(|step| !is_ok(step)).count().to_string()),
    ];
    format!(
        "<header><h1>{title} <span class=\"verdict {tint}\">{verdict}</span></h1>\n\
         <p class=\"hint\">{}</p>\n<dl>{}</dl></header>\n",
        text(&facts.join(" · ")),
        figures.map(|(name, value)| format!("<div><dt>{name}</dt><dd>{value}</dd></div>")).concat()
    )
}

fn failures(steps: &[StepEntry]) -> String {
    let card = |step: &StepEntry| {
        let mut details = String::new();
        step.failures.iter().for_each(|failure| words::describe(failure, &mut details));
        format!(
            "<article class=\"{}\"><h3>{} <a href=\"#step{}\">log</a></h3><pre>{}</pre></article>\n",
            class(step),
            text(&step.label),
            step.number,
            text(details.trim_end())
        )
    };
    let cards: Vec<_> = steps.iter().filter(|step| !step.failures.is_empty()).map(card).collect();
    if cards.is_empty() {
        return String::new();
    }
    let (open, folded) = cards.split_at(cards.len().min(OPEN_FAILURES));
    let mut html = format!("<section id=\"failures\"><h2>Failures</h2>\n{}", open.concat());
    if !folded.is_empty() {
        let more = counted(folded.len(), "more failure");
        _ = write!(html, "<details><summary>{more}</summary>\n{}</details>", folded.concat());
    }
    html + "</section>\n"
}

fn plan(outline: &Outline) -> String {
    if outline.plan.is_empty() {
        return String::new();
    }
    format!(
        "<section id=\"plan\"><h2>Plan</h2><pre>{}</pre></section>\n",
        text(outline.plan.trim_end())
    )
}

fn topology(outline: &Outline, steps: &[StepEntry]) -> String {
    if outline.nodes.is_empty() {
        return String::new();
    }
    // A node stands for its first step that did not succeed, else for its first step.
    let mut telling: HashMap<&NodeName, &StepEntry> = HashMap::new();
    for step in steps {
        let chosen = telling.entry(&step.node).or_insert(step);
        if is_ok(chosen) && !is_ok(step) {
            *chosen = step;
        }
    }
    format!(
        "<section id=\"topology\"><h2>Topology</h2>\n<p class=\"hint\">Each node is below those that \
         it requires, and leads to its steps. Grey ones had no step.</p>\n<div>{}</div></section>\n",
        topology::svg(outline, &telling)
    )
}
