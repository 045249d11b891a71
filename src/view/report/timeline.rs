//! A run's steps as bars on one time axis. Each opens to its changes and its log.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use jiff::Timestamp;

use super::{class, is_ok, seconds_between, text};
use crate::state::{Run, StepEntry};
use crate::view::words::duration;

/// How much of a log's end the page holds. They keep 1,000 talkative steps to a few megabytes.
const LOG_BYTES: usize = 8 << 10;
const FAILED_LOG_BYTES: usize = 64 << 10;

pub struct Timeline<'a> {
    run: &'a Run,
    steps: &'a [StepEntry],
    /// In seconds.
    pub length: f64,
    critical: BTreeSet<u32>,
}

fn end(step: &StepEntry) -> Timestamp {
    step.finished.unwrap_or(step.started)
}

fn took(step: &StepEntry) -> f64 {
    seconds_between(step.started, end(step))
}

/// Back from the last step to end, each time to the prerequisite that ended last.
fn critical_path(steps: &[StepEntry]) -> BTreeSet<u32> {
    let mut unvisited: BTreeMap<_, _> = steps.iter().map(|step| (step.number, step)).collect();
    let last = steps.iter().max_by_key(|step| end(step));
    let path = std::iter::successors(last, |step| unvisited.remove(&step.after?));
    path.map(|step| step.number).collect()
}

/// Whole lines, where the end has any.
fn tail(log: &str, bytes: usize) -> &str {
    match log.ceil_char_boundary(log.len().saturating_sub(bytes)) {
        0 => log,
        start => log[start..].split_once('\n').map_or(&log[start..], |(_, lines)| lines),
    }
}

impl<'a> Timeline<'a> {
    pub fn new(run: &'a Run, steps: &'a [StepEntry]) -> Self {
        let last = steps.iter().map(end).chain(run.finished).max().unwrap_or(run.started);
        let length = seconds_between(run.started, last).max(0.001);
        Self { run, steps, length, critical: critical_path(steps) }
    }

    fn is_critical(&self, step: &StepEntry) -> bool {
        self.critical.contains(&step.number)
    }

    pub fn critical_seconds(&self) -> f64 {
        let critical = self.steps.iter().filter(|step| self.is_critical(step));
        critical.fold(0.0, |sum, step| sum + took(step))
    }

    pub fn html(&self, log: impl Fn(&StepEntry) -> String) -> String {
        let mut html =
            String::from("<section id=\"timeline\"><h2>Timeline</h2>\n<p class=\"hint\">");
        if self.steps.is_empty() {
            return html + "This run had no steps, or its logs are no longer kept.</p></section>\n";
        }
        html += "Open a step for its changes and its log. The critical path is bold. \
                 A gap in it is a wait for a free job or host.</p>\n";
        html += &self.filters();
        html += "<div class=\"row axis\"><span>Step</span><span class=\"took\">Took</span><span class=\"ticks\">";
        for quarter in 0..4 {
            _ = write!(html, "<span>{}</span>", duration(self.length * f64::from(quarter) / 4.0));
        }
        html += "</span></div>\n";
        html.extend(self.steps.iter().map(|step| self.row(step, log(step).trim())));
        html + "</section>\n"
    }

    fn traits(&self, step: &StepEntry) -> impl Iterator<Item = &'static str> {
        let traits = [
            ("step", true),
            ("troubled", !is_ok(step)),
            ("changed", !step.changed.is_empty()),
            ("critical", self.is_critical(step)),
        ];
        traits.into_iter().filter_map(|(name, has_it)| has_it.then_some(name))
    }

    /// The style sheet hides the steps that lack the chosen trait.
    fn filters(&self) -> String {
        let filter = |(name, caption): (&str, &str)| {
            let having = self.steps.iter().filter(|step| self.traits(step).any(|it| it == name));
            let (count, checked) = (having.count(), if name == "step" { " checked" } else { "" });
            format!(
                r#"<label><input type="radio" name="show" id="only-{name}"{checked}>{caption} <small>{count}</small></label>"#
            )
        };
        let filters = [
            ("step", "All"),
            ("troubled", "Did not succeed"),
            ("changed", "Changed something"),
            ("critical", "Critical path"),
        ];
        format!("<nav aria-label=\"Steps to show\">{}</nav>\n", filters.map(filter).concat())
    }

    fn row(&self, step: &StepEntry, log: &str) -> String {
        let (label, outcome, number) = (text(&step.label), class(step), step.number);
        let traits = Vec::from_iter(self.traits(step)).join(" ");
        let from = seconds_between(self.run.started, step.started);
        let (left, width) = (100.0 * from / self.length, 100.0 * took(step) / self.length);
        let time = if is_ok(step) { duration(took(step)) } else { outcome.into() };
        let mut html = format!(
            r#"<details class="{outcome} {traits}"><summary class="row"><span class="label" title="{label}">{label}</span><span class="took">{time}</span><span class="track"><i style="left:{left:.2}%;width:{width:.2}%"></i></span></summary><div id="step{number}"><p class="hint">Started at {}"#,
            duration(from)
        );
        if let Some(before) = self.steps.iter().find(|it| Some(it.number) == step.after) {
            _ = write!(
                html,
                r##", after <a href="#step{}">{}</a>"##,
                before.number,
                text(&before.label)
            );
        }
        if step.finished.is_some() {
            _ = write!(html, ", and took {}", duration(took(step)));
        }
        html += ".</p>";
        if !step.changed.is_empty() {
            let tasks = step.changed.iter().map(|task| format!("<li>{}</li>", text(task)));
            _ = write!(html, "<h4>Changed</h4><ul>{}</ul>", String::from_iter(tasks));
        }
        let shown = tail(log, if is_ok(step) { LOG_BYTES } else { FAILED_LOG_BYTES });
        if !shown.is_empty() {
            let heading = match shown.len() < log.len() {
                true => "The end of its log; <code>clouni logs</code> has it all",
                false => "Log",
            };
            _ = write!(html, "<h4>{heading}</h4><pre>{}</pre>", text(shown));
        }
        html + "</div></details>\n"
    }
}

#[cfg(test)]
mod tests {
    use super::tail;

    #[test]
    fn a_tail_is_cut_at_a_line_or_else_at_a_character() {
        assert_eq!(tail("one\ntwo", 7), "one\ntwo");
        assert_eq!(tail("one\ntwo", 6), "two");
        assert_eq!(tail("ééé", 3), "é");
    }
}
