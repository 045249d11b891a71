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
use crate::ansible::{Playbook, Sources};
use crate::resource::{Call, Listing, Listings, Object};
use crate::value::{Map, Value};

pub(super) const CALL_TIMEOUT: Duration = Duration::from_secs(600);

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
    let (account, lists) =
        tokio::join!(account, join_all(listings.values().map(|listing| list(session, listing))));
    let account = account?;
    let lists = listings.keys().zip(lists).map(|(name, objects)| Ok((name.to_string(), objects?)));
    Ok(Survey { account, listings: lists.collect::<Result<_, _>>()? })
}

async fn list(session: &Session, listing: &Listing) -> Result<Vec<Object>, CloudError> {
    match ask(session, &listing.name, &listing.call).await?.0 {
        serde_json::Value::Array(objects) => {
            Ok(objects.into_iter().map(|json| listing.call.object(json)).collect())
        }
        // Taking this for an empty list would make every resource seem gone.
        _ => {
            Err(CloudError { what: listing.name.clone(), cause: "its answer holds no list".into() })
        }
    }
}

/// Makes one call that changes nothing.
pub async fn ask(session: &Session, what: &str, call: &Call) -> Result<Object, CloudError> {
    let mut backoff = Backoff::default();
    loop {
        match ask_once(session, what, call).await {
            Err(error) if backoff.allows(&error.cause, &session.stop).await => {}
            answer => return answer,
        }
    }
}

async fn ask_once(session: &Session, what: &str, call: &Call) -> Result<Object, CloudError> {
    let error = |cause: &str| CloudError { what: what.into(), cause: session.mask(cause) };
    let folder =
        session.scratch().map_err(|e| error(&e.to_string()))?.join(session.unique().to_string());
    let calls = [(call.module.as_str(), call.arguments_with(&Map::new()))];
    let playbook =
        Playbook::of_calls(&format!("Get the {what}"), &calls, session.orchestrator(Map::new()))
            .with_keywords(&session.extra, None);
    let sources = Sources::default();
    let play = Play {
        playbook,
        folder: folder.clone(),
        sources: &sources,
        cluster: None,
        timeout: CALL_TIMEOUT,
        is_check: false,
    };
    let played = session.play(play, drop).await;
    _ = std::fs::remove_dir_all(folder);
    match played.report.all_failures().first() {
        Some(failure) => Err(error(&failure.message)),
        None => Ok(played.object(call)),
    }
}

impl Played {
    /// The whole result of the playbook's last call.
    pub fn result(&self) -> &serde_json::Value {
        self.report.hosts.values().next().map_or(&serde_json::Value::Null, |host| &host.result)
    }

    pub fn object(&self, call: &Call) -> Object {
        call.object(crate::resource::at(self.result(), &call.result).clone())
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
        latest.insert((began, list(session, listing).await.map(Rc::new))).1.clone()
    }
}
