//! Reaching hosts with the system's `ssh`, under the user's own configuration and the cluster's.

mod config;
mod connect;
mod executor;
mod gateway;
mod keys;
mod scratch;
mod site;

use std::fmt;
use std::path::PathBuf;

pub use config::{Access, Route};
pub use connect::{Cause, Patience, Unreachable};
pub use executor::{Executor, wait_for};
pub use keys::{KeyError, USUAL_KEY_NAMES, generate_key, public_half, read_public_key, usual_keys};
pub use scratch::Scratch;
pub use site::Site;

/// The address that stands for this machine, reached without SSH.
pub const LOCAL: &str = "localhost";

/// Who logs in where.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Login {
    pub address: String,
    pub user: Option<String>,
    /// For where the user's own configuration names nobody either.
    pub fallback_user: Option<String>,
    pub port: Option<u16>,
    /// The id of a server that the cluster made. Its host key is filed under that, as addresses
    /// pass from one server to the next.
    pub server: Option<String>,
    pub key: Option<PathBuf>,
    /// Further arguments of `ssh`, from an inventory.
    pub options: Vec<String>,
}

impl Login {
    /// From `[user@]host[:port]`. An IPv6 address needs brackets only before a port.
    pub fn parse(text: &str) -> Option<Self> {
        let (user, place) = text.rsplit_once('@').map_or((None, text), |(u, rest)| (Some(u), rest));
        let (address, port) = match place.rsplit_once(':') {
            Some((host, port)) if host.ends_with(']') || !host.contains(':') => {
                (host, Some(port.parse().ok().filter(|&port| port > 0)?))
            }
            _ => (place, None),
        };
        let address = address.strip_circumfix('[', ']').unwrap_or(address);
        let login =
            Self { address: address.into(), user: user.map(Into::into), port, ..Self::default() };
        (is_address(address) && user.is_none_or(is_user_name)).then_some(login)
    }
}

/// The form that [`Login::parse`] reads.
impl fmt::Display for Login {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.user.iter().try_for_each(|user| write!(f, "{user}@"))?;
        match self.port {
            Some(port) if self.address.contains(':') => write!(f, "[{}]:{port}", self.address),
            Some(port) => write!(f, "{}:{port}", self.address),
            None => f.write_str(&self.address),
        }
    }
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
    text.split(',').all(|hop| Login::parse(hop).is_some())
}

fn is_word(text: &str, punctuation: &str) -> bool {
    !text.is_empty()
        && !text.starts_with('-')
        && text.chars().all(|c| c.is_ascii_alphanumeric() || punctuation.contains(c))
}

/// The words as one line for a shell.
pub fn shell_line<S: AsRef<str>>(words: &[S]) -> String {
    // No argument can hold a NUL, but an inventory's text can.
    let words = Vec::from_iter(words.iter().map(|word| word.as_ref().replace('\0', "\u{fffd}")));
    shlex::try_join(words.iter().map(String::as_str)).expect("no NUL is left")
}

fn user_ssh_dir() -> Option<PathBuf> {
    Some(std::env::home_dir()?.join(".ssh"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_for_a_shell_has_no_nul() {
        assert_eq!(shlex::split(&shell_line(&["a\0 b"])).unwrap(), ["a\u{fffd} b"]);
    }

    #[test]
    fn logins_are_read_as_ssh_reads_a_jump_host() {
        for text in ["host", "me@host:2222", "me@corp@host", "fd00::1", "me@[fd00::1]:22"] {
            assert_eq!(Login::parse(text).unwrap().to_string(), text);
        }
        assert_eq!(Login::parse("[fd00::1]").unwrap().address, "fd00::1");
        for text in ["", "host:", "host:0", "host:ssh", "-oProxyCommand", "a b", "@host"] {
            assert_eq!(Login::parse(text), None, "{text}");
        }
    }
}
