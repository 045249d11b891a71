//! Opening the one connection that a run has to a host, as soon as the host answers.

use std::fmt;
use std::num::NonZeroUsize;
use std::path::Path;
use std::time::{Duration, Instant};

use openssh::{ControlPersist, KnownHosts, Session, SessionBuilder};

use super::Login;

/// How long a connection outlives a run that was killed.
const IDLE_SECONDS: NonZeroUsize = NonZeroUsize::new(120).expect("it is not zero");

#[derive(Clone, Copy, Debug)]
pub struct Patience {
    pub wait: Duration,
    /// A new server's sshd may be up before the key is installed.
    pub is_booting: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    NoRoute,
    Refused,
    TimedOut,
    UnknownName,
    KeyRejected,
    HostKeyChanged,
    NoClient,
    Other,
}

#[derive(Clone, Debug)]
pub struct Unreachable {
    pub login: Login,
    pub cause: Cause,
    /// In the words of `ssh`.
    pub detail: String,
}

/// `sockets` must be a private folder with a short path.
pub async fn connect(
    login: &Login,
    config: &Path,
    sockets: &Path,
    patience: Patience,
) -> Result<Session, Unreachable> {
    let mut builder = SessionBuilder::default();
    builder.config_file(config).control_directory(sockets).known_hosts_check(KnownHosts::Add);
    builder.control_persist(ControlPersist::IdleFor(IDLE_SECONDS));
    let started = Instant::now();
    loop {
        // Packets to a booting server are dropped, and TCP's own retries soon grow far apart.
        builder.connect_timeout(
            started.elapsed().clamp(Duration::from_secs(4), Duration::from_secs(20)),
        );
        let error = match builder.connect(&login.address).await {
            Ok(session) => return Ok(session),
            Err(error) => error,
        };
        let detail = std::error::Error::source(&error)
            .map_or_else(|| error.to_string(), ToString::to_string);
        let cause = Cause::of(&detail);
        let may_pass = match cause {
            Cause::HostKeyChanged | Cause::NoClient | Cause::UnknownName => false,
            Cause::KeyRejected => patience.is_booting,
            _ => true,
        };
        if !may_pass || started.elapsed() >= patience.wait {
            return Err(Unreachable { login: login.clone(), cause, detail });
        }
        // Repeated rejections look like an attack to the host.
        let least = Duration::from_millis(if cause == Cause::KeyRejected { 1000 } else { 150 });
        tokio::time::sleep((started.elapsed() / 20).clamp(least, Duration::from_secs(3))).await;
    }
}

impl Cause {
    fn of(detail: &str) -> Self {
        const SIGNS: [(&str, Cause); 9] = [
            ("IDENTIFICATION HAS CHANGED", Cause::HostKeyChanged),
            ("Permission denied (", Cause::KeyRejected),
            ("Too many authentication failures", Cause::KeyRejected),
            ("Could not resolve", Cause::UnknownName),
            ("Connection refused", Cause::Refused),
            ("timed out", Cause::TimedOut),
            ("No route to host", Cause::NoRoute),
            ("Network is unreachable", Cause::NoRoute),
            ("No such file or directory (os error", Cause::NoClient),
        ];
        SIGNS
            .into_iter()
            .find(|(sign, _)| detail.contains(sign))
            .map_or(Self::Other, |(_, cause)| cause)
    }
}

impl fmt::Display for Unreachable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let user = self.login.user.as_ref().map(|user| format!(" as `{user}`")).unwrap_or_default();
        write!(f, "cannot reach {}{user} over SSH: ", self.login.address)?;
        match self.cause {
            Cause::NoRoute => write!(f, "no route to it"),
            Cause::Refused => write!(f, "the connection is refused"),
            Cause::TimedOut => write!(f, "the connection timed out"),
            Cause::UnknownName => write!(f, "its name does not resolve"),
            Cause::KeyRejected => write!(
                f,
                "the key was rejected\nCheck `--ssh-user` and `--ssh-key`. A key with a passphrase must be in the agent."
            ),
            Cause::HostKeyChanged => {
                let remedy =
                    self.detail.lines().map(str::trim).find(|line| line.starts_with("ssh-keygen"));
                let remedy = remedy.unwrap_or("ssh-keygen -R");
                write!(
                    f,
                    "its host key has changed\nIf you know why, remove the old key with `{remedy}`."
                )
            }
            Cause::NoClient => write!(f, "there is no `ssh` on PATH\nInstall OpenSSH's client."),
            Cause::Other => write!(f, "{}", self.detail),
        }
    }
}
