//! Google's tools each read their own settings. These become the variables of `google.cloud`.

use std::path::PathBuf;

use super::environment::{Variables, variable};
use crate::cli::{Error, Result};

/// `named` is the configuration of `gcloud` that `--cloud` names.
pub fn environment(named: Option<&str>) -> Result<Vec<(String, String)>> {
    Ok(resolve(&variable, &configuration(&variable, named)?))
}

fn configuration(variable: Variables, named: Option<&str>) -> Result<String> {
    let usual = || std::env::home_dir().unwrap_or_default().join(".config/gcloud");
    let folder = variable("CLOUDSDK_CONFIG").map_or_else(usual, PathBuf::from);
    let read = |name: &str| std::fs::read_to_string(folder.join(name));
    let Some(name) = named else {
        let active = variable("CLOUDSDK_ACTIVE_CONFIG_NAME").or(read("active_config").ok());
        let active = active.unwrap_or("default".into());
        return Ok(read(&format!("configurations/config_{}", active.trim())).unwrap_or_default());
    };
    read(&format!("configurations/config_{name}")).map_err(|error| {
        let folder = folder.display();
        Error::Failed(format!("cannot read gcloud's configuration `{name}` in `{folder}`: {error}"))
    })
}

fn setting(configuration: &str, section: &str, key: &str) -> Option<String> {
    let lines = configuration.lines().map(str::trim);
    let lines = lines.skip_while(|line| *line != format!("[{section}]")).skip(1);
    let mut entries =
        lines.take_while(|line| !line.starts_with('[')).flat_map(|l| l.split_once('='));
    entries.find(|(name, _)| name.trim() == key).map(|(_, value)| value.trim().into())
}

fn project_of_key(variable: Variables) -> Option<String> {
    let file = variable("GCP_SERVICE_ACCOUNT_FILE").or(variable("GOOGLE_APPLICATION_CREDENTIALS"));
    let key = variable("GCP_SERVICE_ACCOUNT_CONTENTS");
    let key = key.or_else(|| std::fs::read_to_string(file?).ok())?;
    serde_json::from_str::<serde_json::Value>(&key).ok()?["project_id"].as_str().map(String::from)
}

/// As for `gcloud`, variables win over its configuration.
fn resolve(variable: Variables, configuration: &str) -> Vec<(String, String)> {
    let first = |names: &[&str]| names.iter().find_map(|name| variable(name));
    let project =
        ["GCP_PROJECT", "GOOGLE_CLOUD_PROJECT", "GOOGLE_PROJECT", "CLOUDSDK_CORE_PROJECT"];
    let project = (first(&project).or(setting(configuration, "core", "project")))
        .or_else(|| project_of_key(variable));

    let region_of = |zone: &str| zone.rsplit_once('-').map(|(region, _)| region.to_owned());
    let zones = [
        first(&["GCP_ZONE", "GOOGLE_ZONE", "CLOUDSDK_COMPUTE_ZONE"]),
        setting(configuration, "compute", "zone"),
    ];
    let region = first(&["GCP_REGION", "GOOGLE_REGION", "CLOUDSDK_COMPUTE_REGION"])
        .or(zones[0].as_deref().and_then(region_of))
        .or(setting(configuration, "compute", "region"))
        .or(zones[1].as_deref().and_then(region_of));
    let zone = zones.into_iter().flatten().find(|zone| region_of(zone) == region);

    let is_set = |names| first(names).is_some();
    let implied = match () {
        () if is_set(&["GCP_SERVICE_ACCOUNT_FILE", "GCP_SERVICE_ACCOUNT_CONTENTS"]) => {
            "serviceaccount"
        }
        () if is_set(&["GCP_ACCESS_TOKEN"]) => "accesstoken",
        () if is_set(&["GCP_SERVICE_ACCOUNT_EMAIL"]) => "machineaccount",
        () => "application",
    };
    let all = [
        ("GCP_PROJECT", project),
        ("GCP_REGION", region),
        // Empty, so that one outside the region is not inherited.
        ("GCP_ZONE", zone.or(variable("GCP_ZONE").map(|_| String::new()))),
        ("GCP_AUTH_KIND", variable("GCP_AUTH_KIND").or(Some(implied.into()))),
    ];
    all.into_iter().filter_map(|(name, value)| Some((name.into(), value?))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn variables_win_over_the_configuration_and_a_zone_implies_its_region() {
        let work = "[core]\naccount = me\nproject = shop\n\n[compute]\nzone = us-east1-b\n";
        let key = r#"GCP_SERVICE_ACCOUNT_CONTENTS={"project_id":"robots"}"#;
        for (set, configuration, expected) in [
            ("", "", "application"),
            ("", work, "shop us-east1 us-east1-b application"),
            ("", "[compute]\nproject = no\nregion = r1\nzone = r2-a", "r1 application"),
            (
                "GOOGLE_CLOUD_PROJECT=lab GOOGLE_REGION=asia-east1",
                work,
                "lab asia-east1 application",
            ),
            ("CLOUDSDK_COMPUTE_ZONE=r2-c GCP_ACCESS_TOKEN=t", work, "shop r2 r2-c accesstoken"),
            (key, "", "robots serviceaccount"),
            (key, work, "shop us-east1 us-east1-b serviceaccount"),
            ("GCP_AUTH_KIND=machineaccount", "", "machineaccount"),
        ] {
            let variable = |name: &str| {
                let mut entries = set.split(' ').flat_map(|entry| entry.split_once('='));
                entries.find(|(key, _)| *key == name).map(|(_, value)| value.to_owned())
            };
            let found = resolve(&variable, configuration).into_iter().map(|(_, value)| value);
            assert_eq!(Vec::from_iter(found).join(" "), expected, "{set}");
        }
    }
}
