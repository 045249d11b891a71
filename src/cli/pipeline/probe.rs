//! Asking modules about their resources: for a plan, and for drift.

use std::collections::BTreeMap;

use crate::address::ResourceAddr;
use crate::apply::{Inquiry, Inspected, Session};
use crate::cli::cluster::Opened;
use crate::cli::launch::unless_stopped;
use crate::cli::options::Steering;
use crate::cli::{Console, Error, Result};
use crate::plan::{FileDigests, Graph, Plan, Request, plan};
use crate::resource::{Deployment, Listings};
use crate::state::{Phase, ResourceRecord};

pub struct Planning<'a> {
    pub session: &'a Session,
    pub wanted: &'a Deployment,
    pub graph: &'a Graph<'a>,
    pub listings: &'a Listings,
    pub files: FileDigests<'a>,
}

impl Planning<'_> {
    /// Plans, and does so again if there was anything to ask modules.
    pub async fn plan(
        self,
        console: &Console,
        opened: &mut Opened,
        steering: &Steering,
        request: &mut Request,
    ) -> Result<Plan> {
        let Self { session, wanted, graph, listings, files } = self;
        // What is on no host is asked before each plan, as a cloud is. Hosts are left in peace.
        let is_due = |address: &ResourceAddr, record: &ResourceRecord| {
            let stays = wanted.nodes.contains_key(&address.node) && request.covers(&address.node);
            stays && !steering.no_refresh && record.venue.machine.is_none()
        };
        report(console, &refresh(session, opened, is_due).await?);
        let state = &opened.state;
        let draft = plan(graph, wanted, state, listings, request, Some(files))?;
        if draft.questions.is_empty() {
            return Ok(draft);
        }
        session.runner()?.ready().await?;
        let inquiry = Inquiry { session, state, deployment: wanted, store: None };
        let answers = inquiry.answer(&draft.questions).await;
        request.answers = unless_stopped(session, answers.map_err(Error::from))?;
        Ok(plan(graph, wanted, state, listings, request, Some(files))?)
    }
}

/// Whether each resource's properties could be checked, or what went wrong.
pub type Checked = BTreeMap<ResourceAddr, std::result::Result<bool, String>>;

pub fn report(console: &Console, checked: &Checked) {
    for (address, cause) in checked.iter().filter_map(|(at, it)| Some((at, it.as_ref().err()?))) {
        console.warn(format_args!("`{address}` is not checked: {cause}"));
    }
}

/// Checks the recorded resources that `include` picks, and notes in the working copy of the state
/// what is gone or has drifted.
pub async fn refresh(
    session: &Session,
    opened: &mut Opened,
    include: impl Fn(&ResourceAddr, &ResourceRecord) -> bool,
) -> Result<Checked> {
    let state = &opened.state;
    let is_due = |(address, record): &(&ResourceAddr, &ResourceRecord)| {
        let is_probed = state.records.kinds[&record.kind].probe.is_some();
        is_probed && record.phase == Phase::Ready && include(address, record)
    };
    let due: Vec<_> = state.records.resources.iter().filter(is_due).collect();
    let store = opened.stored.as_ref().map(|(store, _)| store);
    let inquiry = Inquiry { session, state, deployment: &state.deployment, store };
    let inspected = unless_stopped(session, inquiry.inspect(&due).await.map_err(Error::from))?;
    let note = |(address, Inspected { record, checked }): (ResourceAddr, _)| {
        opened.state.records.resources.insert(address.clone(), record);
        (address, checked)
    };
    let mut checked: Checked = inspected.into_iter().map(note).collect();
    // A module may well fail when what holds its resource is gone. It runs again once that is back.
    let records = &opened.state.records.resources;
    let is_gone =
        |need| records.get(need).is_some_and(|it: &ResourceRecord| it.phase == Phase::Gone);
    checked
        .retain(|address, checked| checked.is_ok() || !records[address].needs.iter().any(is_gone));
    Ok(checked)
}
