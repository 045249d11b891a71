//! Asking a cluster's Automation Controller which one it is, and what it holds.

use crate::apply::{self, Session};
use crate::cli::cluster::Opened;
use crate::cli::launch::{await_runner, controller_credentials, unless_stopped};
use crate::cli::{Error, Result};
use crate::plan::refresh;
use crate::provider::controller::{self, LISTS, listing_name};
use crate::resource::{Listings, Object};
use crate::state::{Controller, State};
use crate::topology::Topology;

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
        controller_credentials()?;
    }
    await_runner(session).await?;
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
