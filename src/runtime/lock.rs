//! The tested sets of packages: one for each Python, as that limits the version of ansible-core.

use std::fmt;

use serde::Deserialize;
use sha2::{Digest, Sha256};

/// Major and minor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
pub struct PythonVersion(pub u8, pub u8);

impl fmt::Display for PythonVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.0, self.1)
    }
}

/// An exact version of every package, dependencies included.
#[derive(Debug)]
pub struct Lock {
    pub python: PythonVersion,
    pub requirements: &'static str,
}

pub const OLDEST_PYTHON: PythonVersion = PythonVersion(3, 11);

/// Newest first. The first also serves every later Python.
pub static LOCKS: [Lock; 3] = [
    Lock { python: PythonVersion(3, 13), requirements: include_str!("locks/python3.13.txt") },
    Lock { python: PythonVersion(3, 12), requirements: include_str!("locks/python3.12.txt") },
    Lock { python: OLDEST_PYTHON, requirements: include_str!("locks/python3.11.txt") },
];

impl Lock {
    pub fn for_python(version: PythonVersion) -> Option<&'static Self> {
        LOCKS.iter().find(|lock| lock.python <= version)
    }

    /// Named by content, so that a new clouni never changes the runtime under an older one.
    pub fn folder_name(&self) -> String {
        format!("python{}-{}", self.python, short_digest(self.requirements))
    }
}

pub fn short_digest(requirements: &str) -> String {
    hex::encode(&Sha256::digest(requirements)[..4])
}
