//! An `ssh_config` for each login, in which the user's own fills in whatever is left open.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{fs, io};

use super::{Login, shell_line, user_ssh_dir};
use crate::artifact::Digest;
use crate::value::Value;

/// What holds for all of a cluster's hosts.
#[derive(Clone, Debug, Default)]
pub struct Access {
    /// Where the generated files are written.
    pub configs: PathBuf,
    pub known_hosts: PathBuf,
    pub keys: Vec<PathBuf>,
    /// If `ssh` runs on an executor: the folder under which that has this machine's paths.
    pub mirror: Option<PathBuf>,
}

/// All that `ssh` needs to log in to one host.
#[derive(Clone, Debug, PartialEq)]
pub struct Route {
    pub login: Login,
    pub password: Option<Value>,
    pub jump: Option<Box<Route>>,
    /// As `ssh` sees it.
    pub config: PathBuf,
    /// Of the configuration, which names the cluster's `known_hosts` and every hop. So no two
    /// clusters, and no two hosts with one address behind different bastions, have the same.
    pub name: String,
}

impl Route {
    /// What comes between `ssh` and the address.
    pub fn arguments(&self) -> Vec<String> {
        let config = ["-F".into(), self.config.display().to_string()];
        config.into_iter().chain(self.login.options.iter().cloned()).collect()
    }

    /// Its connection's socket within a folder, where `ssh` puts the user's name for `%r`.
    pub fn socket_name(&self) -> String {
        format!("{}-%r", self.name)
    }

    /// The `ProxyCommand` of a host that is reached through this one.
    pub(super) fn proxy_command(&self, more: &[String]) -> String {
        let words = [&["ssh".into()], more, &self.arguments()].concat();
        format!("{} -W '[%h]:%p' {}", shell_line(&words).replace('%', "%%"), self.login.address)
    }
}

impl Access {
    /// Writes the route's configuration.
    pub fn route(&self, mut login: Login, jump: Option<Route>) -> io::Result<Route> {
        // Only the last `-F` counts, so the user's is included in ours.
        let named = login.options.iter().position(|word| word == "-F");
        let named = named.filter(|at| at + 1 < login.options.len());
        let theirs = match named.and_then(|at| login.options.drain(at..at + 2).next_back()) {
            Some(path) => Some(path.into()),
            None if self.mirror.is_some() => Some("~/.ssh/config".into()),
            None => user_ssh_dir().map(|dir| dir.join("config")),
        };
        let text = self.text(&login, jump.as_ref(), theirs.as_deref());
        let name = Digest::of(format!("{text}{:?}", login.options)).to_string();
        let path = self.configs.join(&name);
        if !path.exists() {
            let draft = tempfile::NamedTempFile::new_in(&self.configs)?;
            fs::write(&draft, text)?;
            draft.persist(&path)?;
        }
        let config = self.seen(&path);
        Ok(Route { login, password: None, jump: jump.map(Box::new), config, name })
    }

    fn seen(&self, path: &Path) -> PathBuf {
        crate::artifact::below(self.mirror.as_deref(), path)
    }

    fn text(&self, login: &Login, jump: Option<&Route>, theirs: Option<&Path>) -> String {
        // `ssh` hands the file on to a `ProxyJump`, for which the first block must not hold.
        let mut config = format!("Host {}\n", login.address);
        let mut set = |keyword: &str, value: Option<&str>| {
            if let Some(value) = value {
                writeln!(config, "{keyword} {value}").expect("writing to a string");
            }
        };
        let alias = login.server.as_deref().filter(|id| super::is_address(id));
        set("    User", login.user.as_deref());
        set("    Port", login.port.map(|port| port.to_string()).as_deref());
        set("    HostKeyAlias", alias);
        // Nobody can know the key of a server that has just been made.
        set("    StrictHostKeyChecking", alias.map(|_| "accept-new"));
        set("    ProxyCommand", jump.map(|jump| jump.proxy_command(&[])).as_deref());
        // The user's may tell hosts apart by their address alone.
        set("    ControlPath", Some("none"));
        set("Host", Some("*"));
        let known_hosts =
            [with_tokens(&self.seen(&self.known_hosts)), self.their_known_hosts(login, theirs)];
        set("    UserKnownHostsFile", Some(&known_hosts.join(" ")));
        set("    UpdateHostKeys", Some("no"));
        let keys = login.key.iter().chain(&self.keys);
        keys.for_each(|key| set("    IdentityFile", Some(&with_tokens(key))));
        set("Include", theirs.map(quoted).as_deref());
        set("Include", Some("/etc/ssh/ssh_config"));
        set("    StrictHostKeyChecking", Some("accept-new"));
        set("    ServerAliveInterval", Some("15"));
        set("    User", login.fallback_user.as_deref());
        config
    }

    /// They follow the cluster's own, to which alone new keys are written.
    fn their_known_hosts(&self, login: &Login, theirs: Option<&Path>) -> String {
        let Some(dir) = user_ssh_dir().filter(|_| self.mirror.is_none()) else {
            return "~/.ssh/known_hosts".into();
        };
        let may_name_any = |config: &&Path| {
            let text = fs::read_to_string(config).unwrap_or_default().to_lowercase();
            text.contains("userknownhostsfile") || text.contains("include")
        };
        let named = theirs.filter(may_name_any).and_then(|config| {
            let mut ssh = Command::new("ssh");
            ssh.arg("-GF").arg(config).args(["--", &login.address]).stdin(Stdio::null());
            let settings = String::from_utf8(ssh.output().ok()?.stdout).ok()?;
            let files = settings.lines().find_map(|l| l.strip_prefix("userknownhostsfile /"))?;
            // They are printed unquoted, but absolute.
            Some(files.split(" /").map(|file| Path::new("/").join(file)).collect())
        });
        let files: Vec<_> = named.unwrap_or_else(|| vec![dir.join("known_hosts")]);
        files.iter().map(|file| with_tokens(file)).collect::<Vec<_>>().join(" ")
    }
}

fn quoted(path: &Path) -> String {
    format!("\"{}\"", path.display().to_string().replace('\\', "\\\\").replace('"', "\\\""))
}

/// For the keywords in which `%` starts a token.
fn with_tokens(path: &Path) -> String {
    quoted(path).replace('%', "%%")
}
