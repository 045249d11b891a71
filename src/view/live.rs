//! The view on a terminal: ended steps scroll by above a line for each running one.

use std::collections::BTreeMap;
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};

use super::{printable, words};
use crate::event::Event;

#[derive(Default)]
pub(super) struct Live {
    screen: MultiProgress,
    running: BTreeMap<u32, ProgressBar>,
}

impl Live {
    pub fn show(&mut self, event: &Event) {
        match event {
            Event::Started { step } => {
                let style = ProgressStyle::with_template(
                    "{spinner:.cyan} {elapsed:>5} {prefix} {wide_msg:.dim}",
                );
                let line =
                    ProgressBar::new_spinner().with_style(style.expect("the template is valid"));
                let line = self
                    .screen
                    .add(line.with_prefix(step.to_string()).with_finish(ProgressFinish::AndClear));
                line.enable_steady_tick(Duration::from_millis(120));
                self.running.insert(step.number, line);
            }
            Event::Progress { step, doing } => {
                if let Some(line) = self.running.get(step) {
                    line.set_message(printable(doing).replace('\n', " "));
                }
            }
            Event::Finished { step, .. } => {
                if let Some(line) = self.running.remove(&step.number) {
                    line.finish_and_clear();
                    self.screen.remove(&line);
                }
            }
            _ => {}
        }
        if let Some(text) = words::lasting(event) {
            self.screen.suspend(|| _ = console::Term::stderr().write_line(&text));
        }
    }
}
