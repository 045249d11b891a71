//! The credentials for an Automation Controller, under the names that `awx.awx` reads.

use super::environment::{Variables, variable};
use crate::cli::{Error, Result};

/// The variables that `awx.awx` reads, each with its other names, the preferred one first.
const HOST: [&str; 3] = ["CONTROLLER_HOST", "AAP_HOSTNAME", "AAP_HOST"];
const TOKEN: [&str; 2] = ["CONTROLLER_OAUTH_TOKEN", "AAP_TOKEN"];
const USERNAME: [&str; 2] = ["CONTROLLER_USERNAME", "AAP_USERNAME"];
const PASSWORD: [&str; 2] = ["CONTROLLER_PASSWORD", "AAP_PASSWORD"];
const VERIFY: [&str; 2] = ["CONTROLLER_VERIFY_SSL", "AAP_VALIDATE_CERTS"];
const SKIP_VERIFY: &str = "AAP_INSECURE_SKIP_VERIFY";
const TIMEOUT: [&str; 3] = ["CONTROLLER_REQUEST_TIMEOUT", "AAP_TIMEOUT", "AAP_REQUEST_TIMEOUT"];

const NO_HOST: &str = "this cluster uses an Automation Controller, and none is named\n\
    Set `CONTROLLER_HOST` or `AAP_HOSTNAME`.";

/// What the modules are given, the host first. Each credential is set, if only to nothing, so that
/// no stray `tower_cli.cfg` can add another Controller's token or turn verification off.
pub fn credentials() -> Result<Vec<(String, String)>> {
    credentials_from(&variable)
}

pub fn is_named() -> bool {
    HOST.into_iter().any(|name| variable(name).is_some())
}

fn credentials_from(read: Variables) -> Result<Vec<(String, String)>> {
    let host = agreed(read, &HOST)?.ok_or_else(|| Error::Usage(NO_HOST.into()))?;
    if host.contains('@') {
        return Err(Error::Usage("the Controller's URL holds a login, which would be shown and stored\nSet `CONTROLLER_USERNAME` and `CONTROLLER_PASSWORD` instead.".into()));
    }
    let token = agreed(read, &TOKEN)?.map(|token| token.trim().to_owned());
    let (username, password) = (agreed(read, &USERNAME)?, agreed(read, &PASSWORD)?);
    if token.is_none() && (username.is_none() || password.is_none()) {
        return Err(Error::Usage("there are no credentials for the Controller\nSet `CONTROLLER_OAUTH_TOKEN` or `AAP_TOKEN`, or else a `_USERNAME` and a `_PASSWORD` of either kind.".into()));
    }
    let mut says_verify = Vec::new();
    for name in VERIFY.into_iter().chain([SKIP_VERIFY]) {
        says_verify.extend(flag(read, name)?.map(|flag| flag != (name == SKIP_VERIFY)));
    }
    let verifies = says_verify.is_empty() || says_verify.contains(&true);
    let set = [
        (HOST[0], host),
        (TOKEN[0], token.unwrap_or_default()),
        (USERNAME[0], username.unwrap_or_default()),
        (PASSWORD[0], password.unwrap_or_default()),
        (VERIFY[0], verifies.to_string()),
    ];
    let timeout = agreed(read, &TIMEOUT)?;
    if timeout.as_ref().is_some_and(|text| !text.parse().is_ok_and(|seconds: f64| seconds > 0.0)) {
        return Err(Error::Usage(format!(
            "`{}` must be a number of seconds, above 0",
            TIMEOUT.join("` or `")
        )));
    }
    let set = set.into_iter().chain(timeout.map(|seconds| (TIMEOUT[0], seconds)));
    Ok(set.map(|(name, value)| (name.into(), value)).collect())
}

/// To choose between two might send one Controller's credentials to another.
fn agreed(read: Variables, names: &[&str]) -> Result<Option<String>> {
    let mut set = names.iter().filter_map(|name| Some((name, read(name)?)));
    let Some((first, value)) = set.next() else { return Ok(None) };
    match set.find(|(_, other)| *other != value) {
        Some((other, _)) => {
            Err(Error::Usage(format!("`{first}` and `{other}` differ\nUnset one of them.")))
        }
        None => Ok(Some(value)),
    }
}

fn flag(read: Variables, name: &str) -> Result<Option<bool>> {
    match read(name).map(|text| text.to_lowercase()).as_deref() {
        None => Ok(None),
        Some("true" | "yes" | "on" | "1") => Ok(Some(true)),
        Some("false" | "no" | "off" | "0") => Ok(Some(false)),
        Some(_) => Err(Error::Usage(format!("`{name}` must be `true` or `false`"))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn given(pairs: &str) -> Result<String> {
        let read = |name: &str| {
            let mut pairs = pairs.split(' ').filter_map(|pair| pair.split_once('='));
            pairs.find(|(key, _)| *key == name).map(|(_, value)| value.to_owned())
        };
        let values = credentials_from(&read)?.into_iter().map(|(_, value)| value);
        Ok(Vec::from_iter(values).join(","))
    }

    #[test]
    fn either_family_of_variables_serves_and_tls_is_verified_unless_all_say_otherwise() {
        for (more, expected) in [
            ("AAP_TOKEN=t", "h,t,,,true"),
            ("AAP_USERNAME=u CONTROLLER_PASSWORD=p AAP_TIMEOUT=5", "h,,u,p,true,5"),
            ("AAP_TOKEN=t AAP_INSECURE_SKIP_VERIFY=true", "h,t,,,false"),
            ("AAP_TOKEN=t AAP_INSECURE_SKIP_VERIFY=false", "h,t,,,true"),
            ("AAP_TOKEN=t CONTROLLER_VERIFY_SSL=No", "h,t,,,false"),
            ("AAP_TOKEN=t CONTROLLER_VERIFY_SSL=1 AAP_INSECURE_SKIP_VERIFY=1", "h,t,,,true"),
        ] {
            assert_eq!(given(&format!("AAP_HOSTNAME=h {more}")).unwrap(), expected);
        }
    }

    #[test]
    fn unclear_variables_are_refused_by_name_and_never_by_value() {
        for (pairs, expected) in [
            ("AAP_TOKEN=s3cret", "none is named"),
            ("AAP_HOST=h AAP_PASSWORD=s3cret", "no credentials"),
            ("AAP_HOST=https://u:s3cret@h AAP_TOKEN=t", "holds a login"),
            ("AAP_HOST=h CONTROLLER_HOST=i", "`CONTROLLER_HOST` and `AAP_HOST` differ"),
            ("AAP_HOST=h AAP_TOKEN=s3cret CONTROLLER_OAUTH_TOKEN=t", "`AAP_TOKEN` differ"),
            ("AAP_HOST=h AAP_TOKEN=t AAP_VALIDATE_CERTS=maybe", "`true` or `false`"),
            ("AAP_HOST=h AAP_TOKEN=t AAP_TIMEOUT=0", "above 0"),
        ] {
            let error = given(pairs).unwrap_err().to_string();
            assert!(error.contains(expected) && !error.contains("s3cret"), "{error}");
        }
    }
}
