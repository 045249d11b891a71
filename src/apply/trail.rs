//! Which step each step had to wait for. Read back from the last, that is the critical path.
//!
//! Most vertices of a graph run nothing, so the number of the latest step is handed on through
//! them. The steps of a vertex find it in a task-local, and leave their own number there.

use std::cell::Cell;
use std::collections::HashMap;
use std::time::Instant;

use crate::schedule::Step;

/// When the latest step on the way here ended, and its number.
pub(super) type Latest = Option<(Instant, u32)>;

tokio::task_local! {
    static LATEST: Cell<Latest>;
}

/// Runs work that comes after `latest`, and returns the same for what comes after that work.
pub(super) async fn after<T>(latest: Latest, work: impl Future<Output = T>) -> (T, Latest) {
    LATEST.scope(Cell::new(latest), async { (work.await, here()) }).await
}

fn here() -> Latest {
    LATEST.try_with(Cell::get).ok().flatten()
}

fn advance(latest: Latest) {
    _ = LATEST.try_with(|cell| cell.set(cell.get().max(latest)));
}

pub(super) fn awaited_step() -> Option<u32> {
    here().map(|(_, number)| number)
}

pub(super) fn note_end(number: u32) {
    advance(Some((Instant::now(), number)));
}

/// One walk over a graph. Its roots come after all of the walks before it.
pub(super) struct Trail {
    start: Latest,
    reached: HashMap<Step, Latest>,
}

impl Trail {
    pub fn new() -> Self {
        Self { start: here(), reached: HashMap::new() }
    }

    pub fn before(&mut self, step: Step) -> Latest {
        self.reached.remove(&step).unwrap_or(self.start)
    }

    pub fn hand_on(&mut self, latest: Latest, successors: impl Iterator<Item = Step>) {
        advance(latest);
        for next in successors {
            let reached = self.reached.entry(next).or_default();
            *reached = latest.max(*reached);
        }
    }
}
