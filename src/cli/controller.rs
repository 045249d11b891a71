//! Reaching a cluster's Automation Controller: its credentials, which one it is, and what it holds.

use super::cluster::Opened;
use super::launch::unless_stopped;
use super::{Error, Result};
use crate::apply::{self, Session};
use crate::plan::refresh;
use crate::provider::controller::{self, LISTS, listing_name};
use crate::resource::{Listings, Object};
use crate::state::{Controller, State};
use crate::topology::Topology;

/// The variables that `awx.awx` reads, each with its other names, the preferred one first.
const HOST: [&str; 3] = ["CONTROLLER_HOST", "AAP_HOSTNAME", "AAP_HOST"];
const TOKEN: [&str; 2] = ["CONTROLLER_OAUTH_TOKEN", "AAP_TOKEN"];
const USERNAME: [&str; 2] = ["CONTROLLER_USERNAME", "AAP_USERNAME"];
const PASSWORD: [&str; 2] = ["CONTROLLER_PASSWORD", "AAP_PASSWORD"];
const VERIFY: [&str; 2] = ["CONTROLLER_VERIFY_SSL", "AAP_VALIDATE_CERTS"];
const SKIP_VERIFY: &str = "AAP_INSECURE_SKIP_VERIFY";
const TIMEOUT: [&str; 3] = ["CONTROLLER_REQUEST_TIMEOUT", "AAP_TIMEOUT", "AAP_REQUEST_TIMEOUT"];

type Variables<'a> = &'a dyn Fn(&str) -> Option<String>;

/// What the modules are given, the host first. Each credential is set, if only to nothing, so that
/// no stray `tower_cli.cfg` can add another Controller's token or turn verification off.
pub fn environment() -> Result<Vec<(String, String)>> {
    environment_from(&|name| std::env::var(name).ok().filter(|value| !value.is_empty()))
        .map_err(Error::Usage)
}

fn environment_from(read: Variables) -> std::result::Result<Vec<(String, String)>, String> {
    let host = agreed(read, &HOST)?.ok_or(
        "this cluster uses an Automation Controller, and none is named\nSet `CONTROLLER_HOST` or `AAP_HOSTNAME`.",
    )?;
    if host.contains('@') {
        return Err("the Controller's URL holds a login, which would be shown and stored\nSet `CONTROLLER_USERNAME` and `CONTROLLER_PASSWORD` instead.".into());
    }
    let token = agreed(read, &TOKEN)?.map(|token| token.trim().to_owned());
    let (username, password) = (agreed(read, &USERNAME)?, agreed(read, &PASSWORD)?);
    if token.is_none() && (username.is_none() || password.is_none()) {
        return Err("there are no credentials for the Controller\nSet `CONTROLLER_OAUTH_TOKEN` or `AAP_TOKEN`, or else a `_USERNAME` and a `_PASSWORD` of either kind.".into());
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
        return Err(format!("`{}` must be a number of seconds, above 0", TIMEOUT.join("` or `")));
    }
    let set = set.into_iter().chain(timeout.map(|seconds| (TIMEOUT[0], seconds)));
    Ok(set.map(|(name, value)| (name.into(), value)).collect())
}

/// To choose between two might send one Controller's credentials to another.
fn agreed(read: Variables, names: &[&str]) -> std::result::Result<Option<String>, String> {
    let mut set = names.iter().filter_map(|name| Some((name, read(name)?)));
    let Some((first, value)) = set.next() else { return Ok(None) };
    match set.find(|(_, other)| *other != value) {
        Some((other, _)) => Err(format!("`{first}` and `{other}` differ\nUnset one of them.")),
        None => Ok(Some(value)),
    }
}

fn flag(read: Variables, name: &str) -> std::result::Result<Option<bool>, String> {
    match read(name).map(|text| text.to_lowercase()).as_deref() {
        None => Ok(None),
        Some("true" | "yes" | "on" | "1") => Ok(Some(true)),
        Some("false" | "no" | "off" | "0") => Ok(Some(false)),
        Some(_) => Err(format!("`{name}` must be `true` or `false`")),
    }
}

/// Refreshes the working copy of the state. A cluster that uses no Controller has no listings.
pub async fn survey(
    session: &Session,
    opened: &mut Opened,
    topology: &Topology,
) -> Result<Listings> {
    let state = &mut opened.state;
    controller::define_kinds(state, topology);
    if !controller::is_used(state) {
        return Ok(Listings::new());
    }
    // An executor has credentials of its own.
    if state.cluster.settings.executor.is_none() {
        environment()?;
    }
    if let Some(note) = session.runner()?.ready().await? {
        session.warn(&note);
    }
    let question = controller::question(state, topology, &opened.dir.name.to_string());
    let answer = apply::ask(session, "inventories", &question).await;
    let unread = |cause: &str| Error::Failed(format!("cannot read the Controller: {cause}"));
    let answer = unless_stopped(session, answer.map_err(|error| unread(&error.cause)))?;
    let found = Controller { url: answer.text("url").into(), id: answer.text("id").into() };
    check_same(state, &found)?;
    state.cluster.controller = Some(found);
    controller::direct(&mut state.records.kinds, answer.text("prefix"));
    let listing = |list: &str| {
        // Taking this for an empty list would make every resource seem gone.
        let objects =
            answer.at(list).as_array().ok_or_else(|| unread("its answer lacks a list"))?;
        Ok((listing_name(list), objects.iter().cloned().map(Object).collect()))
    };
    let listings = LISTS.into_iter().map(listing).collect::<Result<_>>()?;
    refresh(&mut state.records, &listings);
    super::survey::refuse_strays(state, &listings)?;
    Ok(listings)
}

/// Ids are small numbers, so in another Controller they would name other people's objects.
fn check_same(state: &State, found: &Controller) -> Result {
    let holds_any = state.records.resources.values().any(|it| controller::is_kind(&it.kind));
    match &state.cluster.controller {
        Some(known) if holds_any && known.id != found.id => Err(Error::Refused(format!(
            "the cluster is in the Controller at {}, and the one at {} is another installation\nName the right one in `CONTROLLER_HOST`. If that is lost, `forget` the nodes that were in it.",
            known.url, found.url
        ))),
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn given(pairs: &str) -> std::result::Result<String, String> {
        let read = |name: &str| {
            let mut pairs = pairs.split(' ').filter_map(|pair| pair.split_once('='));
            pairs.find(|(key, _)| *key == name).map(|(_, value)| value.to_owned())
        };
        let values = environment_from(&read)?.into_iter().map(|(_, value)| value);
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
            let error = given(pairs).unwrap_err();
            assert!(error.contains(expected) && !error.contains("s3cret"), "{error}");
        }
    }
}
