//! The Python process that runs playbooks, and the lines of JSON that pass to and from it.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};
use std::pin::pin;
use std::process::Stdio;
use std::rc::Rc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::process::{Child, ChildStdin, ChildStdout, Command};
use tokio::sync::{Mutex, mpsc, watch};

use super::Report;
use super::document::SecretStore;
use super::remote::Remote;
use crate::artifact::below;
use crate::assets::Assets;
use crate::runtime::Runtime;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Mode {
    /// One Python process has Ansible loaded, and forks for each operation.
    #[default]
    Warm,
    /// One stock `ansible-playbook` process for each operation.
    Plain,
}

/// How Ansible is started.
#[derive(Clone)]
pub struct Launch {
    pub runtime: Runtime,
    pub assets: Assets,
    pub mode: Mode,
    pub environment: Vec<(String, String)>,
    /// Further variables, which a step's script for running it by hand does not hold.
    pub credentials: Vec<(String, String)>,
    /// Options of `ansible-playbook` for every step.
    pub options: Vec<String>,
    /// The cloud whose SDK is imported once.
    pub preload: Option<String>,
    /// A file that the runner keeps locked until all its processes are gone.
    pub hold: Option<PathBuf>,
    /// The executor, if it does not run on this machine.
    pub remote: Option<Remote>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Job {
    pub dir: PathBuf,
    pub args: Vec<String>,
    pub log: PathBuf,
    pub(super) secrets: SecretStore,
    /// Texts to keep out of the log.
    pub mask: Vec<String>,
    #[serde(skip)]
    pub rerun: String,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Request<'a> {
    Run {
        id: u64,
        #[serde(flatten)]
        job: &'a Job,
    },
    Cancel {
        id: u64,
    },
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Message {
    Ready {
        note: Option<String>,
    },
    Task {
        id: u64,
        name: String,
    },
    Finished {
        id: u64,
        #[serde(flatten)]
        report: Report,
    },
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum RunnerError {
    #[error("{0}")]
    Unavailable(String),
    #[error("cannot start Ansible's runner: {0}\nRun `clouni doctor`.")]
    Start(String),
    #[error("Ansible's runner ended unexpectedly: {0}\nRun `clouni doctor`.")]
    Died(String),
}

#[derive(Clone)]
enum Health {
    Starting,
    Ready { note: Option<String> },
    Dead(RunnerError),
}

type Listeners = Rc<RefCell<HashMap<u64, mpsc::UnboundedSender<Message>>>>;

pub struct Runner {
    pub launch: Launch,
    child: Child,
    requests: Mutex<ChildStdin>,
    listeners: Listeners,
    health: watch::Receiver<Health>,
    next_id: Cell<u64>,
}

impl Launch {
    /// As the machine that runs Ansible sees it.
    pub fn python(&self) -> PathBuf {
        self.remote.as_ref().map_or_else(|| self.runtime.python(), |remote| remote.python.clone())
    }

    /// `scratch` takes the run's SSH connections and facts, which no other run may come upon.
    fn command(&self, scratch: &Path) -> std::process::Command {
        let mirror = self.remote.as_ref().map(|remote| remote.executor.mirror.as_path());
        let text = |path: &Path| path.display().to_string();
        let mode = if self.mode == Mode::Warm { "warm" } else { "plain" };
        let runner = text(&below(mirror, &self.assets.runner()));
        let mut words = vec![text(&self.python()), "-P".into(), runner, format!("--mode={mode}")];
        words.extend(self.preload.iter().map(|cloud| format!("--preload={cloud}")));
        words.extend(self.hold.iter().map(|file| format!("--hold={}", text(file))));
        let own = ["ANSIBLE_SSH_CONTROL_PATH_DIR", "CLOUNI_FACTS"]
            .map(|name| (name.into(), text(scratch)));
        let environment = self.environment.iter().chain(&self.credentials).cloned().chain(own);
        let Some(remote) = &self.remote else {
            let mut command = std::process::Command::new(&words[0]);
            // Away from the caller's folder, whose `ansible.cfg` is none of the cluster's business.
            command.args(&words[1..]).envs(environment).current_dir(self.assets.root());
            // Otherwise macOS aborts a forked Python that has used one of the system's frameworks.
            if cfg!(target_os = "macos") {
                command.env("OBJC_DISABLE_INITIALIZE_FORK_SAFETY", "YES");
            }
            return command;
        };
        let settings = environment.map(|(name, value)| format!("{name}={value}"));
        remote
            .executor
            .command(&[], &Vec::from_iter(["env".into()].into_iter().chain(settings).chain(words)))
    }

    /// The shell command that runs a step's playbook with stock Ansible.
    pub(super) fn by_hand(&self, folder: &Path, arguments: &[String]) -> String {
        let quote = |word: &str| shlex::try_quote(word).map_or_default(String::from);
        let settings =
            self.environment.iter().map(|(name, value)| format!("{name}={}", quote(value)));
        let program = self.runtime.program("ansible-playbook").display().to_string();
        let command = [&program].into_iter().chain(arguments).map(|word| quote(word));
        let words: Vec<_> = settings.chain(command).collect();
        format!("cd {} && {}", quote(&folder.display().to_string()), words.join(" "))
    }
}

impl Runner {
    /// Returns at once. Jobs may be sent while Python is still loading Ansible.
    pub fn start(launch: Launch, scratch: &Path) -> Result<Self, RunnerError> {
        let spawn = || -> io::Result<_> {
            let errors = tempfile::tempfile()?;
            let mut command = Command::from(launch.command(scratch));
            // In a group of its own, so that Ctrl-C reaches clouni alone.
            command
                .process_group(0)
                .stdin(Stdio::piped())
                .stdout(Stdio::piped())
                .stderr(errors.try_clone()?);
            Ok((command.spawn()?, errors))
        };
        let (mut child, errors) = spawn().map_err(|error| RunnerError::Start(error.to_string()))?;
        let requests = Mutex::new(child.stdin.take().expect("it is piped"));
        let lines = BufReader::new(child.stdout.take().expect("it is piped")).lines();
        let (reporter, health) = watch::channel(Health::Starting);
        let listeners = Listeners::default();
        tokio::task::spawn_local(listen(lines, errors, listeners.clone(), reporter));
        Ok(Self { launch, child, requests, listeners, health, next_id: Cell::new(1) })
    }

    pub fn pid(&self) -> Option<u32> {
        self.child.id()
    }

    /// Waits until Ansible is loaded. Returns what the runner has to tell the user, if anything.
    pub async fn ready(&self) -> Result<Option<String>, RunnerError> {
        let mut health = self.health.clone();
        _ = health.wait_for(|health| !matches!(health, Health::Starting)).await;
        match health.borrow().clone() {
            Health::Dead(error) => Err(error),
            Health::Ready { note } => Ok(note),
            Health::Starting => Err(RunnerError::Died("it said nothing".into())),
        }
    }

    /// When `cancel` completes, the job's processes are killed, and it still gives its report.
    pub async fn run(
        &self,
        job: &Job,
        on_task: impl Fn(String),
        cancel: impl Future<Output = ()>,
    ) -> Result<Report, RunnerError> {
        let Some(remote) = &self.launch.remote else {
            return self.run_there(job, on_task, cancel).await;
        };
        let lost = |cause: &dyn std::fmt::Display| {
            RunnerError::Unavailable(format!("the executor {}: {cause}", remote.executor.name))
        };
        let sent = remote.send(job).await.map_err(|error| lost(&error))?;
        let mut report = match self.run_there(&sent, on_task, cancel).await {
            Ok(report) => report,
            // If the gateway is gone too, it was the connection.
            Err(error) => {
                let probe = remote.executor.run::<serde::de::IgnoredAny>(&["true"], &[]).await;
                return Err(probe.map_or_else(|cause| lost(&cause), |_| lost(&error)));
            }
        };
        remote.bring_back(job, &mut report).await;
        Ok(report)
    }

    async fn run_there(
        &self,
        job: &Job,
        on_task: impl Fn(String),
        cancel: impl Future<Output = ()>,
    ) -> Result<Report, RunnerError> {
        let id = self.next_id.replace(self.next_id.get() + 1);
        let (sender, mut messages) = mpsc::unbounded_channel();
        if !matches!(*self.health.borrow(), Health::Dead(_)) {
            self.listeners.borrow_mut().insert(id, sender);
        } else {
            drop(sender);
        }
        self.send(&Request::Run { id, job }).await;
        let (mut cancel, mut cancelled) = (pin!(cancel), false);
        loop {
            tokio::select! {
                message = messages.recv() => match message {
                    Some(Message::Task { name, .. }) => on_task(name),
                    Some(Message::Finished { report, .. }) => return Ok(report),
                    _ => return Err(self.ready().await.expect_err("only a dead runner hangs up")),
                },
                () = &mut cancel, if !cancelled => {
                    cancelled = true;
                    self.send(&Request::Cancel { id }).await;
                }
            }
        }
    }

    /// A broken pipe shows as the runner's death, with its last words.
    async fn send(&self, request: &Request<'_>) {
        let line = serde_json::to_string(request).expect("a request is plain data") + "\n";
        _ = self.requests.lock().await.write_all(line.as_bytes()).await;
    }

    pub async fn close(mut self) {
        drop(self.requests);
        _ = tokio::time::timeout(Duration::from_secs(5), self.child.wait()).await;
    }
}

async fn listen(
    mut lines: Lines<BufReader<ChildStdout>>,
    mut errors: std::fs::File,
    listeners: Listeners,
    health: watch::Sender<Health>,
) {
    let mut last_words = String::new();
    while let Ok(Some(line)) = lines.next_line().await {
        match serde_json::from_str(&line) {
            // An executor's login script may print something first.
            Err(_) if matches!(*health.borrow(), Health::Starting) => {}
            Ok(Message::Ready { note }) => _ = health.send(Health::Ready { note }),
            Ok(message @ Message::Task { id, .. }) => {
                _ = listeners.borrow().get(&id).map(|l| l.send(message))
            }
            Ok(message @ Message::Finished { id, .. }) => {
                _ = listeners.borrow_mut().remove(&id).map(|l| l.send(message))
            }
            Err(error) => {
                last_words = format!("it sent a line that cannot be read: {error}\n");
                break;
            }
        }
    }
    _ = errors.rewind().and_then(|()| errors.read_to_string(&mut last_words));
    let tail: Vec<_> = last_words.lines().collect();
    let tail = tail[tail.len().saturating_sub(6)..].join("\n");
    _ = health.send(Health::Dead(RunnerError::Died(if tail.is_empty() {
        "it was killed".into()
    } else {
        tail
    })));
    listeners.borrow_mut().clear();
}
