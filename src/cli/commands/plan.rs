//! `plan`: show what `deploy` would do, and why.

use std::cell::RefCell;
use std::path::Path;

use serde_json::json;

use super::delete;
use crate::artifact::Digests;
use crate::cli::cluster::Intent;
use crate::cli::options::{Approval, Steering};
use crate::cli::pipeline::approve::refuse;
use crate::cli::pipeline::prepare::{Compiled, Wanted};
use crate::cli::pipeline::probe::Planning;
use crate::cli::{Console, Error, Result};
use crate::plan::{Graph, Plan};
use crate::view::{plan_text, summary};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  clouni plan -c demo -i port=9090
  clouni plan -c demo --exit-code -q || echo 'demo is out of date'")]
pub struct Arguments {
    /// Show what `delete` would do
    #[arg(long)]
    delete: bool,
    /// Exit with status 3 if there is anything to do
    #[arg(long)]
    exit_code: bool,
    #[command(flatten)]
    wanted: Wanted,
    #[command(flatten)]
    steering: Steering,
}

pub async fn run(arguments: Arguments, console: &Console) -> Result {
    let Arguments { delete, exit_code, wanted, steering } = arguments;
    let (plan, opened) = if delete {
        steering.reject_with_delete()?;
        let Some((mut opened, session)) =
            delete::open(console, &wanted, Intent::Read, &Approval::default())?
        else {
            return if console.json { console.print_json(&json!({"changes": []})) } else { Ok(()) };
        };
        let plan = delete::teardown_plan(&session, &mut opened).await;
        session.close().await;
        (plan?, opened)
    } else {
        let mut compiled = wanted.compile(console)?;
        let plan = deploy_plan(console, &mut compiled, &steering).await;
        compiled.session.close().await;
        (plan?, compiled.opened)
    };
    let summary = summary(&plan);
    let differs = summary.is_some() || opened.state.cluster.unfinished;
    if console.json {
        let outputs: Vec<_> = plan.outputs.iter().map(ToString::to_string).collect();
        console.print_json(&json!({"changes": plan.changes, "outputs": outputs, "digest": plan.digest.to_string()}))?;
    } else if !console.is_quiet() || (exit_code && differs) {
        let approval = if plan.needs_approval() && !delete { " It needs approval." } else { "" };
        console.print(match summary {
            Some(summary) => format!(
                "{}\nPlan: {summary}.{approval}\nDigest: {}\n",
                plan_text(&plan, console::colors_enabled()),
                plan.digest
            ),
            None if differs => {
                "No changes, but the last run did not finish. `deploy` will close it.\n".into()
            }
            None => "No changes.\n".into(),
        })?;
    }
    refuse(&plan)?;
    if exit_code && differs { Err(Error::Differs) } else { Ok(()) }
}

async fn deploy_plan(
    console: &Console,
    compiled: &mut Compiled,
    steering: &Steering,
) -> Result<Plan> {
    let (listings, _) = compiled.place(console, steering.no_refresh).await?;
    let mut request = compiled.steer(steering)?;
    let digests = RefCell::new(Digests::default());
    let files = |path: &Path| digests.borrow_mut().get(path).ok();
    let Compiled { opened, session, wanted, .. } = compiled;
    let graph = &Graph::new(wanted)?;
    let planning = Planning { session, wanted, graph, listings: &listings, files: &files };
    planning.plan(console, opened, steering, &mut request).await
}
