//! Asks a runtime what it can really import.

use serde::{Deserialize, Serialize};

use super::{Extra, Runtime, RuntimeError, command};

/// The version of each part, or `None` where it is missing or does not import.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub struct Inspection {
    pub python: Option<String>,
    pub ansible_core: Option<String>,
    /// The `openstack.cloud` collection.
    pub openstack_cloud: Option<String>,
    pub openstacksdk: Option<String>,
    pub amazon_aws: Option<String>,
    pub boto3: Option<String>,
    pub kubernetes_core: Option<String>,
    pub kubernetes: Option<String>,
}

impl Runtime {
    pub fn inspect(&self) -> Result<Inspection, RuntimeError> {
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
