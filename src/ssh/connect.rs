//! Opening the one connection that a run has to a host, as soon as the host answers.

use std::fmt;
use std::time::{Duration, Instant};

use super::site::Output;
use super::{Route, Site};

/// Stays in the background until the run's scratch folder goes, or it has been idle five minutes.
const MASTER: [&str; 5] = ["-M", "-f", "-N", "-o", "ControlPersist=300"];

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
    Rejected,
    HostKeyChanged,
    HostKeyUnknown,
    NoPython,
    NoClient,
    BadOption,
    Other,
}

#[derive(Clone, Debug)]
pub struct Unreachable {
    pub route: Box<Route>,
    pub cause: Cause,
    /// In the words of `ssh`.
    pub detail: String,
}

impl Site {
    /// The route's jump host must be connected already.
    pub async fn connect(&self, route: &Route, patience: Patience) -> Result<(), Unreachable> {
        let started = Instant::now();
        let mut options = [&self.socket_option(route)[..], &MASTER.map(String::from)].concat();
        if let Some(jump) = &route.jump {
            let shared = jump.proxy_command(&self.socket_option(jump));
            options.extend(["-o".into(), format!("ProxyCommand={shared}")]);
        }
        loop {
            // Packets to a booting server are dropped, and TCP's own retries soon grow far apart.
            let timeout = format!("-oConnectTimeout={}", started.elapsed().as_secs().clamp(4, 20));
            let Err(mut detail) = self
                .ssh(route, &[&options[..], std::slice::from_ref(&timeout)].concat(), &[])
                .await
            else {
                return Ok(());
            };
            let is_late = started.elapsed() >= patience.wait;
            // A master hides what its proxy says, and a jump host's master keeps the cause to itself.
            if Cause::of(&detail) == Cause::Other && (is_late || route.jump.is_none()) {
                let plain = self.ssh(route, &[timeout], &["exit"]).await;
                detail = plain.err().unwrap_or(detail);
            }
            let cause = Cause::of(&detail);
            let may_pass = match cause {
                Cause::NoRoute | Cause::Refused | Cause::TimedOut | Cause::Other => true,
                Cause::Rejected => patience.is_booting,
                _ => false,
            };
            if !may_pass || is_late {
                let detail = self.localised(&detail);
                return Err(Unreachable { route: route.clone().into(), cause, detail });
            }
            // Repeated rejections look like an attack to the host.
            let least = Duration::from_millis(if cause == Cause::Rejected { 1000 } else { 150 });
            tokio::time::sleep((started.elapsed() / 20).clamp(least, Duration::from_secs(3))).await;
        }
    }

    pub async fn is_connected(&self, route: &Route) -> bool {
        let options = [&self.socket_option(route)[..], &["-O".into(), "check".into()]].concat();
        self.ssh(route, &options, &[]).await.is_ok()
    }

    /// Makes `ssh` use this run's connection.
    pub fn socket_option(&self, route: &Route) -> [String; 2] {
        ["-S".into(), self.scratch().join(route.socket_name()).display().to_string()]
    }

    /// Never prompts. Fails with what `ssh` said.
    async fn ssh(&self, route: &Route, options: &[String], command: &[&str]) -> Result<(), String> {
        let password = route.password.as_ref().and_then(|password| password.text());
        let batch = format!("-oBatchMode={}", if password.is_some() { "no" } else { "yes" });
        let start = ["sh", "-c", "CLOUNI_SSH_PID=$$ exec ssh \"$@\"", "sh", &batch];
        let mut words = Vec::from(start.map(String::from));
        words.extend(["-oNumberOfPasswordPrompts=1", "-oLogLevel=INFO"].map(String::from));
        words.extend(options.iter().cloned().chain(route.arguments()));
        words.extend(["--", &route.login.address].iter().chain(command).map(|&word| word.into()));
        let environment = [
            ("SSH_ASKPASS", self.askpass().display().to_string()),
            ("SSH_ASKPASS_REQUIRE", "force".into()),
            ("CLOUNI_SSH_PASSWORD", password.unwrap_or_default()),
        ];
        match self.run(&words, &environment).await.map_err(|error| error.to_string())? {
            Output { status: 0, .. } => Ok(()),
            Output { stderr, .. } => Err(stderr.trim().into()),
        }
    }
}

impl Cause {
    fn of(detail: &str) -> Self {
        const SIGNS: [(&str, Cause); 14] = [
            ("IDENTIFICATION HAS CHANGED", Cause::HostKeyChanged),
            ("Host key verification failed", Cause::HostKeyUnknown),
            ("Permission denied (", Cause::Rejected),
            ("Too many authentication failures", Cause::Rejected),
            ("Could not resolve", Cause::UnknownName),
            ("Connection refused", Cause::Refused),
            ("timed out", Cause::TimedOut),
            ("No route to host", Cause::NoRoute),
            ("Network is unreachable", Cause::NoRoute),
            ("ssh: not found", Cause::NoClient),
            ("No such file or directory (os error", Cause::NoClient),
            ("Bad configuration option", Cause::BadOption),
            ("Bad owner or permissions", Cause::BadOption),
            ("usage: ssh", Cause::BadOption),
        ];
        SIGNS
            .into_iter()
            .find(|(sign, _)| detail.contains(sign))
            .map_or(Self::Other, |(_, cause)| cause)
    }
}

impl fmt::Display for Unreachable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Route { login, jump, password, .. } = &*self.route;
        let verb = if self.cause == Cause::NoPython { "use" } else { "reach" };
        write!(f, "cannot {verb} {}", login.address)?;
        login.port.iter().try_for_each(|port| write!(f, " port {port}"))?;
        let user = login.user.as_ref().or(login.fallback_user.as_ref());
        user.iter().try_for_each(|user| write!(f, " as `{user}`"))?;
        jump.iter().try_for_each(|jump| write!(f, " through {}", jump.login.address))?;
        write!(f, " over SSH: ")?;
        match self.cause {
            Cause::NoRoute => write!(f, "no route to it"),
            Cause::Refused => write!(f, "the connection is refused"),
            Cause::TimedOut => write!(f, "the connection timed out"),
            Cause::UnknownName => write!(f, "its name does not resolve"),
            Cause::Rejected if password.is_some() => write!(f, "the password was rejected"),
            Cause::Rejected => write!(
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
            Cause::HostKeyUnknown => write!(
                f,
                "its host key is not known, and your `StrictHostKeyChecking` accepts no new one\nAdd the key to your `known_hosts`."
            ),
            Cause::NoPython => write!(
                f,
                "it has no Python\nInstall Python 3 there, or name it in `ansible_python_interpreter`. {}",
                self.detail
            ),
            Cause::NoClient => write!(f, "there is no `ssh` on PATH\nInstall OpenSSH's client."),
            Cause::BadOption | Cause::Other => write!(f, "{}", self.detail),
        }
    }
}
