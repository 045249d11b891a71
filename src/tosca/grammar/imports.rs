//! Finding and reading the files that a template imports (TOSCA 1.3, 3.6.8).

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::files::local_path;
use super::{ENTRY, Reader};
use crate::diagnostic::Diagnostic;
use crate::tosca::types::Location;
use crate::yaml::{self, Name, Node};

const MAX_FILES: usize = 1_000;
const MAX_TOTAL_BYTES: usize = 32 << 20;

struct Import {
    file: Name,
    repository: Option<Name>,
    prefix: Option<Name>,
}

impl Reader<'_> {
    /// Reads what the template imports, and what that imports in turn, each file once.
    pub(super) fn read_imports(&mut self) {
        let mut known = HashMap::from([(self.project.entry().to_owned(), Some(ENTRY))]);
        self.current = ENTRY;
        while self.current < self.files.len() {
            let list = self.file().sections.get("imports").cloned();
            self.types_are_missing |= list.as_ref().is_some_and(|list| list.as_list().is_none());
            for item in self.items(list.as_ref(), "`imports`") {
                let import = self.import(item);
                if import.and_then(|import| self.follow(&import, &mut known)).is_none() {
                    self.types_are_missing = true;
                }
            }
            self.current += 1;
        }
    }

    fn import(&mut self, item: &Node) -> Option<Import> {
        const IMPORT_KEYS: [&str; 4] = ["file", "repository", "namespace_uri", "namespace_prefix"];
        // 1.0 gives each import a name.
        let definition = match item.as_map() {
            Some([named]) if !IMPORT_KEYS.contains(&&*named.key) => &named.value,
            _ => item,
        };
        if let Some(file) = definition.as_name() {
            return Some(Import { file, repository: None, prefix: None });
        }
        let fields = self.fields(definition, "an import", &IMPORT_KEYS);
        self.optional_name(&fields, "namespace_uri");
        Some(Import {
            file: self.required_name(&fields, "file", "an import")?,
            repository: self.optional_name(&fields, "repository"),
            prefix: self.optional_name(&fields, "namespace_prefix"),
        })
    }

    fn follow(
        &mut self,
        import: &Import,
        known: &mut HashMap<PathBuf, Option<usize>>,
    ) -> Option<()> {
        if names_clouni_types(&import.file) {
            return Some(());
        }
        let path = self.locate(import)?;
        let file = match known.get(&path) {
            Some(&file) => file,
            None => {
                let file = self.read_import(&import.file, &path);
                known.insert(path, file);
                file
            }
        };
        let prefix = import.prefix.as_ref().map(|prefix| prefix.text.clone());
        self.files[self.current].imports.push((prefix, file?));
        Some(())
    }

    /// The canonical path of an imported file.
    fn locate(&mut self, import: &Import) -> Option<PathBuf> {
        let name = &import.file;
        let location = match &import.repository {
            Some(repository) => self.repository(repository)?,
            None => Location::Folder(self.file().folder.clone()),
        };
        let (Location::Folder(folder), Some(path)) = (location, local_path(name)) else {
            let error = Diagnostic::error(format!("cannot import `{name}` from the network"))
                .label(&name.span, "clouni imports local files only")
                .help("save a copy beside the template and import that");
            self.report.push(error);
            return None;
        };
        // In an archive, and for xOpera anywhere, a path may start from the project's root.
        let from_root = self.project.root().join(path.trim_start_matches('/'));
        let candidates = match path.starts_with('/') {
            true => [from_root, folder.join(path)],
            false => [folder.join(path), from_root],
        };
        let found = candidates.iter().find(|path| path.is_file());
        let Some(found) = found.and_then(|path| path.canonicalize().ok()) else {
            let error = Diagnostic::error(format!("the imported file `{name}` does not exist"))
                .label(&name.span, format!("looked for in `{}`", folder.display()));
            self.report.push(error);
            return None;
        };
        if !self.project.admits(&found) {
            let message = format!("the import `{name}` leaves the archive");
            self.report.error(&name.span, message, "outside the CSAR");
            return None;
        }
        Some(found)
    }

    fn read_import(&mut self, name: &Name, path: &Path) -> Option<usize> {
        let bytes: usize = self.files.iter().map(|file| file.sections.span.source.text.len()).sum();
        if self.files.len() > MAX_FILES || bytes > MAX_TOTAL_BYTES {
            let limit = MAX_TOTAL_BYTES >> 20;
            let message = format!("imports are over the limit of {MAX_FILES} files or {limit} MiB");
            self.report.error(&name.span, message, "the limit is passed here");
            return None;
        }
        match yaml::read(&self.project.shown(path)) {
            Ok(root) => self.add_file(&root, path),
            Err(error) => {
                self.report.push(error.label(&name.span, "imported here"));
                None
            }
        }
    }
}

/// Clouni's templates import its type files by paths on its server. Those types are built in.
fn names_clouni_types(file: &str) -> bool {
    let base_name = file.rsplit('/').next().unwrap_or(file);
    base_name.starts_with("TOSCA_") && base_name.ends_with("definition_1_0.yaml")
}
