//! Asking the cloud what it holds, making sure that it is the cluster's cloud, and refreshing state.

use crate::apply::{self, Session};
use crate::cli::cluster::Opened;
use crate::cli::launch::{await_runner, unless_stopped};
use crate::cli::{Error, Result};
use crate::plan::{refresh, strays};
use crate::provider::{Catalog, controller};
use crate::resource::{Deployment, Listing, Listings, Object};
use crate::state::{State, write_private};
use crate::topology::Topology;
use crate::value::{Map, Value};

/// What the cloud is asked for.
#[derive(Clone, Copy, Debug)]
pub enum Extent<'a> {
    /// Nothing but the account.
    Account,
    /// The kinds that the cluster has resources of.
    Recorded,
    /// All that a provider chooses from, too, and what one template calls for beyond that.
    Everything(&'a Topology),
}

/// Gives the state the provider's present definitions of its kinds.
pub fn catalog(opened: &mut Opened) -> Result<Catalog> {
    let catalog = opened.provider()?.catalog();
    opened.state.records.kinds.extend(catalog.kinds.clone());
    Ok(catalog)
}

/// Asks about all that the cluster has: in its cloud, and in its Controller.
pub async fn recorded(session: &Session, opened: &mut Opened) -> Result<Listings> {
    let mut listings = super::controller::survey(session, opened, &Topology::default()).await?;
    listings.extend(survey(session, opened, Extent::Recorded).await?);
    Ok(listings)
}

pub async fn survey(
    session: &Session,
    opened: &mut Opened,
    extent: Extent<'_>,
) -> Result<Listings> {
    let (provider, mut catalog) = (opened.provider()?, catalog(opened)?);
    let nothing = Topology::default();
    let topology = if let Extent::Everything(topology) = extent { topology } else { &nothing };
    let (state, lookups) = (&mut opened.state, provider.lookups(topology));
    provider.aim(&mut catalog.kinds, state, topology);
    state.records.kinds.append(&mut catalog.kinds);
    let kinds = &state.records.kinds;
    let recorded = state.records.resources.values().map(|record| &record.kind);
    let recorded = recorded.chain(state.deployment.resources().map(|resource| &resource.kind));
    let mut recorded = recorded.filter(|kind| !controller::is_kind(kind)).peekable();
    // Modules on the orchestrator use the same credentials.
    let has_resources = recorded.peek().is_some();
    let recorded = recorded.filter(|kind| kinds[*kind].probe.is_none());
    let wanted: Vec<&Listing> = match extent {
        Extent::Account => Vec::new(),
        Extent::Recorded => recorded.map(|kind| &kinds[kind].list).collect(),
        Extent::Everything(_) => {
            let usual = kinds.values().filter(|kind| !kind.is_optional && kind.probe.is_none());
            let used = usual.chain(recorded.map(|kind| &kinds[kind]));
            lookups.iter().chain(&catalog.facts).chain(used.map(|kind| &kind.list)).collect()
        }
    };
    if catalog.account.is_none() || (!has_resources && matches!(extent, Extent::Recorded)) {
        return Ok(Listings::new());
    }
    await_runner(session).await?;
    let surveyed = apply::survey(session, catalog.account.as_ref(), wanted).await;
    let apply::Survey { account, mut listings } =
        unless_stopped(session, surveyed.map_err(Error::from))?;
    let account = account.unwrap_or_default();
    check_account(
        state.cluster.account.as_ref().filter(|_| !state.records.resources.is_empty()),
        &account,
    )?;

    keep_own(&mut listings, &catalog, &account);
    state.cluster.account = Some(account);
    refresh(&mut state.records, &listings);
    refuse_strays(state, &listings)?;
    Ok(listings)
}

/// An administrator is shown every project's objects.
fn keep_own(listings: &mut Listings, catalog: &Catalog, account: &Map) {
    let is_own = |object: &Object| {
        catalog.owner_fields.iter().all(|(field, key)| {
            let owner = object.value(field);
            owner == Value::Null || account.get(key) == Some(&owner)
        })
    };
    for (name, objects) in listings {
        if !catalog.facts.iter().any(|fact| fact.name == *name) {
            objects.retain(is_own);
        }
    }
}

pub fn refuse_strays(state: &State, listings: &Listings) -> Result {
    let strays: Vec<_> = strays(state, listings)
        .iter()
        .map(|(kind, object)| format!("\n  {} {}", kind.noun, object.id()))
        .collect();
    if !strays.is_empty() {
        return Err(Error::Refused(format!(
            "the cloud holds resources of this cluster that this state has no record of:{}\nIt is an old copy. Use the newest one.",
            strays.concat()
        )));
    }
    Ok(())
}

/// In another account every resource would seem gone, and be forgotten.
fn check_account(known: Option<&Map>, found: &Map) -> Result {
    let differs = |(name, old): (&String, &Value)| {
        let new = found.get(name).unwrap_or(&Value::Null);
        (old != new).then(|| format!("\n  {name} is {new}, not {old}"))
    };
    let differences: String = known.into_iter().flatten().filter_map(differs).collect();
    if differences.is_empty() {
        return Ok(());
    }
    Err(Error::Refused(format!(
        "these credentials do not lead to where the cluster is:{differences}\nChoose the right ones with `--cloud`."
    )))
}

/// Keeps the listings for `--no-refresh`, but for the kinds whose objects hold users' data.
pub fn remember(session: &Session, opened: &Opened, wanted: &Deployment, listings: &Listings) {
    let kinds = opened.state.records.kinds.values();
    let bulky = kinds.filter(|kind| kind.readiness.as_ref().is_some_and(|it| !it.is_remembered));
    let bulky: Vec<_> = bulky.map(|kind| &kind.list.name).collect();
    // A Controller's variables may be secrets.
    let in_controller = controller::LISTS.map(controller::listing_name);
    let is_kept = |name: &String| !bulky.contains(&name) && !in_controller.contains(name);
    let kept: std::collections::BTreeMap<_, _> =
        listings.iter().filter(|(name, _)| is_kept(name)).collect();
    if kept.is_empty() {
        return;
    }
    let text = serde_json::to_string(&kept).expect("listings are plain data");
    for deployment in [&opened.state.deployment, wanted] {
        session.learn_secrets(deployment, &opened.state.records);
    }
    // Any name or tag may have been made from a secret. Without the file, the cloud is asked.
    _ = match session.is_secret_in(&text) {
        true => std::fs::remove_file(opened.dir.listings()),
        false => write_private(&opened.dir.listings(), text),
    };
}

pub fn remembered(opened: &Opened) -> Option<Listings> {
    let saved = std::fs::read(opened.dir.listings()).ok().filter(|_| !opened.is_new())?;
    let mut listings: Listings = serde_json::from_slice(&saved).ok()?;
    // Whatever has since been made or deleted, it is not in anyone's way.
    let claimed = opened.state.records.kinds.values().filter(|kind| kind.claim.is_some());
    for kind in claimed {
        let is_ours = |object: &Object| {
            kind.mark.as_ref().is_some_and(|field| {
                object.text(field).starts_with(&opened.state.cluster.mark_prefix())
            })
        };
        listings.entry(kind.list.name.clone()).or_default().retain(|object| !is_ours(object));
    }
    Some(listings)
}
