//! `doctor`: check all that a deploy depends on, and change none of it.

use std::time::Duration;

use futures_util::future::join_all;
use serde_json::json;

use super::cluster::{Intent, Opened};
use super::options::{Access, Approval, Running};
use super::survey::{Extent, survey};
use super::{Console, Error, Result};
use crate::address::{ClusterName, InstanceAddr};
use crate::ansible::Reach;
use crate::apply::Session;
use crate::provider::Provider;
use crate::runtime::{Extra, Runtime};
use crate::ssh::Patience;
use crate::state::create_private_dir;
use crate::value::Value;
use crate::view::table;

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  clouni doctor -p openstack --cloud work\n  clouni doctor -c demo"
)]
pub struct Arguments {
    /// Also check this cluster's cloud and hosts
    #[arg(short, long, value_name = "NAME")]
    cluster_name: Option<ClusterName>,
    /// Also check access to this provider [default: the one that the environment has credentials for]
    #[arg(short, long, conflicts_with = "cluster_name")]
    provider: Option<Provider>,
    #[command(flatten)]
    access: Access,
}

/// What was checked, and what was found or is wrong.
type Finding = (String, Result<String>);

pub async fn run(arguments: Arguments, console: &Console) -> Result {
    let mut opened = match &arguments.cluster_name {
        Some(name) => Opened::live(console, name, Intent::Read)?,
        None => Opened::blank(
            console,
            arguments.provider.or_else(Provider::of_environment).unwrap_or_default(),
        )?,
    };
    let mut findings = runtime(Extra::for_provider(&opened.settings().provider));
    let has_runtime = findings.iter().all(|(_, finding)| finding.is_ok());
    for program in ["ssh", "ssh-keygen"] {
        let found = which::which(program).map(|path| path.display().to_string());
        findings.push((
            program.into(),
            found.map_err(|_| Error::Failed("not on PATH: install OpenSSH's client".into())),
        ));
    }
    let folder = console.state_dir()?;
    let writable = create_private_dir(&folder).and_then(|()| tempfile::tempfile_in(&folder));
    let unwritable =
        |error| Error::Failed(format!("cannot write to {}: {error}", folder.display()));
    findings
        .push(("state".into(), writable.map(|_| folder.display().to_string()).map_err(unwritable)));

    arguments.access.apply(&mut opened.state.cluster.settings);
    let running = Running::default();
    let session = running.session(
        console,
        &opened,
        &opened.state.deployment.project.root,
        &running.stop(),
        &Approval::default(),
    );
    if has_runtime {
        findings.push(("runner".into(), runner(&session).await));
        if opened.provider()?.is_cloud() {
            let asked = survey(&session, &mut opened, Extent::Account).await;
            let account = Value::Map(opened.state.cluster.account.clone().unwrap_or_default());
            findings.push((opened.settings().provider.clone(), asked.map(|_| account.to_string())));
        }
    }
    let machines = opened
        .state
        .deployment
        .instances()
        .filter(|one| opened.state.deployment.is_machine(&one.node));
    findings.extend(
        join_all(machines.map(async |one| (one.to_string(), host(&session, &opened, &one).await)))
            .await,
    );
    session.close().await;
    report(console, &findings)
}

fn runtime(extra: Option<&Extra>) -> Vec<Finding> {
    let inspected = Runtime::find().map_err(Error::from).and_then(|found| {
        let runtime =
            found.ok_or_else(|| Error::Failed("not installed: run `clouni setup`".into()))?;
        Ok((runtime.inspect()?, runtime))
    });
    let (found, runtime) = match inspected {
        Ok(inspected) => inspected,
        Err(error) => return vec![("runtime".into(), Err(error))],
    };
    let parts = [
        ("runtime", Some(runtime.root().display().to_string())),
        ("Python", found.python),
        ("ansible-core", found.ansible_core),
        ("openstack.cloud", found.openstack_cloud),
        ("openstacksdk", found.openstacksdk),
        ("amazon.aws", found.amazon_aws),
        ("boto3", found.boto3),
        ("kubernetes.core", found.kubernetes_core),
        ("kubernetes SDK", found.kubernetes),
    ];
    let missing = || {
        Error::Failed("does not import: install it in the runtime, or unset CLOUNI_RUNTIME and run `clouni setup`".into())
    };
    let parts = parts.into_iter().map(|(name, version)| (name.into(), version.ok_or_else(missing)));
    let extra = extra.map(|extra| {
        (format!("{} SDK", extra.name), runtime.extra_version(extra).map_err(Error::from))
    });
    parts.chain(extra).collect()
}

async fn runner(session: &Session) -> Result<String> {
    Ok(session.runner()?.ready().await?.unwrap_or_else(|| "warm".into()))
}

async fn host(session: &Session, opened: &Opened, machine: &InstanceAddr) -> Result<String> {
    let failed = |error: &dyn std::fmt::Display| Error::Failed(error.to_string());
    match session.hosts.reach(opened.world(), machine, None).map_err(|e| failed(&e))? {
        None => Ok("has no address".into()),
        Some(Reach::Local(_)) => Ok("this machine".into()),
        Some(Reach::Ssh(route)) => {
            let patience = Patience { wait: Duration::ZERO, is_booting: false };
            session.hosts.open(&route, patience, &|| ()).await.map_err(|e| failed(&e))?;
            Ok(route.login.address)
        }
    }
}

fn report(console: &Console, findings: &[Finding]) -> Result {
    let detail = |finding: &Result<String>| {
        finding.as_ref().map_or_else(|error| error.to_string().replace('\n', " "), Clone::clone)
    };
    let problems = findings.iter().filter(|(_, finding)| finding.is_err()).count();
    if console.json {
        let checks = findings.iter().map(
            |(name, found)| json!({"name": name, "ok": found.is_ok(), "detail": detail(found)}),
        );
        console.print_json(&json!({"checks": Vec::from_iter(checks)}))?;
    } else if problems > 0 || !console.is_quiet() {
        let row = |(name, found): &Finding| {
            [name.clone(), if found.is_ok() { "ok" } else { "FAILED" }.into(), detail(found)]
        };
        console.print(table(["CHECK", "RESULT", "DETAIL"], findings.iter().map(row)))?;
    }
    if problems == 0 {
        Ok(())
    } else {
        Err(Error::Failed(format!("{} failed", crate::view::counted(problems, "check"))))
    }
}
