//! One writer for each cluster. The lock dies with its holder.

use std::fs::{self, File, TryLockError};
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::time::{Duration, Instant};

use super::{ClusterDir, StateError, create_private_dir};

/// A killed run's steps are stopped within this time.
const STRAGGLERS: Duration = Duration::from_secs(6);

#[derive(Debug)]
pub struct Lock(File);

impl Lock {
    /// `holder` describes this run to any other that finds the cluster locked.
    pub fn acquire(dir: &ClusterDir, holder: &str, wait: Duration) -> Result<Self, StateError> {
        create_private_dir(&dir.path).map_err(StateError::io(&dir.path))?;
        let path = dir.path.join("lock");
        let taken = match Self::take(&path, wait)? {
            // No run has it, so somebody was only asking whether one has.
            None if !Self::is_held(dir) => Self::take(&path, STRAGGLERS)?,
            taken => taken,
        };
        let Some(mut lock) = taken else {
            let holder = fs::read_to_string(&path).map_err(StateError::io(&path))?;
            return Err(StateError::Locked { holder });
        };
        let file = &mut lock.0;
        file.set_len(0).and_then(|()| write!(file, "{holder}")).map_err(StateError::io(&path))?;
        match Self::take(&dir.runner_lock(), wait.max(STRAGGLERS))? {
            Some(_) => Ok(lock),
            None => Err(StateError::Locked { holder: "the steps of a stopped run".into() }),
        }
    }

    /// Asks without taking it for longer than an instant.
    pub fn is_held(dir: &ClusterDir) -> bool {
        File::open(dir.path.join("lock")).is_ok_and(|file| file.try_lock_shared().is_err())
    }

    fn take(path: &Path, wait: Duration) -> Result<Option<Self>, StateError> {
        let file = File::options().create(true).append(true).mode(0o600).open(path);
        let file = file.map_err(StateError::io(path))?;
        let started = Instant::now();
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(Some(Self(file))),
                Err(TryLockError::Error(error)) => return Err(StateError::io(path)(error)),
                Err(TryLockError::WouldBlock) if started.elapsed() >= wait => return Ok(None),
                // `flock` cannot wait for a limited time.
                Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(20)),
            }
        }
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // A child between fork and exec shares the descriptor, so closing it is not enough.
        _ = self.0.unlock();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn asking_whether_it_is_held_turns_no_run_away() {
        let folder = tempfile::tempdir().unwrap();
        let dir = ClusterDir { path: folder.path().into(), name: "test".parse().unwrap() };
        let asker = File::create(dir.path.join("lock")).unwrap();
        asker.lock_shared().unwrap();
        std::thread::spawn(move || {
            std::thread::sleep(Duration::from_millis(200));
            asker.unlock().unwrap();
        });
        let _lock = Lock::acquire(&dir, "the first", Duration::ZERO).unwrap();
        let second = Lock::acquire(&dir, "the second", Duration::ZERO);
        std::assert_matches!(second, Err(StateError::Locked { holder }) if holder == "the first");
    }
}
