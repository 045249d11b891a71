//! A step's folder: all that stock `ansible-playbook` needs to run it, and then its log.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{fs, io};

use walkdir::WalkDir;

use super::document::Yaml;
use super::inventory::OPERATION_GROUP;
use super::needs::SHORT_NAMED;
use super::{Job, Launch, Playbook, SavedInventory};
use crate::artifact::{PROJECT_FOLDERS, below};
use crate::state::{create_private_dir, write_private};
use crate::value::Value;

const OUR_MODULES: &str = "ansible_collections/clouni/clouni/plugins/modules";

/// Where a deployment's files are read: at their own paths, or at the same paths below a copy.
#[derive(Clone, Debug, Default)]
pub struct Sources {
    /// The project's folder; `None` for a playbook that uses nothing of the user's.
    pub project: Option<PathBuf>,
    pub copy: Option<PathBuf>,
    /// The folder under which an executor has this machine's paths.
    pub mirror: Option<PathBuf>,
}

impl Sources {
    pub fn path(&self, original: &Path) -> PathBuf {
        below(self.copy.as_deref(), original)
    }

    pub fn original(&self, used: &Path) -> PathBuf {
        let within = self.copy.as_ref().and_then(|copy| used.strip_prefix(copy).ok());
        within.map_or_else(|| used.into(), |within| Path::new("/").join(within))
    }

    /// The path as Ansible sees it.
    pub(super) fn text(&self, original: &Path) -> String {
        below(self.mirror.as_deref(), &self.path(original)).display().to_string()
    }
}

pub struct Folder<'a> {
    pub path: PathBuf,
    pub launch: &'a Launch,
    pub sources: &'a Sources,
    /// The inventory of the whole cluster, which steps share.
    pub cluster: Option<&'a SavedInventory>,
}

impl Folder<'_> {
    pub fn write(&self, mut playbook: Playbook) -> io::Result<Job> {
        let work = self.path.join("work");
        create_private_dir(&work)?;
        playbook.staged.iter().try_for_each(|file| copy_into(file, &work))?;
        self.link_plugins()?;

        let mut arguments = Vec::new();
        if let Some(cluster) = self.cluster {
            arguments.extend(["-i".into(), cluster.path.display().to_string()]);
            playbook.secrets.extend(cluster.secrets.clone());
        }
        let own = playbook.targets.iter().map(|target| {
            let variables = target.host.as_ref().map_or_default(|host| host.all_variables());
            (&target.name, Yaml::data(&Value::Map(variables), &mut Default::default()))
        });
        self.put("inventory.yml", &group(Yaml::map(own)))?;
        arguments.extend(["-i", "inventory.yml"].map(String::from));
        if let Some(variables) = &playbook.extra_variables {
            self.put("inputs.yml", variables)?;
            arguments.extend(["-e", "@inputs.yml"].map(String::from));
        }
        arguments.extend(playbook.options.iter().chain(&self.launch.options).cloned());
        arguments.push("playbook.yml".into());
        let rerun = self.launch.by_hand(&self.path, &arguments);
        let header = format!("# To run it by hand:\n#   {}\n", rerun.replace('\n', "\n#"));
        write_private(
            &self.path.join("playbook.yml"),
            header + &Yaml::List(playbook.plays).text(),
        )?;

        // Ansible's own default would take a large play five hosts at a time.
        if playbook.targets.len() > 5 {
            arguments.insert(0, format!("--forks={}", playbook.targets.len().min(50)));
        }
        let (dir, log) = (self.path.clone(), self.path.join("ansible.log"));
        Ok(Job { dir, args: arguments, log, secrets: playbook.secrets, mask: Vec::new(), rerun })
    }

    fn put(&self, name: &str, document: &Yaml) -> io::Result<()> {
        write_private(&self.path.join(name), document.text())
    }

    /// Ansible finds plugins, roles and variables beside a playbook, whatever its configuration.
    fn link_plugins(&self) -> io::Result<()> {
        let assets = &self.launch.assets;
        symlink(assets.callback_plugins(), self.path.join("callback_plugins"))?;
        let project = self.sources.project.as_deref();
        for (name, folder) in
            project.iter().flat_map(|root| PROJECT_FOLDERS.map(|name| (name, root.join(name))))
        {
            let folder = self.sources.path(&folder);
            if name == "library" {
                self.link_modules(&folder)?;
            } else if folder.is_dir() {
                symlink(folder, self.path.join(name))?;
            }
        }
        let Some(Ok(theirs)) =
            project.map(|root| root.join("collections/ansible_collections").read_dir())
        else {
            return symlink(assets.collections(), self.path.join("collections"));
        };
        let merged = self.path.join("collections/ansible_collections");
        create_private_dir(&merged)?;
        symlink(assets.collections().join("ansible_collections/clouni"), merged.join("clouni"))?;
        let mut namespaces = theirs.flatten().filter(|namespace| namespace.file_name() != "clouni");
        namespaces
            .try_for_each(|namespace| symlink(namespace.path(), merged.join(namespace.file_name())))
    }

    /// The project's own modules, and ours of the names that those leave free.
    fn link_modules(&self, theirs: &Path) -> io::Result<()> {
        let library = self.path.join("library");
        create_private_dir(&library)?;
        let ours = self.launch.assets.collections().join(OUR_MODULES);
        let ours = SHORT_NAMED.map(|name| ours.join(name).with_extension("py"));
        let theirs = theirs.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        for module in theirs.chain(ours) {
            let link = library.join(module.file_name().unwrap_or_default());
            if !link.is_symlink() {
                symlink(module, link)?;
            }
        }
        Ok(())
    }
}

fn group(hosts: Yaml) -> Yaml {
    Yaml::map([(OPERATION_GROUP, Yaml::map([("hosts", hosts)]))])
}

/// A copy, not a link: the operation may change it.
fn copy_into(source: &Path, folder: &Path) -> io::Result<()> {
    let parent = source.parent().unwrap_or(source);
    for entry in WalkDir::new(source).follow_links(true) {
        let entry = entry?;
        let copy = folder.join(entry.path().strip_prefix(parent).unwrap_or(entry.path()));
        if entry.file_type().is_dir() {
            create_private_dir(&copy)?;
        } else {
            fs::copy(entry.path(), copy)?;
        }
    }
    Ok(())
}
