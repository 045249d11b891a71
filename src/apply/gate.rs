//! The limit on playbooks at once. Unlike a semaphore, it admits the most urgent waiter first.

use std::cell::{Cell, RefCell};
use std::cmp::Reverse;
use std::collections::BTreeMap;

use tokio::sync::oneshot;

/// The most urgent first, then the earliest.
type Place = (Reverse<u64>, u64);

pub struct Gate {
    free: Cell<usize>,
    arrivals: Cell<u64>,
    waiting: RefCell<BTreeMap<Place, oneshot::Sender<()>>>,
}

pub struct Slot<'a>(&'a Gate);

impl Gate {
    pub fn new(slots: usize) -> Self {
        Self { free: Cell::new(slots), arrivals: Cell::new(0), waiting: RefCell::default() }
    }

    /// Waits for [`Self::admit`].
    pub async fn enter(&self, priority: u64) -> Slot<'_> {
        let (sender, admission) = oneshot::channel();
        let arrival = self.arrivals.replace(self.arrivals.get() + 1);
        self.waiting.borrow_mut().insert((Reverse(priority), arrival), sender);
        _ = admission.await;
        Slot(self)
    }

    /// Call it when all steps wait, so that those that an ended one has freed are in the queue.
    pub fn admit(&self) {
        while self.free.get() > 0
            && let Some((_, waiter)) = self.waiting.borrow_mut().pop_first()
        {
            self.free.set(self.free.get() - usize::from(waiter.send(()).is_ok()));
        }
    }
}

impl Drop for Slot<'_> {
    fn drop(&mut self) {
        self.0.free.set(self.0.free.get() + 1);
    }
}
