//! The view on a terminal: ended steps scroll by above the running ones and a line of totals.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use console::{Term, style, truncate_str};
use indicatif::{ProgressBar, ProgressFinish, ProgressState, ProgressStyle};

use super::{printable, say, words};
use crate::event::{Event, Outcome};

/// The oldest running steps have a line each. The others are only counted.
const MOST_LINES: usize = 10;

pub(super) struct Live {
    bar: ProgressBar,
    /// Shared with the bar's own thread, which redraws it as time passes.
    board: Arc<Mutex<Board>>,
}

#[derive(Default)]
struct Board {
    running: BTreeMap<u32, Running>,
    succeeded: usize,
    failed: usize,
}

struct Running {
    title: String,
    doing: String,
    since: Instant,
}

fn lock(board: &Mutex<Board>) -> MutexGuard<'_, Board> {
    board.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Live {
    pub fn new() -> Self {
        let board = Arc::<Mutex<Board>>::default();
        let draw = |part: fn(&Board) -> String| {
            let board = board.clone();
            move |_: &ProgressState, out: &mut dyn Write| _ = out.write_str(&part(&lock(&board)))
        };
        let style = ProgressStyle::with_template("{running}{spinner:.cyan} {elapsed:>4}  {totals}");
        let style = style.expect("the template is valid").with_key("totals", draw(Board::totals));
        let style = style.with_key("running", draw(|board| board.lines(Term::stderr().size())));
        let bar =
            ProgressBar::new_spinner().with_style(style).with_finish(ProgressFinish::AndClear);
        Self { bar, board }
    }

    pub fn show(&self, event: &Event) {
        lock(&self.board).note(event);
        if matches!(event, Event::Started { step } if step.number == 1) {
            self.bar.enable_steady_tick(Duration::from_millis(100));
        }
        if let Some(text) = words::lasting(event) {
            self.bar.suspend(|| say(text));
        }
    }
}

impl Board {
    fn note(&mut self, event: &Event) {
        let one_line = |text: &str| printable(text).replace(['\n', '\t'], " ");
        match event {
            Event::Started { step } => {
                let (title, since) = (one_line(&step.to_string()), Instant::now());
                self.running.insert(step.number, Running { title, doing: String::new(), since });
            }
            Event::Progress { step, doing } => {
                self.running.entry(*step).and_modify(|running| running.doing = one_line(doing));
            }
            Event::Finished { step, outcome, .. } => {
                self.running.remove(&step.number);
                self.succeeded += usize::from(*outcome == Outcome::Succeeded);
                self.failed += usize::from(*outcome == Outcome::Failed);
            }
            _ => {}
        }
    }

    /// What is redrawn must neither wrap nor scroll, or copies of it stay behind.
    fn lines(&self, (rows, columns): (u16, u16)) -> String {
        let line = |Running { title, doing, since }: &Running| {
            let (age, doing) = (format!("{:>5}s", since.elapsed().as_secs()), style(doing));
            let line = format!(
                "{}  {title}  {}",
                style(age).for_stderr().cyan(),
                doing.for_stderr().dim()
            );
            format!("{}\n", truncate_str(&line, usize::from(columns).saturating_sub(1), "…"))
        };
        self.running.values().take(MOST_LINES.min(usize::from(rows) / 2)).map(line).collect()
    }

    fn totals(&self) -> String {
        let mut totals = format!("{} running, {} done", self.running.len(), self.succeeded);
        if self.failed > 0 {
            _ = write!(totals, ", {}", style(format!("{} failed", self.failed)).for_stderr().red());
        }
        totals
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::event::StepName;

    #[test]
    fn three_hundred_long_steps_fit_the_screen() {
        let mut board = Board::default();
        for number in 1..=300 {
            let (node, work) = ("節".repeat(60).parse().unwrap(), "create".into());
            board
                .note(&Event::Started { step: StepName { number, node, instances: vec![], work } });
            board.note(&Event::Progress { step: number, doing: "two\nlines".into() });
        }
        for (rows, lines) in [(24, 10), (6, 3)] {
            let text = board.lines((rows, 80));
            assert_eq!(text.lines().count(), lines);
            assert!(text.lines().all(|line| console::measure_text_width(line) < 80), "{text}");
        }
        assert_eq!(board.totals(), "300 running, 0 done");
    }
}
