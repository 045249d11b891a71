//! Events as sentences.

use std::fmt::Write;

use console::style;
use jiff::Timestamp;

use crate::event::{Event, Failure, Outcome};

/// How much of a task's output is shown. The rest is in its log.
const TAIL_LINES: usize = 15;
const SHOWN_FAILURES: usize = 5;

/// What hosts and clouds say must not drive the terminal.
pub fn printable(text: &str) -> String {
    console::strip_ansi_codes(text).replace(|c: char| c.is_control() && c != '\n' && c != '\t', "")
}

pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// With as many digits as are worth reading.
pub(super) fn duration(seconds: f64) -> String {
    let whole = seconds.round() as u64;
    match whole {
        _ if seconds == 0.0 => "0 s".into(),
        _ if seconds < 1.0 => format!("{seconds:.2} s"),
        0..60 => format!("{seconds:.1} s"),
        60..3600 => format!("{} min {} s", whole / 60, whole % 60),
        _ => format!("{} h {} min", whole / 3600, whole % 3600 / 60),
    }
}

pub fn age(since: Timestamp) -> String {
    match Timestamp::now().duration_since(since).as_secs().max(0) {
        seconds @ ..120 => format!("{seconds}s"),
        seconds @ ..7200 => format!("{}m", seconds / 60),
        seconds @ ..172_800 => format!("{}h", seconds / 3600),
        seconds => format!("{}d", seconds / 86_400),
    }
}

/// The lines that stay on the screen for an event, if any.
pub(super) fn lasting(event: &Event) -> Option<String> {
    let label = |word: &str| style(format!("{word:<7}")).for_stderr();
    Some(match event {
        Event::Started { .. } | Event::Progress { .. } => return None,
        Event::Finished { step, outcome, seconds, failures, log, rerun } => {
            let word = match outcome {
                Outcome::Succeeded => label("ok").green(),
                Outcome::Failed => label("FAILED").red().bold(),
                Outcome::Dropped => label("dropped").yellow(),
                Outcome::Stopped => label("stopped").yellow(),
            };
            let mut details = String::new();
            failures
                .iter()
                .take(SHOWN_FAILURES)
                .for_each(|failure| describe(failure, &mut details));
            if failures.len() > SHOWN_FAILURES {
                _ = writeln!(details, "and {} more", failures.len() - SHOWN_FAILURES);
            }
            if let Some((log, rerun)) =
                log.as_ref().zip(rerun.as_ref()).filter(|_| !failures.is_empty())
            {
                _ = writeln!(details, "full log: {}\nby hand:  {rerun}", log.display());
            }
            let details: String =
                printable(&details).lines().map(|line| format!("\n        {line}")).collect();
            format!(
                "{word} {step} {}{details}",
                style(format!("({seconds:.1} s)")).for_stderr().dim()
            )
        }
        Event::Skipped { nodes, because } => {
            let mut names: Vec<_> = nodes.iter().take(10).map(ToString::to_string).collect();
            names.extend((nodes.len() > 10).then(|| format!("{} more", nodes.len() - 10)));
            format!("{} {}, as `{because}` failed", label("skipped").yellow(), names.join(", "))
        }
        Event::Warning { message } => {
            format!("{} {}", label("warning:").yellow().bold(), printable(message))
        }
        Event::Stopping { now: false } => {
            "Stopping once the running steps end. Interrupt again to stop them now.".into()
        }
        Event::Stopping { now: true } => "Stopping the running steps.".into(),
    })
}

pub(super) fn describe(failure: &Failure, text: &mut String) {
    let host = failure.host.iter().map(|host| format!("on {host}"));
    let task = failure.task.iter().map(|task| format!("task `{task}`"));
    let source = failure.source.iter().map(|source| format!("({source})"));
    let place: Vec<_> = task.chain(host).chain(source).collect();
    let separator = if failure.task.is_some() { ":\n" } else { ": " };
    _ = writeln!(
        text,
        "{}{}{}",
        place.join(" "),
        if place.is_empty() { "" } else { separator },
        failure.message.trim()
    );
    let streams = [("stderr", &failure.stderr), ("stdout", &failure.stdout)].into_iter();
    let mut said = streams.filter_map(|(name, output)| Some((name, output.as_deref()?.trim_end())));
    if let Some((name, output)) = said.find(|(_, output)| !output.is_empty()) {
        let lines: Vec<_> = output.lines().collect();
        for line in &lines[lines.len().saturating_sub(TAIL_LINES)..] {
            _ = writeln!(text, "{name}: {}", console::truncate_str(line, 400, "..."));
        }
    }
}
