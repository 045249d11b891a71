//! From a name in a template to a file or role, and to the form in which it runs.

use std::io;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::{Artifact, Digests, Form, Staged};
use crate::diagnostic::closest;

/// Where the user's Ansible finds installed roles and collections.
#[derive(Clone, Debug, Default)]
pub struct SearchPaths {
    pub roles: Vec<PathBuf>,
    pub collections: Vec<PathBuf>,
}

#[derive(Debug, thiserror::Error)]
pub enum FindError {
    #[error("no file or role `{name}` was found")]
    Missing { name: String, searched: Vec<PathBuf>, closest: Option<String> },
    #[error("cannot read `{}`: {source}", path.display())]
    Unreadable { path: PathBuf, source: io::Error },
    #[error("`{}` is not a task list or a playbook: {cause}", path.display())]
    Malformed { path: PathBuf, cause: String },
    #[error("`{}` is a folder, but not a role: it has no `tasks`", .0.display())]
    NotARole(PathBuf),
    #[error("`{}` is neither YAML nor a script: it has no `#!` line", .0.display())]
    UnknownForm(PathBuf),
    #[error("`{}` has the checksum {found}, not {expected}", path.display())]
    Checksum { path: PathBuf, expected: String, found: String },
    #[error(
        "`{0}` is not one of the checksum algorithms MD5, SHA-1, SHA-224, SHA-256, SHA-384 and SHA-512"
    )]
    Algorithm(String),
}

pub struct Finder<'a> {
    root: PathBuf,
    bundled: PathBuf,
    /// Asking Ansible is slow, so it is asked only for a role that is not in the project.
    installed: &'a dyn Fn() -> SearchPaths,
    pub digests: Digests,
    forms: std::collections::HashMap<PathBuf, Form>,
}

impl<'a> Finder<'a> {
    pub fn new(root: &Path, bundled: PathBuf, installed: &'a dyn Fn() -> SearchPaths) -> Self {
        let (digests, forms) = Default::default();
        Self { root: root.into(), bundled, installed, digests, forms }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// `folder` is that of the TOSCA file that holds the name.
    pub fn artifact(&mut self, name: &str, folder: &Path) -> Result<Artifact, FindError> {
        let found = self.locate(name, folder).and_then(|path| Ok((path.clone(), self.form(path)?)));
        let (path, form) = match found {
            // A role's name may also be that of a folder of other files.
            Err(error @ (FindError::Missing { .. } | FindError::NotARole(_))) => {
                self.role(name, folder).ok_or(error)?
            }
            found => found?,
        };
        Ok(Artifact { name: name.into(), form, digest: self.digest(&path)?, path })
    }

    pub fn staged(
        &mut self,
        name: &str,
        folder: &Path,
        deploy_path: Option<String>,
    ) -> Result<Staged, FindError> {
        let path = self.locate(name, folder)?;
        Ok(Staged { digest: self.digest(&path)?, path, deploy_path })
    }

    fn digest(&mut self, path: &Path) -> Result<super::Digest, FindError> {
        self.digests.get(path).map_err(|source| FindError::Unreadable { path: path.into(), source })
    }

    fn locate(&self, name: &str, folder: &Path) -> Result<PathBuf, FindError> {
        let mut searched = vec![folder.to_owned(), self.root.join("artifacts"), self.root.clone()];
        // In a CSAR, a leading `/` is the archive's root.
        let within = self.root.join(name.trim_start_matches('/'));
        let candidates = searched.iter().map(|base| base.join(name));
        let mut candidates = name.starts_with('/').then_some(within).into_iter().chain(candidates);
        let found = candidates.find_map(|path| path.canonicalize().ok());
        found.or_else(|| self.bundled.join(name).canonicalize().ok()).ok_or_else(|| {
            searched.truncate(if folder == self.root { 2 } else { 3 });
            FindError::Missing { name: name.into(), closest: misspelt(name, &searched), searched }
        })
    }

    fn role(&self, name: &str, folder: &Path) -> Option<(PathBuf, Form)> {
        let is_role = |path: PathBuf| path.canonicalize().ok().filter(|p| p.join("tasks").is_dir());
        let within = |bases: &[PathBuf]| bases.iter().find_map(|base| is_role(base.join(name)));
        let local =
            [folder.join("roles"), self.root.join("roles"), self.root.join("artifacts/roles")];
        if let Some(path) = within(&local) {
            return Some((path, Form::Role(None)));
        }
        if name.contains('/') || known_extension(Path::new(name)).is_some() {
            return None;
        }
        let installed = (self.installed)();
        if let Some(path) = within(&installed.roles) {
            return Some((path, Form::Role(None)));
        }
        let [namespace, collection, role] = name.splitn(3, '.').collect::<Vec<_>>()[..] else {
            return None;
        };
        let inside = format!("ansible_collections/{namespace}/{collection}/roles/{role}");
        let mut bases = [self.root.join("collections")].into_iter().chain(installed.collections);
        let path = bases.find_map(|base| is_role(base.join(&inside)))?;
        Some((path, Form::Role(Some(name.into()))))
    }

    fn form(&mut self, path: PathBuf) -> Result<Form, FindError> {
        if let Some(known) = self.forms.get(&path) {
            return Ok(known.clone());
        }
        let form = read_form(&path)?;
        self.forms.insert(path, form.clone());
        Ok(form)
    }
}

enum Extension {
    Yaml,
    Script,
}

fn known_extension(path: &Path) -> Option<Extension> {
    match path.extension()?.to_str()? {
        "yaml" | "yml" => Some(Extension::Yaml),
        "sh" | "bash" | "py" => Some(Extension::Script),
        _ => None,
    }
}

fn read_form(path: &Path) -> Result<Form, FindError> {
    if path.is_dir() {
        let is_role = path.join("tasks").is_dir();
        return is_role.then_some(Form::Role(None)).ok_or_else(|| FindError::NotARole(path.into()));
    }
    let extension = known_extension(path);
    let unreadable = |source| FindError::Unreadable { path: path.into(), source };
    // A script need not be text throughout, as an installer may carry its archive.
    if let Some(Extension::Script) = extension {
        let mut start = [0; 2];
        _ = std::fs::File::open(path).and_then(|mut file| io::Read::read(&mut file, &mut start));
        let is_utf16 = matches!(start, [0xff, 0xfe] | [0xfe, 0xff]);
        return if is_utf16 { Err(unreadable(crate::yaml::not_utf8())) } else { Ok(Form::Script) };
    }
    let text = crate::yaml::read_text(path).map_err(unreadable)?;
    match extension {
        // Only Ansible can open it.
        _ if text.starts_with("$ANSIBLE_VAULT") => Ok(Form::TaskList),
        None if text.starts_with("#!") => Ok(Form::Script),
        None => yaml_form(&text, path).map_err(|_| FindError::UnknownForm(path.into())),
        Some(_) => yaml_form(&text, path),
    }
}

/// The keys that tell a play from a task.
#[derive(Deserialize)]
struct Entry {
    hosts: Option<serde::de::IgnoredAny>,
    #[serde(alias = "ansible.builtin.import_playbook")]
    import_playbook: Option<serde::de::IgnoredAny>,
}

fn yaml_form(text: &str, path: &Path) -> Result<Form, FindError> {
    // Ansible only warns of a repeated key.
    let options =
        serde_saphyr::options! { duplicate_keys: serde_saphyr::DuplicateKeyPolicy::FirstWins };
    let entries: Option<Vec<Entry>> = serde_saphyr::from_str_with_options(text, options)
        .map_err(|error| FindError::Malformed { path: path.into(), cause: error.to_string() })?;
    let is_play = |entry: &Entry| entry.hosts.is_some() || entry.import_playbook.is_some();
    Ok(if entries.iter().flatten().any(is_play) { Form::Playbook } else { Form::TaskList })
}

fn misspelt(name: &str, searched: &[PathBuf]) -> Option<String> {
    let name = Path::new(name);
    let parent = name.parent()?;
    let entries = searched.iter().flat_map(|base| base.join(parent).read_dir()).flatten().flatten();
    let known: Vec<_> = entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
    let close = closest(name.file_name()?.to_str()?, known.iter().map(String::as_str))?;
    Some(parent.join(close).display().to_string())
}
