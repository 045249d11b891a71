//! Choosing the public key that new servers accept.

use serde::Deserialize;

use super::prepare::Compiled;
use crate::apply::Session;
use crate::cli::cluster::Opened;
use crate::cli::{Error, Result};
use crate::ssh;
use crate::value::Value;

impl Compiled {
    /// That of the machine which runs Ansible, as that logs in to them.
    pub(super) async fn public_key(&self) -> Result<Value> {
        match executors_key(&self.session, &self.opened).await? {
            Some(key) => Ok(key.into()),
            None => self.local_public_key(),
        }
    }

    /// For a user who has none, it is unknown until a run that holds the cluster's lock makes one.
    pub fn local_public_key(&self) -> Result<Value> {
        let Opened { dir, lock, .. } = &self.opened;
        if !self.opened.provider()?.makes_servers() {
            return Ok(Value::Null);
        }
        let settings = self.opened.settings();
        let private =
            settings.ssh_key.iter().cloned().chain([dir.ssh_key()]).chain(ssh::usual_keys());
        let mut usual = private.map(|key| ssh::public_half(&key)).filter(|key| key.exists());
        let path = match (settings.public_key_path.clone().or_else(|| usual.next()), lock) {
            (Some(path), _) => path,
            (None, None) => return Ok(Value::Unknown),
            (None, Some(_)) => {
                ssh::generate_key(&dir.ssh_key(), &format!("clouni-{}", dir.name))?;
                ssh::public_half(&dir.ssh_key())
            }
        };
        Ok(ssh::read_public_key(&path)?.into())
    }
}

/// `None` if there is no executor, or no need of its key.
async fn executors_key(session: &Session, opened: &Opened) -> Result<Option<String>> {
    #[derive(Deserialize)]
    struct Printed {
        stdout: String,
    }
    let settings = opened.settings();
    if settings.executor.is_none()
        || settings.public_key_path.is_some()
        || !opened.provider()?.makes_servers()
    {
        return Ok(None);
    }
    let failed = |error: std::io::Error| Error::Failed(error.to_string());
    let Some(executor) = &session.hosts.site().map_err(failed)?.executor else { return Ok(None) };
    let files = ssh::USUAL_KEY_NAMES.map(|name| format!("~/.ssh/{name}.pub")).join(" ");
    let printed: Printed =
        executor.run(&["sh", "-c", &format!("cat {files}")], &[]).await.map_err(failed)?;
    let key = printed.stdout.lines().next().ok_or_else(|| {
        Error::Usage(format!(
            "the executor {} has no SSH key to give new servers\nRun `ssh-keygen` there.",
            executor.name
        ))
    })?;
    Ok(Some(key.into()))
}
