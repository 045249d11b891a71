//! Reaching hosts with the system's `ssh`, under the user's own configuration and the cluster's.

mod connect;
mod keys;

use std::fmt::Write;
use std::path::{Path, PathBuf};

pub use connect::{Cause, Patience, Unreachable, connect};
pub use keys::{KeyError, generate_key, public_half, read_public_key, usual_keys};

/// The address that stands for this machine, reached without SSH.
pub const LOCAL: &str = "localhost";

/// Who logs in where.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Login {
    pub address: String,
    pub user: Option<String>,
    pub port: Option<u16>,
    /// The id of a server that the cluster made. Its host key is filed under that, as addresses
    /// pass from one server to the next.
    pub server: Option<String>,
}

/// What holds for all of a cluster's hosts.
#[derive(Clone, Debug, Default)]
pub struct Access {
    pub known_hosts: PathBuf,
    pub keys: Vec<PathBuf>,
    pub jump: Option<String>,
}

/// Nothing that `ssh` or a shell would take for an option or expand.
pub fn is_address(text: &str) -> bool {
    is_word(text, ".-_:")
}

pub fn is_user_name(text: &str) -> bool {
    is_word(text, ".-_@")
}

/// `[user@]host[:port]`, or several with commas between them.
pub fn is_jump(text: &str) -> bool {
    text.split(',').all(|hop| is_word(hop, ".-_:@[]"))
}

fn is_word(text: &str, punctuation: &str) -> bool {
    !text.is_empty()
        && !text.starts_with('-')
        && text.chars().all(|c| c.is_ascii_alphanumeric() || punctuation.contains(c))
}

fn user_ssh_dir() -> Option<PathBuf> {
    Some(std::env::home_dir()?.join(".ssh"))
}

impl Login {
    /// An `ssh_config` for this login. The user's own fills in whatever it leaves open.
    pub fn config(&self, access: &Access) -> String {
        // `ssh` hands the file on to a jump host, for which the first block must not hold.
        let mut config = format!("Host {}\n", self.address);
        let mut set = |keyword: &str, value: Option<String>| {
            if let Some(value) = value {
                writeln!(config, "{keyword} {value}").expect("writing to a string");
            }
        };
        set("    User", self.user.clone());
        set("    Port", self.port.map(|port| port.to_string()));
        set("    HostKeyAlias", self.server.clone().filter(|id| is_address(id)));
        set("    ProxyJump", access.jump.clone());
        set("Host", Some("*".into()));
        let users = user_ssh_dir();
        let known_hosts = [access.known_hosts.clone()]
            .into_iter()
            .chain(users.iter().map(|d| d.join("known_hosts")));
        set(
            "    UserKnownHostsFile",
            Some(known_hosts.map(|path| with_tokens(&path)).collect::<Vec<_>>().join(" ")),
        );
        set("    StrictHostKeyChecking", Some("accept-new".into()));
        set("    UpdateHostKeys", Some("no".into()));
        set("    ServerAliveInterval", Some("15".into()));
        access.keys.iter().for_each(|key| set("    IdentityFile", Some(with_tokens(key))));
        set("Include", users.map(|dir| quoted(&dir.join("config"))));
        set("Include", Some("/etc/ssh/ssh_config".into()));
        config
    }
}

fn quoted(path: &Path) -> String {
    format!("\"{}\"", path.display().to_string().replace('\\', "\\\\").replace('"', "\\\""))
}

/// For the keywords in which `%` starts a token.
fn with_tokens(path: &Path) -> String {
    quoted(path).replace('%', "%%")
}
