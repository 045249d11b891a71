//! The user's files that operations run: finding them, hashing them and listing what they use.

mod checksum;
mod digest;
mod find;
mod scan;
mod tasks;

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};

pub use checksum::verify;
pub use digest::{Digest, Digests, files_under};
pub use find::{FindError, Finder, SearchPaths};
pub use scan::{Scanner, Usage};
pub use tasks::{Mention, Mentions, Sort, unqualified};

/// Folders beside the template that Ansible reads when they are beside a playbook.
pub const PROJECT_FOLDERS: [&str; 10] = [
    "group_vars",
    "host_vars",
    "roles",
    "library",
    "module_utils",
    "action_plugins",
    "filter_plugins",
    "lookup_plugins",
    "test_plugins",
    "vars_plugins",
];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Form {
    TaskList,
    Playbook,
    Script,
    /// Carries the name by which Ansible knows a role of a collection.
    Role(Option<String>),
}

/// An operation's implementation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Artifact {
    /// As the template names it.
    pub name: String,
    pub form: Form,
    pub path: PathBuf,
    pub digest: Digest,
}

/// A file that is put in the operation's working folder, under its base name.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Staged {
    pub path: PathBuf,
    pub digest: Digest,
    /// Where on the host it is copied as well.
    pub deploy_path: Option<String>,
}

impl AsRef<Path> for Artifact {
    fn as_ref(&self) -> &Path {
        &self.path
    }
}

impl AsRef<Path> for Staged {
    fn as_ref(&self) -> &Path {
        &self.path
    }
}

/// The folder of a template, and the files that a deployment may use, as they were at its deploy.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Project {
    pub root: PathBuf,
    pub files: BTreeMap<PathBuf, Digest>,
    /// The template and the files of inputs. State keeps no copy of these.
    pub definition: BTreeMap<PathBuf, Digest>,
    /// Where Ansible found the installed modules and roles that artifacts name.
    #[serde(default)]
    pub located: BTreeMap<String, PathBuf>,
}

impl Project {
    /// The path as fingerprints hold it, so that moving the project changes none of them.
    pub fn relative<'a>(&self, path: &'a Path) -> &'a Path {
        path.strip_prefix(&self.root).unwrap_or(path)
    }

    /// Each file of `group_vars` or `host_vars`, after the group or host that it is for.
    pub fn variable_files(&self) -> impl Iterator<Item = (&str, &Path, &Digest)> {
        let within = |name: &str| {
            let folder = self.root.join(name);
            self.files
                .range(folder.clone()..)
                .take_while(move |(path, _)| path.starts_with(&folder))
        };
        within("group_vars").chain(within("host_vars")).filter_map(|(path, digest)| {
            let path = self.relative(path);
            Some((variables_owner(path)?, path, digest))
        })
    }
}

/// The group or host that a file gives variables to, from its path within the project.
pub fn variables_owner(path: &Path) -> Option<&str> {
    let mut parts = path.iter();
    parts.next().filter(|&folder| folder == "group_vars" || folder == "host_vars")?;
    let name = parts.next()?.to_str()?;
    Some([".yml", ".yaml", ".json"].iter().find_map(|end| name.strip_suffix(end)).unwrap_or(name))
}

/// An absolute path as it is in a copy of the file system that starts at `root`, if there is one.
pub fn below(root: Option<&Path>, path: &Path) -> PathBuf {
    root.map_or_else(|| path.into(), |root| root.join(path.strip_prefix("/").unwrap_or(path)))
}

/// Removes `.` and `..` as Ansible does: by the text, not by following links.
pub fn normalized(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir => _ = normal.pop(),
            part => normal.push(part),
        }
    }
    normal
}
