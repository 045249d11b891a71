//! Asks a runtime what it can really import.

use indexmap::IndexMap;

use super::{Extra, Runtime, RuntimeError, command};

impl Runtime {
    /// The version of each part, or `None` where it is missing or does not import.
    pub fn inspect(&self) -> Result<IndexMap<String, Option<String>>, RuntimeError> {
        let broken = |cause| RuntimeError::Broken { root: self.root.clone(), cause };
        let mut python = command::python(&self.python());
        python.args(["-c", include_str!("versions.py")]);
        let answer = command::run(&mut python).map_err(|failure| broken(failure.into()))?;
        serde_json::from_slice(&answer).map_err(|cause| broken(cause.into()))
    }

    /// The version of a provider's SDK, if that imports.
    pub fn extra_version(&self, extra: &Extra) -> Result<String, RuntimeError> {
        let missing = |_| RuntimeError::NoExtra { provider: extra.name, root: self.root.clone() };
        let answer = command::run(&mut extra.probe(self, None)).map_err(missing)?;
        Ok(String::from_utf8_lossy(&answer).trim().into())
    }
}
