//! Why a command did not succeed, and the exit status that says so.

use std::io;
use std::path::Path;

use crate::ansible::{LibraryError, RunnerError};
use crate::apply::{ApplyError, CloudError, StopCause};
use crate::diagnostic::{Diagnostic, Diagnostics, closest};
use crate::plan::PlanError;
use crate::runtime::RuntimeError;
use crate::ssh::KeyError;
use crate::state::StateError;

pub const EXIT_STATUSES: &str = "\
Exit status:
  0      done
  1      a step, the cloud or the state failed
  2      bad usage, template or input; nothing changed
  3      differences, with --exit-code
  4      refused for safety; nothing changed
  75     another run holds the cluster
  128+n  stopped by signal n";

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Failed(String),
    #[error("{0}")]
    Usage(String),
    #[error("the template or its inputs are not valid")]
    Invalid(Diagnostics),
    #[error("there are differences")]
    Differs,
    #[error("{0}")]
    Refused(String),
    #[error("{}", match .0 { StopCause::Signal(n) => format!("stopped by signal {n}"), _ => "stopped at `--timeout`".into() })]
    Stopped(StopCause),
    #[error(transparent)]
    State(#[from] StateError),
    #[error(transparent)]
    Plan(#[from] PlanError),
    #[error(transparent)]
    Cloud(#[from] CloudError),
    #[error(transparent)]
    Runtime(#[from] RuntimeError),
    #[error(transparent)]
    Runner(#[from] RunnerError),
    #[error(transparent)]
    Key(#[from] KeyError),
    #[error(transparent)]
    Library(#[from] LibraryError),
}

impl Error {
    pub fn status(&self) -> u8 {
        match self {
            Self::State(StateError::Locked { .. }) => 75,
            Self::Stopped(StopCause::Signal(number)) => 128 + number,
            Self::Usage(_) | Self::Invalid(_) | Self::Plan(_) => 2,
            Self::Key(KeyError::Unreadable { .. } | KeyError::NotPublic(_)) => 2,
            Self::Differs => 3,
            Self::Refused(_) => 4,
            _ => 1,
        }
    }

    pub fn unwritable(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Failed(format!("cannot write `{}`: {cause}", path.display()))
    }

    /// For a name on the command line that is none of `known`.
    pub fn unknown<S: AsRef<str>>(
        what: &str,
        name: &str,
        known: impl IntoIterator<Item = S>,
    ) -> Self {
        let known: Vec<_> = known.into_iter().collect();
        let known: Vec<_> = known.iter().map(AsRef::as_ref).collect();
        let hint = match closest(name, known.iter().copied()) {
            Some(close) => format!("\nDid you mean `{close}`?"),
            None if (1..=12).contains(&known.len()) => {
                format!("\nThere is `{}`.", known.join("`, `"))
            }
            None => String::new(),
        };
        Self::Usage(format!("there is no {what} `{name}`{hint}"))
    }
}

impl From<ApplyError> for Error {
    fn from(error: ApplyError) -> Self {
        match error {
            ApplyError::State(error) => error.into(),
            ApplyError::Plan(error) => Self::Failed(error.to_string()),
        }
    }
}

impl From<Diagnostic> for Error {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::Invalid(diagnostic.into())
    }
}
