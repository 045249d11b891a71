//! Copies of a deployment's files, by content, so that it can be torn down without them.

use std::collections::HashSet;
use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use rusqlite::OptionalExtension;
use serde::{Deserialize, Serialize};

use super::{StateError, Store, create_private_dir};
use crate::artifact::{Digest, Project, below};
use crate::value::Secrets;

/// A larger file is taken for a payload, such as a release archive, and is used where it lies.
const LARGEST_SAVED: u64 = 8 << 20;

#[derive(Serialize, Deserialize)]
pub(super) struct SavedFile {
    mode: u32,
    is_secret: bool,
    #[serde(with = "hex")]
    content: Vec<u8>,
}

impl Store {
    pub(super) fn put_file(&self, digest: &Digest, file: &SavedFile) -> Result<(), StateError> {
        let sealed = file.is_secret.then(|| self.key.encrypt(&file.content)).transpose()?;
        let row =
            (digest.as_str(), file.mode, file.is_secret, sealed.as_ref().unwrap_or(&file.content));
        self.begin()?;
        self.sql(|db| db.execute("REPLACE INTO files VALUES (?, ?, ?, ?)", row)).map(drop)
    }

    pub(super) fn saved_file(&self, digest: &Digest) -> Result<Option<SavedFile>, StateError> {
        let query = "SELECT mode, encrypted, content FROM files WHERE digest = ?";
        let read = |row: &rusqlite::Row| <(u32, bool, Vec<u8>)>::try_from(row);
        let Some((mode, is_secret, content)) =
            self.sql(|db| db.query_one(query, [digest.as_str()], read).optional())?
        else {
            return Ok(None);
        };
        let content = if is_secret { self.key.decrypt(&content)? } else { Some(content) };
        Ok(content.map(|content| SavedFile { mode, is_secret, content }))
    }

    /// Keeps exactly the files of this project. Those with a secret in them are encrypted.
    pub fn keep_files(&self, project: &Project, secrets: &Secrets) -> Result<(), StateError> {
        let mut stored: HashSet<String> = self.sql(|db| {
            db.prepare("SELECT digest FROM files")?.query_map([], |row| row.get(0))?.collect()
        })?;
        let wanted: HashSet<_> = project.files.values().map(|digest| digest.as_str()).collect();
        self.begin()?;
        for unused in stored.iter().filter(|digest| !wanted.contains(digest.as_str())) {
            self.sql(|db| db.execute("DELETE FROM files WHERE digest = ?", [unused]))?;
        }
        for (path, digest) in &project.files {
            if !stored.contains(digest.as_str())
                && let Ok(metadata) = path.metadata()
                && metadata.len() <= LARGEST_SAVED
            {
                let content = fs::read(path).map_err(StateError::io(path))?;
                let text = String::from_utf8_lossy(&content);
                let is_secret = secrets.are_in(&text) || text.contains("PRIVATE KEY-----");
                let mode = metadata.permissions().mode() & 0o777;
                self.put_file(digest, &SavedFile { mode, is_secret, content })?;
                stored.insert(digest.as_str().into());
            }
        }
        Ok(())
    }

    /// Writes each of the project's files at its own absolute path below `tree`.
    pub fn restore_files(&self, project: &Project, tree: &Path) -> Result<(), StateError> {
        for (path, digest) in &project.files {
            let saved = self.saved_file(digest)?;
            let copy = below(Some(tree), path);
            let write = || -> io::Result<()> {
                create_private_dir(copy.parent().unwrap_or(tree))?;
                let Some(SavedFile { mode, content, .. }) = saved else {
                    return symlink(path, &copy);
                };
                fs::write(&copy, content)?;
                fs::set_permissions(&copy, Permissions::from_mode(mode))
            };
            write().map_err(StateError::io(&copy))?;
        }
        // A file that the scan could not foresee is better taken as it is now than missed.
        let folders = project.files.keys().flat_map(|path| path.ancestors().skip(1));
        let folders: HashSet<_> =
            folders.filter(|folder| folder.starts_with(&project.root)).collect();
        for entry in
            folders.into_iter().flat_map(fs::read_dir).flatten().flatten().map(|entry| entry.path())
        {
            let is_found_unasked =
                |part| ["group_vars", "host_vars", "roles"].iter().any(|name| part == *name);
            if !project.relative(&entry).iter().any(is_found_unasked) {
                _ = symlink(&entry, below(Some(tree), &entry));
            }
        }
        Ok(())
    }
}
