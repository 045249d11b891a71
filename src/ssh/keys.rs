//! The key that new servers are given.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{fs, io};

#[derive(Debug, thiserror::Error)]
pub enum KeyError {
    #[error("cannot read the public key `{}`: {source}", path.display())]
    Unreadable { path: PathBuf, source: io::Error },
    #[error("`{}` is not an OpenSSH public key: it should be one line such as `ssh-ed25519 AAAA...`", .0.display())]
    NotPublic(PathBuf),
    #[error(
        "cannot make an SSH key with `ssh-keygen`: {0}\nInstall OpenSSH's client, or give `--public-key-path`."
    )]
    Generation(String),
}

/// Python Clouni's default comes first.
pub const USUAL_KEY_NAMES: [&str; 3] = ["id_rsa", "id_ed25519", "id_ecdsa"];

/// The user's private keys under their default names.
pub fn usual_keys() -> Vec<PathBuf> {
    let Some(folder) = super::user_ssh_dir() else { return Vec::new() };
    let keys = USUAL_KEY_NAMES.map(|name| folder.join(name));
    keys.into_iter().filter(|key| key.exists()).collect()
}

pub fn public_half(private: &Path) -> PathBuf {
    let mut name = private.as_os_str().to_owned();
    name.push(".pub");
    name.into()
}

/// Checks the form, so that a private key named by mistake is never sent to a cloud.
pub fn read_public_key(path: &Path) -> Result<String, KeyError> {
    let text = fs::read_to_string(path)
        .map_err(|source| KeyError::Unreadable { path: path.into(), source })?;
    let key = text.trim();
    let is_public = ["ssh-", "ecdsa-", "sk-"].iter().any(|start| key.starts_with(start));
    (is_public && key.lines().count() == 1)
        .then(|| key.into())
        .ok_or_else(|| KeyError::NotPublic(path.into()))
}

/// Writes `private`, and beside it the same name with `.pub`.
pub fn generate_key(private: &Path, comment: &str) -> Result<(), KeyError> {
    let mut keygen = Command::new("ssh-keygen");
    keygen
        .args(["-q", "-t", "ed25519", "-N", "", "-C", comment, "-f"])
        .arg(private)
        .stdin(Stdio::null());
    match keygen.output() {
        Ok(output) if output.status.success() => Ok(()),
        Ok(output) => {
            Err(KeyError::Generation(String::from_utf8_lossy(&output.stderr).trim().into()))
        }
        Err(error) => Err(KeyError::Generation(error.to_string())),
    }
}
