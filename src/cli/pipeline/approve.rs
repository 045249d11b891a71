//! Deciding whether a plan may be carried out.

use serde_json::json;

use super::Purpose;
use crate::cli::options::Approval;
use crate::cli::{Console, Error, Result};
use crate::plan::{Action, Plan};
use crate::view::{self, plan_text};

pub fn refuse(plan: &Plan) -> Result {
    let refusals: indexmap::IndexSet<_> = plan.refusals.iter().map(ToString::to_string).collect();
    if refusals.is_empty() {
        Ok(())
    } else {
        Err(Error::Refused(Vec::from_iter(refusals).join("\nerror: ")))
    }
}

/// Shows the plan, and fails unless it may go ahead.
pub fn approve(console: &Console, plan: &Plan, approval: &Approval, purpose: Purpose) -> Result {
    refuse(plan)?;
    let text = plan_text(plan, console::colors_enabled_stderr());
    if let Some(expected) =
        approval.expect.as_ref().filter(|expected| **expected != plan.digest.to_string())
    {
        return Err(Error::Refused(format!(
            "the plan's digest is {}, not {expected}. It is now:\n{}",
            plan.digest,
            text.trim_end()
        )));
    }
    console.event(|| json!({"event": "planned", "changes": plan.changes}));
    let Some(summary) = view::summary(plan) else { return Ok(()) };
    let must_ask = plan.needs_approval() && !approval.yes && approval.expect.is_none();
    if must_ask && console.can_ask() {
        return console.confirm(&format!("{text}\n{summary}. Go ahead?"));
    }
    // With no terminal to ask at, the command `delete` is its own approval.
    if must_ask && purpose == Purpose::Deploy {
        return Err(Error::Refused(format!(
            "this plan needs approval, and nothing was changed:\n{text}Approve it with `--yes`, or with `--expect {}`.",
            plan.digest
        )));
    }
    // The steps of a first deploy or of a delete say it all.
    let only_creates = (plan.changes.iter())
        .all(|change| change.action == Action::Create && change.reasons.len() == 1);
    let details = if only_creates || purpose == Purpose::Delete { "" } else { &text };
    console.note(format_args!("{details}Plan: {summary}."));
    Ok(())
}
