//! Carrying out a plan. Steps are futures on one thread, polled by one loop, so state has one writer.

mod build;
mod check;
mod cloud;
mod drive;
mod facts;
mod gate;
mod hosts;
mod ledger;
mod operation;
mod pass;
mod procedure;
mod reach;
mod render;
mod resource;
mod results;
mod retry;
mod session;
mod stop;
mod teardown;
mod trail;

pub use check::{Finding, check};
pub use cloud::{CloudError, Survey, ask, survey};
pub use facts::gather_facts;
pub use hosts::{Hosts, inventory};
pub use ledger::Ledger;
pub use render::render;
pub use resource::{Inquiry, Inspected};
pub use session::{Limits, Session, Tolerance};
pub use stop::{Stop, StopCause};

use crate::ansible::Sources;
use crate::plan::{FileDigests, Graph, Plan, PlanError, Request};
use crate::resource::Deployment;
use crate::state::StateError;

/// A plan with all that it was made from.
pub struct Work<'a> {
    pub plan: &'a Plan,
    pub stored: &'a Deployment,
    pub wanted: &'a Deployment,
    /// Of `wanted`.
    pub graph: &'a Graph<'a>,
    pub request: &'a Request,
    /// `None` when `wanted` is the stored deployment, which then runs from its saved files.
    pub files: Option<FileDigests<'a>>,
}

#[derive(Debug, thiserror::Error)]
pub enum ApplyError {
    #[error(transparent)]
    State(#[from] StateError),
    #[error(transparent)]
    Plan(#[from] PlanError),
}

/// Takes down what goes, under the stored deployment; then builds the wanted one. Were the two
/// mixed, an old node's `delete` could remove what its successor has just made.
///
/// Returns whether every step succeeded.
pub async fn apply(
    session: &Session,
    ledger: &Ledger<'_>,
    work: &Work<'_>,
) -> Result<bool, ApplyError> {
    trail::after(None, phases(session, ledger, work)).await.0
}

async fn phases(
    session: &Session,
    ledger: &Ledger<'_>,
    work: &Work<'_>,
) -> Result<bool, ApplyError> {
    let Work { plan, stored, wanted, .. } = *work;
    session.learn_secrets(stored, &ledger.records());
    session.learn_secrets(wanted, &ledger.records());
    let planned = plan.changes.iter().map(|change| &change.node).collect();
    let mut succeeded =
        teardown::take_down(session, ledger, stored, &plan.removal, &planned).await?;
    if succeeded {
        ledger.adopt(stored, wanted, work.request, &session.secrets.borrow());
        let sources = match work.files {
            Some(_) => Sources { project: Some(wanted.project.root.clone()), ..Sources::default() },
            None => ledger.sources(&wanted.project)?,
        };
        let pass = pass::Pass::new(session, ledger, wanted, sources);
        succeeded = match &work.request.performance {
            Some(performance) => procedure::perform(&pass, work, performance).await,
            None => {
                build::build(&pass, work, &planned).await
                    && teardown::delete_late(&pass, stored, &plan.removal, &planned).await
            }
        };
    }
    ledger.close()?;
    Ok(succeeded)
}
