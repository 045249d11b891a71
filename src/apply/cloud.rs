//! Asking a cloud what it holds.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;
use std::time::Duration;

use futures_util::future::join_all;
use tokio::sync::Mutex;
use tokio::time::Instant;

use super::Session;
use super::retry::Backoff;
use super::session::{Play, Played};
use crate::ansible::{Playbook, Sources, Target};
use crate::resource::{Call, Listing, Listings, Object};
use crate::value::{Map, Value};

pub(super) const CALL_TIMEOUT: Duration = Duration::from_mins(10);

#[derive(Clone, Debug, thiserror::Error)]
#[error("cannot get the {what} from the cloud: {cause}")]
pub struct CloudError {
    what: String,
    pub cause: String,
}

#[derive(Debug, Default)]
pub struct Survey {
    pub account: Option<Map>,
    pub listings: Listings,
}

/// Makes all the calls at once, and each listing once.
pub async fn survey<'a>(
    session: &Session,
    account: Option<&Call>,
    listings: impl IntoIterator<Item = &'a Listing>,
) -> Result<Survey, CloudError> {
    let listings: BTreeMap<_, _> =
        listings.into_iter().map(|listing| (&listing.name, listing)).collect();
    let account = async {
        let Some(call) = account else { return Ok(None) };
        match ask(session, "account", call).await?.value("") {
            Value::Map(account) => Ok(Some(account)),
            other => {
                Err(CloudError { what: "account".into(), cause: format!("it answered {other}") })
            }
        }
    };
    let mut alike: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for listing in listings.into_values() {
        let Call { module, .. } = &listing.call;
        let options = Vec::from_iter(arguments(&listing.call).into_keys());
        alike.entry((module, options)).or_default().push(listing);
    }
    let (account, lists) =
        tokio::join!(account, join_all(alike.values().map(|alike| list(session, alike))));
    let mut survey = Survey { account: account?, listings: Listings::new() };
    for (alike, lists) in alike.values().zip(lists) {
        survey.listings.extend(alike.iter().map(|listing| listing.name.clone()).zip(lists?));
    }
    Ok(survey)
}

async fn list(session: &Session, alike: &[&Listing]) -> Result<Vec<Vec<Object>>, CloudError> {
    let queries = Vec::from_iter(alike.iter().map(|it| Query { what: &it.name, call: &it.call }));
    let objects = |(query, Object(answer)): (&Query, Object)| match answer {
        serde_json::Value::Array(objects) => {
            Ok(objects.into_iter().map(|json| query.call.object(json)).collect())
        }
        // Taking this for an empty list would make every resource seem gone.
        _ => Err(CloudError { what: query.what.into(), cause: "its answer holds no list".into() }),
    };
    queries.iter().zip(ask_alike(session, &queries).await?).map(objects).collect()
}

/// Makes one call that changes nothing.
pub async fn ask(session: &Session, what: &str, call: &Call) -> Result<Object, CloudError> {
    Ok(ask_alike(session, &[Query { what, call }]).await?.remove(0))
}

struct Query<'a> {
    what: &'a str,
    call: &'a Call,
}

fn arguments(call: &Call) -> Map {
    call.arguments_with(&Map::new()).into_entries().unwrap_or_default()
}

/// For calls of one module with the same options. Only those that fail are made again.
async fn ask_alike(session: &Session, queries: &[Query<'_>]) -> Result<Vec<Object>, CloudError> {
    let (mut answers, mut backoff) = (BTreeMap::new(), Backoff::default());
    loop {
        let (places, open): (Vec<_>, Vec<_>) =
            queries.iter().enumerate().filter(|(place, _)| !answers.contains_key(place)).unzip();
        let mut first_error = None;
        for (place, answer) in places.into_iter().zip(ask_once(session, &open).await) {
            match answer {
                Ok(object) => _ = answers.insert(place, object),
                Err(cause) => {
                    let (what, cause) = (queries[place].what.into(), session.mask(&cause));
                    first_error.get_or_insert(CloudError { what, cause });
                }
            }
        }
        match first_error {
            None => return Ok(answers.into_values().collect()),
            Some(error) if backoff.allows(&error.cause, &session.stop).await => {}
            Some(error) => return Err(error),
        }
    }
}

/// Each call is a host of one play, which costs far less than a playbook of its own.
async fn ask_once(session: &Session, queries: &[&Query<'_>]) -> Vec<Result<Object, String>> {
    let folder = match session.scratch() {
        Ok(scratch) => scratch.join(session.unique().to_string()),
        Err(error) => return vec![Err(error.to_string()); queries.len()],
    };
    let names = Vec::from_iter((1..=queries.len()).map(|number| format!("call{number}")));
    let targets = names.iter().zip(queries).map(|(name, query)| Target {
        name: name.clone(),
        ..session.orchestrator(arguments(query.call))
    });
    let playbook =
        Playbook::of_alike_calls("Ask the cloud", &queries[0].call.module, targets.collect());
    let play = Play {
        playbook: playbook.with_keywords(&session.extra, None),
        folder: folder.clone(),
        sources: &Sources::default(),
        cluster: None,
        timeout: CALL_TIMEOUT,
        is_check: false,
    };
    let report = session.play(play, drop).await.report;
    _ = std::fs::remove_dir_all(folder);
    let failures = report.all_failures();
    let answer = |(name, query): (&String, &&Query)| match (
        failures.iter().find(|failure| failure.concerns(name)),
        report.hosts.get(name),
    ) {
        (Some(failure), _) => Err(failure.message.clone()),
        (None, Some(host)) if !host.result.is_null() => Ok(query.call.answer(&host.result)),
        (None, _) => Err("its call was not made".into()),
    };
    names.iter().zip(queries).map(answer).collect()
}

impl Played {
    /// The whole result of the playbook's last call.
    pub fn result(&self) -> &serde_json::Value {
        self.report.hosts.values().next().map_or(&serde_json::Value::Null, |host| &host.result)
    }
}

type Sighting = (Instant, Result<Rc<Vec<Object>>, CloudError>);

/// Lets all the steps that wait for objects of one kind share each list call.
#[derive(Default)]
pub(super) struct Watcher(RefCell<HashMap<String, Rc<Mutex<Option<Sighting>>>>>);

impl Watcher {
    /// A listing that began after this call, and at least `pause` after the one before it.
    pub async fn look(
        &self,
        session: &Session,
        listing: &Listing,
        pause: Duration,
    ) -> Result<Rc<Vec<Object>>, CloudError> {
        let asked = Instant::now();
        let latest = self.0.borrow_mut().entry(listing.name.clone()).or_default().clone();
        let mut latest = latest.lock().await;
        if let Some((_, objects)) = latest.as_ref().filter(|(began, _)| *began >= asked) {
            return objects.clone();
        }
        tokio::time::sleep_until(asked + pause).await;
        let began = Instant::now();
        let objects = list(session, &[listing]).await.map(|mut lists| Rc::new(lists.remove(0)));
        latest.insert((began, objects)).1.clone()
    }
}
