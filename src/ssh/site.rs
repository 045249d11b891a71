//! The machine on which `ssh` and Ansible run: this one, or an executor.

use std::fs::{self, File, Permissions};
use std::io::{self, Read, Seek};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;

use serde::Deserialize;

use super::{Executor, Patience, Route, Scratch, wait_for};

/// Its connections end with it.
#[derive(Debug)]
pub struct Site {
    /// Dropped before the connection that it uses.
    pub executor: Option<Arc<Executor>>,
    local: Arc<Scratch>,
}

#[derive(Debug, Deserialize)]
pub(super) struct Output {
    pub status: i32,
    pub stderr: String,
}

impl Site {
    pub fn here(local: Arc<Scratch>) -> io::Result<Self> {
        let site = Self { executor: None, local };
        fs::write(site.askpass(), include_str!("askpass.sh"))?;
        fs::set_permissions(site.askpass(), Permissions::from_mode(0o700))?;
        Ok(site)
    }

    pub fn on_executor(local: Arc<Scratch>, route: &Route, patience: Patience) -> io::Result<Self> {
        let mut site = Self::here(local)?;
        let executor = wait_for(async {
            site.connect(route, patience).await.map_err(|e| io::Error::other(e.to_string()))?;
            let executor = Executor::start(route, &site.socket_option(route)).await?;
            executor.put(&site.askpass()).await?;
            io::Result::Ok(executor)
        })?;
        site.executor = Some(executor.into());
        Ok(site)
    }

    /// A private folder there that goes with the run. It holds the connections' sockets.
    pub fn scratch(&self) -> &Path {
        self.executor.as_ref().map_or(self.local.path(), |executor| &executor.scratch)
    }

    /// The folder under which it has this machine's paths, if it is another machine.
    pub fn mirror(&self) -> Option<&Path> {
        self.executor.as_ref().map(|executor| executor.mirror.as_path())
    }

    /// Turns the paths in a message from there into this machine's.
    pub fn localised(&self, text: &str) -> String {
        self.executor.as_ref().map_or_else(|| text.into(), |executor| executor.localised(text))
    }

    pub(super) fn askpass(&self) -> PathBuf {
        crate::artifact::below(self.mirror(), &self.local.path().join("askpass"))
    }

    pub(super) async fn run(
        &self,
        words: &[String],
        environment: &[(&str, String)],
    ) -> io::Result<Output> {
        if let Some(executor) = &self.executor {
            return executor.run(words, environment).await;
        }
        // Not a pipe, which a command that stays in the background would keep open.
        let errors = tempfile::tempfile()?;
        let mut command = tokio::process::Command::new(&words[0]);
        command.args(&words[1..]).envs(environment.iter().cloned());
        // In a group of its own, so that Ctrl-C reaches clouni alone.
        command.process_group(0).kill_on_drop(true);
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(errors.try_clone()?);
        let status = command.status().await?.code().unwrap_or(-1);
        Ok(Output { status, stderr: written(&errors) })
    }
}

pub(super) fn written(mut file: &File) -> String {
    let mut bytes = Vec::new();
    _ = file.rewind().and_then(|()| file.read_to_end(&mut bytes));
    String::from_utf8_lossy(&bytes).trim().into()
}
