//! Builds the private runtime. An environment cannot be moved once made, so it is built in place,
//! under a lock, and counts only once it is marked complete.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::command::{self, Failure};
use super::extra::{Extra, Slot};
use super::interpreter::{self, Interpreter};
use super::lock::LOCKS;
use super::{Runtime, RuntimeError};

const COMPLETE_MARK: &str = "complete";

/// The newest complete runtime in `parent` that is made from one of this binary's locks.
pub fn find_complete(parent: &Path) -> Option<Runtime> {
    LOCKS.iter().map(|lock| Runtime { root: parent.join(lock.folder_name()) }).find(|runtime| {
        runtime.root.join(COMPLETE_MARK).exists() && runtime.missing_program().is_none()
    })
}

pub fn install(
    parent: &Path,
    wheels: Option<&Path>,
    progress: &dyn Fn(&str),
) -> Result<Runtime, RuntimeError> {
    check_readable(wheels)?;
    let turn = wait_for_turn(parent, progress)?;
    if let Some(installed_meanwhile) = find_complete(parent) {
        return Ok(installed_meanwhile);
    }
    let (python, lock) = interpreter::best_on_path()?;
    let draft = Draft { runtime: Runtime { root: parent.join(lock.folder_name()) }, turn };
    progress(&format!("Creating the Ansible runtime on Python {}", python.version));
    draft.create(&python)?;
    progress("Installing Ansible, its collections and the clouds' SDKs");
    let lock_name = format!("python{}.txt", lock.python);
    draft.fetch(draft.pip_install(), &lock_name, lock.requirements, wheels)?;
    progress("Compiling them, so that every run starts quickly");
    draft.precompile()?;
    draft.write(COMPLETE_MARK, "")?;
    Ok(draft.runtime)
}

pub fn add_extra(
    runtime: &Runtime,
    extra: &Extra,
    slot: &Slot,
    wheels: Option<&Path>,
    progress: &dyn Fn(&str),
) -> Result<(), RuntimeError> {
    check_readable(wheels)?;
    let parent = runtime.root.parent().expect("the path is absolute, and ends in the lock's name");
    let draft = Draft { runtime: runtime.clone(), turn: wait_for_turn(parent, progress)? };
    if slot.is_filled() {
        return Ok(());
    }
    progress(&format!("Installing the SDK for `{}`, once", extra.name));
    // It may still name the folder, if that was removed by hand.
    fs::write(&slot.link, "").map_err(RuntimeError::io("write", &slot.link))?;
    remove_unfinished(&slot.folder)?;
    fs::create_dir(&slot.folder).map_err(RuntimeError::io("create", &slot.folder))?;
    let requirements = extra.requirements(slot.base);
    if let Some(collection) = extra.collection {
        let mut pip = runtime.pip("download");
        pip.args(["--only-binary", ":all:", "--dest"]).arg(&slot.folder);
        draft.fetch(pip, &format!("{}.txt", extra.name), requirements, wheels)?;
        let mut python = command::python(&runtime.python());
        python.args(["-c", include_str!("extract.py")]).arg(&slot.folder).arg(collection);
        draft.prepare(&mut python)?;
    } else {
        let mut pip = draft.pip_install();
        // pip unpacks into a temporary folder and then moves, and `/tmp` may be too small for that.
        pip.arg("--target").arg(&slot.folder).env("TMPDIR", &slot.folder);
        let lock_name = format!("{}-python{}.txt", extra.name, slot.base.python);
        draft.fetch(pip, &lock_name, requirements, wheels)?;
    }
    // This also byte-compiles the small part of it that a run imports.
    draft.prepare(&mut extra.probe(runtime, Some(&slot.folder)))?;
    fs::write(&slot.link, &slot.link_text).map_err(RuntimeError::io("write", &slot.link))
}

fn check_readable(wheels: Option<&Path>) -> Result<(), RuntimeError> {
    let Some(wheels) = wheels else { return Ok(()) };
    fs::read_dir(wheels).map(drop).map_err(RuntimeError::io("read the folder", wheels))
}

fn remove_unfinished(folder: &Path) -> Result<(), RuntimeError> {
    if !folder.exists() {
        return Ok(());
    }
    fs::remove_dir_all(folder).map_err(RuntimeError::io("remove the unfinished", folder))
}

fn wait_for_turn(parent: &Path, progress: &dyn Fn(&str)) -> Result<File, RuntimeError> {
    fs::create_dir_all(parent).map_err(RuntimeError::io("create", parent))?;
    let path = parent.join("setup.lock");
    let opened = File::options().read(true).append(true).create(true).open(&path);
    let turn = opened.map_err(RuntimeError::io("create", &path))?;
    if let Err(TryLockError::WouldBlock) = turn.try_lock() {
        progress("Waiting for another clouni to finish installing the runtime");
    }
    turn.lock().map_err(RuntimeError::io("lock", &path))?;
    Ok(turn)
}

/// A runtime being built, and the file lock that allows it.
struct Draft {
    runtime: Runtime,
    turn: File,
}

impl Draft {
    fn create(&self, python: &Interpreter) -> Result<(), RuntimeError> {
        let root = &self.runtime.root;
        remove_unfinished(root)?;
        self.prepare(command::python(&python.executable).args(["-m", "venv"]).arg(root))
    }

    /// pip would compile every file, and most are never imported.
    fn pip_install(&self) -> Command {
        let mut pip = self.runtime.pip_install();
        pip.arg("--no-compile");
        pip
    }

    fn fetch(
        &self,
        mut pip: Command,
        lock_name: &str,
        requirements: &str,
        wheels: Option<&Path>,
    ) -> Result<(), RuntimeError> {
        // The lock is already resolved, and the `ansible` bundle asks for more than it needs.
        pip.args(["--no-deps", "--ignore-requires-python", "--requirement"]);
        pip.arg(self.write(lock_name, requirements)?);
        if let Some(wheels) = wheels {
            pip.args(["--no-index", "--find-links"]).arg(wheels);
        }
        self.run(&mut pip).map_err(|failure| match wheels.map(PathBuf::from) {
            Some(wheels) => RuntimeError::Wheels { wheels, lock_name: lock_name.into(), failure },
            None => RuntimeError::Download { failure },
        })
    }

    fn precompile(&self) -> Result<(), RuntimeError> {
        let script = include_str!("precompile.py");
        self.prepare(command::python(&self.runtime.python()).args(["-c", script]))
    }

    fn prepare(&self, step: &mut Command) -> Result<(), RuntimeError> {
        let root = self.runtime.root.clone();
        self.run(step).map_err(|failure| RuntimeError::Environment { root, failure })
    }

    /// The step shares the lock through its standard input. If we are killed and it lives on,
    /// the next setup waits for it instead of writing to the same folder.
    fn run(&self, step: &mut Command) -> Result<(), Failure> {
        step.stdin(self.turn.try_clone().map_or_else(|_| Stdio::null(), Stdio::from));
        command::run(step).map(drop)
    }

    fn write(&self, name: &str, content: &str) -> Result<PathBuf, RuntimeError> {
        let path = self.runtime.root.join(name);
        fs::write(&path, content).map_err(RuntimeError::io("write", &path))?;
        Ok(path)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runtime_counts_only_while_it_is_marked_and_has_its_python() {
        let parent = tempfile::tempdir().unwrap();
        let root = parent.path().join(LOCKS[1].folder_name());
        fs::create_dir_all(root.join("bin")).unwrap();
        for file in ["bin/python", "bin/ansible-playbook", COMPLETE_MARK] {
            assert_eq!(find_complete(parent.path()), None);
            fs::write(root.join(file), "").unwrap();
        }
        assert_eq!(find_complete(parent.path()).unwrap().root(), root);

        fs::remove_file(root.join("bin/python")).unwrap();
        assert_eq!(find_complete(parent.path()), None);
    }
}
