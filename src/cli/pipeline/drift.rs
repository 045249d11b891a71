//! Comparing a cluster with its last deploy, for `status --check` and `reconcile`.

use std::collections::{BTreeMap, BTreeSet};

use super::execute::file_digest;
use super::probe;
use super::survey;
use crate::address::{InstanceAddr, ResourceAddr};
use crate::apply::{Finding, Session, check};
use crate::cli::cluster::Opened;
use crate::cli::launch::unless_stopped;
use crate::cli::{Console, Result};
use crate::resource::{Listings, OperationId};

pub type Findings = BTreeMap<(InstanceAddr, OperationId), Finding>;

/// Refreshes the working copy of the state from the cloud, and runs modules and software in check mode.
pub async fn inspect(
    console: &Console,
    session: &Session,
    opened: &mut Opened,
) -> Result<(Listings, Findings)> {
    let listings = survey::recorded(session, opened).await?;
    let checked = probe::refresh(session, opened, |_, _| true).await?;
    probe::report(console, &checked);
    let findings = check(session, opened.store(), &opened.state, |_, _| true).await;
    let mut findings = unless_stopped(session, findings.map_err(Into::into))?;
    for (ResourceAddr { node, key, role }, checked) in checked {
        let (unchecked, is_unreachable) = (usize::from(checked == Ok(false)), checked.is_err());
        let subject = key.map(|key| (node.instance(&key), OperationId { name: role, link: None }));
        let finding = Finding { unchecked, is_unreachable, ..Finding::default() };
        findings.extend(subject.map(|subject| (subject, finding)));
    }
    report_edits(console, opened);
    Ok((listings, findings))
}

fn report_edits(console: &Console, opened: &Opened) {
    let project = &opened.state.deployment.project;
    let records = opened.state.records.instances.values().flat_map(|record| &record.operations);
    let used = records.flat_map(|record| &record.files);
    let files: BTreeSet<_> = project.definition.iter().chain(&project.files).chain(used).collect();
    let edited = (files.into_iter())
        .filter(|(path, digest)| file_digest(&project.root.join(path)).as_ref() != Some(digest));
    let edited: BTreeSet<_> =
        edited.map(|(path, _)| format!("`{}`", project.relative(path).display())).collect();
    if !edited.is_empty() {
        console.warn(format_args!(
            "edited since the last deploy, and left to the next: {}",
            Vec::from_iter(edited).join(", ")
        ));
    }
}

pub fn describe(operation: &OperationId, tasks: &BTreeSet<String>) -> String {
    format!(
        "`{operation}` would change: {}",
        Vec::from_iter(tasks.iter().map(String::as_str)).join(", ")
    )
}
