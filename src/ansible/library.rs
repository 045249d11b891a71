//! The modules that a project can call, and their descriptions, which are kept for as long as the
//! same version of a collection is installed.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Launch;
use crate::artifact::Digest;
use crate::description::{Description, Descriptions, Lookup};
use crate::state::write_private;

const SCRIPT: &str = include_str!("describe.py");

pub struct Library {
    launch: Launch,
    /// Folders of collections that Ansible would not search by itself.
    collections: Vec<PathBuf>,
    cache: PathBuf,
}

#[derive(Debug, thiserror::Error)]
#[error("Ansible cannot describe its modules: {0}\nRun `clouni doctor`.")]
pub struct LibraryError(String);

#[derive(Deserialize)]
struct Answer {
    #[serde(flatten)]
    lookup: Lookup,
    #[serde(default)]
    witnesses: Vec<PathBuf>,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    /// The files that tell which version is installed, as they were. Most do not exist.
    witnesses: BTreeMap<PathBuf, Option<Digest>>,
    description: Description,
}

impl Library {
    pub fn new(launch: Launch, project: &Path, data_dir: &Path) -> Self {
        let folders = [project.join("collections"), launch.assets.collections()];
        let collections: Vec<_> = folders.into_iter().filter(|it| it.is_dir()).collect();
        let own = launch.environment.iter().find(|(name, _)| name == "ANSIBLE_CONFIG");
        let config = own.map(|(_, path)| path.clone()).or(std::env::var("ANSIBLE_CONFIG").ok());
        let config = config.map(|path| (Digest::of_path(path.as_ref()).ok(), path));
        let path = std::env::var_os("ANSIBLE_COLLECTIONS_PATH");
        // A module whose library has since been installed may have more to say.
        let packages = launch.runtime.site_packages().flat_map(fs::read_dir).flatten();
        let packages = BTreeSet::from_iter(
            packages.flatten().map(|it| it.file_name()).filter(|it| it != "__pycache__"),
        );
        let search =
            format!("{:?}", (launch.runtime.root(), packages, &collections, config, path, SCRIPT));
        let cache = data_dir.join("descriptions").join(Digest::of(search).to_string());
        Self { launch, collections, cache }
    }

    /// Those that are known without starting Ansible.
    pub fn cached(&self, names: &BTreeSet<String>) -> Descriptions {
        let read = |name: &String| {
            let entry: Entry = serde_json::from_slice(&fs::read(self.file(name)).ok()?).ok()?;
            let is_current =
                entry.witnesses.iter().all(|(path, digest)| Digest::of_path(path).ok() == *digest);
            is_current.then(|| (name.clone(), Lookup::Found(entry.description)))
        };
        names.iter().filter_map(read).collect()
    }

    pub fn describe(&self, names: &BTreeSet<String>) -> Result<Descriptions, LibraryError> {
        let mut known = self.cached(names);
        let unknown: Vec<_> = names.iter().filter(|name| !known.contains_key(*name)).collect();
        if unknown.is_empty() {
            return Ok(known);
        }
        for (name, Answer { lookup, witnesses }) in self.ask::<Answer>(&unknown)? {
            if let Lookup::Found(description) = &lookup {
                // Without it, the next run merely asks again.
                _ = self.keep(&name, description, witnesses);
            }
            known.insert(name, lookup);
        }
        Ok(known)
    }

    /// The summary of each module that is installed.
    pub fn summaries(&self) -> Result<BTreeMap<String, String>, LibraryError> {
        self.ask(&[])
    }

    fn file(&self, name: &str) -> PathBuf {
        self.cache.join(format!("{name}.json"))
    }

    fn keep(&self, name: &str, description: &Description, paths: Vec<PathBuf>) -> io::Result<()> {
        let witnesses = paths.into_iter().map(|path| (path.clone(), Digest::of_path(&path).ok()));
        let entry = Entry { witnesses: witnesses.collect(), description: description.clone() };
        fs::create_dir_all(&self.cache)?;
        write_private(&self.file(name), serde_json::to_vec(&entry)?)
    }

    fn ask<T: DeserializeOwned>(
        &self,
        names: &[&String],
    ) -> Result<BTreeMap<String, T>, LibraryError> {
        let failed = |cause: &dyn ToString| LibraryError(cause.to_string());
        let collections = serde_json::to_string(&self.collections).map_err(|e| failed(&e))?;
        let mut python = self.launch.helper("python");
        python.args(["-P", "-B", "-c", SCRIPT, &collections]).args(names);
        let output = python.output().map_err(|e| failed(&e))?;
        if !output.status.success() {
            let said = String::from_utf8_lossy(&output.stderr);
            return Err(failed(&said.lines().last().unwrap_or("it was killed")));
        }
        serde_json::from_slice(&output.stdout).map_err(|e| failed(&e))
    }
}
