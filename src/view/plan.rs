//! A plan as text.

use std::fmt::Write;

use console::{Style, measure_text_width};

use super::printable;
use crate::plan::{Action, Change, Plan, Reason};

/// Beyond this, one long name would push every other line's text off the screen.
const WIDEST_SUBJECT: usize = 28;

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
        let head = style
            .force_styling(colour)
            .apply_to(format!("{sign} {subject:<width$}  {}", change.action));
        let runs = Some(change.operations.join(", ")).filter(|operations| !operations.is_empty());
        let runs = runs.map(|operations| format!(": runs {operations}")).unwrap_or_default();
        let approval =
            if change.needs_approval && matches!(change.action, Action::Create | Action::Update) {
                " (needs approval)"
            } else {
                ""
            };
        _ = writeln!(text, "{head}{runs}{approval}");
        let reasons = change
            .reasons
            .iter()
            .filter(|reason| **reason != Reason::fact("new"))
            .map(ToString::to_string);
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
    let count = |action| plan.changes.iter().filter(|change| change.action == action).count();
    let counts = [Action::Create, Action::Update, Action::Replace, Action::Delete]
        .map(|action| (count(action), action));
    let mut parts: Vec<_> = counts
        .iter()
        .filter(|(count, _)| *count > 0)
        .map(|(n, action)| format!("{n} to {action}"))
        .collect();
    if parts.is_empty() && !plan.outputs.is_empty() {
        parts.push(format!("{} to change", super::counted(plan.outputs.len(), "output")));
    }
    Some(parts.join(", ")).filter(|summary| !summary.is_empty())
}
