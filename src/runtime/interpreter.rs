//! Chooses the Python that the private runtime is made from.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::lock::{Lock, PythonVersion};
use super::{RuntimeError, command};

const NAMES: [&str; 6] =
    ["python3.13", "python3.12", "python3.11", "python3", "python3.14", "python3.15"];

#[derive(Clone, Debug, Deserialize)]
pub struct Interpreter {
    pub executable: PathBuf,
    pub version: PythonVersion,
    makes_environments: bool,
}

/// The Python on `PATH` that allows the newest ansible-core, with its lock.
pub fn best_on_path() -> Result<(Interpreter, &'static Lock), RuntimeError> {
    let programs = NAMES.into_iter().flat_map(which::which_all).flatten();
    choose(&programs.filter_map(|program| probe(&program)).collect::<Vec<_>>())
}

/// Being on `PATH` proves nothing: pyenv has a shim for each version, active or not.
fn probe(program: &Path) -> Option<Interpreter> {
    let answer = command::run(command::python(program).args(["-c", include_str!("probe.py")]));
    serde_json::from_slice(&answer.ok()?).ok()
}

fn choose(found: &[Interpreter]) -> Result<(Interpreter, &'static Lock), RuntimeError> {
    let usable = found.iter().filter(|python| python.makes_environments);
    let locked = usable.filter_map(|python| Some((python, Lock::for_python(python.version)?)));
    // The system's build is optimised, which pyenv's is not: Ansible runs a sixth faster on it.
    let merit = |(python, lock): &(&Interpreter, &Lock)| {
        (lock.python, python.version == lock.python, python.executable.starts_with("/usr/bin"))
    };
    // Reversed, because `max_by_key` takes the last of equals.
    if let Some((python, lock)) = locked.rev().max_by_key(merit) {
        return Ok((python.clone(), lock));
    }
    let newest = found.iter().max_by_key(|python| python.version).ok_or(RuntimeError::NoPython)?;
    let (python, version) = (newest.executable.clone(), newest.version);
    Err(match Lock::for_python(version) {
        Some(_) => RuntimeError::NoVenv { python, version },
        None => RuntimeError::OldPython { python, version },
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn python(minor: u8) -> Interpreter {
        let executable = format!("/bin/python3.{minor}").into();
        Interpreter { executable, version: PythonVersion(3, minor), makes_environments: true }
    }

    fn without_venv(minor: u8) -> Interpreter {
        Interpreter { makes_environments: false, ..python(minor) }
    }

    fn chosen_python_and_lock(found: &[Interpreter]) -> (u8, u8) {
        let (python, lock) = choose(found).unwrap();
        (python.version.1, lock.python.1)
    }

    #[test]
    fn newest_usable_python_wins() {
        assert_eq!(chosen_python_and_lock(&[python(11), python(12), python(9)]), (12, 12));
        assert_eq!(chosen_python_and_lock(&[without_venv(13), python(11)]), (11, 11));
        assert_eq!(chosen_python_and_lock(&[python(12), python(14)]), (14, 13));
        assert_eq!(chosen_python_and_lock(&[python(14), python(13)]), (13, 13));
    }

    #[test]
    fn the_systems_python_wins_among_equals() {
        let system = Interpreter { executable: "/usr/bin/python3.11".into(), ..python(11) };
        assert_eq!(choose(&[python(11), system.clone()]).unwrap().0.executable, system.executable);
        assert_eq!(chosen_python_and_lock(&[system, python(12)]), (12, 12));
    }

    #[test]
    fn each_lack_is_named_with_its_remedy() {
        let error = |found: &[Interpreter]| choose(found).unwrap_err().to_string();
        assert!(error(&[]).contains("install Python 3.11 or newer"));
        assert!(error(&[python(8), python(10)]).contains("is 3.10, which is too old"));
        assert!(error(&[python(9), without_venv(12)]).contains("apt install python3.12-venv"));
    }
}
