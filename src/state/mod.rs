//! What clouni knows of a cluster between runs: one SQLite file in a folder of its own.

mod cipher;
mod folder;
mod id_vars;
mod journal;
mod lock;
mod outline;
mod records;
mod rename;
mod saved;
mod settings;
mod store;
mod transfer;

use std::io;
use std::path::{Path, PathBuf};

pub use cipher::KeyFile;
pub use folder::{ClusterDir, create_private_dir, write_private};
pub use id_vars::{RecordedIds, read_recorded_ids};
pub use journal::{Run, StepEntry};
pub use lock::Lock;
pub use outline::Outline;
pub use records::*;
pub use settings::{SecretSource, Settings};
pub use store::{State, Store};
pub use transfer::Transfer;

#[derive(Debug, thiserror::Error)]
pub enum StateError {
    #[error("cannot use `{}`: {source}", path.display())]
    Io { path: PathBuf, source: io::Error },
    #[error("cannot use the state in `{}`: {source}", path.display())]
    Database { path: PathBuf, source: rusqlite::Error },
    #[error(
        "the state in `{0}` is damaged: {cause}\nTo go back to the last good state, copy `{0}.backup` over it.",
        path.display()
    )]
    Damaged { path: PathBuf, cause: String },
    #[error(
        "the state in `{}` has format {found}, and this clouni reads up to {known}: upgrade clouni",
        path.display()
    )]
    TooNew { path: PathBuf, found: u32, known: u32 },
    #[error(
        "the state holds secrets that the key in `{}` {problem}\nRestore that file, or set CLOUNI_KEY_FILE. `clouni delete --force` works without it.",
        path.display()
    )]
    Key { path: PathBuf, problem: &'static str },
    #[error("another run holds this cluster: {holder}")]
    Locked { holder: String },
}

impl StateError {
    pub fn io(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::Io { path: path.into(), source }
    }
}

/// Text that no other call, on any machine, will return.
pub fn unique_id() -> String {
    let mut bytes = [0; 8];
    getrandom::fill(&mut bytes).expect("the system has a source of randomness");
    hex::encode(bytes)
}
