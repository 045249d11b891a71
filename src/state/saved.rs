//! Copies of a deployment's files, by content, so that it can be torn down without them.

use std::collections::HashSet;
use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use rusqlite::OptionalExtension;

use super::{StateError, Store, create_private_dir};
use crate::artifact::Project;

/// A larger file is taken for a payload, such as a release archive, and is used where it lies.
const LARGEST_SAVED: u64 = 8 << 20;

impl Store {
    /// Keeps exactly the files of this project.
    pub fn keep_files(&self, project: &Project) -> Result<(), StateError> {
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
                let row = (digest.as_str(), metadata.permissions().mode() & 0o777, content);
                self.sql(|db| db.execute("INSERT INTO files VALUES (?, ?, ?)", row))?;
                stored.insert(digest.as_str().into());
            }
        }
        Ok(())
    }

    /// Writes each of the project's files at its own absolute path below `tree`.
    pub fn restore_files(&self, project: &Project, tree: &Path) -> Result<(), StateError> {
        for (path, digest) in &project.files {
            let query = "SELECT mode, content FROM files WHERE digest = ?";
            let saved: Option<(u32, Vec<u8>)> = self.sql(|db| {
                db.query_one(query, [digest.as_str()], |row| Ok((row.get(0)?, row.get(1)?)))
                    .optional()
            })?;
            let copy = tree.join(path.strip_prefix("/").unwrap_or(path));
            let write = || -> io::Result<()> {
                create_private_dir(copy.parent().unwrap_or(tree))?;
                let Some((mode, content)) = saved else { return symlink(path, &copy) };
                fs::write(&copy, content)?;
                fs::set_permissions(&copy, Permissions::from_mode(mode))
            };
            write().map_err(StateError::io(&copy))?;
        }
        Ok(())
    }
}
