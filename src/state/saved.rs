//! Copies of a deployment's files, by content, so that it can be torn down without them.

use std::collections::HashSet;
use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use rusqlite::OptionalExtension;

use super::{StateError, Store, create_private_dir};
use crate::artifact::Project;
use crate::value::Secrets;

/// A larger file is taken for a payload, such as a release archive, and is used where it lies.
const LARGEST_SAVED: u64 = 8 << 20;

impl Store {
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
                let content = if is_secret { self.key.encrypt(&content)? } else { content };
                let mode = metadata.permissions().mode() & 0o777;
                let row = (digest.as_str(), mode, is_secret, content);
                self.sql(|db| db.execute("INSERT INTO files VALUES (?, ?, ?, ?)", row))?;
                stored.insert(digest.as_str().into());
            }
        }
        Ok(())
    }

    /// Writes each of the project's files at its own absolute path below `tree`.
    pub fn restore_files(&self, project: &Project, tree: &Path) -> Result<(), StateError> {
        for (path, digest) in &project.files {
            let query = "SELECT mode, encrypted, content FROM files WHERE digest = ?";
            let read = |row: &rusqlite::Row| <(u32, bool, Vec<u8>)>::try_from(row);
            let saved =
                match self.sql(|db| db.query_one(query, [digest.as_str()], read).optional())? {
                    Some((mode, true, sealed)) => {
                        self.key.decrypt(&sealed)?.map(|content| (mode, content))
                    }
                    saved => saved.map(|(mode, _, content)| (mode, content)),
                };
            let copy = tree.join(path.strip_prefix("/").unwrap_or(path));
            let write = || -> io::Result<()> {
                create_private_dir(copy.parent().unwrap_or(tree))?;
                let Some((mode, content)) = saved else { return symlink(path, &copy) };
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
                _ = symlink(&entry, tree.join(entry.strip_prefix("/").unwrap_or(&entry)));
            }
        }
        Ok(())
    }
}
