//! Ending a run early: on a signal, at its time limit, or when state cannot be written.

use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StopCause {
    Signal(u8),
    Timeout,
    Fault,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Level {
    #[default]
    Go,
    /// Start nothing new.
    Drain,
    Now,
}

#[derive(Clone, Default)]
pub struct Stop {
    level: watch::Sender<Level>,
    cause: Rc<Cell<Option<StopCause>>>,
    listens: Rc<Cell<bool>>,
}

impl Stop {
    pub fn with_timeout(timeout: Option<Duration>) -> Self {
        let stop = Self::default();
        if let Some(timeout) = timeout {
            let (stop, expiry) = (stop.clone(), tokio::time::sleep(timeout));
            tokio::task::spawn_local(async move {
                expiry.await;
                stop.raise(Level::Now, StopCause::Timeout);
            });
        }
        stop
    }

    /// Until this is called a signal simply ends clouni, which is right while nothing has changed.
    pub fn listen_for_signals(&self) {
        if self.listens.replace(true) {
            return;
        }
        for kind in [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()] {
            let (stop, mut signals) =
                (self.clone(), signal(kind).expect("these signals can be handled"));
            tokio::task::spawn_local(async move {
                while signals.recv().await.is_some() {
                    let is_gentle = kind == SignalKind::interrupt() && !stop.is_stopping();
                    let level = if is_gentle { Level::Drain } else { Level::Now };
                    stop.raise(level, StopCause::Signal(kind.as_raw_value() as u8));
                }
            });
        }
    }

    pub(super) fn fault(&self) {
        self.raise(Level::Drain, StopCause::Fault);
    }

    fn raise(&self, level: Level, cause: StopCause) {
        self.cause.set(self.cause.get().or(Some(cause)));
        self.level.send_modify(|current| *current = level.max(*current));
    }

    pub fn cause(&self) -> Option<StopCause> {
        self.cause.get()
    }

    pub fn is_stopping(&self) -> bool {
        self.cause().is_some()
    }

    /// Completes when nothing new may start.
    pub async fn draining(&self) {
        _ = self.level.subscribe().wait_for(|level| *level >= Level::Drain).await;
    }

    /// Completes when running steps must end too.
    pub async fn now(&self) {
        _ = self.level.subscribe().wait_for(|level| *level == Level::Now).await;
    }

    /// Gives up waiting for something that has not begun to change anything.
    pub async fn unless_stopped<T>(&self, wait: impl Future<Output = T>) -> Option<T> {
        tokio::select! {
            biased;
            () = self.draining() => None,
            result = wait => Some(result),
        }
    }
}
