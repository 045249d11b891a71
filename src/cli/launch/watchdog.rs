//! Holds `--timeout` while the one thread that would notice it is stuck in a blocking call.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use crate::apply::StopCause;
use crate::cli::{Console, Error};

const GRACE: Duration = Duration::from_secs(3);

/// Such a call may wait for an inventory script, a vault's password script or a stream that nobody
/// reads. Exiting there is as safe as a KILL.
pub fn start(timeout: Duration) {
    let (is_stuck, freed) = mpsc::channel::<()>();
    let expiry = tokio::time::sleep(timeout);
    tokio::task::spawn_local(async move {
        expiry.await;
        drop(is_stuck);
    });
    thread::spawn(move || {
        if freed.recv_timeout(timeout.saturating_add(GRACE)) == Err(RecvTimeoutError::Timeout) {
            let error = || Error::Stopped(StopCause::Timeout);
            // Stderr may be the very stream that is stuck.
            let (saying, said) = mpsc::channel();
            thread::spawn(move || {
                Console::say_error(&error());
                saying.send(())
            });
            _ = said.recv_timeout(GRACE);
            std::process::exit(error().status().into());
        }
    });
}
