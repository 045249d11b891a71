//! What goes wrong with the runtime. Each message is whole: it holds its cause and its remedy.

use std::io;
use std::path::{Path, PathBuf};

use super::command::Failure;
use super::lock::{OLDEST_PYTHON, PythonVersion};

#[derive(Debug, thiserror::Error)]
pub enum RuntimeError {
    #[error(
        "cannot tell where the home folder is\nhelp: set `HOME` or `{variable}` to a full path"
    )]
    NoHome { variable: &'static str },

    #[error(
        "`CLOUNI_RUNTIME` is `{root}`, which has no `bin/{program}`\n\
         help: name a Python environment that has ansible-core, or unset it to use clouni's own"
    )]
    NotARuntime { root: PathBuf, program: &'static str },

    #[error(
        "the Ansible runtime is not installed, and `CLOUNI_OFFLINE=1` forbids downloading it\n\
         help: run `clouni setup`, or `clouni setup --wheels FOLDER` where there is no network"
    )]
    Offline,

    #[error(
        "the SDK for `{provider}` is not installed, and `CLOUNI_OFFLINE=1` forbids downloading it\n\
         help: run `clouni setup {}`, with `--wheels FOLDER` where there is no network",
        setup_option(provider)
    )]
    ExtraOffline { provider: &'static str },

    #[error(
        "the SDK for `{provider}` does not import in `{root}`\n\
         help: run `clouni setup {}`; if `CLOUNI_RUNTIME` is an environment of \
         your own, install the `requirements.txt` of the provider's collection there",
        setup_option(provider)
    )]
    NoExtra { provider: &'static str, root: PathBuf },

    #[error(
        "no working `python3` is on `PATH`\n\
         help: install Python {OLDEST_PYTHON} or newer, as with `apt install python3-venv` or \
         `brew install python`"
    )]
    NoPython,

    #[error(
        "the newest Python on `PATH`, `{python}`, is {version}, which is too old for Ansible\n\
         help: install Python {OLDEST_PYTHON} or newer, and put it on `PATH`"
    )]
    OldPython { python: PathBuf, version: PythonVersion },

    #[error(
        "`{python}` lacks the `venv` or the `ensurepip` module\n\
         help: on Debian and Ubuntu, run `sudo apt install python{version}-venv`"
    )]
    NoVenv { python: PathBuf, version: PythonVersion },

    #[error(
        "cannot prepare the runtime in `{root}`: {failure}\n\
         help: check that its disk has 2 GB free, then run `clouni setup` again"
    )]
    Environment { root: PathBuf, failure: Failure },

    #[error(
        "cannot install the runtime's packages: {failure}\n\
         help: check the network and pip's settings (`PIP_INDEX_URL`, `pip.conf`), or install \
         with no network by `clouni setup --wheels FOLDER`"
    )]
    Download { failure: Failure },

    #[error(
        "cannot install the runtime's packages from `{wheels}`: {failure}\n\
         help: the folder needs a wheel for each line of clouni's \
         `src/runtime/locks/{lock_name}`; `docs/install.md` shows how to fill it"
    )]
    Wheels { wheels: PathBuf, lock_name: String, failure: Failure },

    #[error(
        "cannot tell what `{file}` lists\n\
         help: name it `.txt` for Python packages, or `.yml` for roles and collections"
    )]
    UnknownRequirements { file: PathBuf },

    #[error("cannot install the requirements in `{file}`: {failure}")]
    Requirements { file: PathBuf, failure: Failure },

    #[error(
        "the runtime in `{root}` does not work: {cause}\n\
         help: if it is clouni's own, remove that folder and run `clouni setup`"
    )]
    Broken { root: PathBuf, cause: Box<dyn std::error::Error + Send + Sync> },

    #[error("cannot {action} `{path}`: {cause}")]
    Io { action: &'static str, path: PathBuf, cause: io::Error },
}

impl RuntimeError {
    pub(super) fn io(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io { action, path: path.into(), cause }
    }
}

fn setup_option(extra: &str) -> String {
    match extra == super::Extra::controller().name {
        true => "--controller".into(),
        false => format!("--provider {extra}"),
    }
}
