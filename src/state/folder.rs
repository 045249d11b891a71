//! The layout of a cluster's folder. Only its owner can read anything in it.

use std::fs::{self, DirBuilder};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use super::StateError;
use crate::address::ClusterName;

#[derive(Clone, Debug)]
pub struct ClusterDir {
    pub name: ClusterName,
    pub path: PathBuf,
}

impl ClusterDir {
    pub fn new(state_dir: &Path, name: &ClusterName) -> Self {
        Self { name: name.clone(), path: state_dir.join(name.to_string()) }
    }

    /// The clusters that have, or once had, a state file.
    pub fn all(state_dir: &Path) -> Result<Vec<Self>, StateError> {
        let entries = match fs::read_dir(state_dir) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries.map_err(StateError::io(state_dir))?,
        };
        let names = entries.flatten().filter_map(|entry| entry.file_name().to_str()?.parse().ok());
        let mut all: Vec<_> = names.map(|name| Self::new(state_dir, &name)).collect();
        all.retain(Self::was_used);
        all.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(all)
    }

    pub fn was_used(&self) -> bool {
        [self.database(), self.backup(), self.runs()].iter().any(|path| path.exists())
    }

    pub fn database(&self) -> PathBuf {
        self.path.join("state.db")
    }

    pub fn backup(&self) -> PathBuf {
        self.path.join("state.db.backup")
    }

    pub fn known_hosts(&self) -> PathBuf {
        self.path.join("known_hosts")
    }

    /// The private key made for a user who has none.
    pub fn ssh_key(&self) -> PathBuf {
        self.path.join("id_ed25519")
    }

    /// What the cloud listed at the last deploy.
    pub fn listings(&self) -> PathBuf {
        self.path.join("listings.json")
    }

    pub fn ssh_configs(&self) -> PathBuf {
        self.path.join("ssh")
    }

    /// Locked by the runner for as long as any process of a step lives.
    pub fn runner_lock(&self) -> PathBuf {
        self.path.join("runner.lock")
    }

    pub fn runs(&self) -> PathBuf {
        self.path.join("runs")
    }

    pub fn run(&self, number: u32) -> PathBuf {
        self.runs().join(number.to_string())
    }
}

pub fn create_private_dir(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// Readers see the old content or the new, never a part.
pub fn write_private(path: &Path, content: impl AsRef<[u8]>) -> io::Result<()> {
    let mut draft = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    draft.write_all(content.as_ref())?;
    draft.persist(path)?;
    Ok(())
}
