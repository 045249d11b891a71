//! The Python environment that holds Ansible, its collections and the cloud SDKs.

mod command;
mod dirs;
mod error;
mod extra;
mod inspection;
mod install;
mod interpreter;
mod lock;

use std::env;
use std::ffi::OsStr;
use std::path::{self, Path, PathBuf};
use std::process::Command;

pub use dirs::{config_dir, data_dir, state_dir};
pub use error::RuntimeError;
use extra::Slot;
pub use extra::{EXTRAS, Extra};

/// A Python environment with Ansible in it: clouni's private one, or the user's own.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Runtime {
    root: PathBuf,
}

impl Runtime {
    /// The environment named by `CLOUNI_RUNTIME`, else a complete private one. Starts no process.
    pub fn find() -> Result<Option<Self>, RuntimeError> {
        match env::var_os("CLOUNI_RUNTIME").filter(|root| !root.is_empty()) {
            Some(root) => Self::of_user(Path::new(&root)).map(Some),
            None => Ok(install::find_complete(&private_runtimes()?)),
        }
    }

    /// Installs the private runtime, from the folder `wheels` alone if that is given.
    /// Where [`Self::find`] has an answer, that is returned and nothing is done.
    pub fn install(wheels: Option<&Path>, progress: &dyn Fn(&str)) -> Result<Self, RuntimeError> {
        match Self::find()? {
            Some(runtime) => Ok(runtime),
            None => install::install(&private_runtimes()?, wheels, progress),
        }
    }

    /// The runtime for a command other than `setup`, which `CLOUNI_OFFLINE=1` forbids to download.
    pub fn ensure(progress: &dyn Fn(&str)) -> Result<Self, RuntimeError> {
        if is_offline() {
            Self::find()?.ok_or(RuntimeError::Offline)
        } else {
            Self::install(None, progress)
        }
    }

    /// Adds a provider's SDK to a private runtime that lacks it. In a user's own environment it
    /// only checks that the SDK is there.
    pub fn install_extra(
        &self,
        extra: &Extra,
        wheels: Option<&Path>,
        progress: &dyn Fn(&str),
    ) -> Result<(), RuntimeError> {
        match Slot::of(self, extra)? {
            Some(slot) if slot.is_filled() => Ok(()),
            Some(slot) => install::add_extra(self, extra, &slot, wheels, progress),
            None => self.extra_version(extra).map(drop),
        }
    }

    /// As [`Self::ensure`], for a provider's SDK. Starts no process unless it installs.
    pub fn ensure_extra(&self, extra: &Extra, progress: &dyn Fn(&str)) -> Result<(), RuntimeError> {
        match Slot::of(self, extra)?.filter(|slot| !slot.is_filled()) {
            None => Ok(()),
            Some(_) if is_offline() => Err(RuntimeError::ExtraOffline { provider: extra.name }),
            Some(slot) => install::add_extra(self, extra, &slot, None, progress),
        }
    }

    /// The environment's folder, as `CLOUNI_RUNTIME` takes it.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Never resolve this link: Python finds its environment by the path that it was started with.
    pub fn python(&self) -> PathBuf {
        self.program("python")
    }

    pub fn program(&self, name: &str) -> PathBuf {
        self.root.join("bin").join(name)
    }

    /// Its `site-packages` folders, of which a sound environment has one.
    pub fn site_packages(&self) -> impl Iterator<Item = PathBuf> {
        let pythons = self.root.join("lib").read_dir().into_iter().flatten().flatten();
        pythons.map(|python| python.path().join("site-packages")).filter(|folder| folder.is_dir())
    }

    /// Installs a project's Python packages (`.txt`), or its roles and collections (`.yml`).
    pub fn add_requirements(
        &self,
        file: &Path,
        progress: &dyn Fn(&str),
    ) -> Result<(), RuntimeError> {
        let mut installer = match file.extension().and_then(OsStr::to_str) {
            Some("txt") => self.pip_install(),
            Some("yml" | "yaml") => self.galaxy_install(),
            _ => return Err(RuntimeError::UnknownRequirements { file: file.into() }),
        };
        let found = file.canonicalize().map_err(RuntimeError::io("read", file))?;
        // Relative paths in the file, and an `ansible.cfg` beside it, belong to its project.
        installer.arg("-r").arg(&found).current_dir(found.parent().unwrap_or(&found));
        progress(&format!("Installing the requirements in `{}`", file.display()));
        command::run(&mut installer)
            .map_err(|failure| RuntimeError::Requirements { file: file.into(), failure })?;
        Ok(())
    }

    fn of_user(root: &Path) -> Result<Self, RuntimeError> {
        let root = path::absolute(root).map_err(RuntimeError::io("find", root))?;
        let runtime = Self { root };
        match runtime.missing_program() {
            Some(program) => Err(RuntimeError::NotARuntime { root: runtime.root, program }),
            None => Ok(runtime),
        }
    }

    /// Follows links, and so notices when the Python that the environment was made from is gone.
    fn missing_program(&self) -> Option<&'static str> {
        ["python", "ansible-playbook"].into_iter().find(|name| !self.program(name).is_file())
    }

    fn pip(&self, verb: &str) -> Command {
        let mut pip = command::python(&self.python());
        pip.args(["-m", "pip", verb, "--quiet", "--no-input", "--disable-pip-version-check"]);
        pip
    }

    fn pip_install(&self) -> Command {
        let mut pip = self.pip("install");
        // `--no-user` overrides a common `pip.conf` setting that fails in an environment.
        pip.arg("--no-user");
        pip
    }

    fn galaxy_install(&self) -> Command {
        let mut galaxy = Command::new(self.program("ansible-galaxy"));
        galaxy.arg("install");
        galaxy
    }
}

fn is_offline() -> bool {
    env::var_os("CLOUNI_OFFLINE").is_some_and(|value| value == "1")
}

fn private_runtimes() -> Result<PathBuf, RuntimeError> {
    Ok(data_dir()?.join("runtimes"))
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn users_environment_needs_python_and_ansible() {
        let root = tempfile::tempdir().unwrap();
        fs::create_dir(root.path().join("bin")).unwrap();
        for program in ["python", "ansible-playbook"] {
            let error = Runtime::of_user(root.path()).unwrap_err().to_string();
            assert!(error.contains(&format!("has no `bin/{program}`")), "{error}");
            fs::write(root.path().join("bin").join(program), "").unwrap();
        }
        assert_eq!(Runtime::of_user(root.path()).unwrap().root(), root.path());
    }

    #[test]
    fn requirements_of_an_unknown_kind_are_refused() {
        let runtime = Runtime { root: "unused".into() };
        let result = runtime.add_requirements(Path::new("needs.json"), &|_| ());
        std::assert_matches!(result, Err(RuntimeError::UnknownRequirements { .. }));
    }
}
