//! The lab's clouds and hosts. Tests that use it run inside `tests/lab/lab exec`.

use std::path::PathBuf;
use std::process::Command;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::{RUNTIME, Ran, repository};

#[track_caller]
pub fn lab(arguments: &[&str]) -> String {
    inventory();
    Ran::of(Command::new(repository("tests/lab/lab")).args(arguments).output().unwrap())
        .with_status(0)
        .stdout
}

/// Fails outside the lab, so that no test ever names an address there.
pub fn inventory() -> PathBuf {
    std::env::var_os("CLOUNI_LAB_INVENTORY").expect("this test runs only inside `lab exec`").into()
}

/// The options with which clouni logs in to `host1`, `host2` and so on.
pub fn host_access() -> String {
    format!("--ssh-user ubuntu --ssh-key {}", inventory().with_file_name("key").display())
}

/// Runs Python with the cloud SDKs at hand, and returns what it prints.
#[track_caller]
pub fn python(code: &str) -> String {
    inventory();
    Ran::of(Command::new(RUNTIME.python()).args(["-c", code]).output().unwrap())
        .with_status(0)
        .stdout
        .trim()
        .into()
}

/// A cloud to oneself, so that whatever is left in it is this test's.
pub struct Reservation {
    cloud: &'static str,
    before: Vec<String>,
    _turn: MutexGuard<'static, ()>,
}

impl Reservation {
    /// `turn` is the one lock of all the tests of `cloud`.
    pub fn new(cloud: &'static str, turn: &'static Mutex<()>) -> Self {
        let mut reservation = Self {
            cloud,
            before: Vec::new(),
            _turn: turn.lock().unwrap_or_else(PoisonError::into_inner),
        };
        // What a failed test left must not fail the others.
        reservation.before = reservation.leftovers();
        reservation
    }

    /// Lines such as `openstack server web_1 ID`.
    pub fn leftovers(&self) -> Vec<String> {
        let all = lab(&["leftovers", self.cloud]);
        all.lines().map(String::from).filter(|line| !self.before.contains(line)).collect()
    }

    pub fn count(&self, kind: &str) -> usize {
        self.leftovers().iter().filter(|line| line.split(' ').nth(1) == Some(kind)).count()
    }
}
