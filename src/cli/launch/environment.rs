//! The environment variables that Ansible gets beyond clouni's own.

use std::env;
use std::path::Path;

use super::gcloud;
use crate::cli::Result;
use crate::provider::Provider;

const DEFAULTS: [(&str, &str); 2] = [
    // A node such as `my-server` is a group, and Ansible would warn of its `-` in every log.
    ("ANSIBLE_TRANSFORM_INVALID_GROUP_CHARS", "ignore"),
    // Or a module's arguments go into a file, on any host that is not of clouni's inventory.
    ("ANSIBLE_PIPELINING", "true"),
];

/// Each names a file or a folder. Ansible runs in other folders than the caller's.
const PATHS: [&str; 12] = [
    "ANSIBLE_CONFIG",
    "OS_CLIENT_CONFIG_FILE",
    "OS_CACERT",
    "AWS_CONFIG_FILE",
    "AWS_SHARED_CREDENTIALS_FILE",
    "AWS_CA_BUNDLE",
    "AZURE_FEDERATED_TOKEN_FILE",
    "AZURE_X509_CERTIFICATE_PATH",
    "GOOGLE_APPLICATION_CREDENTIALS",
    "GCP_SERVICE_ACCOUNT_FILE",
    "CLOUDSDK_CONFIG",
    "K8S_AUTH_KUBECONFIG",
];

/// [`variable`], or a test's stand-in for it.
pub type Variables<'a> = &'a dyn Fn(&str) -> Option<String>;

/// One that is empty counts as unset.
pub fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

/// `cloud` is the value of `--cloud`, and `project` the template's folder.
pub fn environment(
    provider: Option<Provider>,
    cloud: Option<&str>,
    project: &Path,
) -> Result<Vec<(String, String)>> {
    let mut environment = Vec::new();
    let config = project.join("ansible.cfg");
    if env::var_os("ANSIBLE_CONFIG").is_none() && config.is_absolute() && config.is_file() {
        environment.push(("ANSIBLE_CONFIG".into(), config.display().to_string()));
    }
    let unset = DEFAULTS.into_iter().filter(|(name, _)| env::var_os(name).is_none());
    environment.extend(unset.map(|(name, value)| (name.into(), value.into())));
    if let Some(provider) = provider {
        environment.extend(choice_of_account(provider, cloud)?);
    }
    environment.extend(PATHS.into_iter().filter_map(made_absolute));
    environment.extend(kubeconfig(provider));
    Ok(environment)
}

fn choice_of_account(provider: Provider, cloud: Option<&str>) -> Result<Vec<(String, String)>> {
    let named = provider.cloud_variable().zip(cloud);
    let mut variables = Vec::from_iter(named.map(|(name, cloud)| (name.into(), cloud.into())));
    // The AWS modules refuse a profile together with keys, and `--cloud` has chosen the profile.
    let is_ambient = cloud.is_none() || cloud == env::var("AWS_PROFILE").ok().as_deref();
    if provider == Provider::Amazon && !is_ambient {
        let keys = ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"];
        variables.extend(keys.map(|name| (name.into(), String::new())));
    }
    if provider == Provider::Gcp {
        variables.extend(gcloud::environment(cloud)?);
    }
    Ok(variables)
}

fn made_absolute(name: &str) -> Option<(String, String)> {
    let relative = variable(name).filter(|path| Path::new(path).is_relative())?;
    Some((name.into(), Path::new(&relative).canonicalize().ok()?.display().to_string()))
}

fn kubeconfig(provider: Option<Provider>) -> Vec<(String, String)> {
    let Some(files) = env::var_os("KUBECONFIG") else { return Vec::new() };
    let files = env::split_paths(&files).flat_map(std::path::absolute);
    let files = env::join_paths(files).unwrap_or_default();
    // In a pod, `kubernetes.core` would prefer the pod's own cluster to `KUBECONFIG`.
    let is_overridden = env::var_os("K8S_AUTH_KUBECONFIG").is_some() || files.is_empty();
    let is_pinned = provider == Some(Provider::Kubernetes) && !is_overridden;
    let names = ["KUBECONFIG"].into_iter().chain(is_pinned.then_some("K8S_AUTH_KUBECONFIG"));
    names.map(|name| (name.into(), files.to_string_lossy().into())).collect()
}
