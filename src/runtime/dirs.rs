//! clouni's folders, by the XDG Base Directory Specification.

use std::env;
use std::path::PathBuf;

use super::RuntimeError;

/// Holds the runtime and the unpacked assets.
pub fn data_dir() -> Result<PathBuf, RuntimeError> {
    xdg_dir("XDG_DATA_HOME", ".local/share")
}

/// Holds the key for secrets.
pub fn config_dir() -> Result<PathBuf, RuntimeError> {
    xdg_dir("XDG_CONFIG_HOME", ".config")
}

/// Holds the clusters, unless `--state-dir` or `CLOUNI_STATE_DIR` names another folder.
pub fn state_dir() -> Result<PathBuf, RuntimeError> {
    xdg_dir("XDG_STATE_HOME", ".local/state")
}

/// The specification says to ignore a relative path.
fn xdg_dir(variable: &'static str, under_home: &str) -> Result<PathBuf, RuntimeError> {
    let chosen = env::var_os(variable).map(PathBuf::from);
    let usual = env::home_dir().map(|home| home.join(under_home));
    let base = [chosen, usual].into_iter().flatten().find(|base| base.is_absolute());
    Ok(base.ok_or(RuntimeError::NoHome { variable })?.join("clouni"))
}
