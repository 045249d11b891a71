//! Readers of a run's events, and the wording of plans and tables.

mod graph;
mod live;
mod plan;
mod report;
mod stream;
mod table;
mod words;

use std::io;

pub use graph::{Notation, graph_text};
pub use plan::{plan_text, summary};
pub use report::report_page;
pub use stream::{printable_json, say, write_patiently};
pub use table::table;
pub use words::{age, counted, printable};

use crate::event::{Event, Outcome};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// A line for each running step, redrawn in place.
    Live,
    /// A line as each step starts and ends, and for each task too if `tasks`.
    Plain { tasks: bool },
    /// Failures alone.
    Quiet,
    /// Warnings alone, for work whose result is shown afterwards.
    Silent,
    /// One event a line, on stdout.
    Json,
}

/// A closed stream is no reason to abandon a deploy, so errors in writing are ignored.
pub fn reader(style: Style) -> Box<dyn Fn(&Event)> {
    let print = |text: Option<String>| text.into_iter().for_each(say);
    match style {
        Style::Live => {
            let live = live::Live::new();
            Box::new(move |event| live.show(event))
        }
        Style::Plain { tasks } => Box::new(move |event| match event {
            Event::Started { step } => print(Some(format!("start   {step}"))),
            Event::Progress { doing, .. } => {
                print(tasks.then(|| format!("        {}", printable(doing))))
            }
            _ => print(words::lasting(event)),
        }),
        Style::Quiet => Box::new(move |event| {
            if let Event::Finished { outcome: Outcome::Failed, .. } = event {
                print(words::lasting(event));
            }
        }),
        Style::Silent => Box::new(move |event| {
            if let Event::Warning { .. } | Event::Finished { outcome: Outcome::Failed, .. } = event
            {
                print(words::lasting(event));
            }
        }),
        Style::Json => Box::new(|event| {
            let json = serde_json::to_string(event).expect("an event is plain data");
            _ = write_patiently(io::stdout().lock(), (printable_json(json) + "\n").as_bytes());
        }),
    }
}
