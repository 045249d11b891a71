//! Content hashes of files and folders.

use std::collections::HashMap;
use std::fmt;
use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};
use walkdir::WalkDir;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Digest(String);

impl Digest {
    pub fn of(bytes: impl AsRef<[u8]>) -> Self {
        Self(hex::encode(Sha256::digest(bytes)))
    }

    /// Of a file's content, or of the names and contents of the files in a folder.
    pub fn of_path(path: &Path) -> io::Result<Self> {
        // Reading a device or a pipe might never end.
        if path.metadata()?.is_file() {
            return hash_file::<Sha256>(path).map(Self);
        }
        let mut hasher = Sha256::new();
        for file in files_under(path) {
            let name = file.strip_prefix(path).unwrap_or(&file);
            hasher.update(name.as_os_str().as_encoded_bytes());
            hasher.update(hash_file::<Sha256>(&file)?);
        }
        Ok(Self(hex::encode(hasher.finalize())))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// The short form, for people.
impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.16}", self.0)
    }
}

pub(super) fn hash_file<H: sha2::Digest>(path: &Path) -> io::Result<String> {
    let mut hasher = H::new();
    let mut reader = BufReader::with_capacity(1 << 16, File::open(path)?);
    while let chunk @ [_, ..] = reader.fill_buf()? {
        hasher.update(chunk);
        let length = chunk.len();
        reader.consume(length);
    }
    Ok(hex::encode(hasher.finalize()))
}

/// The files at or below `path`, in order, without what tools leave there.
pub fn files_under(path: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    WalkDir::new(path)
        .follow_links(true)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(|entry| entry.file_name() != ".git" && entry.file_name() != "__pycache__")
        .flatten()
        .filter(|entry| entry.file_type().is_file())
        .map(walkdir::DirEntry::into_path)
}

/// Hashes each path once.
#[derive(Debug, Default)]
pub struct Digests(HashMap<PathBuf, Digest>);

impl Digests {
    pub fn get(&mut self, path: &Path) -> io::Result<Digest> {
        if let Some(known) = self.0.get(path) {
            return Ok(known.clone());
        }
        let digest = Digest::of_path(path)?;
        self.0.insert(path.into(), digest.clone());
        Ok(digest)
    }
}
