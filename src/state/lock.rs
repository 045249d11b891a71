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
        let Some(mut lock) = Self::take(&path, wait)? else {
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
