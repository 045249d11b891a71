//! From the text of an option to its value.

use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{PathBufValueParser, TypedValueParser};

use crate::state::SecretSource;

type Parsed<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

pub fn absolute(path: PathBuf) -> Parsed<PathBuf> {
    // State and playbooks hold paths as text.
    path.canonicalize()?.to_str().and(path.to_str()).ok_or("the path is not UTF-8")?;
    Ok(std::path::absolute(path)?)
}

pub fn existing_path() -> impl TypedValueParser<Value = PathBuf> {
    PathBufValueParser::new().try_map(absolute)
}

pub fn checked(
    is_valid: fn(&str) -> bool,
    expected: &'static str,
) -> impl Fn(&str) -> Parsed<String> + Clone {
    move |text| {
        is_valid(text).then(|| text.into()).ok_or_else(|| format!("expected {expected}").into())
    }
}

pub fn pair(text: &str) -> Parsed<(String, String)> {
    let (name, value) = text.split_once('=').ok_or("expected `NAME=VALUE`")?;
    Ok((name.into(), value.into()))
}

pub fn secret(text: &str) -> Parsed<(String, SecretSource)> {
    let (name, source) = pair(text)?;
    Ok((name, secret_source(&source)?))
}

pub fn secret_source(text: &str) -> Parsed<SecretSource> {
    match text.split_once(':') {
        Some(("env", variable)) => Ok(SecretSource::Env(variable.into())),
        Some(("file", path)) => Ok(SecretSource::File(absolute(path.into())?)),
        _ => Err("expected the source `env:VARIABLE` or `file:PATH`".into()),
    }
}

/// As in Ansible, text with a comma is a list of hosts.
pub fn inventory(text: &str) -> Parsed<String> {
    match absolute(text.into()) {
        Err(_) if text.contains(',') => Ok(text.into()),
        path => Ok(path?.display().to_string()),
    }
}

pub fn vault_id(text: &str) -> Parsed<String> {
    let (label, file) = text.split_once('@').unwrap_or(("default", text));
    Ok(format!("{label}@{}", absolute(file.into())?.display()))
}

pub fn network(text: &str) -> Parsed<String> {
    text.parse::<std::net::IpAddr>()
        .map(drop)
        .or_else(|_| text.parse::<ipnet::IpNet>().map(drop))?;
    Ok(text.into())
}

/// A bare number counts seconds.
pub fn duration(text: &str) -> Parsed<Duration> {
    match text.parse() {
        Ok(seconds) => Ok(Duration::try_from_secs_f64(seconds)?),
        Err(_) => Ok(text.parse::<jiff::SignedDuration>()?.try_into()?),
    }
}
