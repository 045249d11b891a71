//! A plan as text.

use std::fmt::Write;

use console::{Alignment, Style, measure_text_width, pad_str};

use super::printable;
use crate::plan::{Action, Change, Plan};

/// Beyond this, one long name would push every other line's text off the screen.
const WIDEST_SUBJECT: usize = 28;

fn verb(change: &Change) -> String {
    if change.leaves_running { "forget".into() } else { change.action.to_string() }
}

pub fn plan_text(plan: &Plan, colour: bool) -> String {
    let subjects: Vec<_> = plan.changes.iter().map(Change::subject).collect();
    let widths = subjects.iter().map(|subject| measure_text_width(subject));
    let width = widths.filter(|&width| width <= WIDEST_SUBJECT).max().unwrap_or(0);
    let mut text = String::new();
    for (change, subject) in plan.changes.iter().zip(subjects) {
        let (sign, style) = match change.action {
            Action::Create => ("+", Style::new().green()),
            Action::Update => ("~", Style::new().yellow()),
            Action::Replace => ("!", Style::new().red()),
            Action::Delete => ("-", Style::new().red()),
        };
        let subject = pad_str(&subject, width, Alignment::Left, None);
        let head =
            style.force_styling(colour).apply_to(format!("{sign} {subject}  {}", verb(change)));
        let runs = Some(change.operations.join(", ")).filter(|operations| !operations.is_empty());
        let runs = runs.map_or_default(|operations| format!(": runs {operations}"));
        let approval =
            if change.needs_approval && matches!(change.action, Action::Create | Action::Update) {
                " (needs approval)"
            } else {
                ""
            };
        _ = writeln!(text, "{head}{runs}{approval}");
        let reasons =
            change.reasons.iter().filter(|reason| !reason.is_obvious()).map(ToString::to_string);
        let properties = change.properties.iter().map(|(name, value)| format!("{name} = {value}"));
        reasons.chain(properties).for_each(|line| _ = writeln!(text, "      {}", printable(&line)));
    }
    plan.outputs
        .iter()
        .for_each(|output| _ = writeln!(text, "~ {}", printable(&output.to_string())));
    text
}

/// Such as "2 to create, 1 to delete"; `None` if nothing changes.
pub fn summary(plan: &Plan) -> Option<String> {
    let verbs: Vec<_> = plan.changes.iter().map(verb).collect();
    let count = |wanted: &str| verbs.iter().filter(|verb| *verb == wanted).count();
    let counts =
        ["create", "update", "replace", "delete", "forget"].map(|verb| (count(verb), verb));
    let mut parts: Vec<_> = counts
        .iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, verb)| format!("{count} to {verb}"))
        .collect();
    if parts.is_empty() && !plan.outputs.is_empty() {
        parts.push(format!("{} to change", super::counted(plan.outputs.len(), "output")));
    }
    Some(parts.join(", ")).filter(|summary| !summary.is_empty())
}
