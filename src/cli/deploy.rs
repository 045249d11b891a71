//! `deploy`: bring a cluster to match its template.

use super::execute::{Execution, approve, file_digest};
use super::options::{Approval, Steering};
use super::prepare::{Compiled, Wanted};
use super::survey::{self, Extent};
use super::{Console, Result, delete, outputs, takeover, validate};
use crate::plan::{Graph, plan};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  clouni deploy -t app.yaml -c demo -i port=8080
  clouni deploy -t servers.yaml -c web -p openstack --ssh-from 203.0.113.7
  clouni deploy -c demo -q          # repeat the last deploy, as cron would")]
pub struct Arguments {
    /// Do what `delete` does
    #[arg(long)]
    delete: bool,
    /// Do what `validate` does
    #[arg(long, requires = "template_file")]
    validate_only: bool,
    #[command(flatten)]
    wanted: Wanted,
    #[command(flatten)]
    steering: Steering,
    #[command(flatten)]
    approval: Approval,
}

pub async fn run(arguments: Arguments, console: &Console) -> Result {
    let Arguments { delete, validate_only, wanted, steering, approval } = arguments;
    if validate_only {
        return validate::files(wanted.definition.template_file.as_slice(), console);
    }
    if delete {
        steering.reject_with_delete()?;
        return delete::delete(console, &wanted, &approval).await;
    }
    let mut compiled = wanted.compile(console, true, &approval)?;
    if compiled.opened.stored.is_none() {
        let template = wanted.definition.template_file.as_deref();
        takeover::hint(&wanted.named.cluster_name, template).inspect(|hint| console.warn(hint));
    }
    let result = deploy(console, &mut compiled, &steering, &approval).await;
    compiled.session.close().await;
    result?;
    outputs::after_deploy(console, &compiled.opened)
}

async fn deploy(
    console: &Console,
    compiled: &mut Compiled,
    steering: &Steering,
    approval: &Approval,
) -> Result {
    let (listings, was_asked) = compiled.place(console, steering.no_refresh).await?;
    let request = compiled.steer(steering)?;
    let Compiled { opened, session, wanted, .. } = compiled;
    let graph = Graph::new(wanted)?;
    let plan = plan(&graph, wanted, &opened.state, &listings, &request, Some(&file_digest))?;
    approve(console, &plan, approval, false)?;
    if was_asked {
        survey::remember(opened, &listings);
    } else if plan.changes.iter().any(|change| change.resource.is_some()) {
        survey::survey(session, opened, Extent::Account).await?;
    }
    let execution = Execution {
        command: "deploy",
        plan: &plan,
        wanted,
        graph: &graph,
        request: &request,
        files: Some(&file_digest),
    };
    execution.run(console, session, opened).await
}
