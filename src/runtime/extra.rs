//! The SDKs that are too heavy for every runtime, and are added when their provider is first used.
//!
//! To add one, write `locks/NAME.in`, run `locks/update`, and give it an entry in [`EXTRAS`].

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::lock::{LOCKS, Lock, short_digest};
use super::{Runtime, RuntimeError, command};

#[derive(Debug)]
pub struct Extra {
    /// The provider that needs it.
    pub name: &'static str,
    /// Python statements that fail unless the provider's modules could start.
    imports: &'static str,
    /// A Python expression for the version that stands for the whole.
    version: &'static str,
    /// If given, its lock names an `ansible` bundle, of which only this collection is installed.
    pub collection: Option<&'static str>,
    /// What it adds to each of [`LOCKS`], in their order.
    locks: [&'static str; 3],
}

macro_rules! locks {
    ($name:literal) => {
        [
            include_str!(concat!("locks/", $name, "-python3.13.txt")),
            include_str!(concat!("locks/", $name, "-python3.12.txt")),
            include_str!(concat!("locks/", $name, "-python3.11.txt")),
        ]
    };
}

pub static EXTRAS: [Extra; 3] = [
    Extra {
        name: "azure",
        imports: "from ansible_collections.azure.azcollection.plugins.module_utils \
                  import azure_rm_common as common\n\
                  assert not common.AZURE_IMPORT_ERROR, common.AZURE_IMPORT_ERROR\n\
                  import azure.cli.core.cloud",
        version: "metadata.version('azure-mgmt-compute')",
        collection: None,
        locks: locks!("azure"),
    },
    Extra {
        name: "gcp",
        imports: "import google.auth.transport.requests, google.cloud.storage",
        version: "metadata.version('google-auth')",
        collection: None,
        locks: locks!("gcp"),
    },
    Extra {
        name: "controller",
        imports: "from ansible_collections.awx.awx.plugins.module_utils import controller_api",
        version: "controller_api.ControllerAPIModule._COLLECTION_VERSION",
        collection: Some("awx.awx"),
        locks: [include_str!("locks/controller.txt"); 3],
    },
];

impl Extra {
    pub fn for_provider(name: &str) -> Option<&'static Self> {
        EXTRAS.iter().find(|extra| extra.name == name)
    }

    pub fn controller() -> &'static Self {
        Self::for_provider("controller").expect("it is one of `EXTRAS`")
    }

    /// How the names of its entries in `site-packages` begin.
    pub fn prefix(&self) -> String {
        format!("clouni-{}", self.name)
    }

    pub(super) fn requirements(&self, base: &Lock) -> &'static str {
        let place = LOCKS.iter().position(|lock| lock.python == base.python);
        self.locks[place.expect("every lock is one of `LOCKS`")]
    }

    /// Imports it, with `folder` on the path too, and prints its version.
    pub(super) fn probe(&self, runtime: &Runtime, folder: Option<&Path>) -> Command {
        let Self { imports, version, .. } = self;
        let script = format!(
            "import sys\nfrom importlib import metadata\nsys.path += sys.argv[1:]\n\
             {imports}\nprint({version})"
        );
        let mut python = command::python(&runtime.python());
        python.args(["-c", &script]).args(folder);
        python
    }
}

/// Where an extra goes: a folder of its own inside `site-packages`, which Python sees only once a
/// `.pth` file names it. So an install that is cut short leaves the runtime as it was.
pub(super) struct Slot {
    pub base: &'static Lock,
    pub folder: PathBuf,
    pub link: PathBuf,
    pub link_text: String,
}

impl Slot {
    /// `None` in a user's own environment, to which clouni adds nothing by itself.
    pub fn of(runtime: &Runtime, extra: &Extra) -> Result<Option<Self>, RuntimeError> {
        let is_made_from = |lock: &&Lock| runtime.root.ends_with(lock.folder_name());
        let Some(base) = LOCKS.iter().find(is_made_from) else { return Ok(None) };
        let packages = runtime.site_packages().next().ok_or_else(|| {
            let cause = "it has no `site-packages`".into();
            RuntimeError::Broken { root: runtime.root.clone(), cause }
        })?;
        let name = format!("{}-{}", extra.prefix(), short_digest(extra.requirements(base)));
        Ok(Some(Self {
            base,
            folder: packages.join(&name),
            link: packages.join(format!("{}.pth", extra.prefix())),
            link_text: format!("{name}\n"),
        }))
    }

    pub fn is_filled(&self) -> bool {
        fs::read_to_string(&self.link).is_ok_and(|text| text == self.link_text)
            && self.folder.is_dir()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[test]
    fn locks_are_exact_and_agree_on_every_package_that_they_share() {
        for base in &LOCKS {
            let extras = EXTRAS.iter().filter(|extra| extra.collection.is_none());
            let extras = extras.map(|extra| extra.requirements(base));
            let mut pinned = BTreeMap::new();
            for lock in extras.chain([base.requirements]) {
                assert!(lock.contains(&format!(" on Python {}. ", base.python)), "{lock}");
                for line in lock.lines().filter(|line| !line.starts_with('#')) {
                    assert!(!line.contains([' ', '/', '*']), "{line}");
                    let (name, version) = line.split_once("==").expect(line);
                    assert_eq!(*pinned.entry(name.to_lowercase()).or_insert(version), version);
                }
            }
        }
    }

    #[test]
    fn extra_counts_only_while_it_is_linked_at_this_version() {
        let parent = tempfile::tempdir().unwrap();
        let runtime = Runtime { root: parent.path().join(LOCKS[0].folder_name()) };
        fs::create_dir_all(runtime.root.join("lib/python3.14/site-packages")).unwrap();
        let slot = Slot::of(&runtime, &EXTRAS[0]).unwrap().unwrap();
        fs::create_dir(&slot.folder).unwrap();
        assert!(!slot.is_filled());
        fs::write(&slot.link, "clouni-azure-00000000\n").unwrap();
        assert!(!slot.is_filled());
        fs::write(&slot.link, &slot.link_text).unwrap();
        assert!(slot.is_filled());
        fs::remove_dir(&slot.folder).unwrap();
        assert!(!slot.is_filled());
    }
}
