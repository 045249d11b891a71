//! The folder that a template's paths start from, and which a CSAR's paths may not leave.

use std::path::{Path, PathBuf};

use super::csar;
use crate::artifact::normalized;
use crate::diagnostic::Diagnostic;

#[derive(Debug)]
pub struct Project {
    /// The template's folder as the user wrote it.
    given_folder: PathBuf,
    entry: PathBuf,
    root: PathBuf,
    is_archive: bool,
}

impl Project {
    pub fn of(template: &Path) -> Result<Self, Diagnostic> {
        let given_folder = template.parent().unwrap_or(template).to_owned();
        let folder = Path::new(".").join(&given_folder).canonicalize().map_err(|cause| {
            Diagnostic::error(format!("cannot read `{}`: {cause}", template.display()))
        })?;
        let entry = folder.join(template.file_name().unwrap_or_default());
        let archive = csar::root_of(&entry).map(Path::to_owned);
        Ok(Self {
            given_folder,
            entry,
            is_archive: archive.is_some(),
            root: archive.unwrap_or(folder),
        })
    }

    /// The template's absolute path.
    pub fn entry(&self) -> &Path {
        &self.entry
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// A canonical path the way the user would write it.
    pub fn shown(&self, path: &Path) -> PathBuf {
        let relative = self.entry.parent().and_then(|folder| path.strip_prefix(folder).ok());
        relative.map_or_else(|| path.to_owned(), |relative| self.given_folder.join(relative))
    }

    /// Whether the template may use the file at this canonical path.
    pub fn admits(&self, path: &Path) -> bool {
        !self.is_archive || path.starts_with(&self.root)
    }

    /// The same for a file that may not exist. A leading `/` means the archive's root.
    pub fn admits_name(&self, folder: &Path, name: &str) -> bool {
        if !self.is_archive {
            return true;
        }
        let start = if name.starts_with('/') { &self.root } else { folder };
        let path = normalized(&start.join(name.trim_start_matches('/')));
        self.admits(&path.canonicalize().unwrap_or(path))
    }
}
