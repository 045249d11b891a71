//! Another machine that runs Ansible. For each run it gets a private mirror of the files that the
//! run needs, each at its own absolute path, made from contents that it keeps by their hash.

use std::collections::HashSet;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use futures_util::future::try_join_all;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::json;
use tokio::sync::Mutex;
use walkdir::WalkDir;

use super::gateway::Gateway;
use super::{Route, shell_line};
use crate::artifact::{Digest, below, files_under};

#[derive(Debug)]
pub struct Executor {
    pub name: String,
    /// What clouni keeps there between runs.
    pub home: PathBuf,
    pub mirror: PathBuf,
    pub(super) scratch: PathBuf,
    address: String,
    /// The options with which `ssh` runs a command there, over the run's one connection.
    ssh_options: Vec<String>,
    gateway: Gateway,
    /// What this run has dealt with. Locked during a push, so that no step starts ahead of it.
    pushed: Mutex<HashSet<PathBuf>>,
}

#[derive(Deserialize)]
struct Hello {
    home: PathBuf,
    mirror: PathBuf,
    scratch: PathBuf,
}

/// Completes a future where its caller cannot await.
pub fn wait_for<T: Send>(future: impl Future<Output = io::Result<T>> + Send) -> io::Result<T> {
    let runtime = || tokio::runtime::Builder::new_current_thread().enable_all().build();
    std::thread::scope(|scope| scope.spawn(|| runtime()?.block_on(future)).join())
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

impl Executor {
    pub(super) async fn start(route: &Route, socket_option: &[String]) -> io::Result<Self> {
        let unattended = ["-T", "-oBatchMode=yes"].map(String::from);
        let ssh_options = [socket_option, &route.arguments(), &unattended].concat();
        let address = route.login.address.clone();
        let mut command = Command::new("ssh");
        let start = shell_line(&["exec", "python3", "-I", "-c", include_str!("gateway.py")]);
        command.args(&ssh_options).args(["--", &address, &start]);
        let gateway = Gateway::start(command)?;
        let Hello { home, mirror, scratch } =
            gateway.ask(json!({"type": "hello"}), None).await.map_err(|error| {
                io::Error::other(format!("cannot start `python3` on {}: {error}", route.login))
            })?;
        let (name, pushed) = (route.login.to_string(), Mutex::default());
        Ok(Self { name, home, mirror, scratch, address, ssh_options, gateway, pushed })
    }

    /// Runs `words` there, with the streams that the caller gives it.
    pub fn command<S: AsRef<str>>(&self, options: &[&str], words: &[S]) -> Command {
        let mut ssh = Command::new("ssh");
        ssh.args(&self.ssh_options).args(options);
        ssh.args(["--", &self.address, &format!("exec {}", shell_line(words))]);
        ssh
    }

    /// Where it has a file of this machine's.
    pub fn path(&self, local: &Path) -> PathBuf {
        below(Some(&self.mirror), local)
    }

    pub fn localised(&self, text: &str) -> String {
        text.replace(&*self.mirror.to_string_lossy(), "")
    }

    pub async fn run<T: DeserializeOwned>(
        &self,
        words: &[impl serde::Serialize],
        environment: &[(&str, String)],
    ) -> io::Result<T> {
        let request = json!({"type": "run", "words": words, "environment": environment});
        self.gateway.ask(request, None).await
    }

    /// Returns when no process there holds the lock on this file of its own.
    pub async fn await_lock(&self, path: &Path) -> io::Result<()> {
        self.gateway.ask(json!({"type": "await_lock", "path": path}), None).await
    }

    /// No later push sends these files.
    pub async fn withhold(&self, files: impl IntoIterator<Item = PathBuf>) {
        self.pushed.lock().await.extend(files);
    }

    /// Mirrors files and folders, once in a run, sending only the contents that it lacks.
    pub async fn push(&self, paths: impl IntoIterator<Item = PathBuf>) -> io::Result<()> {
        let mut pushed = self.pushed.lock().await;
        let paths: Vec<_> = paths.into_iter().filter(|path| !pushed.contains(path)).collect();
        let files = paths.iter().flat_map(|path| files_under(path));
        let files: HashSet<_> = files.filter(|file| !pushed.contains(file)).collect();
        // One that cannot be read is missed by Ansible there, if at all, as it would be here.
        let describe =
            |file: &PathBuf| Some(json!([file.to_str()?, Digest::of_path(file).ok()?, mode(file)]));
        let offer: Vec<_> = files.iter().filter_map(describe).collect();
        if !offer.is_empty() {
            let request = json!({"type": "offer", "files": offer});
            let missing: Vec<PathBuf> = self.gateway.ask(request, None).await?;
            try_join_all(missing.iter().map(|file| self.send(file, true))).await?;
        }
        pushed.extend(paths.into_iter().chain(files));
        Ok(())
    }

    /// Mirrors a file for this run alone.
    pub async fn put(&self, file: &Path) -> io::Result<()> {
        self.send(file, false).await
    }

    /// As [`Self::put`], for files that do not change.
    pub async fn put_once(&self, mut files: Vec<PathBuf>) -> io::Result<()> {
        let mut pushed = self.pushed.lock().await;
        files.retain(|file| !pushed.contains(file));
        try_join_all(files.iter().map(|file| self.put(file))).await?;
        pushed.extend(files);
        Ok(())
    }

    /// Mirrors a step's folder for this run alone, and pushes what its links lead to.
    pub async fn put_folder(&self, folder: &Path) -> io::Result<()> {
        let entries = WalkDir::new(folder).into_iter().collect::<Result<Vec<_>, _>>()?;
        let links = entries.iter().filter(|entry| entry.path_is_symlink());
        self.push(links.flat_map(|link| link.path().read_link()).collect::<Vec<_>>()).await?;
        let place = async |entry: &walkdir::DirEntry| {
            let path = entry.path();
            let request = match path.read_link() {
                Ok(target) => json!({"type": "link", "path": path, "target": target}),
                Err(_) if path.is_dir() => json!({"type": "folder", "path": path}),
                Err(_) => return self.put(path).await,
            };
            self.gateway.ask(request, None).await
        };
        try_join_all(entries.iter().map(&place)).await.map(drop)
    }

    /// The text that a mirrored file has now.
    pub async fn get(&self, file: &Path) -> io::Result<String> {
        self.gateway.ask(json!({"type": "get", "path": file}), None).await
    }

    async fn send(&self, file: &Path, keep: bool) -> io::Result<()> {
        let request = json!({"type": "put", "path": file, "mode": mode(file), "keep": keep});
        self.gateway.ask(request, Some(file.into())).await
    }
}

fn mode(file: &Path) -> u32 {
    file.metadata().map_or(0o600, |metadata| metadata.permissions().mode() & 0o777)
}
