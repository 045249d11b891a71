//! Asking Ansible where it finds installed roles and collections.

use std::path::PathBuf;

use serde::Deserialize;

use super::Launch;
use crate::artifact::SearchPaths;

#[derive(Deserialize)]
struct Setting {
    #[serde(default)]
    name: String,
    #[serde(default)]
    value: serde_json::Value,
}

/// Empty if Ansible does not answer, which then reads as a role that is not installed.
pub fn search_paths(launch: &Launch) -> SearchPaths {
    let output = launch.helper("ansible-config").args(["dump", "--format", "json"]).output();
    let settings: Vec<Setting> =
        output.ok().and_then(|o| serde_json::from_slice(&o.stdout).ok()).unwrap_or_default();
    let paths = |name: &str| -> Vec<PathBuf> {
        let setting = settings.iter().find(|setting| setting.name == name);
        setting.and_then(|setting| Vec::deserialize(&setting.value).ok()).unwrap_or_default()
    };
    let packaged = launch.runtime.site_packages();
    SearchPaths {
        roles: paths("DEFAULT_ROLES_PATH"),
        collections: paths("COLLECTIONS_PATHS").into_iter().chain(packaged).collect(),
    }
}
